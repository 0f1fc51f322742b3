package state

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

// fixture is a workload on a fake clock, whose sidecars are heard unless they are told to be quiet.
type fixture struct {
	*WithT
	*Workload
	now      time.Time
	settings run.PodSettings
	quiet    map[*Pod]bool
	seq      int64
}

var (
	testPolicy = run.Policy{
		Target: "v1", Stable: "v1", Resumes: []string{"1"},
		Lease: 10 * time.Second, MaxCrashes: 3, Resume: run.ResumeAutomatic, Retention: time.Hour,
	}
	testSettings = run.PodSettings{
		Mode: run.ModeHandoff, Propagation: 5 * time.Second, SafePoint: 7 * time.Second, PreStop: time.Minute, CheckpointVersion: "1",
	}
	testStart = time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)
)

func newFixture(t *testing.T) *fixture {
	return &fixture{
		WithT: NewWithT(t), Workload: Restore(Image{Meta: Meta{Policy: testPolicy}}, testStart),
		now: testStart, settings: testSettings, quiet: map[*Pod]bool{},
	}
}

func (f *fixture) policy(change func(*run.Policy)) {
	policy := f.Policy
	change(&policy)
	f.Declare(run.Declaration{Policy: policy}, f.now)
	f.Flush(f.now)
}

func (f *fixture) retarget(revision string) { f.policy(func(p *run.Policy) { p.Target = revision }) }

func (f *fixture) declare(p *Pod, d run.PodDeclaration) {
	d.UID = p.UID
	f.Declare(run.Declaration{Policy: f.Policy, Pods: []run.PodDeclaration{d}}, f.now)
	f.Flush(f.now)
}

func (f *fixture) pod() *Pod {
	uid := fmt.Sprint("pod-", len(f.pods))
	f.declare(&Pod{UID: uid}, run.PodDeclaration{Name: uid, Revision: f.Policy.Target, Settings: f.settings, Ready: true})
	p := f.Pod(uid)
	f.Connect(p, f.now)
	f.report(p, Report{})
	return p
}

func (f *fixture) report(p *Pod, report Report) {
	report.Handlers = []string{"work"}
	f.Report(p, report, f.now)
	f.Flush(f.now)
}

func (f *fixture) drain(p *Pod) { f.declare(p, run.PodDeclaration{Drain: run.ReasonRollout}) }

func (f *fixture) pass(d time.Duration) {
	f.now = f.now.Add(d)
	for _, p := range f.pods {
		if !f.quiet[p] {
			f.Heard(p, f.now)
		}
	}
	f.Tick(f.now)
	f.Flush(f.now)
}

func (f *fixture) start(p *Pod, id string) *Run {
	return f.startWith(p, Request{ID: id})
}

func (f *fixture) startWith(p *Pod, request Request) *Run {
	request.Handler = "work"
	r, _, err := f.Start(p, request, f.now)
	f.Expect(err).NotTo(HaveOccurred())
	f.Flush(f.now)
	return r
}

func (f *fixture) submit(request Request) *Run {
	request.Handler = "work"
	r, _ := f.Submit(request, f.now)
	f.Flush(f.now)
	return r
}

// next is the owner's next write, with a body that differs from every other.
func (f *fixture) next(r *Run) Write {
	f.seq++
	return Write{Pod: f.Pod(r.Owner), Run: r.ID, Epoch: r.Epoch, Seq: f.seq, Body: Snapshot{Digest: fmt.Sprint(f.seq)}}
}

func (f *fixture) done(outcome Outcome, err error) Verdict {
	f.Expect(err).NotTo(HaveOccurred())
	f.Flush(f.now)
	return outcome.Verdict
}

func (f *fixture) checkpoint(r *Run) Verdict {
	return f.done(f.Checkpoint(f.next(r), SafePoint{}, f.now))
}
func (f *fixture) succeed(r *Run) { f.done(f.Succeed(f.next(r), f.now)) }
func (f *fixture) fail(r *Run)    { f.done(f.Workload.Fail(f.next(r), f.now)) }

// crash kills the pod's agent, which comes back at once.
func (f *fixture) crash(p *Pod) {
	var report Report
	for _, r := range p.runs.Items() {
		report.Losses = append(report.Losses, Loss{r.ID, r.Epoch, Crashed})
	}
	f.report(p, report)
}

func (f *fixture) view() run.View { return f.View(f.now) }

func (f *fixture) podView(p *Pod) run.PodView { return f.view().Pods[slices.Index(f.pods, p)] }

func is(state run.State, cause run.Cause) OmegaMatcher {
	return And(HaveField("State", state), HaveField("Cause", cause))
}
