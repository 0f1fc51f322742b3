// Package podconfig is what the controller and the sidecar agree on about a
// pod: its ports, routes, environment and drain timings.
package podconfig

import (
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	// AgentPort serves the loopback protocol, on 127.0.0.1 only.
	AgentPort = 7421
	// KubeletPort serves the readiness probe and the preStop hooks on the pod's address.
	KubeletPort = 7422

	// ReadyPath is the sidecar's readiness probe.
	ReadyPath = "/ready"
	// PodHookPrefix and the hook secret make the sidecar's own preStop: the pod is ending.
	PodHookPrefix = "/prestop/pod/"
	// AgentHookPrefix and the hook secret make the agent container's blocking preStop.
	AgentHookPrefix = "/prestop/agent/"
	// HelperHookPrefix and the hook secret make the blocking preStop of the pod's other containers.
	HelperHookPrefix = "/prestop/helper/"

	// Env names the sidecar's variable that holds a Config as JSON.
	Env = "AGENTDRAIN_CONFIG"
	// PodIPsEnv names the sidecar's variable that holds the pod's addresses, separated by commas.
	PodIPsEnv = "AGENTDRAIN_POD_IPS"
	// TokenAudience is the audience of the projected token that proves a pod to the ledger.
	TokenAudience = "agentdrain"
	// TokenFile is where the sidecar, and no other container, mounts that token.
	TokenFile = "/var/run/secrets/agentdrain.dev/token" //nolint:gosec // A path, not a credential.
)

// Config is everything that a sidecar needs to know before it reaches the ledger.
type Config struct {
	// Ledger is the host and port of the ledger's pod API.
	Ledger string `json:"ledger"`
	// CA is the PEM certificate that signs the ledger's own.
	CA         string          `json:"ca"`
	HookSecret string          `json:"hookSecret"`
	Settings   run.PodSettings `json:"terms"`
	// Cleanup is how long the agent may take to close its resources after a drain.
	Cleanup time.Duration `json:"cleanup"`
	// InFlight is set for an agent that counts its own work, and attaches no SDK.
	InFlight *Gauge `json:"inFlight,omitempty"`
	// Notify is sent a POST when the drain begins.
	Notify *Endpoint `json:"notify,omitempty"`
	// PodIPs come from PodIPsEnv, because a pod has no address until it has been scheduled.
	PodIPs []string `json:"-"`
}

// Endpoint is an HTTP route of the agent.
type Endpoint struct {
	Port int    `json:"port"`
	Path string `json:"path"`
}

// Gauge is a Prometheus gauge whose series sum to the work in flight.
type Gauge struct {
	Endpoint
	Metric string `json:"metric"`
}
