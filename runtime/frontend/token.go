package frontend

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/grantway/grantway/runtime/auth"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
)

// ResourceMetadataPath is where RFC 9728's document is, before the path of what it describes.
const ResourceMetadataPath = "/.well-known/oauth-protected-resource"

// unusable stands for what is there but is no single token, so that it fails and is not anonymous.
const unusable = "\x00"

// tokenOf returns the request's token, or "" for none. Also are tokens from outside its headers.
func tokenOf(header http.Header, also []string) string {
	authorization, keys := header["Authorization"], header["X-Api-Key"]
	if len(authorization)+len(keys)+len(also) == 0 {
		return ""
	}
	tokens := append(append(make([]string, 0, 2), keys...), also...)
	for _, value := range authorization {
		if scheme, token, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Bearer") {
			tokens = append(tokens, strings.TrimSpace(token))
		}
	}
	if tokens = slices.Compact(tokens); len(tokens) != 1 || tokens[0] == "" {
		return unusable
	}
	return tokens[0]
}

// takeQueryTokens removes ?token= from a request, so that no tool gets it as an argument.
// Where the tenant takes none it is left as an argument, unless it is plainly meant as a credential.
func takeQueryTokens(r *http.Request, settings *policy.Settings, isMCP bool) (tokens []string, err error) {
	if r.URL.RawQuery == "" {
		return nil, nil
	}
	var rest []string
	for pair := range strings.SplitSeq(r.URL.RawQuery, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if name, _ = url.QueryUnescape(name); name != "token" {
			rest = append(rest, pair)
			continue
		}
		token, _ := url.PathUnescape(value) // a + stays, since no token has a space
		tokens = append(tokens, token)
		if !settings.AllowQueryToken && (isMCP || strings.HasPrefix(token, policy.TokenPrefix) || auth.IsJWT(token)) {
			return nil, fault.New(fault.InvalidToken, "This gateway takes no token in the URL. Send it as Authorization: Bearer <token>, or have the Tenant set allowQueryToken.")
		}
	}
	if !settings.AllowQueryToken {
		return nil, nil
	}
	r.URL.RawQuery = strings.Join(rest, "&")
	return tokens, nil
}

// challenge is the WWW-Authenticate header. With an issuer, it tells a client where to sign in and what to ask for.
func (x *Exchange) challenge(failure *fault.Error) string {
	settings, challenge := &x.State.Settings, `Bearer realm="grantway"`
	if failure.Code != fault.Unauthenticated {
		challenge += `, error="` + string(failure.Code) + `"`
	}
	var scopes []string
	if len(settings.Issuers) > 0 {
		scopes = settings.Issuers[0].RequestScopes
		challenge += ", resource_metadata=" + strconv.Quote(settings.URL+ResourceMetadataPath+x.Resource(x.HTTP.URL.Path))
	}
	if failure.Scope != "" && !slices.Contains(scopes, failure.Scope) {
		scopes = append(slices.Clip(scopes), failure.Scope)
	}
	if len(scopes) > 0 {
		challenge += ", scope=" + strconv.QuoteToASCII(strings.Join(scopes, " "))
	}
	return challenge
}

// Resource returns what follows the tenant's URL in the OAuth resource at a path: an MCP endpoint, or
// "" for the whole gateway. Clients compare it with the URL that they were given, query and all.
func (x *Exchange) Resource(path string) string {
	if path = strings.TrimSuffix(path, "/"); !slices.Contains(x.State.Settings.MCPPaths, path) {
		return ""
	}
	if x.HTTP.URL.RawQuery == policy.SignInQuery {
		return path + "?" + policy.SignInQuery
	}
	return path
}
