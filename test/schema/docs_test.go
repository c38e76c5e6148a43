package schema_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/source/files"
)

var (
	repository = os.DirFS("../..")

	codeBlock    = regexp.MustCompile("(?ms)^( *)```(\\w*)\n(.*?)^ *```$")
	hereDocument = regexp.MustCompile(`(?ms)<<-? *'?(?:END|EOF)'?[^\n]*\n(.*?)^(?:END|EOF)$`)
	manifest     = regexp.MustCompile(`(?m)^apiVersion: `)

	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)|(?:src|srcset|href)="([^"]+)"`)
	heading     = regexp.MustCompile(`(?m)^#+ +(.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// manual returns the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "config/samples/*/*.md"} {
		names, _ := fs.Glob(repository, pattern)
		for _, name := range names {
			text, err := fs.ReadFile(repository, name)
			if err != nil {
				t.Fatal(err)
			}
			pages[name] = string(text)
		}
	}
	return pages
}

// yamlIn returns a page's YAML blocks, and the manifests that its commands take as input.
func yamlIn(page string) (texts []string) {
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		indent, language := block[1], block[2]
		code := strings.ReplaceAll("\n"+block[3], "\n"+indent, "\n")[1:]
		if language == "yaml" {
			texts = append(texts, code)
		}
		for _, input := range hereDocument.FindAllStringSubmatch(code, -1) {
			if manifest.MatchString(input[1]) {
				texts = append(texts, input[1])
			}
		}
	}
	return texts
}

func TestTheManualsManifestsAreValid(t *testing.T) {
	kinds := func() []any {
		return []any{&v1alpha1.Tenant{}, &v1alpha1.McpServer{}, &v1alpha1.Agent{}, &v1alpha1.ToolGrant{}, &v1alpha1.RateLimitPolicy{}, &v1alpha1.ModelProfile{}}
	}
	checked, written := 0, 0
	for name, page := range manual(t) {
		written += len(regexp.MustCompile(`(?m)^ *apiVersion: grantway`).FindAllString(page, -1))
		for _, text := range yamlIn(page) {
			fits := func(into any) bool { return yaml.UnmarshalStrict([]byte(text), into) == nil }
			switch {
			case manifest.MatchString(text):
				checked += strings.Count(text, "apiVersion: grantway")
				if findings := files.CheckText(t.Context(), name, []byte(text)); findings.Count(files.Fault) > 0 {
					t.Error(findings)
				}
			case strings.HasPrefix(text, "spec:") && !slices.ContainsFunc(kinds(), fits):
				t.Errorf("%s: no kind has these fields:\n%s", name, text)
			case !fits(new(any)):
				t.Errorf("%s: this is not YAML:\n%s", name, text)
			}
		}
	}
	if checked == 0 || checked < written {
		t.Fatalf("checked %d of %d manifests; put each in a yaml block, or in a here-document that ends with END", checked, written)
	}
}

// anchorsOf returns the anchors that GitHub gives a page's headings.
func anchorsOf(page string) (anchors []string) {
	seen := map[string]int{}
	for _, found := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(strings.TrimSpace(found[1])), ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor = fmt.Sprint(anchor, "-", seen[anchor]-1)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

func TestTheManualsLinksResolve(t *testing.T) {
	pages, anchors, checked := manual(t), map[string][]string{}, 0
	for name, page := range pages {
		anchors[name] = anchorsOf(page)
	}
	for name, page := range pages {
		prose := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(page, ""), "")
		for _, found := range link.FindAllStringSubmatch(prose, -1) {
			target := found[1] + found[2]
			if strings.Contains(target, ":") {
				continue
			}
			checked++
			file, anchor, _ := strings.Cut(target, "#")
			if file == "" {
				file = path.Base(name)
			}
			file = path.Join(path.Dir(name), file)
			if _, err := fs.Stat(repository, file); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, target)
			} else if anchor != "" && !slices.Contains(anchors[file], anchor) {
				t.Errorf("%s links to %s, and that page has no such heading", name, target)
			}
		}
	}
	if checked == 0 {
		t.Fatal("found no link")
	}
}
