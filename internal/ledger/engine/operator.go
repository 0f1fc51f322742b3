package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// RetryHeld retries each Held run that can be, of one cause or of any. It returns how many.
func (a Access) RetryHeld(ctx context.Context, cause run.Cause) (int, error) {
	return withWorkload(ctx, a, func(tx *txn, w *workload) (int, error) { return w.RetryHeld(cause, tx.now), nil })
}

// Stop is the emergency stop. It Holds the runs of the named pod or, with no name, every live run. It returns how many.
func (a Access) Stop(ctx context.Context, pod string) (int, error) {
	return withWorkload(ctx, a, func(tx *txn, w *workload) (int, error) {
		stopped, err := w.Halt(pod, tx.now)
		tx.log.Warn("An emergency stop", "workload", w.String(), "runs", stopped)
		return stopped, err
	})
}

// Purge removes a run that has ended. It returns 0 if the run was retried meanwhile, and otherwise 1.
func (a Access) Purge(ctx context.Context, id string) (int, error) {
	// Reading the store directly also finds a run whose purge was interrupted.
	r, err := a.engine.term.Run(ctx, a.who.key(id))
	if err != nil || r == nil {
		return 0, cmp.Or(err, run.NotFound(id))
	}
	if !r.State.Ended() {
		return 0, run.Errorf(run.CodeConflict, "run %q is %s; cancel it before you purge it", r.ID, r.State)
	}
	return a.engine.purge(ctx, a.who.workload, []string{r.ID}, r.Since)
}

// PurgeAll removes every run that has ended, and what threads have left. It returns how many runs.
func (a Access) PurgeAll(ctx context.Context) (int, error) {
	horizon, err := withWorkload(ctx, a, func(tx *txn, w *workload) (time.Time, error) { return w.Latest(tx.now), nil })
	if err != nil {
		return 0, err
	}
	purged, _, err := a.engine.purgeEnded(ctx, a.who.workload, horizon)
	if err != nil {
		return purged, err
	}
	return purged, a.engine.forgetThreads(ctx, a.who.workload)
}
