package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
)

// Attempt is a sign-in that has started. Only the browser that started it may bring it back.
type Attempt struct {
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
}

// StartLogin returns where to send a person who wants to sign in to the dashboard.
func (v *Verifier) StartLogin(ctx context.Context, settings *policy.Settings, redirectURL string) (location string, attempt Attempt, err error) {
	config, err := v.loginConfig(ctx, settings, redirectURL)
	if err != nil {
		return "", attempt, err
	}
	attempt = Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return config.AuthCodeURL(attempt.State, oauth2.S256ChallengeOption(attempt.Verifier), oauth2.SetAuthURLParam("nonce", attempt.Nonce)), attempt, nil
}

// FinishLogin returns the person whom the issuer has sent back, with this query.
func (v *Verifier) FinishLogin(ctx context.Context, settings *policy.Settings, redirectURL string, attempt Attempt, query url.Values) (nobody policy.Person, err error) {
	config, err := v.loginConfig(ctx, settings, redirectURL)
	if err != nil {
		return nobody, err
	}
	spec := settings.Issuer(settings.Dashboard.Issuer)
	switch {
	case attempt.State == "" || query.Get("state") != attempt.State || query.Has("iss") && query.Get("iss") != spec.URL:
		return nobody, invalid("This is not the sign-in that this browser started. Sign in again.")
	case query.Has("error"):
		return nobody, invalid("The issuer did not sign you in: %.64q.", query.Get("error"))
	}

	issuer := v.issuer(settings, spec)
	tokens, err := config.Exchange(context.WithValue(ctx, oauth2.HTTPClient, issuer.client), query.Get("code"), oauth2.VerifierOption(attempt.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its text may repeat the request, and so the client's secret.
		return nobody, invalid("The issuer refused the sign-in, with HTTP %d and %.64q. Sign in again, or have an admin check the Tenant's dashboard settings.", refusal.Response.StatusCode, refusal.ErrorCode)
	} else if err != nil {
		issuer.log.Error(err, "Can't finish a sign-in")
		return nobody, unreachable("the issuer")
	}

	text, _ := tokens.Extra("id_token").(string)
	t, err := parse(text, time.Now())
	if err != nil {
		return nobody, err
	}
	party, named := t.all["azp"]
	if t.Issuer != spec.URL || !t.Audience.Contains(config.ClientID) || named && party != config.ClientID || t.all["nonce"] != attempt.Nonce {
		return nobody, invalid("The issuer's ID token is not for this sign-in.")
	}
	if _, err := issuer.checkSignature(ctx, t, settings.MaxStaleness); err != nil {
		return nobody, err
	}
	return t.person(spec)
}

func (v *Verifier) loginConfig(ctx context.Context, settings *policy.Settings, redirectURL string) (*oauth2.Config, error) {
	dashboard := settings.Dashboard
	if dashboard == nil {
		return nil, fault.New(fault.NotFound, "This tenant has no sign-in at an issuer. An admin gets a link with: grantway dashboard")
	}
	metadata, err := v.Metadata(ctx, settings, settings.Issuer(dashboard.Issuer))
	if err != nil {
		return nil, err
	}
	if metadata.AuthorizationEndpoint == "" {
		return nil, fault.New(fault.NotFound, "The issuer %q signs no people in. Have an admin name another in the Tenant's dashboard settings.", dashboard.Issuer)
	}
	config := &oauth2.Config{
		ClientID: dashboard.ClientID, ClientSecret: string(dashboard.ClientSecret), RedirectURL: redirectURL, Scopes: []string{"openid"},
		Endpoint: oauth2.Endpoint{AuthURL: metadata.AuthorizationEndpoint, TokenURL: metadata.TokenEndpoint, AuthStyle: oauth2.AuthStyleInParams},
	}
	// The library would guess by sending the code twice. Basic is the standard's default.
	if config.ClientSecret != "" && (metadata.AuthMethods == nil || slices.Contains(metadata.AuthMethods, "client_secret_basic")) {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInHeader
	}
	// Some issuers give a claim only with its scope, and some refuse a scope that they don't know.
	for _, scope := range []string{"profile", "email", "groups"} {
		if slices.Contains(metadata.Scopes, scope) {
			config.Scopes = append(config.Scopes, scope)
		}
	}
	return config, nil
}
