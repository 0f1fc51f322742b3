package testcluster

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/agentdrain/agentdrain/test/witness"
)

// Request prepares a call to a pod's agent. A 503 with Retry-After is returned, not retried.
func (s *Sandbox) Request(pod corev1.Pod, method, path string) *rest.Request {
	return s.cluster.core.RESTClient().Verb(method).Namespace(s.Namespace).Resource("pods").
		Name(fmt.Sprint(pod.Name, ":", AgentPort)).SubResource("proxy").Suffix(path).MaxRetries(0)
}

// StartRuns starts the same number of runs on each pod, and returns their IDs, pod by pod.
func (s *Sandbox) StartRuns(ctx context.Context, each int, pods ...corev1.Pod) ([]string, error) {
	var ids []string
	for _, pod := range pods {
		steps, err := stepsOf(pod)
		if err != nil {
			return nil, err
		}
		for range each {
			id := s.NewRun(steps)
			if body, err := s.Request(pod, http.MethodPost, "/runs/"+id).DoRaw(ctx); err != nil {
				return nil, fmt.Errorf("start %s on %s: %w: %s", id, pod.Name, err, body)
			}
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// NewRun returns a fresh run ID, which reports count from now on. It is for a spec that starts the run itself.
func (s *Sandbox) NewRun(steps int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs++
	id := fmt.Sprint("run-", s.runs)
	s.steps[id] = steps
	return id
}

// ForgetRuns leaves the runs so far out of later reports.
func (s *Sandbox) ForgetRuns() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.steps)
}

func stepsOf(pod corev1.Pod) (int, error) {
	env := pod.Spec.Containers[0].Env
	i := slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == "STEPS" })
	if i < 0 {
		return 0, fmt.Errorf("pod %s does not set STEPS", pod.Name)
	}
	return strconv.Atoi(env[i].Value)
}

func (s *Sandbox) askWitness(method, route string) *rest.Request {
	return s.cluster.core.RESTClient().Verb(method).Namespace(witnessNamespace).Resource("services").
		Name(fmt.Sprint("witness:", witness.Port)).SubResource("proxy").Suffix(s.Namespace, route)
}

// Events lists what the sandbox's agents told the witness, with a pod's name as each source.
func (s *Sandbox) Events(ctx context.Context) ([]witness.Event, error) {
	body, err := s.askWitness(http.MethodGet, "events").DoRaw(ctx)
	if err != nil {
		return nil, fmt.Errorf("ask the witness: %w", err)
	}
	var events []witness.Event
	if err := json.Unmarshal(body, &events); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, event := range events {
		// A new pod may report before the kubelet has published its address.
		if name, known := s.podAt[event.Source]; known {
			events[i].Source = name
		}
	}
	return events, nil
}

// Report tallies the sandbox's runs.
func (s *Sandbox) Report(ctx context.Context) (witness.Report, error) {
	events, err := s.Events(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	return witness.Tally(events, s.steps), err
}

// AwaitSteps waits until every run has completed n steps, or all that it has.
func (s *Sandbox) AwaitSteps(ctx context.Context, n int) (report witness.Report, err error) {
	err = await(ctx, func() error {
		if report, err = s.Report(ctx); err != nil {
			return err
		}
		for id, run := range report.Runs {
			if run.Done < n && !run.Completed() {
				return fmt.Errorf("%s has done %d of its %d steps, on %v", id, run.Done, run.Steps, run.Hosts)
			}
		}
		return nil
	})
	return report, err
}

// Release lets runs end that are Lingering or Blocking, even before they have begun.
func (s *Sandbox) Release(ctx context.Context, ids ...string) error {
	request := s.askWitness(http.MethodPost, "release")
	for _, id := range ids {
		request.Param("run", id)
	}
	if err := request.Do(ctx).Error(); err != nil {
		return fmt.Errorf("release the runs: %w", err)
	}
	return nil
}

// AwaitRuns releases every run, and waits until all have completed.
func (s *Sandbox) AwaitRuns(ctx context.Context) (witness.Report, error) {
	s.mu.Lock()
	ids := slices.Collect(maps.Keys(s.steps))
	s.mu.Unlock()
	if err := s.Release(ctx, ids...); err != nil {
		return witness.Report{}, err
	}
	return s.AwaitSteps(ctx, math.MaxInt)
}
