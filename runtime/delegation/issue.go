package delegation

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

const (
	maxPermissions = 1000
	// grantPrefix has an underscore, which no ToolGrant's name can have.
	grantPrefix = "g_"
)

// Request asks for a grant. Either Caller or NewAgent is set.
type Request struct {
	// Caller is written agent:<name>, registered:<id> or user:<issuer>/<id>.
	Caller string `json:"caller"`
	// NewAgent is the name of an agent that is to be made, with a token.
	NewAgent    string                `json:"new_agent"`
	Permissions []v1alpha1.Permission `json:"permissions"`
	// Duration is such as 168h. Default: the longest that the tenant allows.
	Duration  string `json:"duration"`
	Condition string `json:"condition"`
	// Approval lists the permissions whose calls must each be approved.
	Approval    []v1alpha1.Permission `json:"approval"`
	Credits     *v1alpha1.Credits     `json:"credits"`
	Credentials []Credential          `json:"credentials"`
}

// Issuance is a grant that has just been made.
type Issuance struct {
	Grant
	// AgentToken is set for a new agent, and can't be had again.
	AgentToken string `json:"agent_token,omitempty"`
}

// Issue makes a grant on a person's own behalf. It is in force when Issue returns.
func (s *Service) Issue(ctx context.Context, person policy.Person, request Request) (Issuance, error) {
	var made Issuance
	grant, err := s.draft(person, request)
	if err != nil {
		return made, err
	}
	if err := s.Store.NoteOwner(ctx, person); err != nil {
		return made, storeFault(err)
	}
	var agent policy.IssuedAgent
	if request.NewAgent != "" {
		if agent, made.AgentToken, err = s.addAgent(ctx, request.NewAgent, request.NewAgent, person.Name, store.MaxIssuedAgents); err != nil {
			return made, err
		}
		grant.Spec.Subjects = []v1alpha1.Subject{{Kind: v1alpha1.SubjectRegisteredAgent, Name: agent.ID}}
	}
	if err = s.Store.IssueGrant(ctx, grant); err != nil && agent.ID != "" {
		_, _ = s.Store.DisableAgent(ctx, agent.ID, person.Name) // nobody has its token, so this only frees its place
	}
	if errors.Is(err, store.ErrFull) {
		err = fault.New(fault.PermissionDenied, "An owner may have %d grants in force, and a tenant's owners %d. Revoke one first.", store.MaxIssuedGrants, policy.MaxGrants)
	}
	if err := s.commit(ctx, err); err != nil {
		return Issuance{}, err
	}
	s.Log.Info("A grant was issued", "grant", grant.Name, "owner", person.Name, "subject", grant.Spec.Subjects[0].Name, "permissions", grant.Spec.Permissions)
	if state := s.State(); state.Grant(grant.Name) != nil {
		made.Grant = describe(state.Snapshot, scopesByCaller(state.Snapshot), state.Grant(grant.Name))
	}
	return made, nil
}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidArguments, format, args...)
}

// draft checks a request, and returns it as it would be stored.
func (s *Service) draft(person policy.Person, request Request) (grant store.IssuedGrant, err error) {
	snapshot, now := s.State().Snapshot, time.Now()
	delegable := snapshot.Delegable(person.Name, person.Groups)
	if len(delegable) == 0 {
		return grant, fault.New(fault.PermissionDenied, "The tenant's delegation rules let you grant nothing. Ask its admin for a rule that names one of your groups.")
	}
	request.Permissions, request.Approval = distinct(request.Permissions), distinct(request.Approval)
	grant = store.IssuedGrant{
		Name: grantPrefix + randomSuffix(), Time: now,
		Spec: v1alpha1.ToolGrantSpec{Owner: person.Name, Permissions: request.Permissions, Condition: request.Condition},
	}
	if grant.Spec.Subjects, err = subjects(snapshot, request); err != nil {
		return grant, err
	}
	if err := checkPermissions(snapshot, request, delegable); err != nil {
		return grant, err
	}
	if len(request.Approval) > 0 {
		grant.Spec.Approval = &v1alpha1.Approval{Permissions: request.Approval}
	}
	lasts, err := duration(request.Duration, snapshot.Settings.MaxGrantDuration)
	if err != nil {
		return grant, err
	}
	grant.Spec.ExpiresAt = &metav1.Time{Time: now.Add(lasts)}
	if err := policy.CheckCondition(request.Condition); err != nil {
		return grant, invalid("condition: %v", err)
	}
	if credits := request.Credits; credits != nil {
		if credits.Limit < 0 || !slices.Contains([]v1alpha1.Resets{"", v1alpha1.ResetsNever, v1alpha1.ResetsDaily, v1alpha1.ResetsMonthly}, credits.Resets) {
			return grant, invalid("credits: limit must not be negative, and resets is Never, Daily or Monthly.")
		}
		grant.Spec.Credits = &v1alpha1.GrantCredits{Credits: *credits}
	}
	grant.Credentials, err = s.seal(snapshot, grant, request.Credentials)
	return grant, err
}

func distinct(permissions []v1alpha1.Permission) []v1alpha1.Permission {
	return slices.Compact(slices.Sorted(slices.Values(permissions)))
}

func randomSuffix() string { return strings.ToLower(rand.Text()[:10]) }

// subjects returns nothing for a new agent, whose id is not known yet.
func subjects(snapshot *policy.Snapshot, request Request) ([]v1alpha1.Subject, error) {
	if (request.Caller == "") == (request.NewAgent == "") {
		return nil, invalid("Set exactly one of caller and new_agent.")
	}
	if request.NewAgent != "" {
		return nil, checkAgentID("new_agent", request.NewAgent)
	}
	subject, ok := policy.SubjectOf(request.Caller)
	if _, id, qualified := strings.Cut(subject.Name, "/"); !ok || qualified && (id == "" || id == "*") || !printable(request.Caller, maxCallerLength) {
		return nil, invalid("caller must be one caller: agent:<name>, registered:<id> or user:<issuer>/<id>.")
	}
	// A name that is free now could be somebody else's tomorrow.
	if !snapshot.Knows(subject) {
		return nil, invalid("caller: there is no %.200q.", request.Caller)
	}
	return []v1alpha1.Subject{subject}, nil
}

func checkPermissions(snapshot *policy.Snapshot, request Request, delegable []v1alpha1.Permission) error {
	if len(request.Permissions) == 0 || len(request.Permissions) > maxPermissions || len(request.Approval) > maxPermissions {
		return invalid("permissions must have 1 to %d entries, and approval at most as many.", maxPermissions)
	}
	for _, permission := range request.Permissions {
		if !policy.Within(permission, delegable) {
			return fault.New(fault.PermissionDenied, "The tenant's delegation rules do not let you grant %.200q.", permission)
		}
	}
	for field, list := range map[string][]v1alpha1.Permission{"permissions": request.Permissions, "approval": request.Approval} {
		for i, permission := range list {
			if len(snapshot.Grantable(list[i:i+1])) == 0 {
				return invalid("%s: %.200q matches no tool that takes a grant.", field, permission)
			}
		}
	}
	return nil
}

func duration(text string, longest time.Duration) (time.Duration, error) {
	if text == "" {
		return longest, nil
	}
	lasts, err := time.ParseDuration(text)
	switch {
	case err != nil || lasts < time.Second:
		return 0, invalid("duration must be a length of time, such as 90m or 168h.")
	case lasts > longest:
		return 0, fault.New(fault.PermissionDenied, "The tenant's delegation rules let a grant last %s at most.", longest)
	}
	return lasts, nil
}

// Revoke ends a grant that the person issued, or for an admin any that was issued. It has ended when Revoke returns.
func (s *Service) Revoke(ctx context.Context, person policy.Person, name string) error {
	if grant := s.State().Grant(name); grant != nil && !grant.Issued && (person.Admin || grant.Owner == person.Name) {
		return fault.New(fault.PermissionDenied, "The grant %q is a ToolGrant, which the gateway only reads. An admin revokes it with: grantway grant revoke %s", name, name)
	}
	err := store.ErrNotFound
	if printable(name, maxCallerLength) {
		err = s.Store.RevokeGrant(ctx, name, reach(person))
	}
	if errors.Is(err, store.ErrNotFound) {
		err = fault.New(fault.GrantNotFound, "You have no grant with that id.")
	} else if err == nil {
		s.Log.Info("A grant was revoked", "grant", name, "by", actor(person))
	}
	return s.commit(ctx, err)
}
