package dashboard

import (
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/grantway/grantway/runtime/auth"
	"github.com/grantway/grantway/runtime/fault"
)

const (
	loginCookie   = "grantway-login"
	loginLifetime = 10 * time.Minute

	// Sign-ins a second and at once, from one address and from all.
	addressRate, addressBurst = 1, 30
	totalRate, totalBurst     = 20, 200
)

// login is a sign-in under way. The browser holds it, sealed, so starting one stores nothing.
type login struct {
	Attempt auth.Attempt `json:"attempt"`
	Next    string       `json:"next"`
	Started time.Time    `json:"started"`
}

// signInLocation remembers the page that was asked for.
func (v *visit) signInLocation() string {
	next := localPath(v.HTTP.URL.RequestURI())
	if v.HTTP.Method != http.MethodGet || next == Path {
		return signInPath
	}
	return signInPath + "?next=" + url.QueryEscape(next)
}

func (v *visit) showSignIn() error {
	var issuer string
	if dashboard := v.State.Settings.Dashboard; dashboard != nil {
		issuer = dashboard.Issuer
	}
	// It starts at the tenant's own URL, since the issuer sends the browser back there, and the cookie must come too.
	start := v.State.Settings.URL + loginPath + "?next=" + url.QueryEscape(localPath(v.query.Get("next")))
	return v.show("sign-in", "Sign in", struct{ Issuer, Start string }{issuer, start})
}

func (v *visit) startLogin() error {
	settings := &v.State.Settings
	location, attempt, err := v.Auth.StartLogin(v.ctx, settings, settings.URL+callbackPath)
	if err != nil {
		return err
	}
	text, _ := json.Marshal(login{attempt, localPath(v.query.Get("next")), time.Now()}) // it holds only strings and a time
	v.setCookie(loginCookie, v.Sealer.Seal(text, loginCookie), loginLifetime)
	return v.redirect(location)
}

func (v *visit) finishLogin() error {
	var started login
	text, ok := v.Sealer.Open(v.cookie(loginCookie), loginCookie)
	if !ok || json.Unmarshal(text, &started) != nil || time.Since(started.Started) > loginLifetime {
		return fault.New(fault.InvalidToken, "This sign-in took too long, or another browser started it. Sign in again.")
	}
	if !v.addressCallbacks.Allow(v.Address()) || !v.allCallbacks.Allow() {
		return fault.Busy("There are too many sign-ins at once.")
	}
	v.setCookie(loginCookie, "", -time.Second)

	settings := &v.State.Settings
	person, err := v.Auth.FinishLogin(v.ctx, settings, settings.URL+callbackPath, started.Attempt, v.query)
	if err != nil {
		return err
	}
	if err := v.Owners.Arrive(v.ctx, person); err != nil {
		return err
	}
	return v.startSession(session{Terms: v.terms(), Name: person.Name, Groups: person.Groups, Since: person.Since}, started.Next)
}
