package auth

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
)

const (
	// clockSkew is how far an issuer's clock may be ahead. An expiry gets no such grace.
	clockSkew   = time.Minute
	maxIDLength = 400
)

// algorithms has no HMAC, with which a public key would serve as the secret.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// token is a JWT that is in date. Its signature has yet to be checked.
type token struct {
	jwt.Claims
	all    map[string]any
	signed *jwt.JSONWebToken
}

func parse(text string, now time.Time) (*token, error) {
	var t token
	var err error
	if t.signed, err = jwt.ParseSigned(text, algorithms); err == nil {
		err = t.signed.UnsafeClaimsWithoutVerification(&t.Claims, &t.all)
	}
	switch {
	case err != nil:
		return nil, invalid("The token is not a JWT that is signed with RSA, ECDSA or EdDSA.")
	case t.Expiry == nil || !now.Before(t.Expiry.Time()):
		return nil, invalid("The token has expired, or has no expiry. Get a new one.")
	// One from the future would outrank every later word of its owner's groups.
	case now.Add(clockSkew).Before(t.NotBefore.Time()) || now.Add(clockSkew).Before(t.IssuedAt.Time()):
		return nil, invalid("The token is not valid yet.")
	}
	return &t, nil
}

// claim returns the claim of that name or, failing that, the one that its dots lead to, as in realm_access.roles.
func (t *token) claim(name string) any {
	if value, ok := t.all[name]; ok {
		return value
	}
	var value any = t.all
	for step := range strings.SplitSeq(name, ".") {
		object, _ := value.(map[string]any)
		value = object[step]
	}
	return value
}

// texts returns a claim that is a string or a list of them.
func (t *token) texts(name string) (texts []string) {
	values, isList := t.claim(name).([]any)
	if !isList {
		values = []any{t.claim(name)}
	}
	for _, value := range values {
		if text, _ := value.(string); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// person returns whom the token stands for, if the issuer's settings accept them.
func (t *token) person(issuer *v1alpha1.Issuer) (policy.Person, error) {
	for name, value := range issuer.RequiredClaims {
		if !slices.Contains(t.texts(name), value) {
			return policy.Person{}, invalid("The token's claim %q is not what the tenant requires.", name)
		}
	}
	id, _ := t.claim(issuer.UserClaim).(string)
	if !fitForName(id) {
		return policy.Person{}, invalid("The token's claim %q must name its user, in one line of at most %d bytes.", issuer.UserClaim, maxIDLength)
	}
	// Anybody can type in somebody else's address.
	if verified, said := t.all["email_verified"]; issuer.UserClaim == "email" && said && verified != true && verified != "true" {
		return policy.Person{}, invalid("The issuer has not verified the token's email address.")
	}
	person := policy.Person{Name: policy.UserPrefix + issuer.Name + "/" + id, Since: t.IssuedAt.Time()}
	for _, group := range t.texts(issuer.GroupsClaim) {
		if fitForName(group) {
			person.Groups = append(person.Groups, issuer.Name+"/"+group)
		}
	}
	return person, nil
}

// fitForName reports whether a text reads the same in a header, a log and the store. HTTP would trim its ends.
func fitForName(text string) bool {
	return text != "" && len(text) <= maxIDLength && text == strings.TrimSpace(text) &&
		!strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar })
}

func (t *token) scopes(issuer *v1alpha1.Issuer) []v1alpha1.Permission {
	claims := []string{"scope", "scp"}
	if issuer.ScopesClaim != "" {
		claims = []string{issuer.ScopesClaim}
	}
	scopes := slices.Clone(issuer.ImpliedScopes)
	for _, claim := range claims {
		for scope := range strings.FieldsSeq(strings.Join(t.texts(claim), " ")) {
			scopes = append(scopes, v1alpha1.Permission(scope))
		}
	}
	return scopes
}
