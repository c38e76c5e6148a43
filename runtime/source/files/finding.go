package files

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/grantway/grantway/runtime/policy"
)

// Severity says what a finding means for its file.
type Severity string

// Only a Fault makes a file bad.
const (
	Fault   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Place is where a manifest starts. Line is 0 for a whole file.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.File == "" || p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Finding is a remark on a file, or on a resource or field in it. It never holds a secret.
type Finding struct {
	Severity Severity
	Place
	Resource policy.Ref
	Field    string
	Message  string
}

// String has the form `grants.yaml:12: error: ToolGrant/atlas: spec.owner: ...`, without the parts that are unknown.
func (f Finding) String() string {
	parts := []string{f.Place.String(), string(f.Severity), strings.Trim(f.Resource.Kind+"/"+f.Resource.Name, "/"), f.Field, f.Message}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// Findings is a list of findings.
type Findings []Finding

// Count returns how many findings have the severity.
func (list Findings) Count(severity Severity) int {
	count := 0
	for _, finding := range list {
		if finding.Severity == severity {
			count++
		}
	}
	return count
}

func (list Findings) sort() {
	slices.SortStableFunc(list, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Field, b.Field))
	})
}

func faultAt(place Place, format string, args ...any) Finding {
	return Finding{Severity: Fault, Place: place, Message: fmt.Sprintf(format, args...)}
}

// hints put into words the libraries' messages that users meet most. The key is how a message starts.
var hints = map[string]string{
	"found character that cannot start any token": "indent with spaces, not tabs, quote a value that starts with @, % or `, and remove any ``` line",
	"mapping values are not allowed":              "check the indentation, and that a plain space follows each colon",
	"should match '^[0-9]{4}-":                    "write a time as 2030-01-31T09:00:00Z",
	"should match '^([0-9]{1,5}(h|m|s|ms))":       "write a duration as 90s, 10m or 24h",
}

func withHint(message string) string {
	for start, hint := range hints {
		if strings.HasPrefix(message, start) {
			return message + "; " + hint
		}
	}
	return message
}
