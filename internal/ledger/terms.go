package ledger

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/engine"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
)

// reloadDelay is the pause between a term that has failed and the next.
const reloadDelay = 200 * time.Millisecond

// lead serves one term after another.
func (l *Ledger) lead(ctx context.Context, candidate store.Candidate) error {
	for logged := (time.Time{}); ; {
		err := l.serveTerm(ctx, candidate)
		if errors.Is(err, store.ErrNewerSchema) {
			return err
		}
		if ctx.Err() == nil && time.Since(logged) > 5*time.Second {
			logged = time.Now()
			l.options.Log.Error("This ledger cannot write; checkpoints wait until one can", "error", err)
		}
		delay := reloadDelay
		if errors.Is(err, ErrWrongDatabase) {
			delay = refusalDelay
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(delay):
		}
	}
}

func (l *Ledger) serveTerm(ctx context.Context, candidate store.Candidate) (err error) {
	if err := l.admit(ctx); err != nil {
		return err
	}
	ctx, depose := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	// A check that outlived its term could admit the ledger while the next term's refuses it.
	defer watching.Wait()
	defer depose(nil)
	watching.Go(func() { l.watchGate(ctx, depose) })
	term, err := store.Begin(ctx, l.options.Database, candidate)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer func() { err = errors.Join(err, term.End()) }()
	if err := l.options.Gate.Confirm(ctx); err != nil {
		return err
	}
	go func() {
		select {
		case <-term.Lost():
			depose(errors.New("it has lost the writer's lock"))
		case <-ctx.Done():
		}
	}()
	e, err := engine.Load(ctx, term, l.options.Log)
	if err != nil {
		return err
	}
	l.engine.Store(e)
	defer l.engine.Store(nil)
	err = e.Run(ctx)
	return cmp.Or(context.Cause(ctx), err)
}
