package system_test

import (
	"net/http"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheRunsAPIRefusesAParameterThatItDoesNotKnow(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	a.start("r").succeed("result")
	w.Expect(a.agent.Result(w.ctx, "r")).To(BeEquivalentTo("result"))

	w.Expect(w.admin(http.MethodGet, "list?handler=x", "")).To(refusal(http.StatusBadRequest, "it takes state, key, limit, continue"))
	w.Expect(w.admin(http.MethodGet, "view?pod=x", "")).To(refusal(http.StatusBadRequest, "it takes none"))
	w.Expect(w.admin(http.MethodPost, "purge?all&state=Failed", "")).To(refusal(http.StatusBadRequest, "purge has no parameter"))
	w.Expect(w.admin(http.MethodGet, "read?run=r&part=result&timeout=30s", "")).To(ok("result"), "the refused purge removed nothing")
}
