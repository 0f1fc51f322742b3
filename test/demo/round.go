package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/agentdrain/agentdrain/test/testcluster"
	"github.com/agentdrain/agentdrain/test/witness"
)

const (
	runsPerPod = 10
	// warmUp is how many steps each run has behind it when the event strikes.
	warmUp = 3
	// silence is how long a run may make no progress before it counts as lost.
	silence = 30 * time.Second
	// progressEvery is the time between two lines of progress.
	progressEvery = 4 * time.Second
)

type event struct {
	name, action string
	strike       func(context.Context, *trial) error
}

func rollout() event {
	return event{"rollout", "Rolling out a new revision", func(ctx context.Context, t *trial) error {
		t.doomed = t.pods
		return t.Redeploy(ctx, t.workload)
	}}
}

func kill(cluster *testcluster.Cluster) event {
	return event{"agent killed", "Sending SIGKILL to one agent of each", func(ctx context.Context, t *trial) error {
		return cluster.Signal(ctx, t.pods[0], testcluster.AgentContainer, "KILL")
	}}
}

// trial is one hosting under one event.
type trial struct {
	*hosting
	event event
	// pods are where the runs began, and doomed those of them that the event must replace.
	pods, doomed []corev1.Pod
	report       witness.Report
	progressed   map[string]time.Time
}

// round starts fresh runs on every hosting, strikes, and watches until each run is complete or lost.
func round(ctx context.Context, event event, hostings []*hosting) ([]*trial, error) {
	trials := make([]*trial, len(hostings))
	for i, h := range hostings {
		pods, err := h.AwaitPods(ctx, h.replicas)
		if err != nil {
			return nil, err
		}
		trials[i] = &trial{hosting: h, event: event, pods: pods, progressed: map[string]time.Time{}}
	}
	fmt.Printf("\nStarting %d runs on each\n", runsPerPod*len(trials[0].pods))
	if err := each(ctx, trials, startRuns, awaitWarmUp, event.strike); err != nil {
		return nil, err
	}
	fmt.Println(event.action)
	if err := watch(ctx, trials); err != nil {
		return nil, err
	}
	return trials, each(ctx, trials, awaitReplacements)
}

// each takes all trials through one phase before the next.
func each(ctx context.Context, trials []*trial, phases ...func(context.Context, *trial) error) error {
	for _, phase := range phases {
		for _, t := range trials {
			if err := phase(ctx, t); err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
		}
	}
	return nil
}

func startRuns(ctx context.Context, t *trial) error {
	t.ForgetRuns()
	_, err := t.StartRuns(ctx, runsPerPod, t.pods...)
	return err
}

func awaitWarmUp(ctx context.Context, t *trial) error {
	_, err := t.AwaitSteps(ctx, warmUp)
	return err
}

func awaitReplacements(ctx context.Context, t *trial) error {
	_, err := t.AwaitPods(ctx, t.replicas, t.doomed...)
	return err
}

func watch(ctx context.Context, trials []*trial) error {
	began := time.Now()
	ticker := time.NewTicker(progressEvery)
	defer ticker.Stop()
	for slices.ContainsFunc(trials, (*trial).undecided) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
		line := []string{fmt.Sprintf("%4.0fs", time.Since(began).Seconds())}
		for _, t := range trials {
			progress, err := t.look(ctx)
			if err != nil {
				return err
			}
			line = append(line, progress)
		}
		fmt.Println(strings.Join(line, "   "))
	}
	return nil
}

// look takes a new report, and describes it.
func (t *trial) look(ctx context.Context) (string, error) {
	report, err := t.Report(ctx)
	if err != nil {
		return "", err
	}
	var steps, moving int
	for id, run := range report.Runs {
		steps += run.Steps
		if run.Done > t.report.Runs[id].Done {
			t.progressed[id] = time.Now()
			if !run.Completed() {
				moving++
			}
		}
	}
	t.report = report
	const width = 10
	bar := strings.Repeat("#", width*report.StepsDone/steps)
	return fmt.Sprintf("%s [%-*s] %2d running %2d done", t.name, width, bar, moving, report.Completed), nil
}

func (t *trial) undecided() bool {
	for id, run := range t.report.Runs {
		if !run.Completed() && time.Since(t.progressed[id]) < silence {
			return true
		}
	}
	return t.report.Runs == nil
}
