package agentdrain

import (
	"errors"
	"net/http"
)

// Middleware closes each connection after its response once the pod is draining. Without it, a
// client that keeps its connection alive never learns that the Service has moved on.
func (a *Agent) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-a.Draining():
			w.Header().Set("Connection", "close")
		default:
		}
		next.ServeHTTP(w, r)
	})
}

// WriteError answers an HTTP request with an error of this package. A pod that is draining or
// full answers 503 with Retry-After, and closes the connection so that the retry finds another.
func WriteError(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if refusal := (*Error)(nil); errors.As(err, &refusal) {
		status = refusal.Status
	}
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
		w.Header().Set("Connection", "close")
	}
	http.Error(w, err.Error(), status)
}
