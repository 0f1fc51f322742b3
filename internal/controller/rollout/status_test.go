package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/run"
)

func condition(plan Plan, kind string) string {
	c := meta.FindStatusCondition(plan.Status.Conditions, kind)
	return fmt.Sprintf("%s %s: %s", c.Status, c.Reason, c.Message)
}

func TestConditions(t *testing.T) {
	type pods = []testPod
	hostile := run.Sample{Count: 5, Runs: []run.SampledRun{{ID: "a\x1b[2J\n", Cause: run.CauseCrashLoop}, {ID: strings.Repeat("é", 500)}}}
	mistyped := run.Sample{Count: 1, Runs: []run.SampledRun{{ID: "r", Handler: "reserch\n"}}}
	stuck := run.Sample{Count: 1, Runs: []run.SampledRun{{ID: "s", Pod: "a"}}}
	seen := func(o run.Observed) run.View { return run.View{Observed: o} }
	for _, c := range []struct {
		scene      scene
		kind, want string
	}{
		{scene{pods: pods{v1("a", moving)}}, "Ready", `Pod a has yet to hand off 1 run ("run0").`},
		{scene{pods: pods{v1("a", moving)}}, "Ready", "kubectl agentdrain -n team force-drain a"},
		{scene{pods: pods{v2("a", unready, func(p *testPod) { p.Problem = "Unschedulable" })}}, "Ready", "Pod a is not ready (Unschedulable)."},
		{scene{pods: pods{v2("a")}}, "Available", "False TooFewReplicas: 1 pod available, and 2 needed."},
		{scene{spec: "rollout: {maxUnavailable: 100%}"}, "Available", "False TooFewReplicas: 0 pods available, and 1 needed."},
		{scene{spec: "replicas: 0"}, "Available", "True"},
		{scene{pods: pods{v1("a")}}, "Drained", "False OldPodsRemain"},
		{scene{pods: pods{v1("a", draining, closed, terminating)}}, "Drained", "False PodsDraining"},
		{scene{pods: pods{v1("a", expired, terminating)}}, "Drained", "True"},
		{scene{spec: "drain: {maxGracePeriod: 10s}"}, "BudgetFits", "False GraceTooShort"},
		{scene{unknown: true}, "RunsHealthy", "Unknown LedgerUnreachable"},
		{scene{view: run.View{Held: hostile}}, "RunsHealthy", `5 runs ("a\x1b[2J\n": CrashLoop, "` + strings.Repeat("é", 40) + `...", and 3 more)`},
		{scene{view: run.View{Waiting: sample(1), WaitingFor: time.Second}}, "RunsHealthy", "True"},
		{scene{view: run.View{Waiting: sample(1), WaitingFor: time.Minute}}, "RunsHealthy", "scale agentworkload researcher --replicas 3"},
		{scene{stable: "v2", view: run.View{Stranded: sample(1)}}, "RunsHealthy", "False RunsStranded"},
		{scene{view: run.View{Unhandled: mistyped}}, "RunsHealthy", `False RunsUnhandled: No pod has the handler of 1 run ("r" for the handler "reserch\n").`},
		{scene{view: run.View{Hung: stuck}}, "RunsHealthy", `False RunsHung: A step has lasted far longer than the profile allows in 1 run ("s" on pod a).`},
		{scene{view: run.View{Held: hostile, Hung: stuck}}, "RunsHealthy", "False RunsHeld"},
		{scene{view: run.View{Held: hostile, Hung: stuck}}, "RunsHealthy", `1 run ("s" on pod a)`},
		{scene{}, "ProfileAccurate", "Unknown NothingObserved"},
		{scene{view: seen(run.Observed{Runs: 2, RunP50: 5 * time.Minute, RunP99: 5 * time.Minute})}, "ProfileAccurate", "True"},
		{
			scene{view: seen(run.Observed{Runs: 50, RunP50: 18 * time.Minute, RunP99: 19 * time.Minute})},
			"ProfileAccurate",
			"declare runDuration.p50: 20m.",
		},
		{
			scene{view: seen(run.Observed{Runs: 1, RunP99: time.Hour, LongestStep: 21500 * time.Millisecond, LongestCheckpoint: time.Second})},
			"ProfileAccurate",
			"False ProfileExceeded: In real runs runDuration.p99 was 1h, above the declared 20m; longestStep was 21.5s, above the declared 15s. " +
				"In spec.profile, declare runDuration.p99: 1h15m, longestStep: 27s.",
		},
		{scene{spec: "drain: {mode: Finish}", view: seen(run.Observed{LongestStep: time.Minute})}, "ProfileAccurate", "True"},
	} {
		NewWithT(t).Expect(condition(decide(t, c.scene.snapshot(t)), c.kind)).To(ContainSubstring(c.want))
	}
}

func TestAWrongDatabaseStallsOnlyWorkloadsThatNeedTheLedger(t *testing.T) {
	for spec, want := range map[string]string{"replicas: 0": "True WrongDatabase: It is empty.", "{replicas: 0, drain: {mode: Signal}}": "False UpToDate"} {
		g, s := NewWithT(t), scene{spec: spec, unknown: true}.snapshot(t)
		s.WrongDatabase = "It is empty."
		plan := decide(t, s)
		g.Expect(condition(plan, v1alpha1.ConditionStalled)).To(HavePrefix(want))
		g.Expect(condition(plan, v1alpha1.ConditionRunsHealthy)).To(Equal("False WrongDatabase: It is empty."))
	}
}

func TestDeadlinesWakeThePlannerAndNothingChangesBetween(t *testing.T) {
	for _, c := range []struct {
		scene      scene
		after      time.Duration
		kind, want string
	}{
		{scene{pods: []testPod{v2("a"), v2("b", unready)}}, 10*time.Minute + time.Second, "Stalled", "True ProgressDeadlineExceeded: No progress for 10m. 1 of 2"},
		{scene{spec: "profile: {longestStep: 1h}", view: run.View{OnTrial: sample(1)}}, 2*time.Hour + 5*time.Second, "Stalled", "True"},
		{scene{spec: "replicas: 0", pods: []testPod{v2("a", draining, load(2))}}, time.Minute, "Drained", "False DrainOverdue: Pod a is past its budget with 2 runs"},
		{scene{spec: "replicas: 0", pods: []testPod{v2("a", closed, terminating)}}, time.Minute + abandonAfter, "Drained", "True"},
	} {
		g, s := NewWithT(t), c.scene.snapshot(t)
		first := decide(t, s)
		g.Expect(first.Wake).To(Equal(epoch.Add(c.after)))
		s.Now = first.Wake.Add(-time.Millisecond)
		g.Expect(decide(t, s).Status).To(Equal(first.Status))
		s.Now = first.Wake
		g.Expect(condition(decide(t, s), c.kind)).To(HavePrefix(c.want))
	}
}

func TestProgressRestartsTheDeadline(t *testing.T) {
	g, s := NewWithT(t), scene{pods: []testPod{v2("a", unready), v2("b", unready)}}.snapshot(t)
	decide(t, s)
	s.Now = epoch.Add(time.Hour)
	g.Expect(condition(decide(t, s), v1alpha1.ConditionStalled)).To(HavePrefix("True"))
	s.Pods[0].Ready = true
	plan := decide(t, s)
	g.Expect(condition(plan, v1alpha1.ConditionStalled)).To(HavePrefix("False"))
	g.Expect(plan.Wake).To(BeTemporally("~", s.Now.Add(10*time.Minute), time.Second))
}

func TestListsAreBoundedAndRecordsOutlastTheLedger(t *testing.T) {
	g, c := NewWithT(t), scene{}
	for i := range 30 {
		c.pods = append(c.pods, v1(fmt.Sprint("pod", i), draining))
		c.view.Records = append(c.view.Records, run.DrainRecord{Pod: fmt.Sprint("gone", i)})
	}
	s := c.snapshot(t)
	status := decide(t, s).Status
	g.Expect(status.DrainingReplicas).To(BeEquivalentTo(30))
	g.Expect(status.Drains[v1alpha1.MaxListed-1].Pod).To(Equal("gone29"))

	s.View = nil
	g.Expect(decide(t, s).Status).To(And(HaveField("Drains", status.Drains), HaveField("Runs", BeNil())))
}
