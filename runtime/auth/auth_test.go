package auth

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-logr/logr"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
)

// plainIssuer has one key at a time, with no id.
type plainIssuer struct {
	*issuer
	key  atomic.Value
	down atomic.Bool
}

func newPlainIssuer(t *testing.T) *plainIssuer {
	p := &plainIssuer{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		keys := []jose.JSONWebKey{{Key: p.key.Load().(ed25519.PrivateKey).Public()}}
		_ = json.NewEncoder(w).Encode(map[string]any{"issuer": "http://" + r.Host, "jwks_uri": "http://" + r.Host, "keys": keys})
	}))
	t.Cleanup(server.Close)
	p.issuer = New(new(net.Dialer).DialContext, nil, logr.Discard()).issuer(&policy.Settings{}, &v1alpha1.Issuer{URL: server.URL})
	return p
}

// rotate returns a token under a new key.
func (p *plainIssuer) rotate(t *testing.T) *token {
	_, key, _ := ed25519.GenerateKey(nil)
	p.key.Store(key)
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, nil)
	text, _ := jwt.Signed(signer).Claims(jwt.Claims{Expiry: jwt.NewNumericDate(time.Now().Add(time.Hour))}).Serialize()
	parsed, err := parse(text, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// idle is as if that long had passed without a token.
func (p *plainIssuer) idle(d time.Duration) {
	known := *p.known.Load()
	known.fetchedAt, known.renewAt = known.fetchedAt.Add(-d), known.renewAt.Add(-d)
	p.known.Store(&known)
}

func (p *plainIssuer) expect(t *testing.T, signed *token, want fault.Code) {
	t.Helper()
	var got fault.Code
	if _, err := p.checkSignature(t.Context(), signed, time.Hour); err != nil {
		got = fault.From(err).Code
	}
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestKeysWithoutIDsRotate(t *testing.T) {
	p := newPlainIssuer(t)
	old := p.rotate(t)
	p.expect(t, old, "")
	p.expect(t, p.rotate(t), "")
	p.expect(t, old, fault.InvalidToken)
}

func TestAWithdrawnKeyEndsThoughNoNewOneIsSeen(t *testing.T) {
	p := newPlainIssuer(t)
	old := p.rotate(t)
	p.expect(t, old, "")
	p.rotate(t)
	p.idle(keysLast)
	p.expect(t, old, fault.InvalidToken)
}

func TestKeysAreStaleByTheirAge(t *testing.T) {
	for idle, want := range map[time.Duration]fault.Code{time.Hour: "", 24 * time.Hour: fault.PolicyStale} {
		p := newPlainIssuer(t)
		signed := p.rotate(t)
		p.expect(t, signed, "")
		p.down.Store(true)
		p.idle(idle)
		p.expect(t, signed, want)
	}
}

type refusingReviewer struct{}

func (refusingReviewer) ReviewToken(context.Context, string, string) (string, error) { return "", nil }

func TestAnIPv6NetworkHasOneShareOfReviews(t *testing.T) {
	accounts := newAccounts(refusingReviewer{}, logr.Discard())
	review := func(address string) fault.Code {
		_, err := accounts.review(t.Context(), &policy.Settings{}, Bearer{Address: netip.MustParseAddr(address)}, "bot")
		return fault.From(err).Code
	}
	for host := 0; review(fmt.Sprintf("2001:db8::%x", host)) != fault.RateLimited; host++ {
		if host == 20*reviewBurst {
			t.Fatal("each address of the network has a share")
		}
	}
	if got := review("2001:db8:0:1::"); got != fault.InvalidToken {
		t.Errorf("another network gets %s", got)
	}
}
