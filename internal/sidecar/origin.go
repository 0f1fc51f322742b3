package sidecar

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/loopback"
)

// RefuseForeign keeps web pages from a server on loopback. A page can point its own name at
// 127.0.0.1 (DNS rebinding) and then send any header, but it cannot choose its Host or Origin.
func RefuseForeign(next http.Handler) http.Handler { return refuseForeign(next, namesLoopback) }

// refuseForeignInPod also accepts a Host with no dot, such as an alias from hostAliases. Nobody
// outside the cluster can own such a name. On a laptop, anyone on the same network can.
func refuseForeignInPod(next http.Handler) http.Handler {
	return refuseForeign(next, func(name string) bool { return namesLoopback(name) || !strings.ContainsAny(name, ".:") })
}

func refuseForeign(next http.Handler, ownHost func(name string) bool) http.Handler {
	return loopback.Handler(func(w http.ResponseWriter, r *http.Request) error {
		// Every browser sends a Host. The port is not checked, because a tunnel changes it.
		if r.Host != "" && !ownHost((&url.URL{Host: r.Host}).Hostname()) {
			return run.Errorf(run.CodeForbidden, "the Host %q is not this machine; use 127.0.0.1, [::1] or localhost", r.Host)
		}
		for _, origin := range r.Header.Values("Origin") {
			if page, err := url.Parse(origin); err != nil || !namesLoopback(page.Hostname()) {
				return run.Errorf(run.CodeForbidden, "the Origin %q is not this machine, and other sites' pages may not call", origin)
			}
		}
		next.ServeHTTP(w, r)
		return nil
	})
}

func namesLoopback(name string) bool {
	if address, err := netip.ParseAddr(name); err == nil {
		// A connection to 0.0.0.0 goes to loopback.
		return address.IsLoopback() || address.IsUnspecified()
	}
	return strings.EqualFold(strings.TrimSuffix(name, "."), "localhost")
}
