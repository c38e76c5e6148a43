package cli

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

	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/source/files"
)

// editManifest changes one resource of a YAML file, or appends ifMissing. Other
// documents keep their bytes. The file is replaced in one step, and only by a valid one.
func editManifest(ctx context.Context, path string, ref policy.Ref, ifMissing []byte, edit func(*yaml.Node) error) error {
	if strings.EqualFold(filepath.Ext(path), ".json") {
		return fmt.Errorf("%s: only YAML files can be edited; use --dry-run and add the result by hand", path)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // a link stays a link
	}
	return replaceFile(ctx, path, func(text []byte) ([]byte, error) {
		if err := checkManifests(ctx, path, text); err != nil {
			return nil, err
		}
		text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
		if err != nil {
			return nil, err
		}
		if text, err = editText(text, ref, ifMissing, edit); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return text, checkManifests(ctx, path, text)
	})
}

// checkManifests returns the faults that show without looking at other files.
func checkManifests(ctx context.Context, path string, text []byte) error {
	var faults []error
	for _, finding := range files.CheckText(ctx, path, text) {
		if finding.Severity == files.Fault {
			finding.Severity = "" // the whole is printed as an error
			faults = append(faults, errors.New(finding.String()))
		}
	}
	return errors.Join(faults...)
}

// documentMarker can't occur inside a YAML document, not even in a block of text.
var documentMarker = regexp.MustCompile(`(?m)^---([ \t]+#.*|[ \t]*\r?)$\n?`)

func editText(text []byte, ref policy.Ref, ifMissing []byte, edit func(*yaml.Node) error) ([]byte, error) {
	newline := []byte("\n")
	if bytes.Contains(text, []byte("\r\n")) {
		newline = []byte("\r\n")
	}
	inFileStyle := func(added []byte) []byte { return bytes.ReplaceAll(added, []byte("\n"), newline) }

	start := 0
	for _, marker := range append(documentMarker.FindAllIndex(text, -1), []int{len(text), len(text)}) {
		edited, err := editDocument(text[start:marker[0]], ref, edit)
		if err != nil {
			return nil, err
		}
		if edited != nil {
			return slices.Concat(text[:start], inFileStyle(edited), text[marker[0]:]), nil
		}
		start = marker[1]
	}

	if len(text) > 0 {
		ifMissing = append([]byte("---\n"), ifMissing...)
		if !bytes.HasSuffix(text, []byte("\n")) {
			text = append(text, newline...)
		}
	}
	return append(text, inFileStyle(ifMissing)...), nil
}

// editDocument returns nil if the resource is not in the document.
func editDocument(text []byte, ref policy.Ref, edit func(*yaml.Node) error) ([]byte, error) {
	var root yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))))
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil || !errors.Is(decoder.Decode(&yaml.Node{}), io.EOF) {
		return nil, errors.New("each document must stand alone, after a line that holds only ---")
	}

	for _, manifest := range files.ManifestNodes(&root) {
		if valueOf(manifest, "kind").Value != ref.Kind || valueOf(valueOf(manifest, "metadata"), "name").Value != ref.Name {
			continue
		}
		if err := edit(manifest); err != nil {
			return nil, err
		}
		var out bytes.Buffer
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		encoder.CompactSeqIndent()
		err := errors.Join(encoder.Encode(&root), encoder.Close())
		return out.Bytes(), err
	}
	return nil, nil
}

// valueOf returns a mapping's value for the key, or else a node of kind 0.
func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return &yaml.Node{}
}

// ownValue returns the mapping or list under a key, ready to be added to. It refuses
// one that YAML shares with another resource, which would be changed as well.
func ownValue(mapping *yaml.Node, key string, kind yaml.Kind) (*yaml.Node, error) {
	value := valueOf(mapping, key)
	if value.Kind == yaml.AliasNode || value.Anchor != "" || mapping.Anchor != "" || valueOf(mapping, "<<").Kind != 0 {
		return nil, fmt.Errorf("line %d: %s is shared by an anchor or a merge; use --dry-run and add the result by hand", mapping.Line, key)
	}
	if value.Kind == 0 {
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
	}
	if len(value.Content) == 0 {
		*value = yaml.Node{Kind: kind, HeadComment: strings.TrimSpace(value.HeadComment + "\n" + value.LineComment), FootComment: value.FootComment}
	}
	return value, nil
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

	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if text, err = change(text); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil {
		if err := next.Chmod(info.Mode().Perm()); err != nil {
			return err
		}
	}
	_, err = next.Write(text)
	if err := errors.Join(err, next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(lockPath, path)
}
