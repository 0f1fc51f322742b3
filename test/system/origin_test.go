package system_test

import (
	"net/http"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAPodsSidecarRefusesAnotherSitesPage(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	a.start("r")
	for host, status := range map[string]int{"localhost:7421": http.StatusOK, "site.example:7421": http.StatusForbidden} {
		request, err := http.NewRequestWithContext(w.ctx, http.MethodGet, "http://"+a.Loopback.Address()+"/v1/runs/r", http.NoBody)
		w.Expect(err).NotTo(HaveOccurred())
		request.Host = host
		request.Header.Set("Agentdrain-Protocol", "1")
		response, err := http.DefaultClient.Do(request)
		w.Expect(response, err).To(HaveHTTPStatus(status))
		w.Expect(response.Body.Close()).To(Succeed())
	}
}
