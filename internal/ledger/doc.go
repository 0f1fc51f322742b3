// Package ledger is the authority on runs: who owns each, at which epoch, and
// what it last checkpointed.
//
// One goroutine, the engine, applies commands to the rules in package run, and
// commits all that has queued as one transaction. Only then does it send the
// replies and assignments, so nobody ever hears of what is not on disk.
//
// If a commit fails, the engine is thrown away with its memory and its
// sessions, and another is loaded from the store. A crash does the same. The
// sidecars reconnect, repeat their writes, and mend what they missed.
package ledger
