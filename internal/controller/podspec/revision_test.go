package podspec

import (
	"testing"

	. "github.com/onsi/gomega"
)

// A change to any of these would roll out every such workload when the operator is upgraded.
func TestHashesAreThoseOfTheFirstRelease(t *testing.T) {
	const tools = "template: {spec: {containers: [{name: agent}, {name: tools}]}}"
	hashes := map[string]string{}
	want := map[string]string{
		"":                                "9299c44841",
		"drain: {maxGracePeriod: 6s}":     "5c54c94e2e",
		tools:                             "36ad46e005",
		tools + "\ndrain: {mode: Signal}": "17d5f74110",
	}
	for change := range want {
		hashes[change] = RevisionOf(&workload(t, change).Spec).Hash
	}
	NewWithT(t).Expect(hashes).To(Equal(want))
}
