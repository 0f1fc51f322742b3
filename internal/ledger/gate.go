package ledger

import (
	"context"
	"errors"
	"time"
)

const (
	// refusalDelay is how long a ledger that was refused its database waits before it asks again.
	refusalDelay = time.Second
	// recheckInterval is how often a ledger that serves or stands by asks whether it still may.
	recheckInterval = 5 * time.Second
)

// ErrWrongDatabase says that the cluster keeps its runs in another database than this ledger's.
var ErrWrongDatabase = errors.New("this ledger refuses its database")

// Gate keeps a ledger from serving a database that is not its cluster's. Such a database knows
// none of the live runs, so their owners would all be fenced. With no ledger they only wait.
type Gate interface {
	// Admit returns nil if this ledger may serve its database. Its refusals are ErrWrongDatabase.
	Admit(ctx context.Context) error
	// Confirm returns nil if the database is still one that Admit allowed. It does not ask the cluster.
	Confirm(ctx context.Context) error
}

// openGate is for a ledger that has no cluster.
type openGate struct{}

func (openGate) Admit(context.Context) error   { return nil }
func (openGate) Confirm(context.Context) error { return nil }

func (l *Ledger) admit(ctx context.Context) error {
	err := l.options.Gate.Admit(ctx)
	if refused := errors.Is(err, ErrWrongDatabase); refused || err == nil {
		l.refusing.Store(refused)
	}
	return err
}

// watchGate ends a term, or the wait for one, when the cluster has taken another database.
func (l *Ledger) watchGate(ctx context.Context, depose context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(recheckInterval):
		}
		if err := l.admit(ctx); errors.Is(err, ErrWrongDatabase) {
			depose(err)
		}
	}
}
