// Scale measures a ledger and a controller at one size, and then at ten times that size.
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

	"github.com/prometheus/procfs"

	"github.com/agentdrain/agentdrain/test/bench/figures"
	"github.com/agentdrain/agentdrain/test/bench/fleet"
)

const (
	// rounds is how often each timing is taken at one size.
	rounds = 3
	// patience bounds one subject at one size.
	patience = 3 * time.Minute
)

// recorder takes a sample of a measure, at the size in hand.
type recorder func(measure string, value float64)

func main() {
	fleet.ServeIfPart()
	pods := flag.Int("pods", 100, "the ledger's smaller size, with 100 live runs on each pod; 0 skips the ledger")
	workloads := flag.Int("workloads", 50, "the controller's smaller size; 0 skips the controller")
	repeats := flag.Int("repeats", 1, "how many times to do it all")
	var o operator
	flag.StringVar(&o.manager, "manager", "", "the controller's program")
	flag.StringVar(&o.crds, "crds", "", "the directory of the CRDs")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	suite := &figures.Suite{Name: "scale"}
	var err error
	for range *repeats {
		err = errors.Join(err, atBothSizes(ctx, suite, *pods, measureLedger), atBothSizes(ctx, suite, *workloads, o.measure))
	}
	stop()
	if err := errors.Join(err, suite.Report()); err != nil {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
}

func atBothSizes(ctx context.Context, suite *figures.Suite, size int, measure func(context.Context, int, recorder) error) (err error) {
	if size <= 0 {
		return nil
	}
	for _, times := range []int{1, 10} {
		ctx, cancel := context.WithTimeout(ctx, patience)
		err = errors.Join(err, measure(ctx, size*times, func(measure string, value float64) { suite.Add(measure, fmt.Sprint(times, "x"), value) }))
		cancel()
	}
	return err
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

func recordPeakMemory(record recorder, name string, pid int) error {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return err
	}
	status, err := process.NewStatus()
	if err == nil {
		record(name+": peak resident, MiB", float64(status.VmHWM)/fleet.MiB)
	}
	return err
}

// cpuDuring is the processor time that a process uses while something is done.
func cpuDuring(pid int, do func() error) (time.Duration, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	before, beforeErr := process.Stat()
	err = do()
	after, afterErr := process.Stat()
	return time.Duration((after.CPUTime() - before.CPUTime()) * float64(time.Second)), errors.Join(beforeErr, err, afterErr)
}
