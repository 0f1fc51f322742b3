package main

import (
	"context"
	"os"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/agentdrain/agentdrain/test/bench/stack"
)

// The soak is cut into periods, of which the first is left for warming up.
const periods, samplesPerPeriod = 10, 6

var reported = map[int]string{1: "early", periods / 2: "middle", periods - 1: "end"}

type recorder func(measure string, value float64)

func (w *world) watch(ctx context.Context, s *stack.Scope) {
	ticker := time.Tick(*duration / (periods * samplesPerPeriod))
	for i := range periods * samplesPerPeriod {
		select {
		case <-ticker:
		case <-ctx.Done():
			s.Must(ctx.Err())
		}
		when, ok := reported[i/samplesPerPeriod]
		if !ok {
			continue
		}
		record := func(measure string, value float64) { suite.Add(measure, w.store+", "+when, value) }
		// The controller cannot be made to collect its garbage, so its heap is that of its last collection.
		sampleProcess(ctx, s, record, "Controller", w.Controller, "go_gc_heap_live_bytes")
		sampleProcess(ctx, s, record, "Sidecar", w.newest[steady].Load().sidecar.Process, "go_memstats_heap_alloc_bytes")
		ledger := sampleProcess(ctx, s, record, "Ledger", w.Ledger, "go_memstats_heap_alloc_bytes")
		record("Ledger: stored runs", ledger["agentdrain_runs"])
		w.sampleDisk(ctx, s, record)
		if (i+1)%samplesPerPeriod == 0 {
			record("Pods replaced so far", float64(w.replaced.Load()))
			record("Runs succeeded so far", float64(w.succeeded.Load()))
			record("Handoffs so far", float64(w.handoffs.Load()))
			record("Steps repeated so far", float64(w.repeated.Load()))
		}
	}
}

func sampleProcess(ctx context.Context, s *stack.Scope, record recorder, name string, process stack.Process, heap string) map[string]float64 {
	metrics, err := process.Metrics(ctx)
	s.Must(err)
	record(name+": live heap, MiB", metrics[heap]/stack.MiB)
	record(name+": resident, MiB", metrics["process_resident_memory_bytes"]/stack.MiB)
	record(name+": goroutines", metrics["go_goroutines"])
	record(name+": open files", metrics["process_open_fds"])
	return metrics
}

func (w *world) sampleDisk(ctx context.Context, s *stack.Scope, record recorder) {
	if w.store == "postgres" {
		conn, err := pgx.Connect(ctx, w.database)
		s.Must(err)
		defer conn.Close(ctx)
		var size float64
		s.Must(conn.QueryRow(ctx, "SELECT pg_database_size(current_database())").Scan(&size))
		record("Database, MiB", size/stack.MiB)
		return
	}
	for _, file := range []struct{ name, suffix string }{{"Database", ""}, {"Write-ahead log", "-wal"}} {
		info, err := os.Stat(w.database + file.suffix)
		s.Must(err)
		record(file.name+", MiB", float64(info.Size())/stack.MiB)
	}
}
