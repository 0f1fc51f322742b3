package chaos_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"time"

	"github.com/agentdrain/agentdrain/test/chaos/history"
)

// callTime keeps each effect in flight for long enough that faults find it there.
const callTime = 20 * time.Millisecond

type effect struct{ run, key string }

// destination is the outside that effects act on. It acts on every call that it gets, unless
// it has seen the call's idempotency key, or has told someone that the call never came.
type destination struct {
	world *world
	url   string

	mu       sync.Mutex
	serial   int
	receipts map[effect]string
	once     map[string]string
	// barred is the epoch below which a call comes too late.
	barred map[effect]int64
}

func newDestination(w *world) *destination {
	d := &destination{world: w, receipts: map[effect]string{}, once: map[string]string{}, barred: map[effect]int64{}}
	server := httptest.NewServer(d)
	w.t.Cleanup(server.Close)
	d.url = server.URL
	return d
}

func (d *destination) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	e := effect{query.Get("run"), query.Get("effect")}
	epoch, _ := strconv.ParseInt(query.Get("epoch"), 10, 64)
	time.Sleep(callTime)
	var receipt string
	if r.URL.Path == "/find" {
		receipt = d.find(e, epoch)
	} else if receipt = d.apply(e, epoch, query.Get("once")); receipt == "" {
		w.WriteHeader(http.StatusGone)
	}
	time.Sleep(callTime)
	_, _ = io.WriteString(w, receipt)
}

func (d *destination) find(e effect, epoch int64) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.barred[e] = max(d.barred[e], epoch)
	return d.receipts[e]
}

func (d *destination) apply(e effect, epoch int64, idempotencyKey string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if epoch < d.barred[e] {
		return ""
	}
	if receipt := d.once[idempotencyKey]; idempotencyKey != "" && receipt != "" {
		return receipt
	}
	d.serial++
	receipt := strconv.Itoa(d.serial)
	d.receipts[e], d.once[idempotencyKey] = receipt, receipt
	d.world.record(history.Event{Kind: history.Applied, Run: e.run, Epoch: epoch, Effect: e.key, Value: receipt})
	return receipt
}
