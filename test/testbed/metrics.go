package testbed

import (
	"context"
	"net/http"
	"net/http/httptest"
)

// Scrape returns what the ledger serves at /metrics.
func (l *Ledger) Scrape() string {
	l.t.Helper()
	response := httptest.NewRecorder()
	l.Server.Metrics().ServeHTTP(response, httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/metrics", nil))
	if response.Code != http.StatusOK {
		l.t.Fatalf("the scrape failed: %s", response.Body)
	}
	return response.Body.String()
}
