package system_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

// reports matches a scrape that has this sample of the world's workload.
func reports(name, value string) OmegaMatcher {
	return ContainSubstring("agentdrain_%s{namespace=\"test\",workload=\"agent\"} %s\n", name, value)
}

func TestMetricsCountAForcedDrain(t *testing.T) {
	w := newWorld(t, longLease)
	a := w.pod()
	turn := a.start("r")
	w.Expect(turn.checkpoint("1")).To(Succeed())
	calling := make(chan struct{})
	async(func() error {
		_, err := turn.Effect(turn.ctx, "mail", func(ctx context.Context, _ string) ([]byte, error) {
			close(calling)
			<-ctx.Done()
			return nil, ctx.Err()
		})
		return err
	})
	w.Eventually(calling).Should(BeClosed())
	a.Declare(func(d *run.PodDeclaration) { d.Drain, d.Force = run.ReasonRollout, true })
	w.Expect(w.ledger.Scrape()).To(And(
		reports("checkpoint_duration_seconds_count", "1"), reports("forced_kills_total", "1"), reports("unknown_effects_total", "1"),
		reports("run_crashes_total", "0"), reports("handoff_duration_seconds_count", "0"),
		ContainSubstring(`agentdrain_runs{namespace="test",state="Held",workload="agent"} 1`),
		ContainSubstring(`agentdrain_drain_duration_seconds_count{namespace="test",phase="total",workload="agent"} 1`),
	))
}

func TestMetricsCountRefusalsAndFencedWrites(t *testing.T) {
	w := newWorld(t, func(p *run.Policy) { p.MaxPerPod = 1 })
	a := w.pod()
	a.start("r")
	_, err := a.agent.Start(w.ctx, "one too many", "work", nil)
	w.Expect(err).To(HaveOccurred())
	for range 2 {
		w.Expect(a.post("/v1/runs/r/checkpoint?seq=9&epoch=7", "zombie")).To(refusal(http.StatusConflict, "fenced"))
	}
	w.Expect(w.ledger.Scrape()).To(And(
		reports("refusals_total", "1"), reports("fenced_writes_total", "2"), reports("checkpoint_duration_seconds_count", "0"),
	))
}

func TestAWorkloadsMetricsEndWithIt(t *testing.T) {
	w := newWorld(t, func(p *run.Policy) { p.Retention = time.Second })
	w.Expect(w.pod().start("r").checkpoint("1")).To(Succeed())
	w.Expect(w.ledger.Scrape()).To(reports("checkpoint_duration_seconds_count", "1"))

	w.Declare(func(d *run.Declaration) { d.NamespaceUID, d.Pods = "second", nil })
	w.Expect(w.ledger.Scrape()).To(And(reports("checkpoint_duration_seconds_count", "0"), reports("runs_waiting", "0")))

	w.Declare(func(d *run.Declaration) { d.Deleted = true })
	w.Eventually(w.ledger.Scrape).ShouldNot(ContainSubstring(`workload="agent"`))
}

func TestOnlyTheActiveLedgerReportsRuns(t *testing.T) {
	p := newPair(t)
	p.Expect(p.admin(http.MethodPost, "submit?run=r&handler=work", "").Status).To(BeNumerically("<", http.StatusMultipleChoices))
	active := And(ContainSubstring("agentdrain_ledger_active 1\n"), reports("runs_waiting", "1"))
	p.Expect(p.active.Scrape()).To(active)
	p.Expect(p.ledger.Scrape()).To(And(ContainSubstring("agentdrain_ledger_active 0\n"), Not(ContainSubstring(`workload="`))))
	p.active.Stop()
	p.Eventually(p.ledger.Scrape).Should(active)
}
