//go:build unix

package keeper

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	markVariable = "AGENTDRAIN_LOCAL_MARK"
	pollInterval = 5 * time.Millisecond
	// quietWait is far longer than a keeper needs, unless a process is stuck in the kernel.
	quietWait   = 3 * time.Second
	longestWait = 30 * time.Second
)

// Lock is the right to run the agent of one database.
type Lock struct {
	file *os.File
	// mark is an entry of the agent's environment. It names the file by its inode, because a
	// path can mean another file in another container.
	mark string
}

// Acquire returns once no process of an earlier agent is left.
func Acquire(ctx context.Context, path string, log *slog.Logger) (*Lock, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600) //nolint:gosec // The user chooses the path.
	if err != nil {
		return nil, err
	}
	slow := time.AfterFunc(quietWait, func() {
		log.Warn("Waiting for the last agent's processes to end before its runs are resumed", "lock", path)
	})
	defer slow.Stop()
	var stat unix.Stat_t
	if err := errors.Join(unix.Fstat(int(file.Fd()), &stat), awaitLock(ctx, file)); err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", path, err), file.Close())
	}
	lock := &Lock{file: file, mark: fmt.Sprintf("%s=%d:%d", markVariable, stat.Dev, stat.Ino)}
	warnOfSurvivors(log, family{mark: lock.mark}.kill())
	return lock, nil
}

func awaitLock(ctx context.Context, file *os.File) error {
	ctx, cancel := context.WithTimeoutCause(ctx, longestWait, fmt.Errorf("another agentdrain-local, or its %s, still has an agent", processName))
	defer cancel()
	for {
		if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}

// Close gives up this process's share of the lock. A keeper that still runs has its own.
func (l *Lock) Close() error { return l.file.Close() }

func warnOfSurvivors(log *slog.Logger, pids []int) {
	if len(pids) > 0 {
		log.Warn("The agent left processes that belong to another user, and so cannot be killed. End them yourself", "pids", pids)
	}
}
