package binding

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
)

func TestWhichDatabaseMayBeServed(t *testing.T) {
	type change = func(*situation)
	other := func(store string, ready bool) change {
		return func(s *situation) { s.others = append(s.others, ledgerPod{name: "other", store: store, ready: ready}) }
	}
	accept := func(id string) change {
		return func(s *situation) { s.record.Annotations = map[string]string{AcceptAnnotation: id} }
	}
	var (
		recorded    = func(s *situation) { s.record.Data[databaseKey] = "new" }
		noRecord    = func(s *situation) { s.record = record{} }
		noWorkloads = func(s *situation) { s.hasDependents = false }
		used        = func(s *situation) { s.database.Used = true }
		filled      = func(s *situation) { s.database.Used, s.database.Successor = true, true }
		itRefuses   = func(s *situation) { s.record.Data[controllerrpc.RefusalPrefix+"other"] = "Its reason." }

		serves = BeEmpty()
		wrong  = HaveSuffix("kubectl -n system annotate --overwrite configmap agentdrain-database agentdrain.dev/accept=new")
		waits  = ContainSubstring("pod other may be serving another")
	)
	for name, c := range map[string]struct {
		changes []change
		want    types.GomegaMatcher
	}{
		"an empty database":                    {nil, And(wrong, ContainSubstring("on the empty Postgres database new, but this cluster's runs are in the SQLite database old"))},
		"another database":                     {[]change{used}, wrong},
		"the cluster's own":                    {[]change{recorded, other("SQLite", false), other("Postgres", true)}, serves},
		"a first install":                      {[]change{noRecord, noWorkloads, other("Postgres", false)}, serves},
		"a fresh install after an uninstall":   {[]change{noWorkloads}, serves},
		"an upgrade":                           {[]change{noRecord, used, other("Postgres", true)}, serves},
		"an upgrade onto an empty database":    {[]change{noRecord}, wrong},
		"an upgrade onto another server":       {[]change{noRecord, noWorkloads, other("Postgres", true)}, waits},
		"an upgrade onto the other store":      {[]change{noRecord, used, other("SQLite", false)}, waits},
		"the other store, with no workload":    {[]change{noWorkloads, other("SQLite", false)}, waits},
		"a restore or a move":                  {[]change{filled}, serves},
		"a restore beside its source":          {[]change{filled, other("SQLite", true)}, waits},
		"an acceptance":                        {[]change{accept("new")}, serves},
		"an acceptance of something else":      {[]change{accept("typo")}, wrong},
		"an acceptance beside a ready ledger":  {[]change{accept("new"), other("Postgres", true)}, waits},
		"an acceptance beside a refusing one":  {[]change{accept("new"), other("SQLite", false), itRefuses}, serves},
		"an acceptance beside one that starts": {[]change{accept("new"), other("SQLite", false)}, waits},
	} {
		t.Run(name, func(t *testing.T) {
			s := situation{database: store.Identity{ID: "new"}, self: ledgerPod{namespace: "system", name: "self", store: "Postgres"}, hasDependents: true}
			s.record.Data = map[string]string{databaseKey: "old", storeKey: "SQLite"}
			for _, change := range c.changes {
				change(&s)
			}
			NewWithT(t).Expect(s.decide()).To(c.want)
		})
	}
}

func TestPodsThatAreReadyWithoutALedgerDoNotSpoilAFirstInstall(t *testing.T) {
	g := NewWithT(t)
	available := func(drain v1alpha1.Drain) *v1alpha1.AgentWorkload {
		return &v1alpha1.AgentWorkload{Spec: v1alpha1.AgentWorkloadSpec{Drain: drain}, Status: v1alpha1.AgentWorkloadStatus{AvailableReplicas: 1}}
	}
	g.Expect(wasServed(available(v1alpha1.Drain{Mode: v1alpha1.Handoff}))).To(BeTrue())
	g.Expect(wasServed(available(v1alpha1.Drain{Mode: v1alpha1.Signal}))).To(BeFalse())
	g.Expect(wasServed(available(v1alpha1.Drain{Mode: v1alpha1.Finish, InFlight: &v1alpha1.Gauge{}}))).To(BeFalse())
}
