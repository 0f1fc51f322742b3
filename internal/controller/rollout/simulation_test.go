package rollout

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/test/statusrules"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.steps", "100")
	os.Exit(m.Run())
}

// revisionModes gives each revision of the simulation its mode.
var revisionModes = map[string]v1alpha1.DrainMode{"a": v1alpha1.Handoff, "b": v1alpha1.Handoff, "c": v1alpha1.Finish, "d": v1alpha1.Signal}

// cluster models Kubernetes and the ledger around the planner. Its exported methods are rapid's actions.
type cluster struct {
	now      time.Time
	workload *v1alpha1.AgentWorkload
	target   string
	pods     []*testPod
	view     run.View
	created  int
}

func TestAnyHistoryKeepsTheBoundsAndThenConverges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := &cluster{now: epoch, workload: statusrules.Workload(), target: "a"}
		c.workload.Spec.Default()
		c.Scale(t)
		c.Pace(t)
		c.converge(t)
		actions := rapid.StateMachineActions(c)
		// Faults are many, so the planner and the ledger get extra turns.
		for i := range 4 {
			actions[fmt.Sprint("Reconcile", i)], actions[fmt.Sprint("Advance", i)] = c.Reconcile, c.Advance
		}
		t.Repeat(actions)
		c.converge(t)
	})
}

func (c *cluster) edit() *v1alpha1.AgentWorkloadSpec {
	c.workload.Generation++
	return &c.workload.Spec
}

func (c *cluster) Scale(t *rapid.T) {
	c.edit().Replicas = new(rapid.Int32Range(0, 8).Draw(t, "replicas"))
}

func (c *cluster) Pause(t *rapid.T) { c.edit().Rollout.Paused = rapid.Bool().Draw(t, "paused") }

func (c *cluster) Pace(t *rapid.T) {
	bound := func(values ...string) *intstr.IntOrString {
		return new(intstr.Parse(rapid.SampledFrom(values).Draw(t, "bound")))
	}
	rollout := &c.edit().Rollout
	rollout.MaxSurge, rollout.MaxUnavailable = bound("25%", "0", "2", "100%"), bound("0", "1", "10%", "50%")
	rollout.MaxDraining = bound("100", "1", "2")
}

func (c *cluster) Revise(t *rapid.T) {
	if target := rapid.SampledFrom([]string{"a", "b", "c", "d"}).Draw(t, "revision"); target != c.target {
		c.target, c.edit().Drain.Mode, c.view.Gate = target, revisionModes[target], run.Gate{}
	}
}

func (c *cluster) Reject(*rapid.T) { c.view.Gate = run.Gate{Handoffs: 1, Rejected: 1} }

// Gather is the ledger saying that the latest wave is young, or that it no longer is.
func (c *cluster) Gather(t *rapid.T) { c.view.Gathering = rapid.IntRange(0, 3).Draw(t, "pods") }

func (c *cluster) pick(t *rapid.T) *testPod {
	if len(c.pods) == 0 {
		t.Skip("there is no pod")
	}
	return rapid.SampledFrom(c.pods).Draw(t, "pod")
}

func (c *cluster) Admit(t *rapid.T) {
	if p := c.pick(t); p.view.Phase == run.Accepting && p.Settings.Mode != run.ModeSignal {
		p.view.Load++
	}
}

func (c *cluster) Disturb(t *rapid.T) {
	rapid.SampledFrom([]trait{
		unready,
		terminating,
		func(p *testPod) { p.Ended = true },
		func(p *testPod) { expired(p); p.view.Load, p.view.Moving = 0, run.Sample{} },
	}).Draw(t, "fault")(c.pick(t))
}

// Advance lets one pod, and the trials, make progress.
func (c *cluster) Advance(t *rapid.T) { c.advance(c.pick(t)) }

func (c *cluster) advance(p *testPod) {
	c.view.OnTrial = run.Sample{}
	switch {
	case p.view.Phase == run.Accepting:
		p.Ready = true
	case p.view.Load > 0:
		c.view.OnTrial = p.view.Moving
		p.view.Load, p.view.Moving = 0, run.Sample{}
	case p.view.Phase == run.Draining:
		p.view.Phase = run.Closed
	case p.Terminating:
		c.pods = slices.DeleteFunc(c.pods, func(other *testPod) bool { return other == p })
	}
}

// Reconcile is a pass in which the ledger may not answer, and any write may fail.
func (c *cluster) Reconcile(t *rapid.T) {
	c.reconcile(t, func() bool { return rapid.IntRange(0, 5).Draw(t, "failure") < 5 })
}

func (c *cluster) reconcile(t *rapid.T, works func() bool) Plan {
	c.now = c.now.Add(time.Second)
	s := &Snapshot{Now: c.now, Workload: c.workload, Target: c.target, Stored: []string{"a", "b", "c", "d"}}
	if works() {
		s.View = c.declare()
	}
	for _, p := range c.pods {
		s.Pods = append(s.Pods, p.Pod)
	}
	plan := Decide(s)
	c.verify(t, s, plan)

	for range plan.Create {
		if works() {
			c.created++
			p := newPod(fmt.Sprint("pod", c.created), plan.Revision, unready)
			p.Created, p.Settings.Mode = c.now, run.Mode(revisionModes[plan.Revision])
			c.pods = append(c.pods, &p)
		}
	}
	for _, drain := range plan.Drain {
		if p := c.named(drain.Pod); works() {
			p.Serving, p.Drain = false, drain.Reason
		}
	}
	for _, name := range plan.Delete {
		if works() {
			terminating(c.named(name))
		}
	}
	if works() {
		c.workload.Status = plan.Status
	}
	return plan
}

func (c *cluster) declare() *run.View {
	view := c.view
	for _, p := range c.pods {
		if p.view.Phase == run.Accepting && (p.Drain != "" || p.Terminating || p.Ended) {
			p.view.Phase, p.view.DrainingSince, p.Ready = run.Draining, c.now, false
			if p.Settings.Mode == run.ModeHandoff {
				p.view.Moving = sample(p.view.Load)
			}
		}
		view.Pods = append(view.Pods, p.view)
	}
	return &view
}

func (c *cluster) named(name string) *testPod {
	return c.pods[slices.IndexFunc(c.pods, func(p *testPod) bool { return p.Name == name })]
}

func (c *cluster) count(matches func(*testPod) bool) (n int) {
	for _, p := range c.pods {
		if matches(p) {
			n++
		}
	}
	return n
}

// Check is for rapid. The rules are about plans, so verify has them.
func (c *cluster) Check(*rapid.T) {}

func (c *cluster) verify(t *rapid.T, s *Snapshot, plan Plan) {
	g, l := NewWithT(t), limitsOf(&c.workload.Spec)
	g.Expect(statusrules.CheckStatus(&plan.Status, *c.workload.Spec.Replicas)).To(Succeed())
	serving := func(p *testPod) bool {
		return p.Serving && !p.Terminating && !p.Ended && (s.View == nil || p.view.Phase == run.Accepting)
	}
	if plan.Create > 0 {
		g.Expect(c.count(serving)+plan.Create).To(BeNumerically("<=", l.replicas+l.surge), "past maxSurge")
	}
	for _, name := range plan.Delete {
		if p := c.named(name); p.Settings.Mode != run.ModeSignal {
			g.Expect(s.View != nil && p.view.Phase == run.Closed && p.view.Load == 0).To(BeTrue(), "deleted %s, which could own a run", name)
		}
	}
	c.verifyDrains(g, s, plan, serving)
}

func (c *cluster) verifyDrains(g Gomega, s *Snapshot, plan Plan, serving func(*testPod) bool) {
	l := limitsOf(&c.workload.Spec)
	available := c.count(func(p *testPod) bool { return serving(p) && p.Ready })
	busy := c.count(func(p *testPod) bool { return p.Drain == run.ReasonRollout && p.view.Load > 0 })
	waveWaits := s.View != nil && (c.view.OnTrial.Count > 0 || c.count(func(p *testPod) bool { return p.view.Moving.Count > 0 }) > 0)
	wave := c.view.Gathering
	for _, drain := range plan.Drain {
		p := c.named(drain.Pod)
		g.Expect(s.View != nil || p.Settings.Mode == run.ModeSignal).To(BeTrue(), "drained %s with no ledger", p.Name)
		if serving(p) && p.Ready {
			available--
			g.Expect(available).To(BeNumerically(">=", l.replicas-l.unavailable), "past maxUnavailable")
		}
		if drain.Reason != run.ReasonRollout {
			continue
		}
		g.Expect(c.workload.Spec.Rollout.Paused || (s.View != nil && c.view.Gate.Rejected > 0)).To(BeFalse(), "went on while held")
		if p.view.Load > 0 {
			busy, wave = busy+1, wave+1
			joins := c.view.Gathering > 0 && wave <= l.surge+l.unavailable
			g.Expect(waveWaits && !joins).To(BeFalse(), "went on before the last wave was accepted")
			g.Expect(busy).To(BeNumerically("<=", l.draining), "past maxDraining")
		}
	}
}

// converge ends the faults, and expects the workload to settle without churning pods.
func (c *cluster) converge(t *rapid.T) {
	c.edit().Rollout.Paused, c.view.Gate = false, run.Gate{}
	g, replicas, before := NewWithT(t), int(*c.workload.Spec.Replicas), c.created
	for range 100 {
		plan := c.reconcile(t, func() bool { return true })
		if meta.IsStatusConditionTrue(plan.Status.Conditions, v1alpha1.ConditionReady) &&
			meta.IsStatusConditionTrue(plan.Status.Conditions, v1alpha1.ConditionDrained) {
			g.Expect(actions(plan)).To(BeEmpty())
			g.Expect(c.count(func(p *testPod) bool { return p.Revision == c.target && p.Ready && !p.Terminating })).To(Equal(replicas))
			g.Expect(c.created - before).To(BeNumerically("<=", replicas))
			return
		}
		c.view.OnTrial = run.Sample{}
		for _, p := range slices.Clone(c.pods) {
			c.advance(p)
		}
	}
	t.Fatalf("never settled: %+v", c.workload.Status)
}
