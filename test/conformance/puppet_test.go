//go:build conformance

// Package conformance_test holds each SDK to one set of scenarios. See README.md.
package conformance_test

import (
	"encoding/json"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/test/testbed"
)

var sdks = flag.String("sdks", "go,python,typescript,java", "the SDKs to check")

func TestConformance(t *testing.T) {
	SetDefaultEventuallyTimeout(40 * time.Second)
	SetDefaultConsistentlyDuration(300 * time.Millisecond)
	for sdk := range strings.SplitSeq(*sdks, ",") {
		t.Run(sdk, func(t *testing.T) {
			dir, err := filepath.Abs(filepath.Join("agents", sdk))
			testbed.Must(t, err)
			if out, err := exec.CommandContext(t.Context(), filepath.Join(dir, "prepare")).CombinedOutput(); err != nil { //nolint:gosec // Our own script.
				t.Fatalf("prepare: %v\n%s", err, out)
			}
			for name, scenario := range scenarios {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					ledger := testbed.StartLedger(t, testbed.LedgerOptions{})
					// No scenario waits for a lease.
					workload := ledger.NewWorkload(t, "agent", func(p *run.Policy) { p.Lease = time.Hour })
					scenario(&stage{WithT: NewWithT(t), Workload: workload, t: t, ledger: ledger, sdk: sdk, dir: dir})
				})
			}
		})
	}
}

// stage is a ledger with one workload, for one SDK.
type stage struct {
	*WithT
	*testbed.Workload
	t      *testing.T
	ledger *testbed.Ledger
	sdk    string
	dir    string
}

// line is a command, a reply or an event.
type line map[string]any

// puppet is an agent's process in a pod of its own.
type puppet struct {
	*testbed.Pod
	s *stage
	// wire stands between it and its sidecar.
	wire    *testbed.Relay
	process *exec.Cmd
	input   io.Writer
	exited  chan struct{}
	// log is its standard error.
	log *gbytes.Buffer

	mu       sync.Mutex
	commands int
	// unread are the lines that no expectation has taken.
	unread []line
}

func (s *stage) puppet() *puppet { return s.puppetIn(s.StartPod()) }

func (s *stage) puppetIn(pod *testbed.Pod) *puppet {
	s.t.Helper()
	p := s.launch(pod.Loopback.Address())
	p.Pod = pod
	p.event("attached")
	s.Eventually(p.Ready).Should(BeTrue())
	return p
}

// launch starts a puppet's process, and does not wait for it to attach.
func (s *stage) launch(sidecar string) *puppet {
	s.t.Helper()
	p := &puppet{s: s, wire: testbed.NewRelay(s.t, sidecar), exited: make(chan struct{}), log: gbytes.NewBuffer()}
	p.process = exec.CommandContext(s.t.Context(), filepath.Join(s.dir, "run")) //nolint:gosec // Our own script.
	// A proxy that an SDK honoured would refuse every connection.
	closed := testbed.NewRelay(s.t, "")
	p.process.Env = append(os.Environ(), "AGENTDRAIN_ADDRESS="+p.wire.Address(), "NO_PROXY=", "no_proxy=",
		"HTTP_PROXY=http://"+closed.Address(), "http_proxy=http://"+closed.Address())
	p.process.Stderr = io.MultiWriter(s.t.Output(), p.log)
	output, err := p.process.StdoutPipe()
	testbed.Must(s.t, err)
	p.input, err = p.process.StdinPipe()
	testbed.Must(s.t, err)
	testbed.Must(s.t, p.process.Start())
	go func() {
		defer close(p.exited)
		for lines, next := json.NewDecoder(output), (line{}); lines.Decode(&next) == nil; next = (line{}) {
			p.mu.Lock()
			p.unread = append(p.unread, next)
			p.mu.Unlock()
		}
		_ = p.process.Wait()
	}()
	s.t.Cleanup(p.kill)
	return p
}

func (p *puppet) logged() string { return string(p.log.Contents()) }

func (p *puppet) kill() {
	_ = p.process.Process.Kill()
	<-p.exited
}

func (p *puppet) terminate() { testbed.Must(p.s.t, p.process.Process.Signal(syscall.SIGTERM)) }

func (p *puppet) lines() []line {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.unread)
}

// take waits for the first unread line that has a value under a key.
func (p *puppet) take(key string, value any) (found line) {
	p.s.t.Helper()
	p.s.Eventually(func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		i := slices.IndexFunc(p.unread, func(l line) bool { return l[key] == value })
		if i >= 0 {
			found = p.unread[i]
			p.unread = slices.Delete(p.unread, i, i+1)
		}
		return i >= 0
	}).WithPolling(2*time.Millisecond).Should(BeTrue(), func() string {
		text, _ := json.Marshal(line{"waited for": line{key: value}, "unread": p.lines()})
		return string(text[:min(len(text), 2000)])
	})
	return found
}

func (p *puppet) event(name string) line {
	p.s.t.Helper()
	return p.take("event", name)
}

// never checks that no such event is unread, or comes soon.
func (p *puppet) never(name string) {
	p.s.t.Helper()
	p.s.Consistently(p.lines).ShouldNot(ContainElement(HaveKeyWithValue("event", name)))
}

// send gives a command for the run "r", unless its fields name another, and returns its ID.
func (p *puppet) send(op string, fields ...any) float64 {
	p.commands++
	command := line{
		"id": p.commands, "op": op, "run": "r", "data": "", "key": "", "name": "", "signalId": "", "cursor": "",
		"timeoutMs": 0, "withinMs": 0, "recovery": "", "perform": "ok", "found": false, "trace": line{},
		"fingerprint": "", "findsNothing": false, "parallel": false,
	}
	for pair := range slices.Chunk(fields, 2) {
		command[pair[0].(string)] = pair[1]
	}
	testbed.Must(p.s.t, json.NewEncoder(p.input).Encode(command))
	return float64(p.commands)
}

func (p *puppet) reply(id float64) line {
	p.s.t.Helper()
	return p.take("id", id)
}

func (p *puppet) unanswered(id float64) {
	p.s.t.Helper()
	p.s.Consistently(p.lines).ShouldNot(ContainElement(HaveKeyWithValue("id", id)))
}

func (p *puppet) do(op string, fields ...any) line {
	p.s.t.Helper()
	return p.reply(p.send(op, fields...))
}

// must gives a command that must not fail.
func (p *puppet) must(op string, fields ...any) {
	p.s.t.Helper()
	p.s.Expect(p.do(op, fields...)).NotTo(HaveKey("error"))
}

// start returns the handler's event.
func (p *puppet) start(fields ...any) line {
	p.s.t.Helper()
	p.must("start", fields...)
	return p.event("run")
}

// leaves gives a command that must make the run leave, and waits for its handler to end.
func (p *puppet) leaves(why, op string, fields ...any) {
	p.s.t.Helper()
	p.s.Expect(p.do(op, fields...)).To(failure(why))
	p.s.Expect(p.event("left")).To(has("why", why))
}

// info returns the SDK's own description of a run.
func (p *puppet) info(fields ...any) (info line) {
	p.s.t.Helper()
	reply := p.do("info", fields...)
	p.s.Expect(reply).To(value(BeAssignableToTypeOf("")))
	testbed.Must(p.s.t, json.Unmarshal([]byte(reply["value"].(string)), &info))
	return info
}

func has(fields ...any) OmegaMatcher {
	var all []OmegaMatcher
	for pair := range slices.Chunk(fields, 2) {
		if pair[1] == nil {
			pair[1] = BeNil()
		}
		all = append(all, HaveKeyWithValue(pair[0], pair[1]))
	}
	return And(all...)
}

func value(v any) OmegaMatcher { return has("value", v) }

func duplicate(is bool) OmegaMatcher { return has("duplicate", is) }

func failure(code string) OmegaMatcher { return has("error", code) }
