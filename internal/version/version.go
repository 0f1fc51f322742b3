// Package version names the build that is running.
package version

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"
)

const unknown = "dev"

// Version is set by the linker, from git describe. Otherwise it is the module's, as go install records it.
var Version = unknown

func init() {
	if build, ok := debug.ReadBuildInfo(); ok && Version == unknown && build.Main.Version != "" && build.Main.Version != "(devel)" {
		Version = build.Main.Version
	}
}

// AddFlag adds --version to the command line. It prints the version and exits.
func AddFlag() {
	flag.BoolFunc("version", "print the version", func(string) error {
		fmt.Println(Version)
		os.Exit(0)
		return nil
	})
}
