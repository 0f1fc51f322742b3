package postgres_test

import (
	"crypto/rand"
	"testing"

	"github.com/jackc/pgx/v5"
	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/ledger/store/postgres"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/test/storecontract"
	"github.com/agentdrain/agentdrain/test/testbed"
)

func TestContract(t *testing.T) {
	t.Parallel()
	server := testbed.StartPostgres(t)
	storecontract.Run(t, func(t *testing.T) storecontract.Opener { return server.Opener(t) })
}

func begin(t *testing.T, connection string) (*store.Term, store.Database, error) {
	database, err := postgres.Open(connection)
	testbed.Must(t, err)
	t.Cleanup(func() { _ = database.Close() })
	term, err := store.Begin(t.Context(), database, store.Candidate{})
	return term, database, err
}

func TestAServerThatDoesNotSyncIsRefused(t *testing.T) {
	t.Parallel()
	_, _, err := begin(t, testbed.StartPostgres(t, "fsync=off").NewDatabase(t))
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("fsync off")))
}

func TestCommitsAreSynchronousAndNoStuckTransactionHoldsThemUp(t *testing.T) {
	t.Parallel()
	g, connection := NewWithT(t), testbed.StartPostgres(t, "synchronous_commit=off").NewDatabase(t)
	term, database, err := begin(t, connection)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(term.End()).To(Succeed())

	frozen, err := pgx.Connect(t.Context(), connection)
	g.Expect(err).NotTo(HaveOccurred())
	defer frozen.Close(t.Context())
	g.Expect(frozen.Exec(t.Context(), `BEGIN; UPDATE ledger SET term = term`)).Error().NotTo(HaveOccurred())

	writer, err := database.Lock(t.Context(), store.Candidate{})
	g.Expect(err).NotTo(HaveOccurred())
	defer writer.Close()
	g.Expect(writer.Commit(t.Context(), []store.Statement{
		{SQL: `UPDATE ledger SET term = CASE WHEN current_setting('synchronous_commit') = 'on' THEN term END`},
	})).To(Succeed())
}

func beginWithoutAutovacuum(t *testing.T) (*store.Term, store.Database) {
	term, database, err := begin(t, testbed.StartPostgres(t, "autovacuum=off").NewDatabase(t))
	testbed.Must(t, err)
	t.Cleanup(func() { testbed.Must(t, term.End()) })
	return term, database
}

func TestReplacedCheckpointsAreVacuumedWithoutAutovacuum(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	term, database := beginWithoutAutovacuum(t)
	g.Eventually(func() (vacuums int, _ error) {
		var b store.Batch
		b.Put(store.Key{Run: "r"}, "state", make(store.Payload, 1<<20))
		g.Expect(term.Commit(t.Context(), &b)).To(Succeed())
		err := database.Reader().QueryRowContext(t.Context(), `SELECT vacuum_count FROM pg_stat_user_tables WHERE relname = 'payloads'`).Scan(&vacuums)
		return vacuums, err
	}, "1m").Should(BeNumerically(">", 1))
}

func TestAPlanForAFewRunsDoesNotOutliveABurst(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	term, database := beginWithoutAutovacuum(t)
	reader, err := database.Reader().Conn(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	defer reader.Close()
	addRunsAndExplain := func() (plan string, _ error) {
		var b store.Batch
		for range 10 {
			b.Save(1, nil, state.Changes{Runs: []state.Change{{Run: &state.Run{ID: rand.Text(), State: run.Pending}}}})
		}
		g.Expect(term.Commit(t.Context(), &b)).To(Succeed())
		err := reader.QueryRowContext(t.Context(), `EXPLAIN EXECUTE find(1, 'r')`).Scan(&plan)
		return plan, err
	}
	g.Expect(reader.ExecContext(t.Context(), `ANALYZE; SET plan_cache_mode = force_generic_plan;
		PREPARE find AS SELECT record FROM runs WHERE workload = $1 AND id = $2`)).Error().NotTo(HaveOccurred())
	g.Expect(addRunsAndExplain()).To(HavePrefix("Seq Scan"))
	g.Eventually(addRunsAndExplain, "1m").Should(HavePrefix("Index Scan using runs_pkey"))
}

func TestABadConnectionStringIsNotQuoted(t *testing.T) {
	_, err := postgres.Open("postgres://user:hunter2@host:port/db")
	NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("connection string"), Not(ContainSubstring("hunter2")))))
}
