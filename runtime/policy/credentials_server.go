package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/grantway/grantway/api/v1alpha1"
)

var credentialName = regexp.MustCompile(`(?i)auth|cookie|credential|key|passw|secret|token`)

// NamesCredential reports whether a header's or a variable's name says that its value is a credential.
func NamesCredential(name string) bool { return credentialName.MatchString(name) }

// serversOwn names the headers or variables that hold a server's own credentials, which
// a call under anyone else's goes without. The rest, such as an API's version, are settings.
func serversOwn(spec *v1alpha1.McpServerSpec) (names []string) {
	slots := slotsOf(spec)
	if _, env := takes(spec); env {
		for _, variable := range spec.Hosted.Env {
			name := string(variable.Name)
			if variable.ValueFrom != nil || slices.Contains(slots.Env, variable.Name) || NamesCredential(name) || refersTo(variable.Value, names) {
				names = append(names, name)
			}
		}
		return names
	}
	for _, header := range spec.Headers {
		name := string(header.Name)
		isSlot := slices.ContainsFunc(slots.Headers, func(slot v1alpha1.HeaderName) bool { return strings.EqualFold(string(slot), name) })
		if header.SecretKeyRef != nil || isSlot || NamesCredential(name) {
			names = append(names, name)
		}
	}
	return names
}

// refersTo reports whether a text has $(NAME) for any of the names.
func refersTo(text string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(text, "$("+name+")") })
}

// commandRefersTo reports whether the variables reach a hosted server by its command line, which all of its processes share.
func commandRefersTo(hosted *v1alpha1.HostedSource, names []string) bool {
	return slices.ContainsFunc(slices.Concat(hosted.Command, hosted.Args), func(word string) bool { return refersTo(word, names) })
}
