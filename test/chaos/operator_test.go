package chaos_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"

	"github.com/agentdrain/agentdrain/api/runsapi"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/test/chaos/history"
)

const (
	liveRuns = 10
	// stepLetters are drawn from for a run's input. See the agent for their meanings.
	stepLetters = "..........LPPIIRRUU"
)

// operator submits runs, and sets Held ones going again.
type operator struct {
	*world
	random    *rand.Rand
	submitted int
	// tended is the last epoch at which each run was Held.
	tended map[string]int64
}

func newOperator(w *world) *operator {
	return &operator{world: w, random: w.random("runs"), tended: map[string]int64{}}
}

func (o *operator) tend(ctx context.Context) {
	runs, err := o.list(ctx, "state=Pending&state=Running&state=Parked&state=Held")
	live := 0
	for _, info := range runs {
		if info.State != run.Held {
			live++
		} else if o.tended[info.ID] < info.Epoch {
			// Only once: a second word could be overtaken by a first that was slow, and be false by then.
			o.tended[info.ID] = info.Epoch
			o.release(ctx, info)
		}
	}
	for ; err == nil && live < liveRuns && !o.quiet.Load(); live++ {
		err = o.submit(ctx)
	}
}

func (o *operator) submit(ctx context.Context) error {
	steps := make([]byte, 4+o.random.IntN(16))
	for i := range steps {
		steps[i] = stepLetters[o.random.IntN(len(stepLetters))]
	}
	o.submitted++
	id := fmt.Sprint("run-", o.submitted)
	_, err := o.call(ctx, http.MethodPost, "submit?handler=work&run="+id, string(steps))
	if err == nil {
		o.record(history.Event{Kind: history.Submitted, Run: id, Value: string(steps)})
	}
	return err
}

// release may be lost, and the run then stays Held.
func (o *operator) release(ctx context.Context, info run.Info) {
	verb, receipt := "retry?run="+info.ID, ""
	if info.Cause == run.CauseUnknownEffect && len(info.UnknownEffects) > 0 {
		key, finding := info.UnknownEffects[0], run.Done
		if receipt = o.destination.find(effect{info.ID, key}, info.Epoch+1); receipt == "" {
			finding = run.NotDone
		}
		verb = fmt.Sprintf("resolve?run=%s&key=%s&outcome=%s", info.ID, key, finding)
	}
	_, _ = o.call(ctx, http.MethodPost, verb, receipt)
}

func (w *world) list(ctx context.Context, query string) (runs []run.Info, err error) {
	for next := ""; ; {
		var page runsapi.Page
		if err := w.get(ctx, "list?"+query+next, &page); err != nil {
			return nil, err
		}
		if runs, next = append(runs, page.Runs...), "&continue="+page.Continue; page.Continue == "" {
			return runs, nil
		}
	}
}

func (w *world) get(ctx context.Context, verb string, into any) error {
	reply, err := w.call(ctx, http.MethodGet, verb, "")
	if err != nil {
		return err
	}
	return json.Unmarshal(reply, into)
}

func (w *world) call(ctx context.Context, method, verb, body string) ([]byte, error) {
	return exchange(ctx, w.admin, method, "https://"+w.service[adminPort].Address()+runsapi.Prefix+workload.String()+"/"+verb, body)
}

func exchange(ctx context.Context, client *http.Client, method, url, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s answered %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
