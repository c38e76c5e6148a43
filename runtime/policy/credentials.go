package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/grantway/grantway/api/v1alpha1"
)

// Credentials are an owner's own for one server.
type Credentials struct {
	Headers []Header
	Env     []Variable
	// Missing is set if any of them can't be had. The call must then fail.
	Missing bool
}

// Slot is one credential that a signed-in owner may enter. Either Header or Env is set.
type Slot struct {
	Server string              `json:"server"`
	Header v1alpha1.HeaderName `json:"header,omitempty"`
	Env    v1alpha1.EnvName    `json:"env,omitempty"`
}

// OAuth is how the gateway gets a server's access tokens.
type OAuth struct {
	*v1alpha1.OAuthClient
	Secret Secret
	// Exchange is set for a token exchange, and not for client credentials.
	Exchange bool
}

// CredentialsFor returns the owner's own credentials for a server, or nil. The grant may be nil.
func (g *Grant) CredentialsFor(server string) *Credentials {
	if g == nil {
		return nil
	}
	return g.credentials[server]
}

// takes reports which kinds of credential a server can be given.
func takes(spec *v1alpha1.McpServerSpec) (headers, env bool) {
	stdio := spec.Hosted != nil && spec.Hosted.Transport != v1alpha1.TransportHTTP
	return !stdio && spec.SQL == nil && spec.Model == nil, stdio
}

func (c *compilation) addSlots(server *v1alpha1.McpServer, status *Status) {
	headers, env := takes(&server.Spec)
	declared := *cmp.Or(server.Spec.OwnerCredentials, &v1alpha1.OwnerCredentials{})
	if len(declared.Headers) > 0 && !headers || len(declared.Env) > 0 && !env {
		status.fault(ReasonInvalid, "spec.ownerCredentials", "a hosted stdio server takes env, and every other takes headers")
		return
	}
	if declared.Headers == nil && headers {
		declared.Headers = []v1alpha1.HeaderName{"Authorization"}
	}
	for _, name := range declared.Headers {
		c.snapshot.Slots = append(c.snapshot.Slots, Slot{Server: server.Name, Header: name})
	}
	for _, name := range declared.Env {
		c.snapshot.Slots = append(c.snapshot.Slots, Slot{Server: server.Name, Env: name})
	}
}

// resolveCredentials leaves the grant in force whatever is wrong: without it, a call
// would move to another of the owner's grants, and so to the server's credentials.
func (c *compilation) resolveCredentials(specs []v1alpha1.Credentials, status *Status) map[string]*Credentials {
	if len(specs) == 0 {
		return nil
	}
	resolved := make(map[string]*Credentials, len(specs))
	for i, spec := range specs {
		field, before := fmt.Sprintf("spec.credentials[%d]", i), len(status.Faults)
		own := &Credentials{Headers: c.resolveHeaders(spec.Headers, status, field+".headers"), Env: c.resolveEnv(spec.Env, status, field+".env")}
		at := slices.IndexFunc(c.Servers, func(server *v1alpha1.McpServer) bool { return server.Name == string(spec.Server) })
		if at < 0 {
			status.warn(field+".server", "there is no McpServer %q", spec.Server)
		} else if headers, env := takes(&c.Servers[at].Spec); len(spec.Headers) > 0 && !headers || len(spec.Env) > 0 && !env {
			status.fault(ReasonInvalid, field, "a hosted stdio server takes env, a server that is reached over HTTP takes headers, and others take neither")
		}
		if len(spec.Headers)+len(spec.Env) == 0 {
			status.fault(ReasonSecretUnavailable, field, "the owner's credentials for %q can't be used any more; make a new grant", spec.Server)
		}
		own.Missing, resolved[string(spec.Server)] = len(status.Faults) > before, own
	}
	return resolved
}

func (c *compilation) resolveOAuth(spec *v1alpha1.OAuth, status *Status) *OAuth {
	if spec == nil {
		return nil
	}
	oauth, field := &OAuth{OAuthClient: spec.ClientCredentials}, "spec.oauth.clientCredentials"
	if spec.TokenExchange != nil {
		oauth.OAuthClient, oauth.Exchange, field = spec.TokenExchange, true, "spec.oauth.tokenExchange"
	}
	secret, _ := c.secret(&oauth.ClientSecret.SecretKeyRef, status, field+".clientSecret.secretKeyRef")
	oauth.Secret = Secret(secret)
	return oauth
}
