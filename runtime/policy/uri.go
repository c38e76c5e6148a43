package policy

import (
	"regexp"
	"slices"
	"strings"
)

// A resource keeps its URI, so that links to it in results resolve. Only one that an
// older server also claims goes by its alias: grantway://<server>/<its own URI>.
const aliasScheme = "grantway://"

var templateExpression = regexp.MustCompile(`\{[^}]*\}`)

// uriRoutes says which server a URI belongs to.
type uriRoutes struct {
	servers   map[string]*gates
	exact     map[string]*gates
	templates []uriTemplate // oldest server first
}

// uriTemplate is the literal parts of a template, between which anything may stand.
type uriTemplate struct {
	literals []string
	server   *gates
}

func (t uriTemplate) matches(uri string) bool {
	rest, ok := strings.CutPrefix(uri, t.literals[0])
	if !ok || len(t.literals) == 1 {
		return ok && rest == ""
	}
	last := len(t.literals) - 1
	for _, literal := range t.literals[1:last] {
		if _, rest, ok = strings.Cut(rest, literal); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, t.literals[last])
}

// claimant returns the server that a URI leads to as it is, with its own URI there, or nil.
func (r *uriRoutes) claimant(uri string) (*gates, string) {
	if alias, ok := strings.CutPrefix(uri, aliasScheme); ok {
		server, own, _ := strings.Cut(alias, "/")
		return r.servers[server], own
	}
	if server := r.exact[uri]; server != nil {
		return server, uri
	}
	if i := slices.IndexFunc(r.templates, func(t uriTemplate) bool { return t.matches(uri) }); i >= 0 {
		return r.templates[i].server, uri
	}
	return nil, uri
}

// AliasURI returns the URI that always leads to a server's resource.
func AliasURI(server, own string) string { return aliasScheme + server + "/" + own }

// ListedURI returns the URI by which a client reaches a server's resource. It
// reports false if no list leads there, so that whoever hands it out must remember where it came from.
func (s *Snapshot) ListedURI(server, own string) (uri string, routed bool) {
	claimant, _ := s.uris.claimant(own)
	if strings.HasPrefix(own, aliasScheme) || claimant != nil && claimant.read.Server != server {
		return AliasURI(server, own), true
	}
	return own, claimant != nil || len(s.uris.servers) == 1
}

// ServesResources reports whether a server's links can be followed through the gateway.
func (s *Snapshot) ServesResources(server string) bool { return s.uris.servers[server] != nil }

func (c *compilation) addResources(server *gates, listing Listing) {
	s, name := c.snapshot, server.read.Server
	s.uris.servers[name] = server
	list := func(kind ItemKind, entry Entry, member string) (keepsURI bool) {
		uri, _ := s.ListedURI(name, entry.Key)
		s.items[kind] = append(s.items[kind], &Item{JSON: entry.with(member, uri), key: uri, gate: server.read})
		return uri == entry.Key
	}
	for _, entry := range listing.Resources {
		if list(ResourceItems, entry, "uri") {
			s.uris.exact[entry.Key] = server
		}
	}
	// A tool's user interface need not be in any list.
	for _, tool := range listing.Tools {
		if own := tool.InterfaceURI(); own != "" {
			if uri, _ := s.ListedURI(name, own); uri == own {
				s.uris.exact[own] = server
			}
		}
	}
	// These are added last, so that nothing of the server's is matched against its own.
	var templates []uriTemplate
	for _, entry := range listing.Templates {
		if list(TemplateItems, entry, "uriTemplate") {
			templates = append(templates, uriTemplate{templateExpression.Split(entry.Key, -1), server})
		}
	}
	s.uris.templates = append(s.uris.templates, templates...)
}
