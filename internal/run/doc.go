// Package run is the vocabulary that agentdrain's programs share: the states of a run and their
// causes, what the controller declares to the ledger and gets back, errors, and limits.
//
// It has no behaviour beyond checking its own values. The rules that change a run are in
// internal/ledger/state, which only the ledger uses.
package run
