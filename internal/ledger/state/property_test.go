package state

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agentdrain/agentdrain/internal/run"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.steps", "120")
	os.Exit(m.Run())
}

// machine does random things to a workload. Its store holds only what Flush has reported.
type machine struct {
	w      *Workload
	now    time.Time
	serial int64

	meta   []byte
	runs   map[string][]byte
	pods   map[string][]byte
	epochs map[string]int64
	// told is the owner of each run, as the notices have it. writes are all that were ever made.
	told      map[string]Write
	writes    []Write
	performed map[string]bool
	// questions has each question that was asked, and whether it has an answer.
	questions map[string]bool
}

func TestInvariantsHoldUnderAnyHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{
			w: Restore(Image{}, testStart), now: testStart,
			runs: map[string][]byte{}, pods: map[string][]byte{}, epochs: map[string]int64{}, told: map[string]Write{},
			performed: map[string]bool{}, questions: map[string]bool{},
		}
		m.SetPolicy(t)
		m.AddPod(t)
		t.Repeat(rapid.StateMachineActions(m))
	})
}

func pick[T any](t *rapid.T, from ...T) T {
	if len(from) == 0 {
		t.Skip("nothing to pick")
	}
	return from[rapid.IntRange(0, len(from)-1).Draw(t, "pick")]
}

func (m *machine) id() string {
	m.serial++
	return fmt.Sprint(m.serial)
}

func (m *machine) SetPolicy(t *rapid.T) {
	policy := testPolicy
	policy.Target, policy.MaxPerPod = pick(t, "v1", "v2", "v3"), pick(t, 0, 2)
	policy.StepTimeout, policy.DrainTimeout = pick(t, 0, 20*time.Second), pick(t, 0, 30*time.Second)
	policy.Resume = pick(t, run.ResumeAutomatic, run.ResumeAutomatic, run.ResumeManual, run.ResumeNever)
	m.w.Declare(run.Declaration{Policy: policy}, m.now)
}

func (m *machine) AddPod(t *rapid.T) {
	uid, settings := m.id(), testSettings
	settings.CheckpointVersion, settings.FinishWindow = pick(t, "1", "1", "2"), pick(t, 0, 10*time.Second)
	m.declare(run.PodDeclaration{UID: uid, Revision: m.w.Policy.Target, Settings: settings, Ready: true})
	m.connect(m.w.Pod(uid))
}

func (m *machine) connect(p *Pod) {
	m.w.Connect(p, m.now)
	m.w.Report(p, Report{Handlers: []string{"work"}}, m.now)
}

func (m *machine) declare(d run.PodDeclaration) {
	m.w.Declare(run.Declaration{Policy: m.w.Policy, Pods: []run.PodDeclaration{d}}, m.now)
}

func (m *machine) Disturb(t *rapid.T) {
	p := pick(t, m.w.pods...)
	pick(t,
		func() { m.declare(run.PodDeclaration{UID: p.UID, Drain: run.ReasonRollout}) },
		func() { m.declare(run.PodDeclaration{UID: p.UID, Drain: run.ReasonScaleDown, NoWait: true}) },
		func() { m.declare(run.PodDeclaration{UID: p.UID, Terminating: true, CutoffIn: 15 * time.Second}) },
		func() { m.declare(run.PodDeclaration{UID: p.UID, Force: true, AgentDown: true}) },
		func() { m.w.Declare(run.Declaration{Policy: m.w.Policy, Gone: []string{p.UID}}, m.now) },
		func() { m.w.Report(p, Report{Stopping: true}, m.now) },
		func() { m.declare(run.PodDeclaration{UID: p.UID, Ready: pick(t, true, false)}) },
		func() { m.w.Disconnect(p) },
		func() { m.connect(p) },
	)()
}

func (m *machine) request(t *rapid.T) Request {
	return Request{ID: m.id(), Handler: "work", Expected: pick(t, 0, 5*time.Second), Key: pick(t, "", "", "a", "b"), Within: pick(t, 0, 0, 15*time.Second)}
}

func (m *machine) Start(t *rapid.T)  { _, _, _ = m.w.Start(pick(t, m.w.pods...), m.request(t), m.now) }
func (m *machine) Submit(t *rapid.T) { m.w.Submit(m.request(t), m.now) }

func (m *machine) nextWrite(t *rapid.T) Write {
	write := m.told[pick(t, slices.Sorted(maps.Keys(m.told))...)]
	write.Body.Digest = m.id()
	write.Seq = m.serial
	m.writes = append(m.writes, write)
	return write
}

func (m *machine) Checkpoint(t *rapid.T) {
	if outcome, err := m.w.Checkpoint(m.nextWrite(t), pick(t, SafePoint{}, SafePoint{MayWait: true}, SafePoint{Busy: true}, SafePoint{Leave: true}), m.now); !outcome.Fresh {
		t.Fatalf("an owner's checkpoint was refused: %v", err)
	}
}

func (m *machine) End(t *rapid.T) {
	if outcome, err := pick(t, m.w.Succeed, m.w.Fail)(m.nextWrite(t), m.now); !outcome.Fresh {
		t.Fatalf("an owner's last write was refused: %v", err)
	}
}

func (m *machine) Park(t *rapid.T) {
	_, _ = m.w.Park(m.nextWrite(t), "n", pick(t, 0, 3*time.Second), m.now)
}

// BeginEffect checks that an effect which may have happened is never performed again.
func (m *machine) BeginEffect(t *rapid.T) {
	write, key := m.nextWrite(t), pick(t, "x", "y")
	outcome, _ := m.w.BeginEffect(write, Effect{Key: key, Duration: pick(t, 0, 20*time.Second)}, m.now)
	if outcome.Verdict != Perform {
		return
	}
	if m.performed[write.Run+key] {
		t.Fatalf("effect %s of run %s is performed twice", key, write.Run)
	}
	m.performed[write.Run+key] = true
	if finding := pick(t, "", run.NotDone, run.Unknown); finding != "" {
		write.Seq, m.serial = m.serial+1, m.serial+1
		_, _ = m.w.EndEffect(write, key, finding, m.now)
		m.performed[write.Run+key] = finding == run.Unknown
	}
}

func (m *machine) Ask(t *rapid.T) {
	write := m.nextWrite(t)
	asking := Asking{Key: pick(t, "p", "q"), Timeout: pick(t, 0, 3*time.Second)}
	answered, asked := m.questions[write.Run+asking.Key]
	if asked {
		asking.Earlier, asking.HasAnswer = pick(t, SameAsEarlier, SameAsEarlier, DiffersFromEarlier), answered
	}
	outcome, _ := m.w.Ask(write, asking, m.now)
	if outcome.Verdict == Answered && asking.Earlier == DiffersFromEarlier {
		t.Fatalf("run %s got the answer to another question", write.Run)
	}
	m.questions[write.Run+asking.Key] = answered
	if outcome.Verdict == Open && pick(t, true, false) {
		write.Seq, m.serial = m.serial+1, m.serial+1
		_, _ = m.w.AwaitAnswer(write, m.now)
	}
}

// answer checks that a question closes once, even if the store's word on its answer were lost.
func (m *machine) answer(t *rapid.T, r *Run) {
	key := pick(t, "p", "q")
	answered, asked := m.questions[r.ID+key]
	if fresh, _ := m.w.Answer(r, Answer{Key: key, WasAsked: asked}, m.now); fresh {
		if answered {
			t.Fatalf("question %s of run %s was answered twice", key, r.ID)
		}
		m.questions[r.ID+key] = true
	}
}

func (m *machine) Yield(t *rapid.T) { _, _ = m.w.Yield(m.nextWrite(t), false, m.now) }

func (m *machine) Steer(t *rapid.T) {
	id := pick(t, slices.Sorted(maps.Keys(m.runs))...)
	if m.w.Run(id) == nil {
		m.w.Recall(decode[Run](t, m.runs[id]))
	}
	r := m.w.Run(id)
	pick(t,
		func() { m.w.Cancel(r, m.now) },
		func() { m.answer(t, r) },
		func() {
			_ = m.w.Retry(r, Retrying{Within: pick(t, 0, time.Minute), Overtaken: m.overtaken(t, r), Anyway: pick(t, false, true)}, m.now)
		},
		func() { _, _ = m.w.Signal(r, run.Signal{Name: "n"}, 0, NoneEarlier, m.now) },
		func() { _, _ = m.w.Halt("", m.now) },
		func() { m.w.RetryHeld("", m.now) },
		func() {
			if effect, err := m.w.Resolve(r, "", run.NotDone, 0, m.now); err == nil {
				m.performed[id+effect.Key] = false
			}
		},
	)()
}

// overtaken is the store's query of that name.
func (m *machine) overtaken(t *rapid.T, r *Run) bool {
	for _, data := range m.runs {
		if other := decode[Run](t, data); other.Key == r.Key && other.Epoch > 0 && other.State.Ended() && other.Since.After(r.Since) {
			return true
		}
	}
	return false
}

func (m *machine) Lose(t *rapid.T) {
	write := m.nextWrite(t)
	loss := Loss{write.Run, write.Epoch, pick(t, Crashed, Abandoned, Undelivered)}
	m.w.Report(write.Pod, Report{Handlers: []string{"work"}, Losses: []Loss{loss}}, m.now)
}

func (m *machine) WriteAsAZombie(t *rapid.T) {
	write := pick(t, m.writes...)
	if write.Pod = m.w.Pod(write.Pod.UID); write.Pod == nil || m.told[write.Run].Epoch == write.Epoch {
		t.Skip("not a zombie")
	}
	write.Seq += pick[int64](t, 0, 1000)
	if outcome, _ := m.w.Checkpoint(write, SafePoint{}, m.now); outcome.Fresh {
		t.Fatalf("a stale write counted: %+v", write)
	}
}

func (m *machine) Wait(t *rapid.T) {
	m.now = m.now.Add(pick(t, time.Second, 4*time.Second, 12*time.Second))
	for _, p := range m.w.pods {
		if p.connected {
			m.w.Heard(p, m.now)
		}
	}
	m.w.Tick(m.now)
}

func (m *machine) Restart(t *rapid.T) {
	before := m.w.View(m.now)
	image := Image{Meta: *decode[Meta](t, m.meta), Ended: map[run.State]int{}, Records: before.Records}
	for _, uid := range slices.Sorted(maps.Keys(m.pods)) {
		image.Pods = append(image.Pods, decode[Pod](t, m.pods[uid]))
	}
	for _, data := range m.runs {
		if r := decode[Run](t, data); r.State.Ended() {
			image.Ended[r.State]++
		} else {
			image.Live = append(image.Live, r)
		}
	}
	m.w = Restore(image, m.now)
	for state, count := range before.Runs {
		if after := m.w.View(m.now); after.Runs[state] != count || after.Gate != before.Gate {
			t.Fatalf("a restart turned %+v into %+v", before, after)
		}
	}
	for id, write := range m.told {
		write.Pod = m.w.Pod(write.Pod.UID)
		m.told[id] = write
	}
	for _, p := range m.w.pods {
		m.connect(p)
	}
}

func decode[T any](t *rapid.T, data []byte) *T {
	value := new(T)
	if err := json.Unmarshal(data, value); err != nil {
		t.Fatal(err)
	}
	return value
}

func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

func (m *machine) Check(t *rapid.T) {
	changes := m.w.Flush(m.now)
	m.store(t, changes)
	m.hear(t, changes.Notices)
	for _, r := range m.w.runs {
		m.checkRun(t, r)
	}
	for _, p := range m.w.pods {
		tally := p.Tally
		left := tally.Finished + tally.Failed + tally.HandedOff + tally.Parked + tally.Cancelled + tally.Orphaned
		if tally.Admitted != left+p.runs.Len() || p.Phase == run.Closed && p.runs.Len() > 0 {
			t.Fatalf("%+v owns %d runs", p, p.runs.Len())
		}
		if string(m.pods[p.UID]) != string(encode(p)) {
			t.Fatalf("a change of %s was not reported", encode(p))
		}
	}
	if m.w.Rejected < 0 {
		t.Fatalf("the gate is at %d", m.w.Rejected)
	}
}

func (m *machine) checkRun(t *rapid.T, r *Run) {
	owner, told := m.told[r.ID]
	switch {
	case string(m.runs[r.ID]) != string(encode(r)):
		t.Fatalf("a change of %s was not reported", encode(r))
	case told != (r.State == run.Running) || told && (owner.Epoch != r.Epoch || owner.Pod.UID != r.Owner):
		t.Fatalf("the sidecars were told %+v of %+v", owner, r)
	case r.State == run.Running && slices.ContainsFunc(m.w.live(), func(other *Run) bool {
		return r.Key != "" && other.Key == r.Key && other.Place.Before(r.Place)
	}):
		t.Fatalf("%+v runs before its turn", r)
	case r.State == run.Parked && r.Awaits == "" && len(r.Questions.Open) == 0:
		t.Fatalf("%+v is parked for nothing", r)
	case r.State == run.Pending && !r.behind && m.w.successor(r.class) != nil && (r.underWay() || m.w.Policy.MaxPerPod == 0):
		t.Fatalf("%+v waits though a pod has room", r)
	}
}

func (m *machine) store(t *rapid.T, changes Changes) {
	if changes.Meta {
		m.meta = encode(m.w.Meta)
	}
	for _, change := range changes.Runs {
		if stored := m.runs[change.ID]; (stored == nil) != (change.Was == nil) ||
			stored != nil && decode[Run](t, stored).Epoch != change.Was.Epoch {
			t.Fatalf("the store would refuse %+v over %s", change.Was, stored)
		}
		m.runs[change.ID] = encode(change.Run)
	}
	for _, p := range changes.Pods {
		m.pods[p.UID] = encode(p)
	}
	for _, p := range changes.GonePods {
		delete(m.pods, p.UID)
	}
}

func (m *machine) hear(t *rapid.T, notices []Notice) {
	for _, n := range notices {
		if a := n.Assigned; a != nil {
			if _, owned := m.told[a.Run]; owned || a.Epoch <= m.epochs[a.Run] {
				t.Fatalf("%+v has two owners, or an old epoch", a)
			}
			m.told[a.Run], m.epochs[a.Run] = Write{Pod: n.Pod, Run: a.Run, Epoch: a.Epoch}, a.Epoch
		} else if n.Released != nil {
			delete(m.told, n.Released.Run)
		}
	}
}
