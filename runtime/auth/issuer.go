package auth

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-logr/logr"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/policy"
)

const (
	// keysLast is how long a key that its issuer has withdrawn may still be accepted.
	keysLast = 5 * time.Minute
	// fetchInterval keeps tokens with made-up key ids from flooding an issuer.
	fetchInterval    = time.Second
	maxDocumentBytes = 1 << 20
)

// Metadata is the part of an issuer's discovery document that the gateway reads.
type Metadata struct {
	Issuer                string   `json:"issuer"`
	AuthorizationEndpoint string   `json:"authorization_endpoint,omitempty"`
	TokenEndpoint         string   `json:"token_endpoint,omitempty"`
	RegistrationEndpoint  string   `json:"registration_endpoint,omitempty"`
	KeysURL               string   `json:"jwks_uri"`
	Scopes                []string `json:"scopes_supported,omitempty"`
	ResponseTypes         []string `json:"response_types_supported,omitempty"`
	AuthMethods           []string `json:"token_endpoint_auth_methods_supported,omitempty"`
	ChallengeMethods      []string `json:"code_challenge_methods_supported,omitempty"`
	// NamesItself is set if the issuer's redirects say who sent them, by RFC 9207.
	NamesItself bool `json:"authorization_response_iss_parameter_supported,omitempty"`
}

// trust is all that decides which keys are believed.
type trust struct{ url, caBundle string }

// issuer follows what one issuer publishes.
type issuer struct {
	url    string
	client *http.Client
	log    logr.Logger

	known    atomic.Pointer[published]
	fetching singleflight.Group
	pace     *rate.Limiter
}

// published is what an issuer said when it last answered.
type published struct {
	Metadata
	keys []jose.JSONWebKey
	// renewAt is when to ask again.
	fetchedAt, renewAt time.Time
	// failing is set if the last try failed.
	failing bool
}

func (v *Verifier) issuer(settings *policy.Settings, spec *v1alpha1.Issuer) *issuer {
	key := trust{spec.URL, spec.CABundle}
	if known, ok := v.issuers.Load(key); ok {
		return known.(*issuer)
	}
	for old := range v.issuers.Range {
		if spec := settings.IssuerAt(old.(trust).url); spec == nil || spec.CABundle != old.(trust).caBundle {
			v.issuers.Delete(old)
		}
	}

	var roots *x509.CertPool
	if spec.CABundle != "" {
		roots = x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(spec.CABundle))
	}
	client := egress.NewClient(v.dial, roots)
	client.Timeout = askTimeout
	made := &issuer{
		url: spec.URL, log: v.log.WithValues("issuer", spec.URL), pace: rate.NewLimiter(rate.Every(fetchInterval), 2),
		client: client,
	}
	made.known.Store(&published{})
	known, _ := v.issuers.LoadOrStore(key, made)
	return known.(*issuer)
}

// Metadata returns what an issuer says of itself.
func (v *Verifier) Metadata(ctx context.Context, settings *policy.Settings, spec *v1alpha1.Issuer) (Metadata, error) {
	known, err := v.issuer(settings, spec).current(ctx, settings.MaxStaleness)
	return known.Metadata, err
}

// checkSignature returns the time until which its answer holds.
func (i *issuer) checkSignature(ctx context.Context, t *token, maxStaleness time.Duration) (time.Time, error) {
	started, id := time.Now(), t.signed.Headers[0].KeyID
	named := func(key jose.JSONWebKey) bool { return id != "" && key.KeyID == id }
	signs := func(key jose.JSONWebKey) bool { return (id == "" || named(key)) && t.signed.Claims(key) == nil }
	known, err := i.current(ctx, maxStaleness)
	if err != nil {
		return time.Time{}, err
	}
	signed := slices.ContainsFunc(known.keys, signs)
	if !signed && !slices.ContainsFunc(known.keys, named) && known.fetchedAt.Before(started) { // its key may be new
		if known = i.renew(ctx); known.failing {
			return time.Time{}, unreachable("the token's issuer")
		}
		signed = slices.ContainsFunc(known.keys, signs)
	}
	if !signed {
		return time.Time{}, invalid("The token is not signed by any of its issuer's keys.")
	}
	return known.renewAt, nil
}

// current goes on with the last answer of an issuer that is down, until that is overdue by maxStaleness.
// An idle gateway asks nothing, so the time since the first failure would say nothing of the keys' age.
func (i *issuer) current(ctx context.Context, maxStaleness time.Duration) (*published, error) {
	known := i.known.Load()
	usable := func() bool {
		return len(known.keys) > 0 && (!known.failing || time.Since(known.fetchedAt)-keysLast <= maxStaleness)
	}
	if !usable() || time.Now().After(known.renewAt) {
		known = i.renew(ctx)
	}
	if !usable() {
		return known, unreachable("the token's issuer")
	}
	return known, nil
}

// renew asks the issuer once for all who are waiting.
func (i *issuer) renew(ctx context.Context) *published {
	next, _, _ := i.fetching.Do("", func() (any, error) {
		time.Sleep(i.pace.Reserve().Delay())
		next, err := i.fetch(context.WithoutCancel(ctx))
		if err != nil {
			next = new(*i.known.Load())
			if next.renewAt = time.Now().Add(retryInterval); !next.failing {
				next.failing = true
				i.log.Error(err, "Can't read an issuer's keys")
			}
		}
		i.known.Store(next)
		return next, nil
	})
	return next.(*published)
}

func (i *issuer) fetch(ctx context.Context) (*published, error) {
	next := &published{fetchedAt: time.Now(), renewAt: time.Now().Add(keysLast)}
	if err := i.get(ctx, strings.TrimSuffix(i.url, "/")+"/.well-known/openid-configuration", &next.Metadata); err != nil {
		return nil, err
	}
	if next.Issuer != i.url {
		return nil, fmt.Errorf("it calls itself %.300q, which the Tenant must name to the letter", next.Issuer)
	}
	for _, endpoint := range []string{next.KeysURL, next.TokenEndpoint, next.AuthorizationEndpoint} {
		if endpoint != "" && strings.HasPrefix(i.url, "https:") && !strings.HasPrefix(endpoint, "https://") {
			return nil, fmt.Errorf("its endpoint %.300q is not https", endpoint)
		}
	}

	var set struct{ Keys []json.RawMessage }
	if err := i.get(ctx, next.KeysURL, &set); err != nil {
		return nil, err
	}
	for _, text := range set.Keys {
		// A set may hold keys for encryption, and of kinds that are not known here.
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" {
			next.keys = append(next.keys, key)
		}
	}
	if len(next.keys) == 0 {
		return nil, errors.New("it publishes no signing key")
	}
	return next, nil
}

func (i *issuer) get(ctx context.Context, url string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := i.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered HTTP %d", url, response.StatusCode)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxDocumentBytes)).Decode(into); err != nil {
		return fmt.Errorf("read %s: %w", url, err)
	}
	return nil
}
