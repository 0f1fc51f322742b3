package system_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// mangler makes requests that are right but for a part or two, so that most get past the parser.
type mangler struct{ *rand.Rand }

var oddValues = []string{
	"", "0", "-1", "1", "2", "9223372036854775807", "9223372036854775808", "1ns", "-1s", "2562047h", "a b", "a/b", "a\nb",
	"\x00", "\xff", "%", "'; --", "\U0001F600", "unknown", "not-done", "fail", "reconcile", strings.Repeat("n", 512), strings.Repeat("n", 513),
}

func (m mangler) pick(from ...string) string { return from[m.IntN(len(from))] }

func (m mangler) mostly(right string) string {
	if m.IntN(8) == 0 {
		return m.pick(oddValues...)
	}
	return right
}

func (m mangler) request(n int) (method, path, body string) {
	id := url.PathEscape(cmp.Or(m.mostly(fmt.Sprint("f", n/40)), "-"))
	query := url.Values{}
	for _, pair := range [][2]string{
		{"epoch", "1"},
		{"seq", strconv.Itoa(n + 1)},
		{"handler", "work"},
		{"key", fmt.Sprint("k", n/40)},
		{"name", "n"},
		{"id", m.pick("", "i")},
		{"recovery", "idempotent"},
		{"outcome", ""},
		{"deadline", ""},
		{"timeout", ""},
		{"duration", ""},
		{"expected", ""},
		{"after", ""},
	} {
		query.Set(pair[0], m.mostly(pair[1]))
	}
	switch m.IntN(12) {
	case 0:
		return http.MethodPost, "/v1/events", fmt.Sprintf("%s %s %s %s\nab", id, m.mostly("1"), m.mostly("1"), m.mostly("2"))
	case 1:
		// The bystander's run is at epoch 1, so no such write is its owner's.
		return http.MethodPost, fmt.Sprintf("/v1/runs/r/%s?seq=%d&name=n&key=k&epoch=%s",
			m.pick("checkpoint", "succeed", "fail", "park", "intent", "receipt"), n, m.pick("0", "2", "-1", "x")), "overwritten"
	case 2, 3:
		part := m.pick("", "/input", "/state", "/result", "/previous", "/receipt", "/signal", "/%ff")
		return http.MethodGet, "/v1/runs/" + id + part + "?" + query.Encode(), ""
	case 4:
		return m.pick(http.MethodPost, http.MethodPut, http.MethodDelete), m.pick("/", "/v1/slots", "/v1/processes/x/attach", "/v2/runs/r"),
			m.pick("{", "[]", `{"handlers": 1}`, `{"handlers": ["\u0000"]}`, `{"holding": [{"epoch": 1e99}]}`)
	case 5:
		return http.MethodGet, "/v1/runs/" + id + "/events?after=x" + url.QueryEscape(m.pick(oddValues...)), ""
	}
	verb := m.pick("start", "submit", "checkpoint", "checkpoint", "intent", "receipt", "signal", "retry")
	if n%40 > 30 {
		verb = m.pick("succeed", "fail", "park", "cancel", "retry")
	}
	return http.MethodPost, "/v1/runs/" + id + "/" + verb + "?" + query.Encode(), m.mostly("body")
}

func TestRandomRequestsGetDocumentedAnswersAndHarmNoOtherRun(t *testing.T) {
	w := newWorld(t)
	seed, _ := strconv.ParseUint(os.Getenv("FUZZ_SEED"), 10, 64)
	m := mangler{rand.New(rand.NewPCG(seed, 0))} //nolint:gosec // A test.
	p := w.pod()
	bystander := p.start("r")
	w.Expect(bystander.checkpoint("intact")).To(Succeed())

	seen := map[int]int{}
	for n := range 800 {
		method, path, body := m.request(n)
		got := p.raw(method, path, strings.NewReader(body))
		seen[got.Status]++
		code := map[int]string{400: "invalid", 404: "not_found", 409: "fenced|conflict", 413: "too_large", 503: "refused"}[got.Status]
		if got.Status != http.StatusOK && got.Status != http.StatusCreated {
			w.Expect(got.Body).To(MatchRegexp(`^\{"code":"(`+code+`)"`), "seed %d: %d for %s %s %q", seed, got.Status, method, path, body)
		}
	}
	t.Log(seen)
	w.Expect(seen).To(And(HaveKey(200), HaveKey(201), HaveKey(400), HaveKey(404), HaveKey(409), HaveKey(413)))
	w.Expect(p.raw(http.MethodGet, "/v1/runs/r/state", nil)).To(ok("intact"))
	w.Expect(bystander.checkpoint("and still its owner's")).To(Succeed())
}
