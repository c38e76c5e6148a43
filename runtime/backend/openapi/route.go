package openapi

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	placeholder = regexp.MustCompile(`\{[^{}/]+\}`)
	globEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
)

// route is an operation's method and path template.
type route struct {
	method, template string
	// fixedQuery is what some documents write into a path, to tell two operations on it apart.
	fixedQuery string
	// glob matches the paths that the template stands for, once they are folded.
	glob string
}

func newRoute(method, key string) route {
	r := route{method: strings.ToUpper(method)}
	key, _, _ = strings.Cut(key, "#")
	r.template, r.fixedQuery, _ = strings.Cut(key, "?")
	r.glob = placeholder.ReplaceAllString(globEscapes.Replace(foldPath(r.template)), "*")
	return r
}

// foldPath gives one form to the paths that a lenient server, such as Express or IIS, routes alike.
func foldPath(decoded string) string {
	return path.Clean(strings.ToLower(strings.ReplaceAll(decoded, `\`, "/")))
}

func (r route) matches(folded string) bool {
	matched, _ := path.Match(r.glob, folded)
	return matched
}

// leadsElsewhere reports whether a server could take a path for that of another operation. It
// could not if this route matches too, and the other only has parameters where this has fixed text.
func (r route) leadsElsewhere(decoded string, others []route) bool {
	folded := foldPath(decoded)
	fits := r.matches(folded)
	return slices.ContainsFunc(others, func(other route) bool {
		// The methods of a path that can't be read are unknown.
		rival := (other.method == r.method || other.method == "") && other.glob != r.glob
		return rival && other.matches(folded) && (!fits || !other.matches(r.glob))
	})
}

func (r route) String() string { return r.method + " " + r.template }

func (r route) check() error {
	switch {
	case !strings.HasPrefix(r.template, "/"):
		return errors.New(`its path does not start with "/"`)
	case strings.ContainsAny(placeholder.ReplaceAllString(r.template, "")+r.fixedQuery, "{}"):
		return errors.New("its path has a malformed or misplaced {parameter}")
	case hasDotSegment(r.template):
		return errors.New(`its path has a "." or ".." segment`)
	}
	return nil
}

func (r route) placeholders() (names []string) {
	for _, name := range placeholder.FindAllString(r.template, -1) {
		names = append(names, name[1:len(name)-1])
	}
	return names
}

// expand fills the template with values that are already escaped. Many servers and proxies decode
// a path before they route it, so it also refuses what would lead elsewhere once decoded.
func (r route) expand(values map[string]string, others []route) (string, error) {
	var expanded strings.Builder
	end := 0
	for _, span := range placeholder.FindAllStringIndex(r.template, -1) {
		expanded.WriteString(escape(r.template[end:span[0]], fixedPathCharacters))
		expanded.WriteString(values[r.template[span[0]+1:span[1]-1]])
		end = span[1]
	}
	expanded.WriteString(escape(r.template[end:], fixedPathCharacters))

	decoded, err := url.PathUnescape(expanded.String())
	if err != nil || hasDotSegment(decoded) {
		return "", errors.New(`a value in the path may not be or hold the segment "." or ".."`)
	}
	if len(values) > 0 && r.leadsElsewhere(decoded, others) {
		return "", fmt.Errorf("these values turn the path %s into that of another operation", r.template)
	}
	return expanded.String(), nil
}

func isSlash(r rune) bool { return r == '/' || r == '\\' }

func hasDotSegment(decoded string) bool {
	for segment := range strings.FieldsFuncSeq(decoded, isSlash) {
		// Servlet containers drop what follows a semicolon.
		if name, _, _ := strings.Cut(segment, ";"); name == "." || name == ".." {
			return true
		}
	}
	return false
}
