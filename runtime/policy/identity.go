package policy

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
)

// The kinds of caller, as their names start.
const (
	AgentPrefix      = "agent:"
	UserPrefix       = "user:"
	RegisteredPrefix = "registered:"
)

// SignInQuery has anonymous clients challenged, if it is in an MCP endpoint's URL.
const SignInQuery = "auth=required"

// githubActions signs a token for any audience, for anybody with a repository.
const githubActions = "https://token.actions.githubusercontent.com"

// Dashboard is how people sign in to the dashboard.
type Dashboard struct {
	Issuer, ClientID string
	// ClientSecret is "" for a public client.
	ClientSecret Secret
}

// Secret is a value that no log may show.
type Secret string

func (Secret) String() string { return "[hidden]" }

// Person is somebody who manages grants and approvals.
type Person struct {
	// Name is written as a caller's is. An admin who came by a link has none.
	Name string
	// Groups are written <issuer>/<group> for a user.
	Groups []string
	// Since is when the issuer said that these are the groups.
	Since time.Time
	Admin bool
}

var callerPrefixes = map[v1alpha1.SubjectKind]string{
	v1alpha1.SubjectAgent: AgentPrefix, v1alpha1.SubjectUser: UserPrefix, v1alpha1.SubjectRegisteredAgent: RegisteredPrefix,
}

// SubjectOf returns the subject that selects one caller, and false for a name that is not a caller's.
func SubjectOf(caller string) (v1alpha1.Subject, bool) {
	for kind, prefix := range callerPrefixes {
		if name, ok := strings.CutPrefix(caller, prefix); ok && name != "" {
			return v1alpha1.Subject{Kind: kind, Name: name}, true
		}
	}
	return v1alpha1.Subject{}, false
}

// NameOf writes a subject as its caller is written, and a group as group:<name>.
func NameOf(subject v1alpha1.Subject) string {
	if subject.Kind == v1alpha1.SubjectAnonymous {
		return AnonymousName
	}
	return cmp.Or(callerPrefixes[subject.Kind], "group:") + subject.Name
}

// Knows reports whether a subject is an agent or group that exists, or a user or group of one of the issuers.
func (s *Snapshot) Knows(subject v1alpha1.Subject) bool {
	fromIssuer := subject.Kind == v1alpha1.SubjectUser || subject.Kind == v1alpha1.SubjectGroup
	return s.subjects[subject] || fromIssuer && s.Settings.knowsIssuerOf(subject.Name)
}

// subjectsOf returns every subject that selects a caller.
func subjectsOf(caller string, groups []string) (subjects []v1alpha1.Subject) {
	if subject, ok := SubjectOf(caller); ok {
		subjects = append(subjects, subject)
	}
	for _, group := range groupsOf(caller, groups) {
		subjects = append(subjects, v1alpha1.Subject{Kind: v1alpha1.SubjectGroup, Name: group})
	}
	return subjects
}

// groupsOf adds, for a user, the group of all of its issuer's users.
func groupsOf(caller string, groups []string) []string {
	if issuer := issuerOf(caller); issuer != "" {
		return append(slices.Clip(groups), issuer+"/*")
	}
	return groups
}

// NetworkOf returns the addresses that count as one client's. With IPv6, a client has a whole network.
func NetworkOf(address netip.Addr) netip.Prefix {
	return netip.PrefixFrom(address, min(address.BitLen(), ipv6Network)).Masked()
}

// issuerOf returns the name of a user's issuer, and "" for any other caller.
func issuerOf(caller string) string {
	user, isUser := strings.CutPrefix(caller, UserPrefix)
	if issuer, _, qualified := strings.Cut(user, "/"); isUser && qualified {
		return issuer
	}
	return ""
}

// selects reports whether any of some subjects or groups is among a caller's.
func selects[T comparable](named, own []T) bool {
	return slices.ContainsFunc(named, func(one T) bool { return slices.Contains(own, one) })
}

// User returns the caller that a person is with a token of these scopes. The token must have been verified.
func (s *Snapshot) User(person Person, token string, scopes []v1alpha1.Permission, expiresAt time.Time) *Caller {
	caller := s.newCaller(person.Name, person.Groups)
	caller.Token, caller.scopes, caller.expiresAt, caller.since = token, scopes, expiresAt, person.Since
	if issuer := s.Settings.Issuer(issuerOf(person.Name)); issuer != nil {
		caller.needsGrant = openToAll(issuer)
	}
	return caller
}

func openToAll(issuer *v1alpha1.Issuer) bool {
	return issuer.URL == githubActions && len(issuer.RequiredClaims) == 0
}

// PersonOf returns a caller as an owner, and false if its token may not act as one.
func (s *Snapshot) PersonOf(caller *Caller) (Person, bool) {
	person := Person{Name: caller.Name, Groups: caller.Groups, Since: caller.since, Admin: s.IsAdmin(caller.Name, caller.Groups)}
	return person, slices.Contains(caller.scopes, v1alpha1.OwnerScope)
}

// IsAdmin reports whether any of a user's groups is one of the dashboard's adminGroups.
func (s *Snapshot) IsAdmin(user string, groups []string) bool {
	return selects(s.adminGroups, groupsOf(user, groups))
}

// Issuer returns the issuer of that name, or nil.
func (s *Settings) Issuer(name string) *v1alpha1.Issuer {
	if i := slices.IndexFunc(s.Issuers, func(issuer v1alpha1.Issuer) bool { return issuer.Name == name }); i >= 0 {
		return &s.Issuers[i]
	}
	return nil
}

// IssuerAt returns the issuer with that URL, or nil.
func (s *Settings) IssuerAt(url string) *v1alpha1.Issuer {
	if i := slices.IndexFunc(s.Issuers, func(issuer v1alpha1.Issuer) bool { return issuer.URL == url }); i >= 0 {
		return &s.Issuers[i]
	}
	return nil
}

// knowsIssuerOf reports whether a user or group, written <issuer>/<rest>, belongs to one of the tenant's issuers.
func (s *Settings) knowsIssuerOf(name string) bool {
	issuer, _, qualified := strings.Cut(name, "/")
	return qualified && s.Issuer(issuer) != nil
}

func (c *compilation) compileIssuers(status *Status) {
	settings := &c.snapshot.Settings
	for i, issuer := range c.Tenant.Spec.Issuers {
		field := fmt.Sprintf("spec.issuers[%d]", i)
		if issuer.CABundle != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(issuer.CABundle)) {
			status.fault(ReasonInvalid, field+".caBundle", "it holds no PEM certificate")
			continue
		}
		if settings.IssuerAt(issuer.URL) != nil {
			status.fault(ReasonConflicted, field+".url", "an earlier issuer has this URL, and takes all of its tokens")
			continue
		}
		if openToAll(&issuer) {
			status.warn(field+".requiredClaims", "anybody on GitHub can get a token, so one opens only what a grant allows; require your repository_owner_id")
		}
		if len(issuer.Audiences) == 0 {
			issuer.Audiences = []string{settings.URL, settings.URL + "/"}
			for _, path := range settings.MCPPaths {
				issuer.Audiences = append(issuer.Audiences, settings.URL+path, settings.URL+path+"?"+SignInQuery)
			}
		}
		issuer.UserClaim, issuer.GroupsClaim = cmp.Or(issuer.UserClaim, "sub"), cmp.Or(issuer.GroupsClaim, "groups")
		settings.Issuers = append(settings.Issuers, issuer)
	}
}

func (c *compilation) compileDashboard(status *Status) {
	spec := c.Tenant.Spec.Dashboard
	if spec == nil {
		return
	}
	c.snapshot.adminGroups = spec.AdminGroups
	c.warnUnknownIssuers(spec.AdminGroups, status, "spec.dashboard.adminGroups")
	if c.snapshot.Settings.Issuer(spec.Issuer) == nil {
		status.fault(ReasonInvalid, "spec.dashboard.issuer", "%q is not the name of one of spec.issuers", spec.Issuer)
		return
	}
	dashboard := &Dashboard{Issuer: spec.Issuer, ClientID: spec.ClientID}
	if spec.ClientSecret != nil {
		ref := spec.ClientSecret.SecretKeyRef
		if dashboard.ClientSecret = Secret(strings.TrimSpace(string(c.Secrets[ref.Name][ref.Key]))); dashboard.ClientSecret == "" {
			status.fault(ReasonSecretUnavailable, "spec.dashboard.clientSecret", "Secret %q is missing, or has no value under the key %q", ref.Name, ref.Key)
			return
		}
	}
	c.snapshot.Settings.Dashboard = dashboard
}

func (c *compilation) warnUnknownIssuers(groups []string, status *Status, field string) {
	for i, group := range groups {
		if !c.snapshot.Settings.knowsIssuerOf(group) {
			status.warn(fmt.Sprintf("%s[%d]", field, i), "%q does not start with the name of one of spec.issuers", group)
		}
	}
}
