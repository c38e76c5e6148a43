package credentials

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/grantway/grantway/runtime/rawjson"
)

// minSecretLength spares a value such as "2", which would be blanked all over a message.
const minSecretLength = 4

// Echoes are the forms in which an upstream's message may repeat some secrets, longest first.
type Echoes []string

// EchoesOf takes the values of headers or variables.
func EchoesOf(values []string) (forms Echoes) {
	for _, value := range values {
		// The credential may follow a prefix, as in "Bearer x" or "Token token=x", or be one cookie of several.
		parts := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" =:;,\"\r\n", r) })
		parts = slices.DeleteFunc(parts, func(part string) bool { return len(part) < 2*minSecretLength })
		for _, secret := range append(parts, value, value[strings.LastIndexByte(value, ' ')+1:]) {
			if len(secret) >= minSecretLength {
				quoted := string(rawjson.String(secret))
				quoted = quoted[1 : len(quoted)-1]
				forms = append(forms, secret, quoted, strings.ReplaceAll(quoted, "/", `\/`), url.QueryEscape(secret))
			}
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(forms)
}

// Blank returns a text without them.
func (e Echoes) Blank(text string) string {
	for _, form := range e {
		text = strings.ReplaceAll(text, form, "[hidden]")
	}
	return text
}
