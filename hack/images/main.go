// Images writes container images, and pushes them, with no Docker and no base image.
//
//	images write -name NAME -entrypoint COMMAND -o ARCHIVE SOURCE[=DESTINATION]...
//	images push ARCHIVE...
//
// A source is a file or a directory. With no destination it goes in the image's root.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"strings"
)

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal("images: ", err)
	}
}

func run(args []string) error {
	switch {
	case len(args) > 1 && args[0] == "write":
		return writeCommand(args[1:])
	case len(args) > 1 && args[0] == "push":
		for _, archive := range args[1:] {
			pushed, err := push(archive)
			if err != nil {
				return fmt.Errorf("push %s: %w", archive, err)
			}
			fmt.Println("Pushed", pushed)
		}
		return nil
	default:
		return errors.New("usage: images write FLAGS SOURCE[=DESTINATION]... | images push ARCHIVE")
	}
}

func writeCommand(args []string) error {
	flags := flag.NewFlagSet("images write", flag.ExitOnError)
	name := flags.String("name", "", "the image's registry, repository and tag")
	entrypoint := flags.String("entrypoint", "", "the command and its arguments, split at spaces")
	arch := flags.String("arch", runtime.GOARCH, "the architecture that the programs were built for")
	out := flags.String("o", "", "the archive to write")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *name == "" || *entrypoint == "" || *out == "" || flags.NArg() == 0 {
		return errors.New("write needs -name, -entrypoint, -o and a source")
	}
	return image{name: *name, arch: *arch, entrypoint: strings.Fields(*entrypoint), sources: flags.Args()}.write(*out)
}
