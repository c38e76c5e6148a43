package delegation

import (
	"context"
	"slices"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

// Grant is a grant as its owner sees it. It holds no credential.
type Grant struct {
	ID    string `json:"grant_id"`
	Owner string `json:"owner"`
	// Callers are its subjects, written as callers are, or group:<name>.
	Callers []string `json:"callers"`
	// State is Active, or why it is not, and Problem says what is wrong with it, if anything.
	State   string `json:"state"`
	Problem string `json:"problem,omitempty"`
	// Issued is false for a ToolGrant, which can't be revoked through the gateway.
	Issued bool `json:"issued"`
	// Revocable is set for an issued grant that is in force, or that a change of the rules could bring back.
	Revocable   bool                  `json:"-"`
	Permissions []v1alpha1.Permission `json:"permissions"`
	// Effective are the permissions, of tools that exist, that the grant and its agents' scopes both hold now.
	Effective []string              `json:"effective_permissions"`
	ExpiresAt *time.Time            `json:"expires_at"`
	Condition string                `json:"condition,omitempty"`
	Approval  []v1alpha1.Permission `json:"approval,omitempty"`
	Credits   *v1alpha1.Credits     `json:"credits,omitempty"`
	// Credentials names the servers for which it has the owner's own.
	Credentials []string `json:"credentials,omitempty"`
	// Spent is all that was ever spent under it, and LastUsed the time of its last call that succeeded.
	Spent    int64      `json:"spent"`
	LastUsed *time.Time `json:"last_used"`
}

// Grants returns the grants of which a person is the owner, by name.
func (s *Service) Grants(ctx context.Context, person policy.Person) ([]Grant, error) {
	own := slices.DeleteFunc(s.State().Grants(), func(grant *policy.Grant) bool { return grant.Owner != person.Name })
	return s.Describe(ctx, own)
}

// Describe reports on some grants. It does not ask who may see them.
func (s *Service) Describe(ctx context.Context, grants []*policy.Grant) ([]Grant, error) {
	described := make([]Grant, 0, len(grants))
	if len(grants) == 0 {
		return described, nil
	}
	names := make([]string, len(grants))
	for i, grant := range grants {
		names[i] = grant.Name
	}
	found, err := s.Store.GrantUses(ctx, names)
	if err != nil {
		return nil, storeFault(err)
	}
	uses := make(map[[2]string]store.GrantUse, len(found))
	for _, use := range found {
		uses[[2]string{use.Grant, use.Owner}] = use
	}

	snapshot := s.State().Snapshot
	scopes := scopesByCaller(snapshot)
	for _, grant := range grants {
		next := describe(snapshot, scopes, grant)
		if use, used := uses[[2]string{grant.Name, grant.Owner}]; used {
			next.Spent, next.LastUsed = use.Spent, &use.Last
		}
		described = append(described, next)
	}
	return described, nil
}

// scopesByCaller has, for each agent, the scopes of all its tokens that work.
func scopesByCaller(snapshot *policy.Snapshot) map[string][]v1alpha1.Permission {
	scopes, now := map[string][]v1alpha1.Permission{}, time.Now()
	for _, caller := range snapshot.Callers() {
		if caller.Works(now) {
			scopes[caller.Name] = append(scopes[caller.Name], caller.Scopes()...)
		}
	}
	return scopes
}

func describe(snapshot *policy.Snapshot, scopes map[string][]v1alpha1.Permission, grant *policy.Grant) Grant {
	spec := grant.Spec
	described := Grant{
		ID: grant.Name, Owner: grant.Owner, State: grant.State(time.Now()), Issued: grant.Issued,
		Permissions: spec.Permissions, Condition: spec.Condition,
	}
	if len(grant.Status.Faults) > 0 || grant.Status.Reason == policy.ReasonNotDelegated {
		described.Problem = grant.Status.Message
	}
	described.Revocable = grant.Issued && described.State != policy.ReasonRevoked && described.State != policy.ReasonExpired
	if snapshot.CutShort(grant, time.Now()) {
		described.Revocable, described.Problem = true, "The tenant's maxDuration has ended it early. Unless you revoke it, it returns if that is raised."
	}
	if !grant.ExpiresAt.IsZero() {
		described.ExpiresAt = new(grant.ExpiresAt.UTC().Truncate(time.Second))
	}
	if spec.Approval != nil {
		if described.Approval = spec.Approval.Permissions; len(described.Approval) == 0 {
			described.Approval = []v1alpha1.Permission{"*"}
		}
	}
	if spec.Credits != nil {
		described.Credits = &spec.Credits.Credits
	}
	for _, own := range spec.Credentials {
		described.Credentials = append(described.Credentials, string(own.Server))
	}

	var reach []v1alpha1.Permission
	for _, subject := range spec.Subjects {
		name := policy.NameOf(subject)
		described.Callers, reach = append(described.Callers, name), append(reach, scopes[name]...)
		if subject.Kind == v1alpha1.SubjectGroup || subject.Kind == v1alpha1.SubjectUser {
			reach = append(reach, "*") // their scopes come with each token
		}
	}
	if described.State == policy.StateActive {
		described.Effective = slices.DeleteFunc(snapshot.Grantable(spec.Permissions), func(permission string) bool {
			return !policy.Within(v1alpha1.Permission(permission), reach)
		})
	}
	return described
}
