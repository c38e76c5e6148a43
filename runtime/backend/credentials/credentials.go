// Package credentials shows an HTTP upstream exactly one party's credentials on each request:
// the server's own, an owner's, or a token that was exchanged for the caller's.
package credentials

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/upstream"
)

var errUnresolved = errors.New("the call's credentials are not at hand")

// Presenter serves one source, whose headers its exchanges start with. The zero value adds no tokens.
type Presenter struct {
	// tokens is nil for a source without oauth.
	tokens *tokens
	// serversOwn are the values of the source's headers that are named as credentials.
	serversOwn []string
}

// New returns the presenter of a source. It does no I/O.
func New(source *policy.Source, guard *egress.Guard) *Presenter {
	p := &Presenter{}
	if source.OAuth != nil {
		p.tokens = newTokens(source, guard)
	}
	for _, header := range source.Headers {
		if policy.NamesCredential(header.Name) {
			p.serversOwn = append(p.serversOwn, header.Value)
		}
	}
	return p
}

// Send is exchange.Send under the given credentials. A token that the upstream refuses is not used again.
func (p *Presenter) Send(ctx context.Context, exchange *upstream.Exchange, shown *backend.Credentials, body []byte) error {
	if shown.ID != "" && shown.Owner == nil && (shown.Subject == "" || p.tokens == nil) {
		return fmt.Errorf("%w: %w", backend.ErrNotRun, errUnresolved)
	}
	if shown.Owner != nil {
		remove(exchange, shown.Owner.Withheld)
		for _, header := range shown.Owner.Headers {
			exchange.SetHeader(header.Name, header.Value)
		}
	}
	if shown.Owner != nil || p.tokens == nil || shown.Subject == "" && p.tokens.listsByHeader {
		return exchange.Send(ctx, body)
	}

	if shown.Subject != "" {
		remove(exchange, p.tokens.Withheld)
	}
	kept := p.tokens.of(shown.Subject)
	token, err := kept.get(ctx)
	if err != nil {
		return err
	}
	if token.bearer != "" {
		exchange.SetHeader("Authorization", token.bearer)
	}
	if err = exchange.Send(ctx, body); err == nil && exchange.Status() == http.StatusUnauthorized {
		kept.drop(token)
	}
	return err
}

func remove(exchange *upstream.Exchange, headers []string) {
	for _, name := range headers {
		exchange.RemoveHeader(name)
	}
}

// Secrets returns what the upstream may have been shown lately under the given credentials.
func (p *Presenter) Secrets(shown *backend.Credentials) (secrets []string) {
	if shown.Owner != nil {
		for _, header := range shown.Owner.Headers {
			secrets = append(secrets, header.Value)
		}
		for _, variable := range shown.Owner.Env {
			secrets = append(secrets, variable.Value)
		}
	} else if p.tokens != nil {
		secrets = p.tokens.of(shown.Subject).lately()
	}
	return append(secrets, p.serversOwn...)
}

// Refused is what a caller is told when the upstream turns down credentials that are not the server's own.
func Refused(shown *backend.Credentials, cause error) error {
	whose := "the token that was exchanged for yours"
	if shown.Owner != nil {
		whose = "the credentials of your grant's owner, who may have to renew them"
	}
	return fault.New(fault.UpstreamUnavailable, "The tool's server refused %s. Nothing ran.", whose).Because(cause)
}
