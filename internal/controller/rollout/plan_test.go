package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
	"github.com/agentdrain/agentdrain/internal/run"
)

// actions writes out all that a plan does to pods.
func actions(plan Plan) string {
	var all []string
	if plan.Create > 0 {
		all = append(all, fmt.Sprintf("create %d %s", plan.Create, plan.Revision))
	}
	for _, drain := range plan.Drain {
		text := fmt.Sprintf("%s %s", drain.Reason, drain.Pod)
		if drain.NoWait {
			text += " at once"
		}
		all = append(all, text)
	}
	for _, name := range plan.Delete {
		all = append(all, "delete "+name)
	}
	return strings.Join(all, ", ")
}

func TestPlans(t *testing.T) {
	type pods = []testPod
	const noSurge = "rollout: {maxSurge: 0, maxUnavailable: 1}"
	rejected := run.View{Gate: run.Gate{Handoffs: 9, Rejected: 1}}
	for _, c := range []struct {
		name            string
		scene           scene
		actions, reason string
	}{
		{"a new workload", scene{}, "create 2 v2", "ReplacingPods"},
		{"a settled workload", scene{pods: pods{v2("a"), v2("b")}}, "", "UpToDate"},

		{"a rollout surges first", scene{pods: pods{v1("a"), v1("b")}}, "create 1 v2", "ReplacingPods"},
		{"no drain before a new pod is ready", scene{pods: pods{v1("a"), v1("b"), v2("c", unready)}}, "", "WaitingForPods"},
		{"the least loaded old pod drains", scene{pods: pods{v1("a", load(5)), v1("b", load(1)), v2("c")}}, "Rollout b", "ReplacingPods"},
		{"an unready old pod may recover", scene{pods: pods{v1("a", unready), v1("b"), v2("c", unready)}}, "", "WaitingForPods"},
		{"an unready old pod goes before a ready one", scene{pods: pods{v1("a"), v1("b", unready, load(3)), v2("c")}}, "Rollout b", "ReplacingPods"},
		{"the next replacement starts early", scene{pods: pods{v1("a", moving), v1("b"), v2("c")}}, "create 1 v2", "WaitingForHandoff"},
		{"a handoff holds the wave", scene{pods: pods{v1("a", moving), v1("b"), v2("c"), v2("d")}}, "", "WaitingForHandoff"},
		{"a trial holds the wave", scene{pods: pods{v1("b"), v2("c"), v2("d")}, view: run.View{OnTrial: sample(1)}}, "", "WaitingForAcceptance"},
		{"a pod that turns ready a moment later joins its wave", scene{spec: "rollout: {maxSurge: 2}", pods: pods{v1("a", moving), v1("b"), v2("c"), v2("d")}, view: run.View{Gathering: 1}}, "Rollout b", "WaitingForHandoff"},
		{"but not one that is under way", scene{spec: "rollout: {maxSurge: 2}", pods: pods{v1("a", moving), v1("b"), v2("c"), v2("d")}}, "", "WaitingForHandoff"},
		{"nor one that is full", scene{pods: pods{v1("a", moving), v1("b"), v2("c"), v2("d")}, view: run.View{Gathering: 1}}, "", "WaitingForHandoff"},
		{"the last trial holds Ready", scene{pods: pods{v2("c"), v2("d")}, view: run.View{OnTrial: sample(1)}}, "", "WaitingForAcceptance"},
		{"finishing runs hold no wave", scene{pods: pods{v1("a", draining, load(2)), v1("b"), v2("c"), v2("d")}}, "Rollout b", "ReplacingPods"},
		{"finishing runs do not hold Ready", scene{pods: pods{v1("a", draining, load(2)), v2("c"), v2("d")}}, "", "UpToDate"},
		{"a closed pod is deleted, once", scene{pods: pods{v1("a", draining, closed), v1("b", draining, closed, terminating), v2("c"), v2("d")}}, "delete a", "UpToDate"},
		{"a broken revision makes way for the next", scene{pods: pods{v1("a"), v1("b"), newPod("c", "v0", unready)}}, "Rollout c", "ReplacingPods"},
		{"an invalid third revision takes no pod of the first two", scene{refusal: &Refusal{Kind: Invalid}, pods: pods{v1("a"), v1("b"), newPod("c", "v0")}}, "", "InvalidTemplate"},

		{"with no surge, runs wait for no successor", scene{spec: noSurge, pods: pods{v1("a"), v1("b")}}, "Rollout a at once", "ReplacingPods"},
		{"only drains within maxUnavailable skip the wait", scene{spec: "rollout: {maxUnavailable: 1}", pods: pods{v1("a"), v1("b"), v2("c")}}, "Rollout a, Rollout b at once", "ReplacingPods"},
		{"bounds that round to nothing allow one", scene{spec: "rollout: {maxSurge: 0, maxUnavailable: 10%}", pods: pods{v1("a"), v1("b")}}, "Rollout a at once", "ReplacingPods"},
		{"maxDraining caps busy pods", scene{spec: "rollout: {maxDraining: 1}", pods: pods{v1("a", draining, load(1)), v1("b", load(1)), v2("c"), v2("d")}}, "", "WaitingForDrains"},
		{"maxDraining lets idle pods go", scene{spec: "rollout: {maxDraining: 1}", pods: pods{v1("a", draining, load(1)), v1("b"), v2("c"), v2("d")}}, "Rollout b", "ReplacingPods"},

		{"scaling down takes idle pods", scene{pods: pods{v2("a", load(3)), v2("b"), v2("c", load(7)), v2("d")}}, "ScaleDown b, ScaleDown d", "ReplacingPods"},
		{"scaling to zero ignores the surge and the wave", scene{spec: "{replicas: 0, rollout: {maxSurge: 2}}", pods: pods{v1("a", moving), v1("b"), v2("c")}}, "ScaleDown b, ScaleDown c", "WaitingForHandoff"},

		{"a pod whose lease expired is replaced", scene{pods: pods{v2("a", expired), v2("b")}}, "create 1 v2, delete a", "ReplacingPods"},
		{"an evicted pod is replaced at once", scene{pods: pods{v2("a", terminating, load(1)), v2("b")}}, "create 1 v2", "ReplacingPods"},
		{"a pod that its node stops leaves the selector", scene{pods: pods{v2("a", func(p *testPod) { p.view.Phase = run.Draining }), v2("b")}}, "create 1 v2, Terminated a", "ReplacingPods"},

		{"unknown starts no drain", scene{unknown: true, pods: pods{v1("a"), v1("b"), v2("c")}}, "", "LedgerUnreachable"},
		{"unknown is not drained, but is replaced", scene{unknown: true, pods: pods{v1("a", draining, closed), v2("b", func(p *testPod) { p.Ended = true })}}, "create 2 v2", "LedgerUnreachable"},
		{"unknown does not unsettle", scene{unknown: true, stable: "v2", pods: pods{v2("a"), v2("b")}}, "", "UpToDate"},
		{"unknown does not end a rollout", scene{unknown: true, pods: pods{v2("a"), v2("b")}}, "", "LedgerUnreachable"},
		{"Signal needs no ledger", scene{spec: "drain: {mode: Signal}", unknown: true, pods: pods{v1("a", signalled, draining), v1("b", signalled), v2("c", signalled), v2("d", signalled)}}, "Rollout b, delete a", "ReplacingPods"},
		{"Signal with a gauge stops idle pods first", scene{spec: "replicas: 1", pods: pods{v2("a", signalled, gauged, load(2)), v2("b", signalled, gauged)}}, "ScaleDown b", "ReplacingPods"},

		{"rejections at the limit pass", scene{pods: pods{v1("b"), v2("c"), v2("d")}, view: run.View{Gate: run.Gate{Handoffs: 10, Rejected: 1}}}, "Rollout b", "ReplacingPods"},
		{"rejections past it stall", scene{pods: pods{v1("a"), v1("b"), v2("c")}, view: rejected}, "", "RunsRejected"},
		{"a stall replaces lost pods with good code", scene{pods: pods{v1("b"), v2("c")}, view: rejected}, "create 1 v1", "RunsRejected"},
		{"a stall sheds the new code first", scene{spec: "replicas: 1", pods: pods{v1("a"), v2("c", load(1)), v2("d")}, view: rejected}, "ScaleDown d", "RunsRejected"},
		{"a count raises the limit", scene{spec: "rollout: {maxRejected: 1}", pods: pods{v1("a"), v1("b"), v2("c")}, view: rejected}, "Rollout a", "ReplacingPods"},
		{"a late rejection stalls while its run is Held", scene{stable: "v2", pods: pods{v2("c"), v2("d")}, view: run.View{Gate: rejected.Gate, Held: sample(1)}}, "", "RunsRejected"},
		{"and no longer", scene{stable: "v2", pods: pods{v2("c"), v2("d")}, view: rejected}, "", "UpToDate"},
		{"stranded runs stall", scene{pods: pods{v1("a")}, view: run.View{Stranded: sample(1)}}, "create 1 v1", "RunsStranded"},

		{"a pause keeps what there is", scene{spec: "rollout: {paused: true}", pods: pods{v1("a"), v1("b"), v2("c")}}, "", "Paused"},
		{"a pause lets drains end, and replaces lost pods", scene{spec: "rollout: {paused: true}", pods: pods{v1("a", draining, closed), v1("b")}}, "create 1 v1, delete a", "Paused"},
		{"a pause with nothing to hold", scene{spec: "rollout: {paused: true}", pods: pods{v2("a")}}, "create 1 v2", "ReplacingPods"},

		{"an invalid template takes no pod", scene{spec: noSurge, refusal: &Refusal{Kind: Invalid}, pods: pods{v1("a"), v1("b")}}, "", "InvalidTemplate"},
		{"nor does a denied one", scene{spec: noSurge, refusal: &Refusal{Kind: Denied}, pods: pods{v1("a")}}, "create 1 v1", "PodsRefused"},
		{"a full quota is made room in", scene{spec: noSurge, refusal: &Refusal{Kind: NoRoom}, pods: pods{v1("a"), v1("b")}}, "Rollout a at once", "PodsRefused"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, plan := NewWithT(t), decide(t, c.scene.snapshot(t))
			g.Expect(actions(plan)).To(Equal(c.actions))
			g.Expect(meta.FindStatusCondition(plan.Status.Conditions, v1alpha1.ConditionReady).Reason).To(Equal(c.reason))
			g.Expect(plan.Unproven).To(Equal(strings.Contains(c.actions, "Rollout") || plan.Revision == "v2"))
		})
	}
}

func TestAStallOutlastsTheLedgerButNotItsRevision(t *testing.T) {
	g := NewWithT(t)
	s := scene{pods: []testPod{v1("a"), v2("c")}, view: run.View{Gate: run.Gate{Handoffs: 1, Rejected: 1}}}.snapshot(t)
	decide(t, s)
	g.Expect(s.Policy()).To(And(HaveField("Stalled", true), HaveField("Stable", "v1")))

	s.View = nil
	g.Expect(actions(decide(t, s))).To(Equal("create 1 v1"))
	g.Expect(s.Policy().Stalled).To(BeTrue())

	s.Target = "v3"
	g.Expect(s.Policy().Stalled).To(BeFalse())
	g.Expect(actions(decide(t, s))).To(Equal("create 1 v3"))
}

func TestAChangeOfModeCutsNoOldRun(t *testing.T) {
	g := NewWithT(t)
	policy := func(spec string, pod testPod) run.Policy {
		return scene{spec: spec, pods: []testPod{pod}}.snapshot(t).Policy()
	}
	g.Expect(policy("", v1("a"))).To(And(HaveField("DrainTimeout", 10*time.Minute), HaveField("Resumes", ConsistOf("1"))))
	g.Expect(policy("", v1("a", finishing)).DrainTimeout).To(BeZero())
	g.Expect(policy("drain: {timeout: 1h}", v1("a", finishing)).DrainTimeout).To(Equal(time.Hour))
	g.Expect(policy("drain: {mode: Signal}", v1("a")).Resumes).To(BeEmpty())
}

func TestWhenTheTargetBecomesStable(t *testing.T) {
	for name, c := range map[string]struct {
		scene scene
		want  string
	}{
		"once Ready":                     {scene{pods: []testPod{v2("a"), v2("b")}}, "v2"},
		"not before":                     {scene{pods: []testPod{v2("a"), v2("b", unready)}}, "v1"},
		"not on the word of no pod":      {scene{spec: "replicas: 0"}, "v1"},
		"not while runs may yet move":    {scene{pods: []testPod{v1("a", draining, load(1)), v2("b"), v2("c")}}, "v1"},
		"while runs that cannot move":    {scene{pods: []testPod{v1("a", draining, load(1), finishing), v2("b"), v2("c")}}, "v2"},
		"a lost record yields to a pod":  {scene{stable: "pruned", pods: []testPod{newPod("a", "v0")}}, "v0"},
		"and with no pod, to the target": {scene{stable: "pruned"}, "v2"},
	} {
		NewWithT(t).Expect(decide(t, c.scene.snapshot(t)).Status.StableRevision).To(Equal(c.want), name)
	}
}

func TestAShieldIsUpForOneGracePeriodOfBeingBusy(t *testing.T) {
	g := NewWithT(t)
	s := scene{spec: "replicas: 1", pods: []testPod{v2("a", func(p *testPod) { p.Shield.For = time.Hour })}}.snapshot(t)
	step := func(after time.Duration, load int) Plan {
		s.Now, s.View.Pods[0].Load = s.Now.Add(after), load
		plan := decide(t, s)
		if shield, changed := plan.Shield["a"]; changed {
			s.Pods[0].Shield = shield
		}
		return plan
	}
	g.Expect(step(0, 0).Shield).To(BeEmpty())
	g.Expect(step(0, 1)).To(And(
		HaveField("Shield", ConsistOf(podspec.Shield{For: time.Hour, BusySince: epoch, Up: true})), HaveField("Wake", epoch.Add(time.Hour))))
	g.Expect(step(time.Minute, 2).Shield).To(BeEmpty())
	g.Expect(step(time.Hour, 2).Shield).To(ConsistOf(HaveField("Up", false)))
	g.Expect(step(time.Minute, 2).Shield).To(BeEmpty())
	step(0, 0)
	g.Expect(step(0, 1).Shield).To(ConsistOf(HaveField("Up", true)))

	s.View, s.Now = nil, s.Now.Add(time.Hour)
	g.Expect(decide(t, s).Shield).To(ConsistOf(HaveField("Up", false)), "a shield must not outlast its time for want of a ledger")
}
