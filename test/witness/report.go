package witness

import "time"

// StepTime is how long a step of the test agents takes.
const StepTime = time.Second

// Run is what the witness saw of one run.
type Run struct {
	// Steps is how many steps the run should take, and Done how many of those have ended.
	Steps, Done int
	// Repeated counts the starts of steps that had started before.
	Repeated int
	// Stall is the longest wait for a new step to end, less one step. It includes repeated work.
	Stall time.Duration
	// Hosts lists where the run's steps started, in order, with one entry for each stay.
	Hosts []string
}

// Completed reports whether every step has ended.
func (r Run) Completed() bool { return r.Done == r.Steps }

// Report is what the witness saw of some runs.
type Report struct {
	Runs                            map[string]Run
	Completed, Unfinished, Repeated int
	// StepsDone counts each step once, however often it ran.
	StepsDone  int
	WorstStall time.Duration
}

// Tally reports on the runs in steps, which gives the length of each.
// A run with no event counts as unfinished.
func Tally(events []Event, steps map[string]int) Report {
	byRun := map[string][]Event{}
	for _, event := range events {
		byRun[event.Run] = append(byRun[event.Run], event)
	}
	report := Report{Runs: map[string]Run{}}
	for id, length := range steps {
		run := tallyRun(byRun[id], length)
		report.Runs[id] = run
		report.Repeated += run.Repeated
		report.StepsDone += run.Done
		report.WorstStall = max(report.WorstStall, run.Stall)
		if run.Completed() {
			report.Completed++
		} else {
			report.Unfinished++
		}
	}
	return report
}

func tallyRun(events []Event, steps int) Run {
	run := Run{Steps: steps}
	if len(events) == 0 {
		return run
	}
	started, ended := map[int]bool{}, map[int]bool{}
	progressed := events[0].At
	for _, event := range events {
		switch {
		case !event.End:
			if started[event.Step] {
				run.Repeated++
			}
			started[event.Step] = true
			if last := len(run.Hosts) - 1; last < 0 || run.Hosts[last] != event.Source {
				run.Hosts = append(run.Hosts, event.Source)
			}
		case !ended[event.Step] && event.Step < steps:
			ended[event.Step] = true
			run.Done++
			run.Stall = max(run.Stall, event.At-progressed-StepTime)
			progressed = event.At
		}
	}
	return run
}
