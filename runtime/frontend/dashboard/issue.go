package dashboard

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/delegation"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
)

const (
	// maxChoices bounds the permissions and the agents that the form offers. Others can be searched for, or typed.
	maxChoices      = 200
	defaultDuration = 7 * day
)

type permission = v1alpha1.Permission

// grantForm is the form for a new grant, with what has been entered so far.
type grantForm struct {
	Error     string
	Values    url.Values
	Agents    []string
	Groups    []choiceGroup
	Durations []durationChoice
	Slots     []policy.Slot
	// Unlisted counts the permissions that there was no room for.
	Unlisted int
}

// Has reports whether a box was ticked.
func (f grantForm) Has(name, value string) bool { return slices.Contains(f.Values[name], value) }

// choiceGroup has the permissions that start alike, which as a rule are one server's.
type choiceGroup struct {
	Name string
	// All is the pattern for the whole group, or "" if the owner may not grant that.
	All     string
	Choices []choice
}

type choice struct {
	Permission string
	// Tool is one that needs the permission, or nil if only resources or prompts do.
	Tool *toolRow
}

type durationChoice struct{ Value, Label string }

func (v *visit) showGrantForm() error {
	values := url.Values{"who": {"known"}, "caller": {v.param("caller")}, "duration": {min(defaultDuration, v.State.Settings.MaxGrantDuration).String()}}
	return v.renderGrantForm(http.StatusOK, grantForm{Values: values})
}

func (v *visit) renderGrantForm(status int, form grantForm) error {
	delegable := v.State.Delegable(v.person.Name, v.person.Groups)
	if v.person.Name == "" {
		return fault.New(fault.PermissionDenied, "A grant made here is on behalf of who signed in, and a link signs in nobody in particular. Use: grantway grant create")
	} else if len(delegable) == 0 {
		return fault.New(fault.PermissionDenied, "The tenant's delegation rules let you grant nothing. Ask its admin for a rule that names one of your groups.")
	}
	form.Agents, form.Durations = v.grantableAgents(), durationChoices(v.State.Settings.MaxGrantDuration)
	if len(form.Agents) == 0 {
		form.Values.Set("who", "new")
	}

	tools := map[string]*policy.Tool{}
	servers := map[string]bool{}
	for _, tool := range slices.Backward(v.State.Tools()) {
		if tool.Access == v1alpha1.AccessGrant && policy.Within(permission(tool.Permission), delegable) {
			tools[tool.Permission], servers[tool.Server] = tool, true
		}
	}
	form.Slots = filtered(v.State.Slots, func(slot policy.Slot) bool { return servers[slot.Server] })

	wanted := v.search("q")
	names := filtered(v.State.Grantable(delegable), func(name string) bool { return wanted(name) })
	form.Unlisted = max(0, len(names)-maxChoices)
	for _, name := range names[:len(names)-form.Unlisted] {
		form.offer(name, tools[name], delegable)
	}
	return v.render(status, "issue", "New grant", form)
}

func (f *grantForm) offer(name string, tool *policy.Tool, delegable []permission) {
	group, _, prefixed := strings.Cut(name, ":")
	if !prefixed {
		group = "Other"
	}
	at := slices.IndexFunc(f.Groups, func(g choiceGroup) bool { return g.Name == group })
	if at < 0 {
		at, f.Groups = len(f.Groups), append(f.Groups, choiceGroup{Name: group})
		if all := group + ":*"; prefixed && policy.Within(permission(all), delegable) {
			f.Groups[at].All = all
		}
	}
	next := choice{Permission: name}
	if tool != nil {
		next.Tool = new(newToolRow(tool))
	}
	f.Groups[at].Choices = append(f.Groups[at].Choices, next)
}

// grantableAgents are the owner's own and the tenant's Agents. What others have registered is not for an owner to browse.
func (v *visit) grantableAgents() (names []string) {
	for _, agent := range v.Owners.Agents(v.person) {
		if !agent.Disabled {
			names = append(names, policy.RegisteredPrefix+agent.ID)
		}
	}
	own := len(names)
	for ref, status := range v.Report().Statuses {
		if ref.Kind == v1alpha1.KindAgent && status.Reason != policy.ReasonDisabled {
			names = append(names, policy.AgentPrefix+ref.Name)
		}
	}
	slices.Sort(names[own:])
	return names[:min(len(names), maxChoices)]
}

func durationChoices(longest time.Duration) (choices []durationChoice) {
	for _, d := range []time.Duration{time.Hour, 8 * time.Hour, day, defaultDuration, 30 * day, 90 * day} {
		if d < longest {
			choices = append(choices, durationChoice{d.String(), span(d)})
		}
	}
	return append(choices, durationChoice{longest.String(), span(longest)})
}

// issueGrant answers with the page itself, and no redirect, so that a new token is kept nowhere on the way.
func (v *visit) issueGrant() error {
	var made delegation.Issuance
	request, err := v.grantRequest()
	if err == nil {
		made, err = v.Owners.Issue(v.ctx, v.person, request)
	}
	if err != nil {
		refusal := fault.From(err)
		if refusal.Code != fault.InvalidArguments && refusal.Code != fault.PermissionDenied {
			return err
		}
		return v.renderGrantForm(refusal.Code.Status(), grantForm{Error: refusal.Message, Values: v.form})
	}
	if made.AgentToken == "" {
		return v.redirect(grantsPath + "?done=issued")
	}
	v.HTTP.URL.Path = grantsPath // where its forms lead back to
	return v.render(http.StatusCreated, "token", "Your new agent", struct {
		Card  grantCard
		Token string
	}{newGrantCard(made.Grant), made.AgentToken})
}

func (v *visit) grantRequest() (delegation.Request, error) {
	field := func(name string) string { return strings.TrimSpace(strings.ReplaceAll(v.form.Get(name), "\r\n", "\n")) }
	request := delegation.Request{Duration: field("duration"), Condition: field("condition")}
	if field("who") == "new" {
		request.NewAgent = field("new_agent")
	} else if request.Caller = field("caller"); request.Caller != "" && !strings.Contains(request.Caller, ":") {
		request.Caller = policy.AgentPrefix + request.Caller
	}
	typed := strings.FieldsFunc(field("more"), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for _, name := range slices.Concat(v.form["allow"], typed) {
		request.Permissions = append(request.Permissions, permission(name))
	}
	for _, name := range v.form["ask"] {
		// A box may still be ticked beside a permission that no longer is.
		asked := []permission{permission(name)}
		if policy.Within(asked[0], request.Permissions) || slices.ContainsFunc(request.Permissions, func(p permission) bool { return policy.Within(p, asked) }) {
			request.Approval = append(request.Approval, asked[0])
		}
	}
	for _, slot := range v.State.Slots {
		if value := field(credentialField(slot)); value != "" {
			request.Credentials = append(request.Credentials, delegation.Credential{Slot: slot, Value: policy.Secret(value)})
		}
	}
	if text := field("credits"); text != "" {
		limit, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return request, fault.New(fault.InvalidArguments, "The cap on credits must be a whole number.")
		}
		request.Credits = &v1alpha1.Credits{Limit: limit, Resets: v1alpha1.Resets(field("resets"))}
	}
	switch {
	case request.Caller == "" && request.NewAgent == "":
		return request, fault.New(fault.InvalidArguments, "Name the agent that the grant is for.")
	case len(request.Permissions) == 0:
		return request, fault.New(fault.InvalidArguments, "Tick at least one thing that the agent may do.")
	default:
		return request, nil
	}
}

func credentialField(slot policy.Slot) string {
	return "credential:" + slot.Server + ":" + string(slot.Header) + string(slot.Env)
}
