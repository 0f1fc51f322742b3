package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/agentdrain/agentdrain/api/runsapi"
	"github.com/agentdrain/agentdrain/internal/run"
)

// order is a verb that changes runs. It has the name of its call in the runs API.
type order struct {
	*cobra.Command
	env    Env
	as     role
	output *format
	// The flags that give a payload, if it takes one.
	data, file string
}

func (e Env) newOrder(use, short string, count cobra.PositionalArgs) *order {
	cmd := e.workloadCommand(use, short, count)
	return &order{Command: cmd, env: e, as: operator, output: addFormat(cmd)}
}

func (o *order) takesPayload(what string) {
	o.Flags().StringVar(&o.data, "data", "", what)
	o.Flags().StringVarP(&o.file, "filename", "f", "", "Read that from a file, or from - for standard input")
	o.MarkFlagsMutuallyExclusive("data", "filename")
}

// takesAll is for a verb whose arguments are a workload and either a run or --all.
func (o *order) takesAll(usage string) *bool {
	all := o.Flags().Bool("all", false, usage)
	o.Args = cobra.MatchAll(o.Args, func(_ *cobra.Command, args []string) error {
		if *all == (len(args) == 2) {
			return errors.New("name one run, or pass --all")
		}
		return nil
	})
	return all
}

func (o *order) payload() ([]byte, error) {
	if o.file == "" {
		return []byte(o.data), nil
	}
	in := o.env.In
	if o.file != "-" {
		file, err := os.Open(o.file)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	body, err := io.ReadAll(io.LimitReader(in, run.MaxPayload+1))
	if len(body) > run.MaxPayload {
		return nil, fmt.Errorf("the payload is over the limit of %d MiB", run.MaxPayload>>20)
	}
	return body, err
}

// post sends the order, and prints the answer or what describe makes of it.
func post[T any](o *order, workload string, query url.Values, describe func(answer T, created bool) string) error {
	body, err := o.payload()
	if err != nil {
		return err
	}
	l, err := o.env.ledger(o.Context(), workload, o.as)
	if err != nil {
		return err
	}
	sent, err := l.send(o.Context(), http.MethodPost, o.Name(), query, body)
	if err != nil {
		return err
	}
	var answer T
	if err := json.Unmarshal(sent.body, &answer); err != nil {
		return err
	}
	return o.output.print(o.env.Out, answer, func() { fmt.Fprintln(o.env.Out, safeLines(describe(answer, sent.created))) })
}

func nowIs(r run.Info, _ bool) string {
	if r.Cause != "" {
		return fmt.Sprintf("Run %q is %s (%s).", r.ID, r.State, r.Cause)
	}
	return fmt.Sprintf("Run %q is %s.", r.ID, r.State)
}

func counted(verb string) func(runsapi.Count, bool) string {
	return func(count runsapi.Count, _ bool) string {
		if count.Runs == 1 {
			return verb + " 1 run."
		}
		return fmt.Sprintf("%s %d runs.", verb, count.Runs)
	}
}
