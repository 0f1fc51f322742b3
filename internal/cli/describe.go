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
		// A question's text is run data, which only the operator's account may read. Without that right, the keys still show.
		if len(d.Questions) > 0 {
			if privileged, err := env.ledger(cmd.Context(), args[0], operator); err == nil {
				d.Info = run.Info{}
				if err := privileged.get(cmd.Context(), "show", query, &d.Info); err != nil {
					return err
				}
			}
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
	if d.Mismatch != nil {
		t.row("Mismatch:", fmt.Sprintf("%s %s", d.Mismatch.Kind, d.Mismatch.Key))
	}
	optional("Untaken signals:", signalNames(d.UntakenSignals))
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
	for _, question := range d.Questions {
		e.printQuestion(question)
	}

	fmt.Fprintln(e.Out)
	t = newTable(e.Out, "#", "TIME", "STATE", "CAUSE", "AFTER", "POD", "CHECKPOINTS")
	for _, step := range d.History {
		t.row(step.N, step.At.UTC().Format(time.RFC3339), step.State, step.Cause, step.After, step.Pod, step.Checkpoints)
	}
	t.print()
}

func signalNames(signals []run.Signal) string {
	names := make([]string, len(signals))
	for i, signal := range signals {
		names[i] = signal.Name
		if signal.ID != "" {
			names[i] += " (" + signal.ID + ")"
		}
	}
	return strings.Join(names, ", ")
}

func (e Env) printQuestion(question run.QuestionInfo) {
	fmt.Fprintf(e.Out, "\nQuestion %s, open for %s", safe(question.Key), e.age(question.Asked))
	if !question.Until.IsZero() {
		fmt.Fprintf(e.Out, ", until %s", question.Until.UTC().Format(time.RFC3339))
	}
	text := "(not shown: print it with read, which needs the right to payloads)"
	if question.Payload != nil {
		text = *question.Payload
	}
	// The indent keeps the text from passing for a line of ours.
	fmt.Fprintf(e.Out, ":\n  | %s\n", strings.ReplaceAll(safeLines(text), "\n", "\n  | "))
	if question.Rejected != "" {
		fmt.Fprintf(e.Out, "  The last answer was rejected: %s\n", safe(question.Rejected))
	}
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
	case r.State == run.Held && r.Mismatch != nil && r.Mismatch.Kind == run.OfQuestion:
		return "The run asked another question under this key. To ask the new one, or to end the run:" +
			command("resolve --outcome not-done", r.ID) + command("cancel", r.ID)
	case r.State == run.Held && r.Mismatch != nil:
		return "The run made this effect, and then asked for it with other arguments. To count the second as done, to make it too, or to fail the run:" +
			command("resolve --outcome done --data RESULT", r.ID) + command("resolve --outcome not-done", r.ID) + command("resolve --outcome fail", r.ID)
	case r.State == run.Held && len(r.UnknownEffects) > 0:
		resolve := "resolve --effect=" + shellWord(r.UnknownEffects[0]) + " --outcome "
		return "See at its destination whether the effect happened. Then run one of:" +
			command(resolve+"done --data RESULT", r.ID) + command(resolve+"not-done", r.ID) + command(resolve+"fail", r.ID)
	case r.State == run.Held:
		return "To let it go on, or to end it:" + command("retry", r.ID) + command("cancel", r.ID)
	case r.State == run.Failed:
		return "To see why, or to let it go on:" + command("read", r.ID, run.PartResult) + command("retry", r.ID)
	case r.Cause == run.CauseNoHandler:
		return fmt.Sprintf("No pod has the handler %q. Deploy an agent that has it, or end the run:", r.Handler) + command("cancel", r.ID)
	case len(r.Questions) > 0:
		return "To answer:" + command("answer --key="+shellWord(r.Questions[0].Key)+" --data ANSWER", r.ID)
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
