package sidecar

import (
	"context"
	"crypto/subtle"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
)

// hooks serves the kubelet, on a port that every pod in the cluster can reach.
func (s *Sidecar) hooks() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+podconfig.ReadyPath, func(w http.ResponseWriter, _ *http.Request) {
		if !s.pod.ready() {
			http.Error(w, "the pod is draining, or its agent or the ledger has yet to connect", http.StatusServiceUnavailable)
		}
	})
	mux.Handle("GET "+podconfig.PodHookPrefix+"{secret}", s.withSecret(func(*http.Request) { s.pod.stop() }))
	mux.Handle("GET "+podconfig.AgentHookPrefix+"{secret}", s.withSecret(func(r *http.Request) {
		everyProcess := func() []*process { return slices.Collect(maps.Values(s.pod.processes)) }
		s.pod.awaitExit(r.Context(), everyProcess, s.config.Settings.SafePoint)
	}))
	mux.Handle("GET "+podconfig.HelperHookPrefix+"{secret}", s.withSecret(func(r *http.Request) { s.pod.holdHelper(r.Context()) }))
	return mux
}

// Drain is both hooks at once, for a pod that has no kubelet.
func (s *Sidecar) Drain(ctx context.Context) {
	s.pod.stop()
	s.pod.await(ctx, s.pod.drainedFrom)
}

// AwaitDetached gives the agent's processes their cleanup time to leave.
func (s *Sidecar) AwaitDetached(ctx context.Context) {
	deadline := time.Now().Add(s.config.Cleanup)
	s.pod.await(ctx, func() time.Time { return earliest(when(len(s.pod.processes) == 0), deadline) })
}

func (s *Sidecar) withSecret(hook func(*http.Request)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.PathValue("secret")), []byte(s.config.HookSecret)) != 1 {
			http.Error(w, "this hook is for the kubelet", http.StatusForbidden)
			return
		}
		hook(r)
	})
}
