package openapi

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/upstream"
)

// bareHost matches a server that is written without "//". It would otherwise be read as a relative path.
var bareHost = regexp.MustCompile(`^[\w-][\w.-]*(\.[A-Za-z]{2,}|:\d+)(/|$)`)

// baseURL returns the URL that goes before each path. Its origin is the only one that gets
// the source's headers, so a document that was fetched may not choose another than its own.
func (d *document) baseURL(spec *v1alpha1.OpenAPISource) (*url.URL, error) {
	if spec.BaseURL != "" {
		return url.Parse(spec.BaseURL)
	}
	servers := serverURLs(d.Array("servers"))
	if spec.URL == "" {
		for _, server := range servers {
			if base, err := url.Parse(server); err == nil && (base.Scheme == "http" || base.Scheme == "https") && base.Hostname() != "" {
				return base, nil
			}
		}
		return nil, errors.New("its servers hold no http or https URL; set spec.openapi.baseURL")
	}

	from, err := url.Parse(spec.URL)
	if err != nil {
		return nil, err
	}
	if len(servers) == 0 {
		servers = []string{"/"}
	}
	if base := firstOnOrigin(servers, from); base != nil {
		return base, nil
	}
	return nil, fmt.Errorf("its server, %.100q, is not on the document's origin; if it is the right one, put it in spec.openapi.baseURL", servers[0])
}

// basePath returns what goes before the path of an operation, which may have servers of its own.
func basePath(base *url.URL, documentServers, ownServers []string) (string, error) {
	// A server of the document's may leave out its scheme.
	isDocuments := func(own string) bool {
		return slices.Contains(documentServers, own) || slices.Contains(documentServers, own[strings.Index(own, ":")+1:])
	}
	if len(ownServers) > 0 && !slices.ContainsFunc(ownServers, isDocuments) {
		if base = firstOnOrigin(ownServers, base); base == nil {
			return "", fmt.Errorf("its server, %.100q, is not on the API's origin", ownServers[0])
		}
	}
	return strings.TrimRight(base.EscapedPath(), "/"), nil
}

func firstOnOrigin(servers []string, origin *url.URL) *url.URL {
	for _, server := range servers {
		if resolved, err := origin.Parse(server); err == nil && upstream.SameOrigin(resolved, origin) {
			return resolved
		}
	}
	return nil
}

// serverURLs gives each variable its default.
func serverURLs(servers []jsontext.Value) (urls []string) {
	for _, raw := range servers {
		server := object(raw)
		variables := server.Object("variables")
		text := placeholder.ReplaceAllStringFunc(server.Text("url"), func(name string) string {
			return scalar(variables.Object(name[1 : len(name)-1]).Get("default"))
		})
		if bareHost.MatchString(text) {
			text = "//" + text
		}
		urls = append(urls, text)
	}
	return urls
}
