// Package version names the build that is running.
package version

// Version is set by the linker, from git describe.
var Version = "dev"
