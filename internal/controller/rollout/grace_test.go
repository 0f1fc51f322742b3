package rollout

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

func TestTheBudgetIsJudgedByTheGracePeriodThatPodsGot(t *testing.T) {
	grace := func(d time.Duration) trait { return func(p *testPod) { p.Grace = &d } }
	for want, pod := range map[string]testPod{
		`^True Fits: .* grace period of 30s\.$`:                                     v1("old", grace(time.Second)),
		`^True Fits: propagation 5s .* grace period of 30s\.$`:                      v2("whole", grace(30*time.Second)),
		`^True Fits: propagation 0s .* grace period of 25s\. .*admission`:           v2("shortened", grace(25*time.Second)),
		`^False GraceTooShort: .* = 25s, but the cluster's limit allows 15s.*admis`: v2("too short", grace(15*time.Second)),
	} {
		plan := decide(t, scene{pods: []testPod{pod}}.snapshot(t))
		NewWithT(t).Expect(condition(plan, v1alpha1.ConditionBudgetFits)).To(MatchRegexp(want))
	}
}
