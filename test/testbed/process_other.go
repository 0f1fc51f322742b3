//go:build !linux

package testbed

import "syscall"

func notAsRoot() *syscall.SysProcAttr { return nil }
