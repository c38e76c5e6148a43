package bridge

import (
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"strings"
)

// HeaderEnv asks for a process with an owner's variables. Parties that differ in it must differ in HeaderParty.
const HeaderEnv = "Grantway-Env"

var errBadEnv = errors.New("the header " + HeaderEnv + " is malformed")

// Changes turn the server's environment into an owner's: NAME=value sets a variable, and a bare NAME removes one.
type Changes []string

// Header returns the value of HeaderEnv.
func (c Changes) Header() string {
	return base64.StdEncoding.EncodeToString([]byte(strings.Join(c, "\x00")))
}

// changesOf returns nil for a request under the server's own credentials.
func changesOf(r *http.Request) (Changes, error) {
	text, err := base64.StdEncoding.DecodeString(r.Header.Get(HeaderEnv))
	if err != nil {
		return nil, errBadEnv
	}
	if len(text) == 0 {
		return nil, nil
	}
	return strings.Split(string(text), "\x00"), nil
}

// apply returns a changed copy of an environment, and the values that were set.
func (c Changes) apply(env []string) (changed, values []string) {
	changed = slices.Clone(env)
	for _, change := range c {
		name, value, set := strings.Cut(change, "=")
		changed = slices.DeleteFunc(changed, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
		if set {
			changed, values = append(changed, change), append(values, value)
		}
	}
	return changed, values
}
