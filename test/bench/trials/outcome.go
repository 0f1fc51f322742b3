package main

import (
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/test/witness"
)

const (
	// struck and over are the names under which the witness hears of an event's start and end.
	struck = "struck"
	over   = "over"

	// lastWords is longer than a killed agent's report is under way, and shorter than its restart.
	lastWords = 100 * time.Millisecond
)

type outcome struct {
	// stopped counts the runs that have not gone on since the event.
	stopped, repeated int
	worstStall        time.Duration
	// resumedMilliseconds has, in order, the time from a kill until each run that it hit began a step.
	resumedMilliseconds []float64
}

func judge(events []witness.Event, killed []string) (seen outcome) {
	byRun := map[string][]witness.Event{}
	for _, event := range events {
		byRun[event.Run] = append(byRun[event.Run], event)
	}
	struckAt, overAt := byRun[struck][0].At, byRun[over][0].At
	delete(byRun, struck)
	delete(byRun, over)
	for id, events := range byRun {
		// The warm-up is no part of the trial, so a run's story begins with the last step that it ended before.
		events = events[lastBefore(events, struckAt, true):]
		run := witness.Tally(events, map[string]int{id: steps}).Runs[id]
		seen.repeated += run.Repeated
		seen.worstStall = max(seen.worstStall, run.Stall)
		if !wentOn(events, overAt+lastWords) {
			seen.stopped++
		}
		if after, resumed := resumedAfter(events, struckAt, killed); resumed {
			seen.resumedMilliseconds = append(seen.resumedMilliseconds, milliseconds(after))
		}
	}
	slices.Sort(seen.resumedMilliseconds)
	return seen
}

func lastBefore(events []witness.Event, moment time.Duration, onlyEnds bool) (last int) {
	for i, event := range events {
		if event.At < moment && (event.End || !onlyEnds) {
			last = i
		}
	}
	return last
}

// wentOn reports whether a run has ended a new step since a moment, and begun the next.
func wentOn(events []witness.Event, moment time.Duration) bool {
	ended := events[lastBefore(events, moment, true)].Step
	return slices.ContainsFunc(events, func(event witness.Event) bool { return event.Step > ended+1 })
}

func resumedAfter(events []witness.Event, kill time.Duration, killed []string) (time.Duration, bool) {
	last := lastBefore(events, kill, false)
	if !slices.Contains(killed, events[last].Source) {
		return 0, false
	}
	for _, event := range events[last+1:] {
		if !event.End && (!slices.Contains(killed, event.Source) || event.At > kill+lastWords) {
			return event.At - kill, true
		}
	}
	return 0, false
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
