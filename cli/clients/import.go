package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/cli/manifest"
	"github.com/grantway/grantway/runtime/policy"
)

// maxName leaves room for a tool's own name, after the server's in the listed one.
const maxName = 28

// Options say how to import.
type Options struct {
	Namespace string
	// KeepURLs imports a URL even if it seems to hold a credential.
	KeepURLs bool
}

// Imported is what has become of one of a file's servers.
type Imported struct {
	// Name is the file's own for it.
	Name string
	// Server is nil if it was left out, and Secret if it needs none.
	Server, Secret *yaml.Node
	// Notes say what is still to do. Err says why it was left out, unless the file had switched it off.
	Notes []string
	Err   error
}

// Import turns the servers that a client's file lists into resources.
func Import(ctx context.Context, path string, text []byte, options Options) (all []Imported, err error) {
	entries, err := readEntries(path, text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	taken, seen := map[string]bool{policy.BuiltinServer: true}, map[string]entry{}
	for _, e := range entries {
		// Several projects often list the same server.
		if earlier, ok := seen[e.name]; ok && reflect.DeepEqual(earlier, e) {
			continue
		}
		seen[e.name] = e
		c := &conversion{Options: options, variables: variablesFor(path), literal: e.literal, name: freeName(e.name, taken), secrets: map[string]string{}}
		imported := Imported{Name: e.name}
		if imported.Server, imported.Secret, imported.Err = c.convert(ctx, e.fields); imported.Err == nil {
			imported.Notes = c.notes
		}
		all = append(all, imported)
	}
	return all, nil
}

// freeName returns a resource's name that is like the client's, and takes it.
func freeName(own string, taken map[string]bool) string {
	words := strings.FieldsFunc(strings.ToLower(own), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	base := cmp.Or(strings.TrimRight(fmt.Sprintf("%.*s", maxName, strings.Join(words, "-")), "-"), "server")
	name := base
	for i := 2; taken[name]; i++ {
		name = fmt.Sprintf("%s-%d", base, i)
	}
	taken[name] = true
	return name
}

// conversion is one server on its way to being resources.
type conversion struct {
	Options
	variables
	fields
	literal bool

	name    string
	spec    v1alpha1.McpServerSpec
	secrets map[string]string
	notes   []string
}

func (c *conversion) convert(ctx context.Context, settings any) (server, secret *yaml.Node, err error) {
	own, ok := settings.(object)
	if !ok {
		return nil, nil, errors.New("it is not an object with a command or a url")
	}
	c.unread = maps.Clone(own)
	if enabled, disabled := c.text("enabled"), c.text("disabled"); enabled == "false" || disabled == "true" {
		c.note("it is switched off, so it is left out")
		return nil, nil, nil
	}
	if err := cmp.Or(c.addSource(), c.addToolSettings(), c.err); err != nil {
		return nil, nil, cmp.Or(c.err, err)
	}
	if len(c.unread) > 0 {
		c.note("these settings are not carried over: %s", strings.Join(slices.Sorted(maps.Keys(c.unread)), ", "))
	}

	server, err = manifest.Checked(ctx, &v1alpha1.McpServer{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.KindMcpServer},
		ObjectMeta: metav1.ObjectMeta{Name: c.name, Namespace: c.Namespace}, Spec: c.spec,
	})
	if err == nil && len(c.secrets) > 0 {
		secret, err = manifest.Checked(ctx, &corev1.Secret{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
			ObjectMeta: metav1.ObjectMeta{Name: c.secretName(), Namespace: c.Namespace, Labels: map[string]string{v1alpha1.AllowLabel: "true"}},
			StringData: c.secrets,
		})
	}
	if err != nil {
		return nil, nil, err
	}
	return server, secret, nil
}

func (c *conversion) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

func (c *conversion) value(text string) value {
	if c.literal {
		return value{text: text}
	}
	return c.expand(text)
}

// secretName can't be one of the gateway's own, which start with grantway-.
func (c *conversion) secretName() string { return "mcp-" + c.name }

var notInKey = regexp.MustCompile(`[^-.\w]`)

// keep moves a value into the Secret. One with a missing part is left empty, so that the server is not tried with half of it.
func (c *conversion) keep(name string, v value) v1alpha1.SecretKeyRef {
	key := notInKey.ReplaceAllString(name, "_")
	if c.secrets[key] = v.text; len(v.missing) > 0 {
		c.secrets[key] = ""
		c.note("fill in %s of the Secret %s: here, ${%s} has no value", key, c.secretName(), strings.Join(v.missing, "} and ${"))
	} else if len(v.taken) > 0 {
		c.note("%s of the Secret %s is taken from this shell's $%s", key, c.secretName(), strings.Join(v.taken, " and $"))
	}
	return v1alpha1.SecretKeyRef{Name: c.secretName(), Key: key}
}

// addToolSettings carries over Codex's timeout and its lists of tools, the second of which is applied after the first.
func (c *conversion) addToolSettings() error {
	for _, tool := range c.list("disabled_tools") {
		c.spec.ToolRules = append(c.spec.ToolRules, v1alpha1.ToolRule{Match: tool, ToolSettings: v1alpha1.ToolSettings{Access: v1alpha1.AccessHidden}})
	}
	if enabled := c.list("enabled_tools"); enabled != nil {
		for _, tool := range enabled {
			c.spec.ToolRules = append(c.spec.ToolRules, v1alpha1.ToolRule{Match: tool, ToolSettings: v1alpha1.ToolSettings{Access: v1alpha1.AccessGrant}})
		}
		c.spec.Access = v1alpha1.AccessHidden
	}
	if text := c.text("tool_timeout_sec"); text != "" {
		seconds, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return errors.New("tool_timeout_sec must be a number")
		}
		c.spec.Timeout = v1alpha1.Duration(fmt.Sprintf("%.0fs", math.Ceil(seconds)))
	}
	return nil
}
