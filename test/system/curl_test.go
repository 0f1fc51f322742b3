package system_test

import (
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

func (w *world) curlPod() *pod {
	p := &pod{Pod: w.StartPod(), w: w}
	script := exec.CommandContext(w.ctx, "../../examples/curl-agent.sh")
	script.Env = append(os.Environ(), "AGENTDRAIN_ADDRESS="+p.Loopback.Address())
	script.Stderr = os.Stderr
	script.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	w.Expect(script.Start()).To(Succeed())
	w.t.Cleanup(func() {
		_ = syscall.Kill(-script.Process.Pid, syscall.SIGKILL)
		_ = script.Wait()
	})
	w.Eventually(p.Ready).Should(BeTrue())
	return p
}

func TestCurlIsEnoughToWriteAnAgent(t *testing.T) {
	w := newWorld(t)
	old, successor := w.curlPod(), w.curlPod()
	w.Expect(old.post("/v1/runs/r/start?handler=count", "30").Status).To(Equal(http.StatusCreated))
	old.Drain()
	w.Expect(successor.raw(http.MethodGet, "/v1/runs/r?wait=1m", nil).Body).
		To(And(ContainSubstring(`"state":"Succeeded"`), ContainSubstring(`"checkpoints":30,"handoffs":1`)))
	w.Expect(successor.raw(http.MethodGet, "/v1/runs/r/result", nil).Body).To(Equal("counted to 30"))
}
