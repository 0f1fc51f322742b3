package run

import (
	"slices"
	"time"
)

// Signal identifies a message to a run. A second one with the same name and ID is a duplicate, or else a conflict.
type Signal struct {
	Name string `json:"name"`
	ID   string `json:"id,omitzero"`
}

// Wake is what ended a run's wait.
type Wake struct {
	Signal
	TimedOut bool `json:"timedOut,omitzero"`
}

// Park checkpoints a run and frees its pod, until a signal of this name or the timeout, if it has one.
func (w *Workload) Park(write Write, name string, timeout time.Duration, now time.Time) (Outcome, error) {
	return w.write(write, "park "+name, now, func(r *Run) (Verdict, error) {
		if r.effectInFlight() {
			return "", Errorf(CodeConflict, "run %q cannot park while it has an effect in flight", r.ID)
		}
		w.keep(r, write, now)
		w.release(r, "").Tally.Parked++
		r.Awaits, r.WakeAt = name, after(now, timeout)
		w.resume(r, now)
		return Stop, nil
	})
}

// Signal delivers a signal, or keeps it until the run waits for it. It reports whether the caller must store the payload.
func (w *Workload) Signal(r *Run, signal Signal, size int64, earlier Earlier, now time.Time) (fresh bool, err error) {
	switch {
	case earlier == SameAsEarlier:
		return false, nil
	case earlier == DiffersFromEarlier:
		return false, Errorf(CodeConflict, "run %q has had a signal %q with the ID %q and another payload; give each signal an ID of its own",
			r.ID, signal.Name, signal.ID)
	case r.State.Ended():
		return false, Errorf(CodeConflict, "run %q is %s, and takes no signal", r.ID, r.State)
	case len(r.Mail) >= MaxEarlySignals && r.Awaits != signal.Name:
		return false, Errorf(CodeTooLarge, "run %q has %d signals that it has yet to wait for, which is the limit", r.ID, MaxEarlySignals)
	case r.Signals >= MaxSignals:
		return false, Errorf(CodeTooLarge, "run %q has had %d signals, which is the limit", r.ID, MaxSignals)
	}
	if err := r.checkLog(size); err != nil {
		return false, err
	}
	w.change(r, func() {
		r.Mail = append(r.Mail, signal)
		r.Signals++
		if r.LogBytes += size; r.State == Parked && r.Awaits == signal.Name {
			w.resume(r, now)
		}
	})
	return true, nil
}

// resume sends a run that is on no pod to wait for its answer or its signal, or else for a pod.
func (w *Workload) resume(r *Run, now time.Time) {
	if r.Questions.Awaited {
		r.enter(Parked, "", now)
		return
	}
	if r.Awaits == "" {
		r.enter(Pending, "", now)
		return
	}
	i := slices.IndexFunc(r.Mail, func(signal Signal) bool { return signal.Name == r.Awaits })
	if i < 0 {
		r.enter(Parked, "", now)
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
	r.enter(Pending, "", now)
}
