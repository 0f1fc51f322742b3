// Package podrpc is the gRPC service that the ledger gives to sidecars. Its messages are in package ledgerpb.
package podrpc

const (
	// Port is the ledger's port for sidecars.
	Port = 7443
	// TokenKey is the metadata key of the pod's token.
	TokenKey = "agentdrain-token"
	// MaxMessage leaves room for the Welcome of a pod with very many runs.
	MaxMessage = 64 << 20
	// DownWindow is the flow-control window of a stream to a sidecar. It is all that a stalled follower can make the sidecar buffer.
	DownWindow = 64 << 10
)
