package cli

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentdrain/agentdrain/internal/run"
)

// description is what describe prints.
type description struct {
	run.Info
	History []run.Transition `json:"history"`
}

func newDescribe(env Env) *cobra.Command {
	cmd := env.workloadCommand("describe WORKLOAD RUN", "Show a run, its history, and what it needs", cobra.ExactArgs(2))
	cmd.Aliases = []string{"history"}
	output := addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		l, err := env.ledger(cmd.Context(), args[0], viewer)
		if err != nil {
			return err
		}
		var d description
		query := url.Values{"run": {args[1]}}
		if err := l.get(cmd.Context(), "show", query, &d.Info); err != nil {
			return err
		}
		if err := l.get(cmd.Context(), "history", query, &d.History); err != nil {
			return err
		}
		return output.print(env.Out, d, func() {
			env.printRun(d)
			if advice := nextStep(l.workload, d.Info); advice != "" {
				fmt.Fprintf(env.Out, "\n%s\n", safeLines(advice))
			}
		})
	}
	return cmd
}

func (e Env) printRun(d description) {
	t := newTable(e.Out)
	optional := func(name, value string) {
		if value != "" {
			t.row(name, value)
		}
	}
	t.row("Run:", d.ID)
	t.row("Handler:", d.Handler)
	optional("Thread:", d.Key)
	t.row("State:", fmt.Sprintf("%s for %s", d.State, e.age(d.Since)))
	optional("Cause:", string(d.Cause))
	optional("Awaits:", d.Awaits)
	optional("Unknown effects:", strings.Join(d.UnknownEffects, ", "))
	optional("Last pod:", d.Pod)
	t.row("Created:", d.Created.UTC().Format(time.RFC3339))
	if !d.Deadline.IsZero() {
		t.row("Deadline:", d.Deadline.UTC().Format(time.RFC3339))
	}
	t.row("Checkpoints:", d.Checkpoints)
	t.row("Handoffs:", d.Handoffs)
	t.row("Crashes:", d.Crashes)
	t.row("Steps repeated:", d.Repeated)
	t.print()

	fmt.Fprintln(e.Out)
	t = newTable(e.Out, "#", "TIME", "STATE", "CAUSE", "AFTER", "POD", "CHECKPOINTS")
	for _, step := range d.History {
		t.row(step.N, step.At.UTC().Format(time.RFC3339), step.State, step.Cause, step.After, step.Pod, step.Checkpoints)
	}
	t.print()
}

// nextStep says what would move a run that does not move by itself.
func nextStep(workload run.Ref, r run.Info) string {
	command := func(verb string, words ...string) string {
		line := []string{"\n  kubectl agentdrain -n", workload.Namespace, verb, workload.Name}
		for _, word := range words {
			if strings.HasPrefix(word, "-") {
				line = append(line, "--")
				break
			}
		}
		for _, word := range words {
			line = append(line, shellWord(word))
		}
		return strings.Join(line, " ")
	}
	switch {
	case r.State == run.Held && len(r.UnknownEffects) > 0:
		resolve := "resolve --effect=" + shellWord(r.UnknownEffects[0]) + " --outcome "
		return "See at its destination whether the effect happened. Then run one of:" +
			command(resolve+"done --data RESULT", r.ID) + command(resolve+"not-done", r.ID) + command(resolve+"fail", r.ID)
	case r.State == run.Held:
		return "To let it go on, or to end it:" + command("retry", r.ID) + command("cancel", r.ID)
	case r.State == run.Failed:
		return "To see why, or to let it go on:" + command("read", r.ID, run.PartResult) + command("retry", r.ID)
	case r.State == run.Parked && r.Awaits != "":
		return "To wake it:" + command("signal", r.ID, r.Awaits)
	default:
		return ""
	}
}

var plainWord = regexp.MustCompile(`^[\w.:/@+-]+$`)

// shellWord quotes a user's text, so that a command with it can be pasted.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	if safe(text) != text {
		// Only this form of quoting reads back the escapes that a terminal is shown.
		return "$'" + safe(strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text)) + "'"
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
