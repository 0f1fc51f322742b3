package state

import (
	"maps"
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// View gives the controller its account of the workload.
func (w *Workload) View(now time.Time) run.View {
	view := run.View{
		Runs:      maps.Clone(w.counts),
		Gate:      run.Gate{Handoffs: w.Accepted + w.Rejected + w.trials.Len(), Rejected: w.Rejected},
		Gathering: w.wave.gathering(now),
		OnTrial:   w.sample(w.trials),
		Held:      w.sample(w.held),
		Hung:      w.hung(now),
		Observed:  w.Timings.observed(),
		Records:   slices.Clone(w.records),
	}
	for _, p := range w.pods {
		view.Pods = append(view.Pods, run.PodView{
			UID: p.UID, Name: p.Name, Phase: p.Phase, Reason: p.Reason, DrainingSince: p.Began,
			Load: p.runs.Len() + p.gauge, Moving: w.moving(p, now),
		})
	}
	var stranded []*runSet
	for version, set := range w.dormant {
		if version != "" && !slices.Contains(w.Policy.Resumes, version) {
			stranded = append(stranded, set)
		}
	}
	view.Stranded = w.sample(stranded...)
	forPod, forHandler := w.waitingRuns()
	view.Waiting, view.WaitingFor, view.Unhandled = w.sample(forPod...), longestWait(forPod, now), w.sample(forHandler...)
	return view
}

// moving samples the runs that a pod has yet to hand off.
func (w *Workload) moving(p *Pod, now time.Time) (moving run.Sample) {
	if p.Phase != run.Draining {
		return moving
	}
	p.runs.Scan(func(r *Run) bool {
		if w.mustMove(p, r, now) {
			w.addToSample(&moving, r)
		}
		return true
	})
	return moving
}

func (w *Workload) sample(sets ...*runSet) (sample run.Sample) {
	first := newRunSet(byAge)
	for _, set := range sets {
		sample.Count += set.Len()
		for i := range min(run.MaxSample, set.Len()) {
			r, _ := set.GetAt(i)
			first.Set(r)
		}
	}
	for _, r := range first.Items()[:min(run.MaxSample, first.Len())] {
		sample.Runs = append(sample.Runs, w.sampled(r))
	}
	return sample
}

func (w *Workload) addToSample(sample *run.Sample, r *Run) {
	sample.Count++
	if sample.Count <= run.MaxSample {
		sample.Runs = append(sample.Runs, w.sampled(r))
	}
}

func (w *Workload) sampled(r *Run) run.SampledRun {
	sampled := run.SampledRun{ID: r.ID, Cause: r.Cause}
	if r.State == run.Pending && w.lacksHandler(r.Handler) {
		sampled.Handler = r.Handler
	}
	if p := w.podByUID[r.Owner]; p != nil {
		sampled.Pod = p.Name
	}
	return sampled
}
