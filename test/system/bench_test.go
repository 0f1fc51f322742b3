package system_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/testbed"
)

// directAgent has no relay between it, its sidecar and the ledger.
func directAgent(b *testing.B, ledger *testbed.Ledger, w *testbed.Workload, handler agentdrain.Handler) *agentdrain.Agent {
	pod := w.StartPod()
	pod.Stop()
	pod.Config.Ledger = ledger.Pods.Target()
	pod.Start()
	agent := agentdrain.New(agentdrain.WithAddress(pod.Loopback.Target()), agentdrain.WithLogger(testbed.Log()))
	agent.Handle("work", handler)
	go func() { _ = agent.Serve(b.Context()) }()
	testbed.Await(b, "the pod to be ready", pod.Ready)
	return agent
}

// BenchmarkEmitToFollower has 200 runs on one pod emit 50 tokens a second each, and follows each from another pod.
func BenchmarkEmitToFollower(b *testing.B) {
	const runs, interval, tokens = 200, time.Second / 50, 500
	ledger := testbed.StartLedger(b, defaultStore(b))
	w, zero := ledger.NewWorkload(b, "bench"), time.Now()
	emitter := directAgent(b, ledger, w, func(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
		offset, _ := strconv.Atoi(string(run.Input))
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(2*time.Second + interval*time.Duration(offset)/runs)))
		for ticker, n := time.Tick(interval), 0; n < tokens; n++ {
			<-ticker
			if err := run.Emit(ctx, strconv.AppendInt(nil, int64(time.Since(zero)), 10)); err != nil {
				return nil, err
			}
		}
		return nil, nil
	})
	follower := directAgent(b, ledger, w, nil)
	latencies := make([][]time.Duration, runs)
	for round := 0; b.Loop(); round++ {
		var following sync.WaitGroup
		for i := range runs {
			id := fmt.Sprint(round, "-", i)
			_, err := emitter.Start(b.Context(), id, "work", []byte(strconv.Itoa(i)))
			testbed.Must(b, err)
			following.Go(func() {
				for event := range follower.Follow(b.Context(), id, "") {
					if at, err := strconv.ParseInt(string(event.Data), 10, 64); err == nil {
						latencies[i] = append(latencies[i], time.Since(zero)-time.Duration(at))
					}
				}
			})
		}
		following.Wait()
	}
	all := slices.Sorted(slices.Values(slices.Concat(latencies...)))
	if len(all) != b.N*runs*tokens {
		b.Fatalf("%d of %d tokens arrived", len(all), b.N*runs*tokens)
	}
	b.ReportMetric(all[len(all)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(all[len(all)*99/100].Seconds()*1000, "p99-ms")
}

// BenchmarkCheckpoint times durable checkpoints of 4 KiB that do not compress, from the SDK to the commit.
func BenchmarkCheckpoint(b *testing.B) {
	for _, runs := range []int{1, 64} {
		b.Run(fmt.Sprint(runs, "runs"), func(b *testing.B) {
			ledger := testbed.StartLedger(b, defaultStore(b))
			agent := directAgent(b, ledger, ledger.NewWorkload(b, "bench"), func(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
				states := noise(8 << 10)
				for n := range b.N/runs + 1 {
					if err := run.Checkpoint(ctx, states[n%4096:][:4096]); err != nil {
						return nil, err
					}
				}
				return nil, nil
			})
			b.ResetTimer()
			for i := range runs {
				_, err := agent.Start(b.Context(), strconv.Itoa(i), "work", nil)
				testbed.Must(b, err)
			}
			for i := range runs {
				_, err := agent.Result(b.Context(), strconv.Itoa(i))
				testbed.Must(b, err)
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "checkpoints/s")
			b.StopTimer()
		})
	}
}
