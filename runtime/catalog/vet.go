package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/tooldef"
)

// Every compile walks the listings, and a revocation waits for it, so one server's must stay small.
const (
	maxKeyLength = 1024
	maxTemplates = 256
	// maxWithheld has room for all of a sql source's tools, which the compiler drops by this list.
	maxWithheld     = 1000
	maxReasonLength = 500
)

// vet withholds each bad tool, resource or prompt alone.
func vet(found backend.Listing) policy.Listing {
	listing := policy.Listing{Revision: found.Revision, Offers: found.Offers, Withheld: slices.Clone(found.Withheld)}
	listing.Tools = vetEach(&listing, "", found.Tools, func(text jsontext.Value) (*tooldef.Definition, string, error) {
		definition, err := tooldef.Parse(text)
		return definition, cmp.Or(definition, &tooldef.Definition{}).Name, err
	})
	listing.Resources = vetEach(&listing, "resource ", found.Resources, entryKeyedBy("uri"))
	listing.Templates = vetEach(&listing, "template ", found.Templates, entryKeyedBy("uriTemplate"))
	if len(listing.Templates) > maxTemplates {
		listing.Templates = listing.Templates[:maxTemplates]
		listing.Withheld = append(listing.Withheld, v1alpha1.WithheldTool{Name: "templates", Reason: fmt.Sprintf("only the first %d are served", maxTemplates)})
	}
	listing.Prompts = vetEach(&listing, "prompt ", found.Prompts, entryKeyedBy("name"))
	listing.Withheld = listing.Withheld[:min(len(listing.Withheld), maxWithheld)]
	return listing
}

func vetEach[T any](listing *policy.Listing, kind string, texts []jsontext.Value, parse func(jsontext.Value) (T, string, error)) []T {
	var good []T
	seen := map[string]bool{} // a list's pages may overlap
	for _, text := range texts {
		if parsed, key, err := parse(text); err != nil {
			members, _ := rawjson.ParseObject(text)
			listing.Withheld = append(listing.Withheld, v1alpha1.WithheldTool{Name: shorten(kind + members.Text("name")), Reason: shorten(err.Error())})
		} else if !seen[key] {
			seen[key] = true
			good = append(good, parsed)
		}
	}
	return good
}

// entryShape has the fields whose types MCP fixes, over which a client would reject the whole list.
type entryShape struct {
	Name        *string   `json:"name"`
	Title       string    `json:"title"`
	Description string    `json:"description"`
	MimeType    string    `json:"mimeType"`
	Size        float64   `json:"size"`
	Annotations *struct{} `json:"annotations"`
	Arguments   []struct {
		Name     string `json:"name"`
		Required bool   `json:"required"`
	} `json:"arguments"`
}

func entryKeyedBy(member string) func(jsontext.Value) (policy.Entry, string, error) {
	return func(text jsontext.Value) (policy.Entry, string, error) {
		var shape entryShape
		if json.Unmarshal(text, &shape) != nil {
			return policy.Entry{}, "", errors.New("its definition has a value of the wrong type, or a key twice")
		}
		members, _ := rawjson.ParseObject(text)
		key := members.Text(member)
		if key == "" || len(key) > maxKeyLength || shape.Name == nil {
			return policy.Entry{}, "", fmt.Errorf("it needs a name, and a %s of up to %d bytes", member, maxKeyLength)
		}
		return policy.Entry{Key: key, JSON: members.WithoutNulls().JSON()}, key, nil
	}
}

// shorten bounds text that a server may have had a hand in, and keeps it to one line.
func shorten(text string) string {
	return fmt.Sprintf("%.*s", maxReasonLength, strings.Join(strings.Fields(text), " "))
}
