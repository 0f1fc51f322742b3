package sidecar

import (
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyThisMachinesNamesAreServed(t *testing.T) {
	for _, c := range []struct {
		host, origin   string
		locally, inPod bool
	}{
		{"127.0.0.1:7421", "", true, true},
		{"127.0.0.2", "", true, true},
		{"[::1]:7421", "", true, true},
		{"[::ffff:127.0.0.1]:7421", "", true, true},
		{"0.0.0.0:7421", "", true, true},
		{"LocalHost.:80", "", true, true},
		{"", "", true, true},
		{"localhost", "http://[::1]:3000", true, true},
		{"sidecar:7421", "", false, true},
		{"site.example:7421", "", false, false},
		{"site.:7421", "", false, false},
		{"localhost.site.example", "", false, false},
		{"127.0.0.1.site.example", "", false, false},
		{"192.0.2.1:7421", "", false, false},
		{"[2001:db8::1]:7421", "", false, false},
		{"localhost", "https://site.example", false, false},
		{"localhost", "http://localhost@site.example", false, false},
		{"localhost", "http://site", false, false},
		{"localhost", "null", false, false},
		{"localhost", "://", false, false},
	} {
		served := func(guard func(http.Handler) http.Handler) (served bool) {
			request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", http.NoBody)
			request.Host = c.host
			if c.origin != "" {
				request.Header.Set("Origin", c.origin)
			}
			guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served = true })).ServeHTTP(httptest.NewRecorder(), request)
			return served
		}
		NewWithT(t).Expect([]bool{served(RefuseForeign), served(refuseForeignInPod)}).To(Equal([]bool{c.locally, c.inPod}), "%+v", c)
	}
}
