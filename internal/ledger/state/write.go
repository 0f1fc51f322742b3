package state

import (
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// Write identifies one write of a run's owner. Seq rises within an epoch.
type Write struct {
	Pod   *Pod
	Run   string
	Epoch int64
	Seq   int64
	Body  Snapshot
}

// Verdict is the reply to a write.
type Verdict string

// The values of Verdict.
const (
	Continue Verdict = "continue"
	// Stop says that the write is stored, and that the writer no longer has the run.
	Stop Verdict = "stop"
	// Wait says to let the run's other work finish, and then to ask again.
	Wait Verdict = "wait"
)

// Outcome is the result of a write. A repeated write is not Fresh, and stores nothing.
type Outcome struct {
	Verdict Verdict
	Fresh   bool
}

// writeReceipt remembers a write, so that a repeat of it gets the same reply.
type writeReceipt struct {
	Epoch   int64   `json:"epoch"`
	Seq     int64   `json:"seq"`
	What    string  `json:"what"`
	Verdict Verdict `json:"verdict"`
}

// Owned returns the run if the writer is its owner.
func (w *Workload) Owned(write Write) (*Run, error) {
	r := w.runs[write.Run]
	if r == nil || r.State != run.Running || r.Epoch != write.Epoch || r.Owner != write.Pod.UID {
		return nil, run.Errorf(run.CodeFenced, "this pod does not own run %q at epoch %d", write.Run, write.Epoch)
	}
	return r, nil
}

// write applies an owner's write once, however often it arrives. The apply function runs
// within a change, and if it fails must have altered nothing.
func (w *Workload) write(write Write, op string, now time.Time, apply func(*Run) (Verdict, error)) (Outcome, error) {
	this := writeReceipt{Epoch: write.Epoch, Seq: write.Seq, What: op + " " + write.Body.Digest}
	if r := w.runs[write.Run]; r != nil {
		for _, first := range [...]writeReceipt{r.Last, r.HandoffReceipt} {
			if first.Epoch == this.Epoch && first.Seq == this.Seq && first.What == this.What {
				return Outcome{Verdict: first.Verdict}, nil
			}
		}
	}
	r, err := w.Owned(write)
	if err != nil {
		return Outcome{}, err
	}
	if r.Last.Epoch == write.Epoch && write.Seq <= r.Last.Seq {
		return Outcome{}, run.Errorf(run.CodeConflict, "seq %d of run %q is used: each new write needs a higher one than %d",
			write.Seq, r.ID, r.Last.Seq)
	}
	w.change(r, func() {
		if this.Verdict, err = apply(r); err != nil {
			return
		}
		r.Last = this
		if this.Verdict == Stop {
			r.HandoffReceipt = this
		}
	})
	w.advance(write.Pod, now)
	return Outcome{Verdict: this.Verdict, Fresh: err == nil}, err
}

// keepCheckpoint makes a write's body the run's checkpoint.
func (w *Workload) keepCheckpoint(r *Run, write Write, now time.Time) {
	if r.Checkpoint != write.Body {
		r.Crashes, r.GroupSize, r.Timeouts, r.FailedInDrain = 0, 0, 0, false
	}
	r.Checkpoints++
	r.Woken, r.Stream.Covered = nil, r.Stream.Last
	r.Checkpoint, r.Version, r.progress = write.Body, write.Pod.Settings.CheckpointVersion, now
	w.accept(r, write.Pod)
}

// Succeed ends a run with its result.
func (w *Workload) Succeed(write Write, now time.Time) (Outcome, error) {
	return w.write(write, "succeed", now, func(r *Run) (Verdict, error) {
		r.EndBytes += write.Body.Size
		w.accept(r, write.Pod)
		w.release(r, "").Tally.Finished++
		w.observeRun(r.age(now))
		r.enter(run.Succeeded, "", now)
		return Stop, nil
	})
}

// Fail ends a run with its handler's error. If the end of its pod or new code may be to blame, the run gets
// another try instead.
func (w *Workload) Fail(write Write, now time.Time) (Outcome, error) {
	return w.write(write, "fail", now, func(r *Run) (Verdict, error) {
		r.EndBytes += write.Body.Size
		if ending := !write.Pod.Cutoff.IsZero(); ending && !r.FailedInDrain && w.resumePolicy(write.Pod) == run.ResumeAutomatic {
			// What the step needs, such as a tool server or a proxy, may have been stopped under it.
			r.FailedInDrain = true
			w.orphan(r, "", now)
			return Stop, nil
		}
		if r.OnTrial {
			w.reject(r, write.Pod)
			w.orphan(r, "", now)
			return Stop, nil
		}
		w.withdrawBlame(r)
		w.release(r, "").Tally.Failed++
		r.MidStep = true
		r.enter(run.Failed, run.CauseHandler, now)
		return Stop, nil
	})
}
