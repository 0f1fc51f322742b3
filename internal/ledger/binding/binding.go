// Package binding ties a cluster to one database, so that no ledger serves an empty or a foreign one.
//
// Each database has a random identity. The authority on which one may be served is the record, a
// ConfigMap in the operator's namespace. A ledger serves only a database that the record names, and
// changes the record only when no ledger of another database could be serving. See decide.
//
// The database lists the pods that were admitted to it. Those go on, and may restart, while the API
// server is down. That is safe because the record does not pass to the other store while they exist.
//
// The record is written before the database. After a crash between the two, the next try finds its
// own database in the record, and completes the admission.
package binding

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"k8s.io/client-go/dynamic"
	core "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/agentdrain/agentdrain/internal/ledger"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
)

const (
	// PostgresEnv holds the connection string of a ledger on Postgres. It is no flag, since it may hold a password.
	PostgresEnv = "AGENTDRAIN_POSTGRES"
	// AcceptAnnotation on the record names a database that an administrator has chosen.
	AcceptAnnotation = "agentdrain.dev/accept"

	// recordTimeout is all that a silent API server adds to the restart of an admitted ledger.
	recordTimeout = 2 * time.Second
	// identifyTimeout gives up on a connection to a database server that has been replaced.
	identifyTimeout = 5 * time.Second
	admitTimeout    = 30 * time.Second
)

// Options say which ledger a Gate is for.
type Options struct {
	Database store.Identifiable
	// Namespace and Pod name the ledger's own pod.
	Namespace, Pod string
	Log            *slog.Logger
}

// Gate implements ledger.Gate.
type Gate struct {
	Options
	core    core.CoreV1Interface
	dynamic dynamic.Interface
}

// NewGate returns a Gate that asks the API server.
func NewGate(config *rest.Config, options Options) (*Gate, error) {
	if options.Namespace == "" || options.Pod == "" {
		return nil, errors.New("the ledger needs POD_NAME and POD_NAMESPACE; apply this release's installer or chart")
	}
	coreClient, coreErr := core.NewForConfig(config)
	dynamicClient, dynamicErr := dynamic.NewForConfig(config)
	if err := errors.Join(coreErr, dynamicErr); err != nil {
		return nil, err
	}
	return &Gate{Options: options, core: coreClient, dynamic: dynamicClient}, nil
}

// Admit implements ledger.Gate.
func (g *Gate) Admit(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, admitTimeout)
	defer cancel()
	database, err := g.identify(ctx)
	if err != nil {
		return err
	}
	patience := admitTimeout
	if database.Admitted {
		patience = recordTimeout
	}
	record, err := g.readRecord(ctx, patience)
	if err != nil && database.Admitted {
		return nil
	} else if err != nil {
		return fmt.Errorf("a new ledger pod must first ask the API server which database is the cluster's: %w", err)
	}
	if record.database() == database.ID && database.Admitted && !database.Successor && record.refusalOf(g.Pod) == "" {
		return nil
	}
	return g.settle(ctx, database, record)
}

func (g *Gate) identify(ctx context.Context) (store.Identity, error) {
	ctx, cancel := context.WithTimeout(ctx, identifyTimeout)
	defer cancel()
	return store.Identify(ctx, g.Database, g.Pod)
}

// settle decides whether this ledger may serve, and writes the answer in the record and the database.
func (g *Gate) settle(ctx context.Context, database store.Identity, record record) error {
	seen, err := g.survey(ctx, database, record)
	if err != nil {
		return err
	}
	if refusal := seen.decide(); refusal != "" {
		return errors.Join(fmt.Errorf("%w: %s", ledger.ErrWrongDatabase, refusal), g.refuse(ctx, seen, refusal))
	}
	if err := g.writeRecord(ctx, record, record.admitting(seen)); err != nil {
		return err
	}
	if record.database() != database.ID {
		g.Log.Info("The cluster now keeps its runs in this database", "database", database.ID, "previous", record.database())
	}
	return store.Admit(ctx, g.Database, g.Pod)
}

func (g *Gate) refuse(ctx context.Context, seen situation, refusal string) error {
	// This comes first, because other ledgers take a refusal in the record as proof that this one cannot serve.
	if seen.database.Admitted {
		if err := store.Dismiss(ctx, g.Database, g.Pod); err != nil {
			return err
		}
	}
	if err := g.writeRecord(ctx, seen.record, seen.record.refusing(seen, refusal)); err != nil {
		return err
	}
	if seen.record.refusalOf(g.Pod) == refusal {
		return nil
	}
	return g.warn(ctx, seen.self, refusal)
}

// Confirm implements ledger.Gate.
func (g *Gate) Confirm(ctx context.Context) error {
	database, err := g.identify(ctx)
	if err == nil && !database.Admitted {
		return errors.New("the database was replaced while this ledger waited for its lock")
	}
	return err
}
