package dashboard

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

const (
	sessionLifetime = 8 * time.Hour
	sessionCookie   = "grantway-session"
)

// session is what the store keeps of a sign-in. It holds no rights: each request derives them anew.
type session struct {
	// Link is set for an admin who came by a link, and the rest for a user of an issuer.
	Link   bool      `json:"link,omitempty"`
	Terms  string    `json:"terms,omitempty"`
	Name   string    `json:"name,omitempty"`
	Groups []string  `json:"groups,omitempty"`
	Since  time.Time `json:"since,omitzero"`
}

func (v *visit) startSession(s session, next string) error {
	if _, err := v.Store.EndPass(v.ctx, store.PassSession, v.cookie(sessionCookie)); err != nil {
		return fault.StoreDown(err)
	}
	secret, err := v.Store.AddPass(v.ctx, store.PassSession, s.Name, s, sessionLifetime)
	if err != nil {
		return fault.StoreDown(err)
	}
	v.Log.Info("Somebody signed in to the dashboard", "user", s.Name, "by_link", s.Link, "address", v.Address())
	v.setCookie(sessionCookie, secret, sessionLifetime)
	return v.redirect(next)
}

func (v *visit) resumeSession() error {
	var s session
	secret, signedOut := v.cookie(sessionCookie), fault.New(fault.Unauthenticated, "Sign in first.")
	if secret == "" {
		return signedOut
	}
	found, err := v.Store.Pass(v.ctx, store.PassSession, secret, &s)
	if err != nil {
		return fault.StoreDown(err)
	}
	if !found || !s.Link && s.Terms != v.terms() {
		return signedOut
	}
	v.secret = secret
	v.person = policy.Person{Name: s.Name, Groups: s.Groups, Since: s.Since, Admin: s.Link || v.State.IsAdmin(s.Name, s.Groups)}
	return nil
}

// terms are all the settings that decide who may sign in, and as whom. A session ends when they change.
func (v *visit) terms() string {
	settings := &v.State.Settings
	if settings.Dashboard == nil {
		return "nobody"
	}
	issuer := settings.Issuer(settings.Dashboard.Issuer)
	return fmt.Sprintf("%q", []any{issuer.Name, issuer.URL, issuer.UserClaim, issuer.GroupsClaim, issuer.RequiredClaims, settings.Dashboard.ClientID})
}

func (v *visit) signOut() error {
	if _, err := v.Store.EndPass(v.ctx, store.PassSession, v.secret); err != nil {
		return fault.StoreDown(err)
	}
	v.setCookie(sessionCookie, "", -time.Second)
	return v.redirect(signInPath + "?done=signed-out")
}

// formToken shows that a form came from a page of this session, and gives the session away to nobody.
func (v *visit) formToken() string {
	sum := sha256.Sum256([]byte("form:" + v.secret))
	return hex.EncodeToString(sum[:])
}

func (v *visit) secure() bool { return strings.HasPrefix(v.State.Settings.URL, "https:") }

// cookieName keeps a neighbouring domain from planting the cookie, and gateways on one host from sharing it.
func (v *visit) cookieName(name string) string {
	if own, err := url.Parse(v.State.Settings.URL); err == nil && own.Port() != "" {
		name += "-" + own.Port()
	}
	if v.secure() {
		return "__Host-" + name
	}
	return name
}

func (v *visit) cookie(name string) string {
	cookie, err := v.HTTP.Cookie(v.cookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

func (v *visit) setCookie(name, value string, lasting time.Duration) {
	cookie := &http.Cookie{
		Name: v.cookieName(name), Value: value, Path: Path, MaxAge: int(lasting.Seconds()),
		HttpOnly: true, Secure: v.secure(), SameSite: http.SameSiteLaxMode,
	}
	if cookie.Secure {
		cookie.Path = "/" // as __Host- demands
	}
	http.SetCookie(v.Writer, cookie)
}
