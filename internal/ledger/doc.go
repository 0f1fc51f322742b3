// Package ledger is the authority on runs: who owns each, at which epoch, and what it last checkpointed.
//
// This package starts and stops a ledger, and decides when it is the active one. The work is in
// four others, each of which uses only those after it:
//
//   - server answers sidecars, the controller and the runs API.
//   - engine is the commit loop.
//   - store reads and writes the database.
//   - state has the rules, and is pure.
package ledger

//go:generate buf generate
