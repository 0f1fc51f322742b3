package integration

import (
	"context"
	"errors"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

var _ = Describe("A drain record", func() {
	It("counts failed runs apart from finished ones", func() {
		w := newWorld()
		w.extra["fails"] = func(context.Context, *agentdrain.Run) ([]byte, error) { return nil, errors.New("no luck") }
		pod := w.deploy(1)[0]
		must(w.node.pod(pod).agent.Start(ctx, "r", "fails", nil))
		Eventually(w.status).Should(HaveField("Runs.Failed", int64(1)))
		w.change(replicas(0))
		Eventually(w.status).Should(HaveField("Drains", ConsistOf(And(HaveField("Failed", int64(1)), HaveField("Finished", int64(0))))))
		Expect(w.events("PodDrained")).To(ConsistOf(HaveField("Note", ContainSubstring("1 admitted = 0 finished + 1 failed"))))
	})
})
