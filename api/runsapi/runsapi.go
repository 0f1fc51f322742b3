// Package runsapi names what the ledger's runs API and its callers share. docs/admin.md describes it.
package runsapi

import "github.com/agentdrain/agentdrain/internal/run"

const (
	// Port is the ledger's port for the runs API.
	Port = 8444
	// Prefix is followed by a workload's namespace, its name, and a verb.
	Prefix = "/admin/v1/"
	// TokenHeader carries the caller's token, because the API server's proxy drops Authorization.
	TokenHeader = "Agentdrain-Token"
	// Audience differs from a sidecar's, and from the API server's: neither token is any use here.
	Audience = "agentdrain-admin"
	// NoWorkload begins the refusal for a workload that the ledger does not know.
	NoWorkload = "the ledger has no workload"

	// DefaultLimit is the length of a page.
	DefaultLimit = 100
	// MaxLimit is the longest that a caller may ask for.
	MaxLimit = 5000
)

// OperatorAccount is the ServiceAccount that may do anything with a workload's runs.
func OperatorAccount(workload string) string { return workload + ".runs-operator" }

// ViewerAccount is the ServiceAccount that may list and show them, but read no payload.
func ViewerAccount(workload string) string { return workload + ".runs-viewer" }

// Page is part of a list of runs. Continue is empty on the last.
type Page struct {
	Runs     []run.Info `json:"runs"`
	Continue string     `json:"continue,omitzero"`
}

// Count is the number of runs that an order changed.
type Count struct {
	Runs int `json:"runs"`
	// Skipped counts the runs that could not be adopted, because their IDs are in use.
	Skipped int `json:"skipped,omitzero"`
}
