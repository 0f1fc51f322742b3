package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// A numeric user lets the kubelet verify runAsNonRoot.
const user = "65532:65532"

type image struct {
	name, arch          string
	entrypoint, sources []string
}

// write saves the image as a Docker archive of one layer. The same files give the same bytes.
func (i image) write(archive string) error {
	tag, err := name.NewTag(i.name, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("image name %q: %w", i.name, err)
	}
	layer, err := layerOf(i.sources)
	if err != nil {
		return err
	}
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: i.arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{User: user, Entrypoint: i.entrypoint},
	})
	if err != nil {
		return err
	}
	if img, err = mutate.AppendLayers(img, layer); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(archive), 0o750); err != nil {
		return err
	}
	return tarball.WriteToFile(archive, tag, img)
}

func layerOf(sources []string) (v1.Layer, error) {
	var files bytes.Buffer
	w := tar.NewWriter(&files)
	for _, source := range sources {
		from, to, placed := strings.Cut(source, "=")
		if !placed {
			to = filepath.Base(from)
		}
		err := filepath.Walk(from, func(file string, info fs.FileInfo, err error) error {
			if err != nil {
				return err
			}
			below, err := filepath.Rel(from, file)
			if err != nil {
				return err
			}
			return add(w, file, path.Join(".", to, filepath.ToSlash(below)), info.Mode())
		})
		if err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
}

// add keeps no time, owner or umask of the builder's, which could lock the image's user out.
func add(w *tar.Writer, file, as string, mode fs.FileMode) error {
	header := &tar.Header{Name: as, Mode: 0o644}
	if mode&0o100 != 0 {
		header.Mode = 0o755
	}
	var content []byte
	var err error
	switch {
	case mode.IsDir():
		header.Typeflag = tar.TypeDir
	case mode&fs.ModeSymlink != 0:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(file)
	default:
		content, err = os.ReadFile(filepath.Clean(file))
		header.Size = int64(len(content))
	}
	if err != nil {
		return err
	}
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err = w.Write(content)
	return err
}

// push sends an archive's image to the registry in its name, and returns that name.
func push(archive string) (string, error) {
	manifest, err := tarball.LoadManifest(func() (io.ReadCloser, error) { return os.Open(filepath.Clean(archive)) })
	if err != nil {
		return "", err
	}
	if len(manifest) != 1 || len(manifest[0].RepoTags) != 1 {
		return "", fmt.Errorf("%s does not hold exactly one named image", archive)
	}
	tag, err := name.NewTag(manifest[0].RepoTags[0], name.StrictValidation)
	if err != nil {
		return "", err
	}
	img, err := tarball.ImageFromPath(archive, nil)
	if err != nil {
		return "", err
	}
	return tag.String(), remote.Write(tag, img, remote.WithAuthFromKeychain(authn.DefaultKeychain))
}
