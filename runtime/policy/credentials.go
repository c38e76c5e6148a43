package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/grantway/grantway/api/v1alpha1"
)

// maxVariableBytes is well below what a kernel passes to a process.
const maxVariableBytes = 32 << 10

// Credentials are an owner's own for one server.
type Credentials struct {
	// ID changes when any of them does. It is a digest of secrets, and so for no log.
	ID      string
	Headers []Header
	Env     []Variable
	// Withheld names the server's own headers or variables, which must not go with these.
	Withheld []string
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
	// Withheld names the server's own headers, which must not go with an exchanged token.
	Withheld []string
}

// anyServer is no server's name.
const anyServer = "*"

// CredentialsFor returns the owner's own credentials for a server, or nil. The grant may be nil.
func (g *Grant) CredentialsFor(server string) *Credentials {
	if g == nil {
		return nil
	}
	return cmp.Or(g.credentials[server], g.credentials[anyServer])
}

// takes reports which kinds of credential a server can be given.
func takes(spec *v1alpha1.McpServerSpec) (headers, env bool) {
	stdio := spec.Hosted != nil && spec.Hosted.Transport != v1alpha1.TransportHTTP
	return !stdio && spec.SQL == nil && spec.Model == nil, stdio
}

// slotsOf returns what a signed-in owner may enter for a server.
func slotsOf(spec *v1alpha1.McpServerSpec) v1alpha1.OwnerCredentials {
	declared := *cmp.Or(spec.OwnerCredentials, &v1alpha1.OwnerCredentials{})
	if headers, _ := takes(spec); declared.Headers == nil && headers {
		declared.Headers = []v1alpha1.HeaderName{"Authorization"}
	}
	return declared
}

// addSlots prepares the server that was added last for credentials other than its own.
func (c *compilation) addSlots(server *v1alpha1.McpServer, status *Status) {
	spec := &server.Spec
	if source := c.snapshot.Servers[len(c.snapshot.Servers)-1].Source; source != nil && source.OAuth != nil {
		source.OAuth.Withheld = serversOwn(spec)
	}
	declared := slotsOf(spec)
	if headers, env := takes(spec); len(declared.Headers) > 0 && !headers || len(declared.Env) > 0 && !env {
		status.fault(ReasonInvalid, "spec.ownerCredentials", "a hosted stdio server takes env, and every other takes headers")
		return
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
		if at := slices.IndexFunc(c.Servers, func(server *v1alpha1.McpServer) bool { return server.Name == string(spec.Server) }); at >= 0 {
			own.fit(&c.Servers[at].Spec, status, field)
		} else {
			// It may be a misspelling of any server, which must not then be called with its own.
			status.fault(ReasonInvalid, field+".server", "there is no McpServer %q, so the grant's calls fail unless it has credentials for their server", spec.Server)
			resolved[anyServer] = &Credentials{Missing: true}
		}
		if len(spec.Headers)+len(spec.Env) == 0 {
			status.fault(ReasonSecretUnavailable, field, "the owner's credentials for %q can't be used any more; make a new grant", spec.Server)
		}
		own.ID, own.Missing, resolved[string(spec.Server)] = own.digest(), len(status.Faults) > before, own
	}
	return resolved
}

// fit checks that a server can be given these credentials, and none of its own beside them.
func (own *Credentials) fit(server *v1alpha1.McpServerSpec, status *Status, field string) {
	own.Withheld = serversOwn(server)
	headers, env := takes(server)
	if len(own.Headers) > 0 && !headers || len(own.Env) > 0 && !env {
		status.fault(ReasonInvalid, field, "a hosted stdio server takes env, a server that is reached over HTTP takes headers, and others take neither")
		return
	}
	if !env {
		return
	}
	replaced := slices.Clone(own.Withheld)
	for i, variable := range own.Env {
		if replaced = append(replaced, variable.Name); len(variable.Value) > maxVariableBytes || strings.ContainsRune(variable.Value, 0) {
			status.fault(ReasonInvalid, fmt.Sprintf("%s.env[%d]", field, i), "the value has a NUL, or is longer than %d KiB", maxVariableBytes>>10)
		}
	}
	if commandRefersTo(server.Hosted, replaced) {
		status.fault(ReasonInvalid, field, "the server's command or args hold its own credentials, by $(NAME); have it read them from its environment")
	}
	if slices.ContainsFunc(server.Hosted.Mounts, func(mount v1alpha1.Mount) bool { return mount.Secret != nil }) {
		status.warn(field, "the server mounts a Secret, which the owner's process can read too")
	}
}

func (own *Credentials) digest() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", own.Withheld)
	for _, header := range own.Headers {
		fmt.Fprintf(hash, "%q:%q", header.Name, header.Value)
	}
	for _, variable := range own.Env {
		fmt.Fprintf(hash, "%q=%q", variable.Name, variable.Value)
	}
	return hex.EncodeToString(hash.Sum(nil))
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
