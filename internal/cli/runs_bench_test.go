package cli

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/agentdrain/agentdrain/api/runsapi"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/test/testbed"
)

// BenchmarkRuns lists from a real ledger that stores 100,000 runs. The API server is a stand-in.
func BenchmarkRuns(b *testing.B) {
	const stored = 100_000
	ledger := testbed.StartLedger(b, testbed.LedgerOptions{})
	ledger.NewWorkload(b, "bench")
	ref, api := run.Ref{Namespace: "test", Name: "bench"}, ledger.Server.RunsAPI()
	var seeding errgroup.Group
	seeding.SetLimit(256)
	for i := range stored {
		seeding.Go(func() error {
			calls := []string{fmt.Sprintf("submit?handler=h&key=k%d&", i%5000), "cancel?"}
			if i%1000 == 0 {
				calls = calls[:1]
			}
			for _, call := range calls {
				reply := httptest.NewRecorder()
				api.ServeHTTP(reply, httptest.NewRequestWithContext(b.Context(), http.MethodPost, fmt.Sprint(runsapi.Prefix, ref, "/", call, "run=r", i), nil))
				if reply.Code > http.StatusCreated {
					return fmt.Errorf("%s: %s", call, reply.Body)
				}
			}
			return nil
		})
	}
	testbed.Must(b, seeding.Wait())

	mux, proxy := http.NewServeMux(), "/api/v1/namespaces/agentdrain-system/services/"+ledgerService+"/proxy"
	mux.Handle(proxy+"/", http.StripPrefix(proxy, api))
	mux.HandleFunc("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"status": {"token": "any"}}`)
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	b.Setenv("KUBECONFIG", b.TempDir()+"/absent")

	for flags, rows := range map[string]int{"--limit=100": 100, "--state=Pending": 100, "--key=k7": 20, "--limit=5000": 5000, "--limit=0": stored} {
		b.Run(flags, func(b *testing.B) {
			for b.Loop() {
				var out, errs bytes.Buffer
				Run(b.Context(), Env{IOStreams: genericiooptions.IOStreams{Out: &out, ErrOut: &errs}},
					[]string{"runs", ref.Name, "-n", ref.Namespace, "--server", server.URL, flags})
				if got := strings.Count(out.String(), "\n") - 1; got != rows {
					b.Fatalf("listed %d runs, not %d: %s", got, rows, &errs)
				}
			}
		})
	}
}
