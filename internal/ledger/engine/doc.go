// Package engine is the ledger's commit loop, and the only way to its state.
//
// One goroutine applies commands to the rules in package state, and commits all that has queued as
// one transaction. Only then does it send the replies and assignments, so nobody ever hears of
// what is not on disk.
//
// If a commit fails, the Engine is thrown away with its memory and its sessions, and another is
// loaded from the store. A crash does the same. The sidecars then reconnect, repeat their writes,
// and catch up on what they missed.
//
// Callers reach a workload's runs through an Access. This package knows nothing of HTTP or gRPC.
package engine
