package rollout

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	maxRunID  = 80
	maxQuoted = 2000

	checkLedger = "Check it with: kubectl get pods -A -l app.kubernetes.io/name=agentdrain-ledger"
)

func (p *planner) kubectl(format string, args ...any) string {
	return "kubectl -n " + p.Workload.Namespace + " " + fmt.Sprintf(format, args...)
}

// plugin words a command of docs/plugin.md. kubectl finds a plugin only if no flag comes before its name.
func (p *planner) plugin(format string, args ...any) string {
	return "kubectl agentdrain -n " + p.Workload.Namespace + " " + fmt.Sprintf(format, args...)
}

func (p *planner) forceCommand(pod string) string { return p.plugin("force-drain %s", pod) }

func (p *planner) undoCommand() string { return p.plugin("rollout undo %s", p.Workload.Name) }

// nameRuns gives a count and the first few runs. IDs and handlers are users' text, so they are quoted.
func nameRuns(sample run.Sample) string {
	names := make([]string, 0, len(sample.Runs)+1)
	for _, sampled := range sample.Runs {
		name := strconv.Quote(clip(sampled.ID, maxRunID))
		if sampled.Pod != "" {
			name += " on pod " + sampled.Pod
		}
		if sampled.Handler != "" {
			name += " for the handler " + strconv.Quote(clip(sampled.Handler, maxRunID))
		} else if sampled.Cause != "" {
			name += ": " + string(sampled.Cause)
		}
		names = append(names, name)
	}
	if more := sample.Count - len(sample.Runs); more > 0 && len(names) > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return plural(sample.Count, "run") + aside(strings.Join(names, ", "))
}

func withoutPods(sample run.Sample) run.Sample {
	bare := run.Sample{Count: sample.Count}
	for _, sampled := range sample.Runs {
		bare.Runs = append(bare.Runs, run.SampledRun{ID: sampled.ID})
	}
	return bare
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func aside(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

func byName(a, b member) int { return cmp.Compare(a.Name, b.Name) }
