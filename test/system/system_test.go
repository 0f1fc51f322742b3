// Package system_test drives the real ledger, sidecars and Go SDK together, with no Kubernetes.
package system_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/testbed"
)

func init() {
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultConsistentlyDuration(300 * time.Millisecond)
}

// world is a ledger with one workload.
type world struct {
	*WithT
	*testbed.Workload
	t      *testing.T
	ctx    context.Context
	ledger *testbed.Ledger
}

func newWorld(t *testing.T, adjust ...func(*run.Policy)) *world {
	t.Parallel()
	return worldOn(t, testbed.StartLedger(t, defaultStore(t)), adjust...)
}

func worldOn(t *testing.T, ledger *testbed.Ledger, adjust ...func(*run.Policy)) *world {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	return &world{WithT: NewWithT(t), Workload: ledger.NewWorkload(t, "agent", adjust...), t: t, ctx: ctx, ledger: ledger}
}

// pod is a pod whose handler hands each run to the test.
type pod struct {
	*testbed.Pod
	agent *testbed.Agent
	w     *world
	turns chan *turn
}

// turn is one call of the handler. It lasts until end, or until the run leaves.
type turn struct {
	*agentdrain.Run
	ctx     context.Context
	outcome chan func() ([]byte, error)
}

// handlers are those of a new process. It gets its own turns, so that next never yields a dead one's.
func (p *pod) handlers() map[string]agentdrain.Handler {
	turns := make(chan *turn, 1000)
	p.turns = turns
	return map[string]agentdrain.Handler{"work": func(ctx context.Context, r *agentdrain.Run) ([]byte, error) {
		t := &turn{Run: r, ctx: ctx, outcome: make(chan func() ([]byte, error), 1)}
		turns <- t
		select {
		case outcome := <-t.outcome:
			return outcome()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}}
}

func (w *world) pod() *pod {
	p := &pod{w: w}
	p.Pod, p.agent = w.StartAgentPod(p.handlers())
	return p
}

// servingPod is a pod that the ledger is known to assign runs to.
func (w *world) servingPod() *pod {
	p := w.pod()
	// The report of its handlers was due before this call, and is in the ledger soon after it.
	p.start("warm-" + p.UID).succeed("")
	_, err := p.agent.Result(w.ctx, "warm-"+p.UID)
	w.Expect(err).NotTo(HaveOccurred())
	return p
}

func (p *pod) restartAgent() { p.agent = p.StartAgent(p.handlers()) }

func (p *pod) start(id string, options ...agentdrain.RunOption) *turn {
	p.w.t.Helper()
	_, err := p.agent.Start(p.w.ctx, id, "work", []byte("input of "+id), options...)
	p.w.Expect(err).NotTo(HaveOccurred())
	return p.next()
}

func (p *pod) submit(id string, options ...agentdrain.RunOption) {
	p.w.t.Helper()
	_, err := p.agent.Submit(p.w.ctx, id, "work", []byte("input of "+id), options...)
	p.w.Expect(err).NotTo(HaveOccurred())
}

func (p *pod) next() (t *turn) {
	p.w.t.Helper()
	p.w.Eventually(p.turns).Should(Receive(&t))
	return t
}

func (p *pod) info(id string) agentdrain.Info {
	p.w.t.Helper()
	info, err := p.agent.Describe(p.w.ctx, id)
	p.w.Expect(err).NotTo(HaveOccurred())
	return info
}

func (p *pod) awaitState(state agentdrain.State) agentdrain.Info {
	p.w.t.Helper()
	const id = "r"
	p.w.Eventually(func() agentdrain.State { return p.info(id).State }).Should(Equal(state))
	return p.info(id)
}

func (t *turn) checkpoint(state string) error { return t.Checkpoint(t.ctx, []byte(state)) }

func (t *turn) end(result []byte, err error) {
	t.outcome <- func() ([]byte, error) { return result, err }
}
func (t *turn) succeed(result string) { t.end([]byte(result), nil) }
func (t *turn) fail(err error)        { t.end(nil, err) }

func (t *turn) stopped() error { return context.Cause(t.ctx) }

// async runs a call that may block.
func async(call func() error) chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return done
}

type answer struct {
	Status int
	Body   string
	Header http.Header
}

// raw speaks the loopback protocol with no SDK.
func (p *pod) raw(method, path string, body io.Reader) answer {
	p.w.t.Helper()
	request, err := http.NewRequestWithContext(p.w.ctx, method, "http://"+p.Loopback.Address()+path, body)
	p.w.Expect(err).NotTo(HaveOccurred())
	request.Header.Set("Agentdrain-Protocol", "1")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	p.w.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	p.w.Expect(err).NotTo(HaveOccurred())
	return answer{response.StatusCode, string(text), response.Header}
}

func (p *pod) post(path, body string) answer {
	p.w.t.Helper()
	return p.raw(http.MethodPost, path, strings.NewReader(body))
}

func refusal(status int, text string) OmegaMatcher {
	return And(HaveField("Status", status), HaveField("Body", ContainSubstring(text)))
}

// admin calls the runs API on the world's workload.
func (w *world) admin(method, verb, body string) answer {
	w.t.Helper()
	status, reply := w.ledger.CallAdmin(w.ctx, "", method, run.Ref{Namespace: "test", Name: "agent"}, verb, body)
	return answer{Status: status, Body: reply}
}

func ok(text string) OmegaMatcher { return refusal(http.StatusOK, text) }
