package policy

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/fault"
)

// AnonymousName is how a caller without a token is written.
const AnonymousName = "anonymous"

// TokenPrefix starts every token that Grantway makes.
const TokenPrefix = "gw_"

// shortToken is the length under which a token could be guessed.
const shortToken = 16

// Credential is the SHA-256 of a token. The zero value stands for no token.
type Credential [sha256.Size]byte

// CredentialOf hashes a token, which then need not be kept.
func CredentialOf(token string) Credential { return sha256.Sum256([]byte(token)) }

// accountCredential is what a ServiceAccount's caller is kept under. It is not the hash of any text, so nobody can present it.
func accountCredential(user string) Credential {
	credential := CredentialOf(user)
	credential[0] ^= 0xff
	return credential
}

// NewToken returns a token of 256 random bits.
func NewToken() string {
	var random [32]byte
	_, _ = rand.Read(random[:]) // it never fails
	return TokenPrefix + base64.RawURLEncoding.EncodeToString(random[:])
}

// Caller is one token's holder, or the anonymous caller, with all that applies to it.
type Caller struct {
	// Name is agent:<name>, user:<issuer>/<id>, registered:<id> or anonymous.
	Name   string
	Groups []string
	// UID tells an Agent from one recreated under its name.
	UID string
	// Token is the token's name.
	Token string

	scopes     []v1alpha1.Permission
	expiresAt  time.Time
	disabled   bool
	since      time.Time  // when a user's token was issued
	needsGrant bool       // its scopes open no tool whose access is Token
	holdings   []*holding // one for each subject that it is, shared with other callers
	rateLimits []*rateLimit
	cap        *Cap

	view atomic.Pointer[View]
}

// Anonymous reports whether the caller sent no token.
func (c *Caller) Anonymous() bool { return c.Name == AnonymousName }

// Scopes are the most that the caller's token may use.
func (c *Caller) Scopes() []v1alpha1.Permission { return c.scopes }

// Works reports whether the caller's token is neither expired nor disabled.
func (c *Caller) Works(now time.Time) bool { return !c.disabled && !reached(c.expiresAt, now) }

// newCaller returns a caller with its grants and limits, and as yet no scope.
func (s *Snapshot) newCaller(name string, groups []string) *Caller {
	subjects := subjectsOf(name, groups)
	caller := &Caller{Name: name, Groups: groups, rateLimits: s.limitsOn(subjects...)}
	for _, subject := range subjects {
		if held := s.holdings[subject]; held != nil {
			caller.holdings = append(caller.holdings, held)
		}
	}
	return caller
}

// Callers returns one for each token of each Agent and registered agent, working or not, by name.
func (s *Snapshot) Callers() []*Caller {
	return slices.SortedFunc(maps.Values(s.callers), func(a, b *Caller) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Token, b.Token)) })
}

// Authenticate returns the caller that a credential belongs to. A token that
// does not work is an error and never means anonymous; if the token is known,
// its caller comes back beside the error, for the audit log.
func (s *Snapshot) Authenticate(credential Credential, now time.Time) (*Caller, error) {
	if credential == (Credential{}) {
		return s.anonymous, nil
	}
	caller := s.callers[credential]
	if caller == nil || !caller.Works(now) {
		return caller, fault.New(fault.InvalidToken, "The token is unknown, expired or disabled. Ask the tenant's admin for a new one.")
	}
	return caller, nil
}

// HasToken reports whether a credential is an agent's, working or not.
func (s *Snapshot) HasToken(credential Credential) bool { return s.callers[credential] != nil }

// ServiceAccount returns the caller of a Kubernetes user, such as system:serviceaccount:acme:bot, or nil.
func (s *Snapshot) ServiceAccount(user string) *Caller { return s.callers[accountCredential(user)] }

var anonymousSubject = v1alpha1.Subject{Kind: v1alpha1.SubjectAnonymous}

func (c *compilation) indexSubjects() {
	known := map[v1alpha1.Subject]bool{anonymousSubject: true}
	add := func(caller string, groups []string) {
		for _, subject := range subjectsOf(caller, groups) {
			known[subject] = true
		}
	}
	for _, agent := range c.Agents {
		add(AgentPrefix+agent.Name, agent.Spec.Groups)
	}
	for _, agent := range c.Issued.Agents {
		add(RegisteredPrefix+agent.ID, nil)
	}
	if registration := c.Tenant.Spec.Registration; registration != nil {
		add("", registration.Groups)
	}
	c.snapshot.subjects = known
}

// warnUnknownSubjects says nothing of registered agents, which the operator can't know.
func (c *compilation) warnUnknownSubjects(subjects []v1alpha1.Subject, status *Status, field string) {
	for i, subject := range subjects {
		switch {
		case c.snapshot.Knows(subject), subject.Kind == v1alpha1.SubjectRegisteredAgent:
		case subject.Kind == v1alpha1.SubjectUser || strings.Contains(subject.Name, "/"):
			status.warn(fmt.Sprintf("%s[%d]", field, i), "%q does not start with the name of one of the Tenant's issuers, and a slash", subject.Name)
		default:
			status.warn(fmt.Sprintf("%s[%d]", field, i), "no Agent matches %s %q", subject.Kind, subject.Name)
		}
	}
}

// token is one entry of an Agent on its way into the snapshot.
type token struct {
	caller     *Caller
	credential Credential
	status     *Status
	field      string
}

func (c *compilation) compileAgents() {
	c.snapshot.anonymous = &Caller{Name: AnonymousName, rateLimits: c.snapshot.limitsOn(anonymousSubject)}

	var tokens []token
	for _, agent := range c.Agents {
		tokens = append(tokens, c.compileAgent(agent)...)
	}
	uses := make(map[Credential]int, len(tokens))
	for _, token := range tokens {
		uses[token.credential]++
	}
	c.snapshot.callers = make(map[Credential]*Caller, len(tokens))
	for _, token := range tokens {
		// If one holder kept a shared token, deleting that holder would hand it to the other.
		if uses[token.credential] > 1 {
			token.status.fault(ReasonConflicted, token.field, "another entry has the same token or ServiceAccount, so it works for neither; make a new one")
			continue
		}
		c.snapshot.callers[token.credential] = token.caller
		if _, err := c.snapshot.Authenticate(token.credential, c.now); err == nil {
			token.status.ActiveTokens++
		}
	}

	for _, agent := range c.Agents {
		switch status := c.report.Statuses[Ref{v1alpha1.KindAgent, agent.Name}]; {
		case disabled(agent):
			status.conclude(ReasonDisabled, "spec.disabled or spec.disabledAt is set, so every token is refused.")
		case status.ActiveTokens == 0:
			status.conclude(ReasonNoTokens, "The agent has no token that works. Run: grantway token create %s --scope PERMISSION", agent.Name)
		default:
			status.conclude(ReasonReady, "Active tokens: %d.", status.ActiveTokens)
		}
	}
}

func disabled(agent *v1alpha1.Agent) bool { return agent.Spec.Disabled || agent.Spec.DisabledAt != nil }

func (c *compilation) compileAgent(agent *v1alpha1.Agent) []token {
	status := c.newStatus(v1alpha1.KindAgent, agent.Name)
	name := AgentPrefix + agent.Name
	limit := c.newCap(Account{Caller: name}, agent.Spec.Credits, "")

	var tokens []token
	for i, spec := range agent.Spec.Tokens {
		field := fmt.Sprintf("spec.tokens[%d]", i)
		if _, revoked := agent.Spec.RevokedTokens[spec.Name]; revoked {
			status.warn(field, "the token %q is in spec.revokedTokens, so it is refused; remove this entry", spec.Name)
			continue
		}
		caller := c.snapshot.newCaller(name, agent.Spec.Groups)
		caller.UID, caller.Token, caller.cap = string(agent.UID), spec.Name, limit
		caller.scopes, caller.expiresAt, caller.disabled = spec.Scopes, c.changesAt(spec.ExpiresAt), disabled(agent)
		c.warnUnmatched(spec.Scopes, status, field+".scopes")
		if reached(caller.expiresAt, c.now) {
			status.warn(field, "the token %q has expired", spec.Name)
		}
		if credential, ok := c.credential(spec, status, field); ok {
			tokens = append(tokens, token{caller, credential, status, field})
		}
	}
	return tokens
}

func (c *compilation) credential(spec v1alpha1.Token, status *Status, field string) (Credential, bool) {
	if account := spec.ServiceAccount; account != nil {
		if !c.InCluster {
			status.warn(field+".serviceAccount", "it works only in a cluster")
		}
		return accountCredential(fmt.Sprintf("system:serviceaccount:%s:%s", account.Namespace, account.Name)), true
	}
	if spec.SecretKeyRef != nil {
		text, ok := c.secret(spec.SecretKeyRef, status, field+".secretKeyRef")
		if ok && len(text) < shortToken {
			status.warn(field, "the token has fewer than %d characters, so it could be guessed", shortToken)
		}
		return CredentialOf(text), ok
	}
	sum, err := hex.DecodeString(spec.SHA256)
	// Hashing an unset shell variable gives the second; a placeholder is often the third.
	if err != nil || len(sum) != sha256.Size || Credential(sum) == CredentialOf("") || Credential(sum) == (Credential{}) {
		status.fault(ReasonInvalid, field+".sha256", "this is not the hash of a token; make one with: grantway token create")
		return Credential{}, false
	}
	return Credential(sum), true
}
