package delegation

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

const (
	maxNameLength   = 100
	maxCallerLength = 512
)

var agentID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// Application is what an agent says to register.
type Application struct {
	Name        string `json:"name"`
	AgentID     string `json:"agent_id"`
	AcceptTerms bool   `json:"accept_terms"`
}

// Registered is an agent that has just registered.
type Registered struct {
	AgentID string `json:"agent_id"`
	Caller  string `json:"caller"`
	// AgentToken can't be had again.
	AgentToken string `json:"agent_token"`
}

// Check says what is wrong with an application, if anything.
func (a Application) Check() error {
	if !a.AcceptTerms {
		return invalid("accept_terms must be true. GET this route to read the terms.")
	}
	if strings.TrimSpace(a.Name) == "" || !printable(a.Name, maxNameLength) {
		return invalid("name must be one line of 1 to %d characters.", maxNameLength)
	}
	return checkAgentID("agent_id", a.AgentID)
}

func checkAgentID(field, id string) error {
	if !agentID.MatchString(id) {
		return invalid("%s must be 1 to 63 of A-Z, a-z, 0-9, '.', '_' and '-', and start with a letter or digit.", field)
	}
	return nil
}

func printable(text string, most int) bool {
	return utf8.ValidString(text) && utf8.RuneCountInString(text) <= most && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

// Register adds an agent whose application has been checked. Its token works when Register returns.
func (s *Service) Register(ctx context.Context, settings *policy.Registration, a Application) (Registered, error) {
	agent, token, err := s.addAgent(ctx, a.AgentID, a.Name, "", settings.MaxAgents)
	if err := s.commit(ctx, err); err != nil {
		return Registered{}, err
	}
	return Registered{agent.ID, policy.RegisteredPrefix + agent.ID, token}, nil
}

// addAgent gives the id a random end, so that nobody can claim a name that has been granted something.
func (s *Service) addAgent(ctx context.Context, id, name, owner string, limit int) (policy.IssuedAgent, string, error) {
	token := policy.NewToken()
	agent := policy.IssuedAgent{ID: id + "-" + randomSuffix(), Name: name, Owner: owner, Time: time.Now(), Token: policy.CredentialOf(token)}
	err := s.Store.AddAgent(ctx, agent, limit)
	switch {
	case errors.Is(err, store.ErrFull) && owner == "":
		err = fault.New(fault.PermissionDenied, "The tenant takes %d registered agents, and has no room for more. Ask its admin.", limit)
	case errors.Is(err, store.ErrFull):
		err = fault.New(fault.PermissionDenied, "An owner may have %d agents. Disable one first.", limit)
	case err == nil:
		s.Log.Info("An agent was registered", "agent", agent.ID, "owner", owner)
	}
	return agent, token, storeFault(err)
}

// Agents returns those that a person made, oldest first.
func (s *Service) Agents(person policy.Person) []policy.IssuedAgent {
	return slices.DeleteFunc(slices.Clone(s.State().Issued.Agents), func(agent policy.IssuedAgent) bool {
		return agent.Owner == "" || agent.Owner != person.Name
	})
}

// Disable stops, for good, an agent that the person made, or for an admin any registered agent.
func (s *Service) Disable(ctx context.Context, person policy.Person, id string) error {
	err := store.ErrNotFound
	if printable(id, maxCallerLength) {
		_, err = s.Store.DisableAgent(ctx, id, reach(person))
	}
	if errors.Is(err, store.ErrNotFound) {
		err = fault.New(fault.NotFound, "You have no agent with that id.")
	} else if err == nil {
		s.Log.Info("An agent was disabled", "agent", id, "by", actor(person))
	}
	return s.commit(ctx, err)
}
