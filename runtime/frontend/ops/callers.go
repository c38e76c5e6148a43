package ops

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/policy"
)

// Identity is the caller that an admin asks about.
type Identity struct {
	Caller string
	// Token picks one of an Agent's tokens by name.
	Token string
	// Groups are added to the caller's own, and Scopes stand in for its token's.
	Groups, Scopes []string
}

// Query returns the identity as the routes read it.
func (who Identity) Query() url.Values {
	return url.Values{"caller": {who.Caller}, "token": {who.Token}, "group": who.Groups, "scope": who.Scopes}
}

func identityIn(query url.Values) Identity {
	return Identity{query.Get("caller"), query.Get("token"), query["group"], query["scope"]}
}

// callers returns one for each token that the identity may mean: none for an Agent that has none.
func (l Live) callers(state *call.State, who Identity) ([]*policy.Caller, error) {
	var scopes []v1alpha1.Permission
	for _, scope := range who.Scopes {
		scopes = append(scopes, v1alpha1.Permission(scope))
	}
	switch subject, _ := policy.SubjectOf(who.Caller); {
	case who.Caller == policy.AnonymousName && len(who.Groups)+len(scopes) > 0:
		return nil, invalid("an anonymous caller has neither groups nor scopes")
	case who.Caller == policy.AnonymousName:
		anonymous, err := state.Authenticate(policy.Credential{}, time.Now())
		return []*policy.Caller{anonymous}, err
	case subject.Kind == v1alpha1.SubjectUser:
		return user(state, subject.Name, who.Groups, scopes)
	case subject.Kind == "":
		return nil, invalid("%q is not a caller; write agent:NAME, user:ISSUER/ID, registered:ID or anonymous", who.Caller)
	case !state.Knows(subject):
		return nil, invalid("there is no %s; see `grantway agent list`", who.Caller)
	}

	var callers []*policy.Caller
	for _, caller := range state.Callers() {
		if caller.Name == who.Caller && cmp.Or(who.Token, caller.Token) == caller.Token {
			callers = append(callers, state.Suppose(caller, who.Groups, scopes))
		}
	}
	if who.Token != "" && len(callers) == 0 {
		// What was given is not quoted back, since it may be the token itself.
		return nil, invalid("%s has no token of that name; `grantway agent list` shows the names", who.Caller)
	}
	return callers, nil
}

// user is the caller that a token of the issuer's would make.
func user(state *call.State, name string, groups []string, scopes []v1alpha1.Permission) ([]*policy.Caller, error) {
	issuerName, id, _ := strings.Cut(name, "/")
	issuer := state.Settings.Issuer(issuerName)
	if issuer == nil || id == "" {
		return nil, invalid("a user is written user:ISSUER/ID, with the name of one of the Tenant's issuers; %q is not", policy.UserPrefix+name)
	}
	person := policy.Person{Name: policy.UserPrefix + name, Since: time.Now()}
	for _, group := range groups {
		person.Groups = append(person.Groups, issuerName+"/"+strings.TrimPrefix(group, issuerName+"/"))
	}
	return []*policy.Caller{state.User(person, issuerName, slices.Concat(scopes, issuer.ImpliedScopes), time.Time{})}, nil
}

// Agent is an Agent or a registered agent. It holds nothing of a token but its name.
type Agent struct {
	Caller string `json:"caller"`
	// State is Active, Disabled or NoActiveToken.
	State  string   `json:"state"`
	Groups []string `json:"groups"`
	// Tokens are those that work.
	Tokens []Token `json:"tokens"`
	// Name is what a registered agent calls itself, and Owner the person who made it, if any.
	Name  string `json:"name,omitempty"`
	Owner string `json:"owner,omitempty"`
}

// Token is one of an agent's tokens.
type Token struct {
	Name   string                `json:"name"`
	Scopes []v1alpha1.Permission `json:"scopes"`
}

func (l Live) describeAgents(state *call.State) []Agent {
	tokens, groups, now := map[string][]Token{}, map[string][]string{}, time.Now()
	for _, caller := range state.Callers() {
		if groups[caller.Name] = caller.Groups; caller.Works(now) {
			tokens[caller.Name] = append(tokens[caller.Name], Token{caller.Token, caller.Scopes()})
		}
	}
	agents := []Agent{}
	add := func(agent Agent, disabled bool) {
		agent.State, agent.Tokens, agent.Groups = policy.StateActive, append([]Token{}, tokens[agent.Caller]...), append([]string{}, agent.Groups...)
		if len(agent.Tokens) == 0 {
			if agent.State = policy.ReasonNoTokens; disabled {
				agent.State = policy.ReasonDisabled
			}
		}
		agents = append(agents, agent)
	}
	for _, agent := range l.Resources().Agents {
		add(Agent{Caller: policy.AgentPrefix + agent.Name, Groups: agent.Spec.Groups}, agent.Spec.Disabled || agent.Spec.DisabledAt != nil)
	}
	for _, agent := range state.Issued.Agents {
		caller := policy.RegisteredPrefix + agent.ID
		add(Agent{Caller: caller, Groups: groups[caller], Name: agent.Name, Owner: agent.Owner}, agent.Disabled)
	}
	slices.SortFunc(agents, func(a, b Agent) int { return cmp.Compare(a.Caller, b.Caller) })
	return agents
}
