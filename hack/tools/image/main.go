// Command image packs a folder of static programs into an image archive, laid out
// like the Dockerfile's image. It needs no container engine and no registry.
package main

import (
	"archive/tar"
	"bytes"
	"flag"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// certificates is where Go looks first for the public roots on Linux.
const certificates = "etc/ssl/certs/ca-certificates.crt"

func main() {
	tag := flag.String("tag", "", "the image's name and tag")
	programs := flag.String("programs", "", "the folder whose files go to the image's root")
	entrypoint := flag.String("entrypoint", "", "the program that runs by default")
	arch := flag.String("arch", runtime.GOARCH, "the architecture that the programs were built for")
	output := flag.String("o", "", "the archive to write")
	flag.Parse()

	config := &v1.ConfigFile{
		OS:           "linux",
		Architecture: *arch,
		Config:       v1.Config{User: "65532:65532", Entrypoint: []string{*entrypoint}},
		RootFS:       v1.RootFS{Type: "layers"},
	}
	if err := writeImage(*output, *tag, *programs, config); err != nil {
		log.Fatal(err)
	}
}

func writeImage(output, tag, programs string, config *v1.ConfigFile) error {
	reference, err := name.NewTag(tag)
	if err != nil {
		return err
	}
	files, err := pack(programs)
	if err != nil {
		return err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(files)), nil
	}, tarball.WithCompressedCaching)
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, config)
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	return tarball.WriteToFile(output, reference, image)
}

// pack returns a tar of the programs, and of this machine's root certificates if it has them.
func pack(programs string) ([]byte, error) {
	entries, err := os.ReadDir(programs)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, entry := range entries {
		if err := add(archive, entry.Name(), filepath.Join(programs, entry.Name()), 0o755); err != nil {
			return nil, err
		}
	}
	if err := add(archive, certificates, "/"+certificates, 0o644); os.IsNotExist(err) {
		log.Print("found no root certificates: HTTPS upstreams will need a caBundle")
	} else if err != nil {
		return nil, err
	}
	err = archive.Close()
	return packed.Bytes(), err
}

func add(archive *tar.Writer, path, source string, mode int64) error {
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: path, Mode: mode, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err = archive.Write(content)
	return err
}
