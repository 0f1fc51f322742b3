//go:build unix && !linux

package local

import "syscall"

// Only Linux has this. Elsewhere an agent outlives a SIGKILL of its parent, and is fenced at the next start.
func diesWithParent() *syscall.SysProcAttr { return nil }
