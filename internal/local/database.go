//go:build unix

package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/ledger/store/sqlite"
	"github.com/agentdrain/agentdrain/internal/local/keeper"
)

const (
	// lockPatience lets a process that has just been killed release the file.
	lockPatience    = 3 * time.Second
	agentLockSuffix = ".agent.lock"
	groupAndOthers  = 0o077
)

// openDatabase returns once the file is private, and nothing of the last start is still working.
func (p *Pod) openDatabase(ctx context.Context) (*sqlite.Database, error) {
	path := p.options.Database
	database, err := sqlite.Open(path)
	if err != nil {
		return nil, err
	}
	p.closers = append(p.closers, database.Close)
	// SQLite would create it readable by all. It gives its other files the mode of this one.
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600) //nolint:gosec // The user chooses the path.
	if err != nil {
		return nil, err
	}
	_ = file.Close()
	// A ledger would wait for the file, and retry a bad one, for ever. A person wants to be told.
	if err := database.Check(ctx, lockPatience); err != nil {
		return nil, err
	}
	if err := makePrivate(path); err != nil {
		p.options.Log.Warn("Other users of this machine may be able to read the runs", "error", err)
	}
	p.agentLock, err = keeper.Acquire(ctx, path+agentLockSuffix, p.options.Log)
	if err != nil {
		return nil, err
	}
	p.closers = append(p.closers, p.agentLock.Close)
	// A term's reader outlasts the term.
	term, err := store.Begin(ctx, database, store.Candidate{})
	if err != nil {
		return nil, err
	}
	p.reporter = newReporter(term.Store, p.options)
	return database, term.End()
}

// makePrivate takes away the access of group and others, which an earlier release left open.
func makePrivate(path string) (err error) {
	// SQLite keeps its files beside the target of a link.
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	for _, name := range []string{target, target + "-wal", target + "-shm", path + ".lock", path + agentLockSuffix} {
		info, failure := os.Stat(name)
		if failure == nil && info.Mode().Perm()&groupAndOthers != 0 {
			failure = os.Chmod(name, info.Mode().Perm()&^groupAndOthers)
		}
		if !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}
