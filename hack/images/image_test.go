package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// enterSources moves to a directory of files that only their owner can read.
func enterSources(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("agent", []byte("program"), 0o700)) //nolint:gosec // A program is executable.
	check(t, os.Mkdir("tree", 0o700))
	check(t, os.WriteFile("tree/data", []byte("text"), 0o600))
	check(t, os.Symlink("data", "tree/link"))
}

func list(t *testing.T, img v1.Image) []string {
	files := mutate.Extract(img)
	defer files.Close()
	var entries []string
	for r := tar.NewReader(files); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		check(t, err)
		content, err := io.ReadAll(r)
		check(t, err)
		entries = append(entries, fmt.Sprintf("%s %s:%s%s", header.FileInfo().Mode(), header.Name, content, header.Linkname))
	}
}

func TestAPushedImageHoldsWhatWasWritten(t *testing.T) {
	enterSources(t)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/team/agent:v1")
	check(t, err)

	check(t, run([]string{"write", "-name", tag.String(), "-arch", "arm64", "-entrypoint", "/agent -v", "-o", "out/a.tar", "agent", "tree=/opt"}))
	check(t, run([]string{"push", "out/a.tar"}))

	img, err := remote.Image(tag)
	check(t, err)
	want := []string{"-rwxr-xr-x agent:program", "drwxr-xr-x opt:", "-rw-r--r-- opt/data:text", "Lrwxr-xr-x opt/link:data"}
	if got := list(t, img); !slices.Equal(got, want) {
		t.Errorf("files = %q, want %q", got, want)
	}
	config, err := img.ConfigFile()
	check(t, err)
	if got, want := fmt.Sprint(config.Platform(), config.Config.Entrypoint, config.Config.User), "linux/arm64 [/agent -v]65532:65532"; got != want {
		t.Errorf("config = %q, want %q", got, want)
	}
}

func TestTheSameFilesGiveTheSameArchive(t *testing.T) {
	enterSources(t)
	archive := func() []byte {
		check(t, image{name: "agentdrain.local/agent:dev", sources: []string{"agent", "tree"}}.write("a.tar"))
		content, err := os.ReadFile("a.tar")
		check(t, err)
		return content
	}
	first := archive()
	check(t, os.Chtimes("agent", time.Unix(1, 0), time.Unix(1, 0)))
	if !bytes.Equal(first, archive()) {
		t.Error("a file's time changed the archive")
	}
}

func TestBadInputIsNamedAndWritesNothing(t *testing.T) {
	enterSources(t)
	for cause, bad := range map[string]image{
		"absent":     {name: "agentdrain.local/agent:dev", sources: []string{"absent"}},
		"Team/agent": {name: "agentdrain.local/Team/agent:dev", sources: []string{"agent"}},
		"registry":   {name: "team/agent:dev", sources: []string{"agent"}},
	} {
		if err := bad.write("a.tar"); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("error = %v, want one that names %q", err, cause)
		}
	}
	if written, _ := filepath.Glob("*.tar"); len(written) > 0 {
		t.Errorf("wrote %v", written)
	}
}
