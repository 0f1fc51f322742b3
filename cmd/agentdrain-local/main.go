//go:build unix

// Agentdrain-local runs the real sidecar and ledger on a SQLite file, with no cluster and no root.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/local"
	"github.com/agentdrain/agentdrain/internal/local/keeper"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
	"github.com/agentdrain/agentdrain/internal/version"
)

func main() {
	if keeper.Called() {
		exit(keeper.Main(slog.New(slog.NewTextHandler(os.Stderr, nil))))
	}
	var (
		o     local.Options
		level slog.Level
	)
	flag.StringVar(&o.Database, "db", "agentdrain.db", "the SQLite `file` that holds the runs")
	flag.StringVar(&o.Listen, "listen", fmt.Sprint("127.0.0.1:", podconfig.AgentPort), "the sidecar's `address`; port 0 picks one")
	flag.StringVar(&o.Admin, "admin", "", "an `address` for the runs API, such as 127.0.0.1:7423")
	flag.DurationVar(&o.Grace, "grace", 10*time.Second, "the time from SIGTERM to SIGKILL")
	flag.IntVar(&o.Policy.MaxPerPod, "max-runs", 0, "runs at once, or 0 for no limit")
	flag.IntVar(&o.Policy.MaxCrashes, "max-crashes", 3, "deaths of the agent in a row before a run is Held")
	flag.DurationVar(&o.Policy.StepTimeout, "step-timeout", 0, "fence a run that goes this long without a checkpoint, or 0 for never")
	flag.DurationVar(&o.Policy.Retention, "retention", 168*time.Hour, "how long an ended run is kept")
	flag.StringVar((*string)(&o.Policy.Resume), "resume", string(run.ResumeAutomatic), "for a run that stopped between checkpoints: Automatic, Manual or Never")
	flag.TextVar(&level, "log-level", slog.LevelWarn, "debug, info, warn or error")
	showVersion := flag.Bool("version", false, "print the version")
	flag.Usage = func() {
		fmt.Fprint(flag.CommandLine.Output(), "Usage: agentdrain-local [flags] [-- command...]\n\n"+
			"Runs the command beside a sidecar and a ledger. With no command, it prints the sidecar's address and serves.\n\n")
		flag.PrintDefaults()
	}
	if flag.Parse(); *showVersion {
		fmt.Println(version.Version)
		return
	}
	o.Log = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	exit(serve(o, flag.Args()))
}

func exit(status int, err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "agentdrain-local:", err)
		status = 1
	}
	os.Exit(status)
}

func serve(o local.Options, command []string) (status int, err error) {
	if err := ledgerpb.OneOf("--resume", o.Policy.Resume, run.ResumeAutomatic, run.ResumeManual, run.ResumeNever); err != nil {
		return 0, err
	}
	if o.Grace < time.Second || o.Policy.MaxCrashes < 1 || o.Policy.Retention <= 0 || o.Policy.MaxPerPod < 0 || o.Policy.StepTimeout < 0 {
		return 0, errors.New("--grace must be 1s or more, --max-crashes and --retention above zero, and no value negative")
	}
	signals := local.Signals()
	pod, err := local.Start(context.Background(), o)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, pod.Close()) }()
	if pod.AdminAddress != "" {
		fmt.Fprintf(os.Stderr, "agentdrain-local: the runs API is at http://%s/admin/v1/%s/\n", pod.AdminAddress, local.Workload)
	}
	if len(command) > 0 {
		return pod.Supervise(command, signals)
	}
	fmt.Println(pod.Address)
	pod.Serve(signals)
	return 0, nil
}
