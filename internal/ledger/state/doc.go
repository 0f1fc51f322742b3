// Package state is the ledger's state machine. It holds the rules of runs: their states, their
// epochs, which pod gets them, and what a drain or a crash does to them.
//
// It is pure. Each method of a Workload takes the time, changes memory only, and notes what
// changed. The engine commits those Changes before it tells anyone the outcome, and throws the
// Workload away if the commit fails.
package state
