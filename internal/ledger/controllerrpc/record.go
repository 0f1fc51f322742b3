package controllerrpc

// The ledgers keep a ConfigMap in the operator's namespace, which says what database holds the
// cluster's runs. A ledger that refuses its database is not Ready, so the controller cannot
// reach it, and reads the reason there.
const (
	// RecordName is the name of that ConfigMap.
	RecordName = "agentdrain-database"
	// RefusalPrefix and a ledger pod's name make the key that says why that ledger does not serve.
	RefusalPrefix = "refusal."
)
