package podspec

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestRunsComeFirstInAShortGracePeriod(t *testing.T) {
	// The first has a grace period of 16s, with 3s to reach a checkpoint and 8s in reserve.
	const handoff, finish = "profile: {longestStep: 1s}", "drain: {mode: Finish}"
	for name, c := range map[string]struct {
		spec string
		// These are in seconds. Admission leaves the grace period alone at zero.
		admitted, deletedWith, ago int64
		older                      bool
		preStop, cutoffIn          int64
	}{
		"the whole grace period":         {spec: handoff, deletedWith: 16, preStop: 8, cutoffIn: 8},
		"a longer one":                   {spec: handoff, deletedWith: 600, preStop: 8, cutoffIn: 8},
		"propagation gives way":          {spec: handoff, deletedWith: 12, preStop: 8, cutoffIn: 4},
		"cleanup and margin give way":    {spec: handoff, deletedWith: 6, preStop: 8, cutoffIn: 3},
		"too little even for a step":     {spec: handoff, deletedWith: 2, preStop: 8, cutoffIn: 2},
		"seen only after its end":        {spec: handoff, deletedWith: 16, ago: 20, preStop: 8, cutoffIn: -3},
		"shortened by admission":         {spec: handoff, admitted: 13, deletedWith: 13, preStop: 5, cutoffIn: 5},
		"shortened below the reserve":    {spec: handoff, admitted: 6, deletedWith: 6, preStop: 3, cutoffIn: 3},
		"an older pod":                   {spec: handoff, older: true, deletedWith: 6, preStop: 8, cutoffIn: 3},
		"an older pod, shortened":        {spec: handoff, older: true, admitted: 6, deletedWith: 6, preStop: 6, cutoffIn: 6},
		"Finish gets all of a short one": {spec: finish, deletedWith: 6, preStop: 1205, cutoffIn: 6},
		"Finish, shortened":              {spec: finish, admitted: 25, deletedWith: 25, preStop: 25, cutoffIn: 25},
	} {
		t.Run(name, func(t *testing.T) {
			g, pod := NewWithT(t), build(t, c.spec)
			if c.admitted > 0 {
				pod.Spec.TerminationGracePeriodSeconds = &c.admitted
			}
			if c.older {
				delete(pod.Annotations, reserveAnnotation)
			}
			deleted := time.Unix(1e9, int64(700*time.Millisecond))
			serving, _ := Declare(pod, deleted)
			g.Expect(serving.Settings.PreStop).To(Equal(time.Duration(c.preStop) * time.Second))

			pod.DeletionGracePeriodSeconds = &c.deletedWith
			pod.DeletionTimestamp = &metav1.Time{Time: time.Unix(deleted.Unix()+c.deletedWith, 0)}
			stopping, _ := Declare(pod, deleted.Add(time.Duration(c.ago)*time.Second))
			g.Expect(stopping.CutoffIn.Truncate(time.Second)).To(Equal(time.Duration(c.cutoffIn) * time.Second))
		})
	}
}
