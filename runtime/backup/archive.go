package backup

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/grantway/grantway/runtime/store"
)

// An archive is a .tar.gz that starts with contentsFile.
const (
	contentsFile    = "backup.json"
	maxContentsSize = 4096
)

func pack(to io.Writer, contents store.Contents, dir string) error {
	compressed, _ := gzip.NewWriterLevel(to, gzip.BestSpeed) // the level is sound
	archive := tar.NewWriter(compressed)
	text, _ := json.Marshal(contents) // it holds only text and numbers
	if err := os.WriteFile(filepath.Join(dir, contentsFile), text, 0o600); err != nil {
		return err
	}
	for _, name := range append([]string{contentsFile, storeFile}, sqlFilesIn(dir)...) {
		if err := addFile(archive, dir, name); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func addFile(archive *tar.Writer, dir, name string) error {
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: 0o600, ModTime: info.ModTime()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}

// Check reads an archive to its end, and returns what it holds if it is whole.
func Check(from io.Reader) (store.Contents, error) {
	return read(from, func(string, io.Reader) error { return nil })
}

func unpack(from io.Reader, dir string) error {
	_, err := read(from, func(name string, data io.Reader) error {
		target := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return err
		}
		file, err := os.OpenFile(target, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, data)
		return errors.Join(err, file.Close())
	})
	return err
}

// read hands each database of an archive to take.
func read(from io.Reader, take func(name string, data io.Reader) error) (contents store.Contents, err error) {
	damaged := func(cause error) error { return fmt.Errorf("this is not a whole Grantway backup: %w", cause) }
	compressed, err := gzip.NewReader(from)
	if err != nil {
		return contents, damaged(err)
	}
	for archive, hasStore := tar.NewReader(compressed), false; ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && hasStore && contents.Tenant != "":
			if _, err := io.Copy(io.Discard, compressed); err != nil { // the checksum comes last
				return contents, damaged(err)
			}
			return contents, nil
		case err != nil:
			return contents, damaged(err)
		case header.Name == contentsFile:
			if err := json.NewDecoder(io.LimitReader(archive, maxContentsSize)).Decode(&contents); err != nil {
				return contents, damaged(err)
			}
		case header.Size > 0 && header.Name == storeFile, isSQLFile(header.Name):
			hasStore = hasStore || header.Name == storeFile
			if err := take(header.Name, archive); err != nil {
				return contents, fmt.Errorf("unpack %s: %w", header.Name, err)
			}
		default:
			return contents, damaged(fmt.Errorf("it holds %.100q", header.Name))
		}
	}
}

func isSQLFile(name string) bool {
	matches, _ := path.Match(sqlFiles, name)
	_, err := filepath.Localize(name)
	return matches && err == nil
}
