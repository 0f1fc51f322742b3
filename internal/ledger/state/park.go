package state

import (
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// Wake is what ended a run's wait.
type Wake struct {
	run.Signal
	TimedOut bool `json:"timedOut,omitzero"`
}

// Park checkpoints a run and frees its pod, until a signal of this name or the timeout, if it has one.
func (w *Workload) Park(write Write, name string, timeout time.Duration, now time.Time) (Outcome, error) {
	return w.write(write, "park "+name, now, func(r *Run) (Verdict, error) {
		if r.effectInFlight() {
			return "", run.Errorf(run.CodeConflict, "run %q cannot park while it has an effect in flight", r.ID)
		}
		w.keepCheckpoint(r, write, now)
		w.release(r, "").Tally.Parked++
		r.Awaits, r.WakeAt = name, after(now, timeout)
		w.resume(r, now)
		return Stop, nil
	})
}

// Signal delivers a signal, or keeps it until the run waits for it. It reports whether the caller must store the payload.
func (w *Workload) Signal(r *Run, signal run.Signal, size int64, earlier Earlier, now time.Time) (fresh bool, err error) {
	switch {
	case earlier == SameAsEarlier:
		return false, nil
	case earlier == DiffersFromEarlier:
		return false, run.Errorf(run.CodeConflict, "run %q has had a signal %q with the ID %q and another payload; give each signal an ID of its own",
			r.ID, signal.Name, signal.ID)
	case r.State.Ended():
		return false, run.Errorf(run.CodeConflict, "run %q is %s, and takes no signal", r.ID, r.State)
	case len(r.Mail) >= run.MaxEarlySignals && r.Awaits != signal.Name:
		return false, run.Errorf(run.CodeTooLarge, "run %q has %d signals that it has yet to wait for, which is the limit", r.ID, run.MaxEarlySignals)
	case r.Signals >= run.MaxSignals:
		return false, run.Errorf(run.CodeTooLarge, "run %q has had %d signals, which is the limit", r.ID, run.MaxSignals)
	}
	if err := r.checkLog(size); err != nil {
		return false, err
	}
	w.change(r, func() {
		r.Mail = append(r.Mail, signal)
		r.Signals++
		r.LogBytes += size
		if r.State == run.Parked && r.Awaits == signal.Name {
			w.resume(r, now)
		}
	})
	return true, nil
}

// resume sends a run that is on no pod to wait for its answer or its signal, or else for a pod.
func (w *Workload) resume(r *Run, now time.Time) {
	if r.Questions.Awaited {
		r.enter(run.Parked, "", now)
		return
	}
	if r.Awaits == "" {
		r.enter(run.Pending, "", now)
		return
	}
	i := slices.IndexFunc(r.Mail, func(signal run.Signal) bool { return signal.Name == r.Awaits })
	if i < 0 {
		r.enter(run.Parked, "", now)
		return
	}
	w.wake(r, Wake{Signal: r.Mail[i]}, now)
	r.Mail = slices.Delete(r.Mail, i, i+1)
}

func (w *Workload) wake(r *Run, by Wake, now time.Time) {
	r.Awaits, r.WakeAt, r.Woken, r.WokenAtEpoch = "", time.Time{}, &by, r.Epoch
	w.unpark(r, now)
}

func (w *Workload) unpark(r *Run, now time.Time) {
	// Long after a rollout, a failure is the run's own: there is no old code to go back to.
	if w.Policy.Stable == w.Policy.Target {
		r.Revision = ""
	}
	r.enter(run.Pending, "", now)
}
