package testbed

import (
	"os"
	"syscall"
)

// notAsRoot is for Postgres, which refuses root. In a user namespace, root is another user.
func notAsRoot() *syscall.SysProcAttr {
	if os.Geteuid() != 0 {
		return nil
	}
	asRoot := []syscall.SysProcIDMap{{ContainerID: 1000, HostID: 0, Size: 1}}
	return &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: asRoot, GidMappings: asRoot}
}
