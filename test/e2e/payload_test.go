//go:build e2e

package e2e

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

// It is Serial because it takes all of a small machine's processors.
var _ = Describe("A sidecar", Serial, func() {
	It("stays within its memory limit while the largest checkpoints are written and handed off", func(ctx context.Context) {
		// Together they are over twice the limit.
		const runs = 10
		workload, pods := deploy(ctx, two, testcluster.Lingering(5), lease("5s"), func(s *spec) { s.Profile.LongestStep = "1m" })
		for range runs {
			startQuirky(ctx, pods[0], 5, fmt.Sprint("size=", run.MaxPayload))
		}
		must(sandbox.AwaitSteps(ctx, 2))
		Expect(current(pods[0])(ctx)).To(haveRestarted("InitContainerStatuses", 0))
		Expect(sandbox.Delete(ctx, &pods[0])).To(Succeed())
		Expect(recordOf(ctx, workload, pods[0])).To(And(HaveField("Reason", "Terminated"), counted("Orphaned", 0), counted("HandedOff", runs)))
		expectNothingRepeated(ctx)
		Expect(settle(ctx, workload, pods[0])).To(HaveEach(haveRestarted("InitContainerStatuses", 0)))
	})
})
