package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/grantway/grantway/cli/yamltext"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/source/files"
)

// Files are the files and folders of one tenant.
type Files []string

// Apply changes the file that defines the resource, or else adds it: to the first path, or to a file of its own if that is
// a folder. Other documents keep their bytes. The file is replaced in one step, and only by a valid one.
func (paths Files) Apply(ctx context.Context, change Change, dryRun bool) (result Result, err error) {
	if result.Where, err = paths.holder(change); err != nil {
		return result, err
	}
	path := result.Where
	if strings.EqualFold(filepath.Ext(path), ".json") {
		return result, fmt.Errorf("%s: only YAML files can be edited; change it by hand", path)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // a link stays a link
	}
	rewrite := func(text []byte) ([]byte, error) {
		if err := Check(ctx, path, text); err != nil {
			return nil, err
		}
		text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
		if err != nil {
			return nil, err
		}
		if text, result.Manifest, err = editText(text, change); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return text, Check(ctx, path, text)
	}
	if dryRun {
		_, err = readAnd(path, rewrite)
	} else {
		err = replaceFile(ctx, path, rewrite)
	}
	return result, err
}

func (paths Files) holder(change Change) (string, error) {
	holders, unreadable := files.Locate(paths, change.Ref)
	info, err := os.Stat(paths[0])
	switch {
	case len(holders) > 1:
		return "", fmt.Errorf("the %s %s is defined more than once, in %s", change.Kind, change.Name, strings.Join(holders, " and "))
	case len(holders) == 1:
		return holders[0], nil
	case len(unreadable) > 0: // a second definition would have both files withdrawn
		return "", fmt.Errorf("the %s %s may be in a file that can't be read; repair that first:\n%w", change.Kind, change.Name, faultsIn(unreadable))
	case change.New == nil:
		return "", change.missing(strings.Join(paths, ", "))
	case err == nil && info.IsDir():
		return filepath.Join(paths[0], strings.ToLower(change.Kind)+"-"+change.Name+".yaml"), nil
	default:
		return paths[0], nil
	}
}

// Check returns the faults that show without looking at other files.
func Check(ctx context.Context, path string, text []byte) error {
	return faultsIn(files.CheckText(ctx, path, text))
}

func faultsIn(findings files.Findings) error {
	var faults []error
	for _, finding := range findings {
		if finding.Severity == files.Fault {
			finding.Severity = "" // the whole is printed as an error
			faults = append(faults, errors.New(finding.String()))
		}
	}
	return errors.Join(faults...)
}

// documentMarker can't occur inside a YAML document, not even in a block of text.
var documentMarker = regexp.MustCompile(`(?m)^---([ \t]+#.*|[ \t]*\r?)$\n?`)

// editText returns the file as it is to be, and the resource in it.
func editText(text []byte, change Change) ([]byte, *yaml.Node, error) {
	newline := []byte("\n")
	if bytes.Contains(text, []byte("\r\n")) {
		newline = []byte("\r\n")
	}
	inFileStyle := func(added []byte) []byte { return bytes.ReplaceAll(added, []byte("\n"), newline) }

	start := 0
	for _, marker := range append(documentMarker.FindAllIndex(text, -1), []int{len(text), len(text)}) {
		root, manifest, err := findIn(text[start:marker[0]], change.Ref)
		if err != nil {
			return nil, nil, err
		}
		if manifest != nil {
			if err := change.edit(manifest); err != nil {
				return nil, nil, err
			}
			edited, err := yamltext.Encode(root)
			return slices.Concat(text[:start], inFileStyle(edited), text[marker[0]:]), manifest, err
		}
		start = marker[1]
	}

	if change.New == nil {
		return nil, nil, change.missing("the file")
	}
	added, err := yamltext.Encode(change.New)
	if len(text) > 0 {
		added = append([]byte("---\n"), added...)
		if !bytes.HasSuffix(text, []byte("\n")) {
			text = append(text, newline...)
		}
	}
	return append(text, inFileStyle(added)...), change.New, err
}

// findIn returns a document, and in it the resource or nil.
func findIn(text []byte, ref policy.Ref) (root, manifest *yaml.Node, err error) {
	root = &yaml.Node{}
	decoder := yaml.NewDecoder(bytes.NewReader(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))))
	if err := decoder.Decode(root); errors.Is(err, io.EOF) {
		return root, nil, nil
	} else if err != nil || !errors.Is(decoder.Decode(&yaml.Node{}), io.EOF) {
		return nil, nil, errors.New("each document must stand alone, after a line that holds only ---")
	}
	for _, manifest := range files.ManifestNodes(root) {
		if ValueOf(manifest, "kind").Value == ref.Kind && ValueOf(ValueOf(manifest, "metadata"), "name").Value == ref.Name {
			return root, manifest, nil
		}
	}
	return root, nil, nil
}

func readAnd(path string, change func(old []byte) ([]byte, error)) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return change(text)
}

// replaceFile writes beside the file and renames, so that a running gateway never
// reads half of it. The new file is also the lock that makes two edits take turns.
func replaceFile(ctx context.Context, path string, change func(old []byte) ([]byte, error)) (err error) {
	lockPath := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".lock")
	var next *os.File
	err = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 10*time.Second, true, func(context.Context) (bool, error) {
		var err error
		if next, err = os.OpenFile(lockPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); errors.Is(err, fs.ErrExist) {
			return false, nil
		}
		return true, err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("another command is editing %s; if none is, remove %s", path, lockPath)
	} else if err != nil {
		return fmt.Errorf("can't write beside %s: %w", path, err)
	}
	defer func() {
		if err != nil {
			_, _ = next.Close(), os.Remove(lockPath)
		}
	}()

	text, err := readAnd(path, change)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil {
		if err := errors.Join(keepOwner(next, info), next.Chmod(info.Mode().Perm())); err != nil {
			return err
		}
	}
	_, err = next.Write(text)
	if err := errors.Join(err, next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(lockPath, path)
}
