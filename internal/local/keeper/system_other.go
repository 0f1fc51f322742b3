//go:build unix && !linux && !darwin

package keeper

import (
	"errors"
	"syscall"
)

// Other systems reach only the agent's process group.

func becomeKeeper(*syscall.SysProcAttr) {}

func processTable() ([]process, error) { return nil, errors.ErrUnsupported }

func environmentOf(int) []string { return nil }
