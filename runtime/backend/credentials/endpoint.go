package credentials

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
)

const (
	fetchTimeout  = 10 * time.Second
	maxTokenBytes = 16 << 10

	// A token is kept for unstatedLife if it names no expiry, and is otherwise renewed up to renewalMargin early.
	unstatedLife  = 5 * time.Minute
	renewalMargin = 30 * time.Second

	grantExchange   = "urn:ietf:params:oauth:grant-type:token-exchange"
	typeAccessToken = "urn:ietf:params:oauth:token-type:access_token"
)

// The only words of a refusal that are ever repeated, since any others could quote what was sent.
var (
	aboutClient  = []string{"invalid_client"}
	aboutGrant   = []string{"unauthorized_client", "unsupported_grant_type"}
	aboutSubject = []string{"invalid_request", "invalid_grant", "invalid_scope", "invalid_target", "invalid_token", "access_denied"}
)

// endpoint is a token endpoint, and the gateway as its client.
type endpoint struct {
	*policy.OAuth
	client func() *http.Client
	// secretInForm is set once the endpoint has shown that it does not take HTTP Basic.
	secretInForm atomic.Bool
}

func newEndpoint(source *policy.Source, guard *egress.Guard) *endpoint {
	return &endpoint{OAuth: source.OAuth, client: func() *http.Client {
		// The issuer is often public where the server is not.
		if roots, err := x509.SystemCertPool(); source.CABundle != "" && err == nil {
			roots.AppendCertsFromPEM([]byte(source.CABundle))
			return egress.NewClient(guard.Dial, roots)
		}
		return egress.NewClient(guard.Dial, nil)
	}}
}

// clientToken gets the client's own. A client that may only exchange tokens goes without one.
func (e *endpoint) clientToken() *token {
	issued, err := e.request(url.Values{})
	if e.Exchange && refusedWith(err, aboutGrant) != "" {
		return &token{until: time.Now().Add(unstatedLife)}
	}
	return keep(issued, err)
}

func (e *endpoint) exchangedToken(subject policy.Secret) *token {
	issued, err := e.request(url.Values{
		"grant_type": {grantExchange}, "subject_token": {string(subject)},
		"subject_token_type": {typeAccessToken}, "requested_token_type": {typeAccessToken},
	})
	kept := keep(issued, err)
	if code := refusedWith(err, aboutSubject); code != "" {
		kept.err = fault.New(fault.PermissionDenied,
			"The tool's server needs a token in exchange for yours, and its issuer refused (%s), so nothing ran. Sign in again, or ask the admin.", code).Because(kept.err)
	}
	return kept
}

// request authenticates by HTTP Basic, which RFC 6749 demands of every server, and if that is refused in the form.
// The library's own detection would repeat any failure, and report only the second.
func (e *endpoint) request(form url.Values) (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), oauth2.HTTPClient, e.client()), fetchTimeout)
	defer cancel()
	for name, value := range map[string]string{"audience": e.Audience, "resource": e.Resource} {
		if value != "" {
			form.Set(name, value)
		}
	}
	config := clientcredentials.Config{ClientID: e.ClientID, ClientSecret: string(e.Secret), TokenURL: e.TokenURL, Scopes: e.Scopes, EndpointParams: form}
	if !e.secretInForm.Load() {
		config.AuthStyle = oauth2.AuthStyleInHeader
		if issued, err := config.Token(ctx); !refusesClient(err) {
			return issued, err
		}
	}
	config.AuthStyle = oauth2.AuthStyleInParams
	issued, err := config.Token(ctx)
	e.secretInForm.Store(!refusesClient(err))
	return issued, err
}

func refusesClient(err error) bool {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	return ok && (refusal.Response.StatusCode == http.StatusUnauthorized || slices.Contains(aboutClient, refusal.ErrorCode))
}

// refusedWith returns a refusal's code if it is one of the given, and otherwise "".
func refusedWith(err error, codes []string) string {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && slices.Contains(codes, refusal.ErrorCode) {
		return refusal.ErrorCode
	}
	return ""
}

func keep(issued *oauth2.Token, err error) *token {
	var problem string
	switch {
	case err != nil:
		problem = describe(err)
	case !strings.EqualFold(issued.Type(), "Bearer"):
		problem = "gave a token whose type is not Bearer"
	case len(issued.AccessToken) > maxTokenBytes || !httpguts.ValidHeaderFieldValue(issued.AccessToken):
		problem = "gave a token that does not fit in a header"
	case issued.Expiry.IsZero():
		return &token{bearer: "Bearer " + issued.AccessToken, until: time.Now().Add(unstatedLife)}
	default:
		return &token{bearer: "Bearer " + issued.AccessToken, until: issued.Expiry.Add(-min(renewalMargin, time.Until(issued.Expiry)/2))}
	}
	return &token{err: fmt.Errorf("%w: the token endpoint of spec.oauth %s", backend.ErrNotRun, problem), until: time.Now().Add(failurePause)}
}

// describe quotes nothing of the reply.
func describe(err error) string {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := refusal.Response.StatusCode
		text := strings.TrimSpace(fmt.Sprintf("answered HTTP %d %s", status, refusedWith(err, slices.Concat(aboutClient, aboutGrant, aboutSubject))))
		switch {
		case refusesClient(err):
			return text + "; check clientID and clientSecret"
		case status/100 == 3:
			return text + "; put the address that it redirects to in tokenURL"
		}
		return text
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "is not trusted: " + untrusted.Error()
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return "can't be reached: " + failure.Err.Error()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("did not answer within %s", fetchTimeout)
	}
	return "gave no token"
}
