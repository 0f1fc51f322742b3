package rollout

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/test/statusrules"
)

var epoch = time.Unix(1_800_000_000, 0)

// testPod is both accounts of a pod.
type testPod struct {
	Pod
	view run.PodView
}

type trait func(*testPod)

// v1 and v2 are ready, idle, serving pods of the stable and the target revision.
func v1(name string, traits ...trait) testPod { return newPod(name, "v1", traits...) }
func v2(name string, traits ...trait) testPod { return newPod(name, "v2", traits...) }

func newPod(name, revision string, traits ...trait) testPod {
	p := testPod{
		Pod: Pod{Serving: true, Created: epoch, PodDeclaration: run.PodDeclaration{
			UID: name, Name: name, Revision: revision, Ready: true,
			Settings: run.PodSettings{Mode: run.ModeHandoff, SafePoint: time.Minute, CheckpointVersion: "1"},
		}},
		view: run.PodView{UID: name, Name: name, Phase: run.Accepting},
	}
	for _, t := range traits {
		t(&p)
	}
	return p
}

func unready(p *testPod)     { p.Ready = false }
func signalled(p *testPod)   { p.Settings.Mode = run.ModeSignal }
func finishing(p *testPod)   { p.Settings.Mode = run.ModeFinish }
func gauged(p *testPod)      { p.Settings.Gauge = true }
func closed(p *testPod)      { p.view.Phase = run.Closed }
func expired(p *testPod)     { p.view.Phase, p.view.Reason = run.Closed, run.ReasonLeaseExpired }
func terminating(p *testPod) { p.Terminating, p.Deadline = true, epoch.Add(time.Minute) }
func load(n int) trait       { return func(p *testPod) { p.view.Load = n } }

func draining(p *testPod) {
	p.Serving, p.Ready, p.Drain = false, false, run.ReasonRollout
	p.view.Phase, p.view.Reason, p.view.DrainingSince = run.Draining, run.ReasonRollout, epoch
}

func moving(p *testPod) {
	draining(p)
	p.view.Load, p.view.Moving = 1, sample(1)
}

func sample(n int) run.Sample {
	s := run.Sample{Count: n}
	for i := range min(n, run.MaxSample) {
		s.Runs = append(s.Runs, run.SampledRun{ID: fmt.Sprint("run", i)})
	}
	return s
}

// scene is a workload of two replicas, on its way from v1 to v2, but for what its fields say.
type scene struct {
	spec    string
	pods    []testPod
	view    run.View
	unknown bool
	refusal *Refusal
	// stable overrides v1.
	stable string
}

func (c scene) snapshot(t *testing.T) *Snapshot {
	t.Helper()
	workload := statusrules.Workload()
	workload.Generation, workload.Spec.Replicas, workload.Status.StableRevision = 1, new(int32(2)), cmp.Or(c.stable, "v1")
	NewWithT(t).Expect(yaml.UnmarshalStrict([]byte(c.spec), &workload.Spec)).To(Succeed())
	workload.Spec.Default()
	s := &Snapshot{Now: epoch, Workload: workload, Target: "v2", Stored: []string{"v0", "v1"}, View: &c.view, Refusal: c.refusal}
	for _, p := range c.pods {
		s.Pods, s.View.Pods = append(s.Pods, p.Pod), append(s.View.Pods, p.view)
	}
	if c.unknown {
		s.View = nil
	}
	return s
}

// decide also checks the status, and keeps it for the next decision.
func decide(t *testing.T, s *Snapshot) Plan {
	t.Helper()
	plan := Decide(s)
	NewWithT(t).Expect(statusrules.CheckStatus(&plan.Status, *s.Workload.Spec.Replicas)).To(Succeed())
	s.Workload.Status = plan.Status
	return plan
}
