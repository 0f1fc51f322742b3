// Soak rolls pods out under busy runs for ten minutes, and watches a ledger and a sidecar for leaks.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentdrain/agentdrain/test/bench/figures"
	"github.com/agentdrain/agentdrain/test/bench/fleet"
)

const (
	retention = 15 * time.Second
	// The soak is cut into periods, of which the first is left for warming up.
	periods          = 10
	samplesPerPeriod = 6
)

var reported = map[int]string{1: "early", periods / 2: "middle", periods - 1: "end"}

func main() {
	fleet.ServeIfPart()
	duration := flag.Duration("duration", 10*time.Minute, "how long to soak")
	rate := flag.Int("rate", 8, "runs to submit each second")
	flag.Parse()
	suite := &figures.Suite{Name: "soak"}
	if err := errors.Join(soak(suite, *duration, *rate), suite.Report()); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func soak(suite *figures.Suite, duration time.Duration, rate int) error {
	if rate <= 0 || duration < time.Second {
		return errors.New("-rate must be positive, and -duration at least a second")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	w := &world{declaration: fleet.Workload("soak")}
	w.declaration.Policy.Retention = retention
	var err error
	if w.ledger, err = fleet.StartLedger(ctx); err != nil {
		return err
	}
	defer w.ledger.Stop()
	sidecar, address, err := w.ledger.StartSidecarProcess(ctx, lastingPod)
	if err != nil {
		return err
	}
	defer sidecar.Stop()
	w.declaration.Pods = append(w.declaration.Pods, fleet.Pod(lastingPod, w.declaration.Policy.Target))
	if _, err := w.ledger.Declare(ctx, w.declaration); err != nil {
		return err
	}
	agent, stopAgent := startAgent(ctx, address)
	defer stopAgent()

	finished := errors.New("the time is up")
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return w.rollOut(ctx) })
	group.Go(func() error { return w.submit(ctx, group, agent, rate) })
	group.Go(func() error {
		if err := w.watch(ctx, suite, sidecar, duration); err != nil {
			return err
		}
		return finished
	})
	if err := group.Wait(); !errors.Is(err, finished) {
		return err
	}
	return nil
}

func (w *world) watch(ctx context.Context, suite *figures.Suite, sidecar *fleet.Process, duration time.Duration) error {
	ticker := time.Tick(duration / (periods * samplesPerPeriod))
	for i := range periods * samplesPerPeriod {
		select {
		case <-ticker:
		case <-ctx.Done():
			return ctx.Err()
		}
		when, ok := reported[i/samplesPerPeriod]
		if !ok {
			continue
		}
		add := func(measure string, value float64) { suite.Add(measure, when, value) }
		if err := errors.Join(sampleProcess(ctx, add, "Ledger", w.ledger.Process), sampleProcess(ctx, add, "Sidecar", sidecar), w.sampleDisk(add)); err != nil {
			return err
		}
		if (i+1)%samplesPerPeriod == 0 {
			add("Pods replaced so far", float64(w.replaced.Load()))
			add("Runs succeeded so far", float64(w.succeeded.Load()))
			add("Handoffs so far", float64(w.handoffs.Load()))
			add("Steps repeated so far", float64(w.repeated.Load()))
		}
	}
	return nil
}

func sampleProcess(ctx context.Context, add func(string, float64), name string, process *fleet.Process) error {
	metrics, err := process.Metrics(ctx)
	if err != nil {
		return err
	}
	add(name+": live heap, MiB", metrics["go_memstats_heap_alloc_bytes"]/fleet.MiB)
	add(name+": resident, MiB", metrics["process_resident_memory_bytes"]/fleet.MiB)
	add(name+": goroutines", metrics["go_goroutines"])
	add(name+": open files", metrics["process_open_fds"])
	if stored, isLedger := metrics["agentdrain_runs"]; isLedger {
		add(name+": stored runs", stored)
	}
	return nil
}

func (w *world) sampleDisk(add func(string, float64)) error {
	for _, file := range []struct{ name, suffix string }{{"Database file", ""}, {"Write-ahead log", "-wal"}} {
		info, err := os.Stat(w.ledger.Database + file.suffix)
		if err != nil {
			return err
		}
		add(file.name+", MiB", float64(info.Size())/fleet.MiB)
	}
	return nil
}
