package binding

import (
	"fmt"

	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
)

// situation is all that the decision to serve a database rests on.
type situation struct {
	database store.Identity
	record   record
	self     ledgerPod
	// others are the other ledger pods that have not ended.
	others []ledgerPod
	// hasDependents says that some workload may have runs in the cluster's database.
	hasDependents bool
}

// ledgerPod is what Kubernetes says of a ledger.
type ledgerPod struct {
	namespace, name, uid string
	// store is SQLite or Postgres.
	store string
	ready bool
}

// decide says why this ledger must not serve its database, or returns "" if it may.
func (s situation) decide() (refusal string) {
	if s.record.database() == s.database.ID {
		return ""
	}
	rival := s.rival()
	switch {
	case s.hasDependents && !s.hasClaim():
		return fmt.Sprintf("The ledger is on %s, but %s. It serves nothing, so agents wait and lose nothing. "+
			"Bring that database back, or move or restore its data into this one. If it is lost for good, give up its runs with: "+
			"kubectl -n %s annotate --overwrite configmap %s %s=%s",
			s.describeOwn(), s.describeExpected(), s.self.namespace, controllerrpc.RecordName, AcceptAnnotation, s.database.ID)
	case rival != nil:
		return fmt.Sprintf("The ledger is on %s, and waits because pod %s may be serving another, on %s. To change the database, run "+
			"`kubectl -n %s delete deployment agentdrain-ledger` and install again. To keep it, apply the last installer again.",
			s.describeOwn(), rival.name, rival.store, s.self.namespace)
	default:
		return ""
	}
}

// hasClaim reports whether the database may take the place of one that workloads depend on.
func (s situation) hasClaim() bool {
	return s.database.Successor || s.record.accepted() == s.database.ID || s.predatesRecord()
}

// predatesRecord is true after an upgrade from a release that kept no record, and on a new cluster
// that was given an old database.
func (s situation) predatesRecord() bool { return s.record.database() == "" && s.database.Used }

// rival returns a ledger that may be serving another database.
func (s situation) rival() *ledgerPod {
	for _, other := range s.others {
		// To serve, that pod must first change the record, and only one of two such changes succeeds.
		if s.record.refusalOf(other.name) != "" {
			continue
		}
		// In an upgrade on Postgres, the old release's ledgers are Ready on this same database.
		if other.store != s.self.store || (other.ready && !s.predatesRecord()) {
			return &other
		}
	}
	return nil
}

func (s situation) describeOwn() string {
	if s.database.Used {
		return fmt.Sprintf("the %s database %s", s.self.store, s.database.ID)
	}
	return fmt.Sprintf("the empty %s database %s", s.self.store, s.database.ID)
}

func (s situation) describeExpected() string {
	if s.record.database() == "" {
		return "this cluster's workloads have been served from another"
	}
	return fmt.Sprintf("this cluster's runs are in the %s database %s", s.record.store(), s.record.database())
}
