package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/tooldef"
)

// maxNamedGrants bounds the grants that a grant_ambiguous error names.
const maxNamedGrants = 20

// Call is what a caller asks of one tool.
type Call struct {
	Caller *Caller
	Tool   *Tool
	// Arguments loses the gateway's own arguments, and is then what may be forwarded.
	Arguments *rawjson.Arguments
	// GrantID and Key are the grant and the idempotency key from outside the arguments, or "".
	GrantID, Key string
	Now          time.Time
}

// tokenAllows is the first half of the rule: what the caller's token lets it reach.
func (c *Caller) tokenAllows(tool *Tool) bool {
	switch tool.Access {
	case v1alpha1.AccessPublic, accessAnyone:
		return true
	case accessSignedIn:
		return !c.Anonymous()
	default:
		return covers(c.scopes, tool.Permission) && (!c.needsGrant || tool.Access == v1alpha1.AccessGrant)
	}
}

// allows is the second half, for a tool that needs a grant.
func (g *Grant) allows(tool *Tool, now time.Time) bool {
	return g.active(now) && covers(g.Spec.Permissions, tool.Permission)
}

// Decision is leave to make a call.
type Decision struct {
	// Grant is the one that the call runs under, or nil for a tool that needs none. If the caller
	// picked a grant of its own, it is set beside an error too, so that its owner sees the attempt.
	Grant *Grant
	// Key is the idempotency key, or "".
	Key string
	// ApprovalTTL is 0 unless a person must approve the call.
	ApprovalTTL time.Duration
	// HeldBy names the grants that ask for that approval.
	HeldBy []string
}

// Decide finishes what Find began.
func (call Call) Decide() (d Decision, err error) {
	key := call.takeKey()
	var argument any
	if !call.Tool.Definition.Declares(tooldef.GrantArgument) {
		argument = call.Arguments.Take(tooldef.GrantArgument)
	}
	grantID, err := PickGrant(call.GrantID, argument)

	var covering []*Grant
	if err == nil && call.Tool.Access == v1alpha1.AccessGrant {
		covering, d.Grant, err = call.coveringGrants(grantID)
	}
	if err == nil {
		err = call.validate()
	}
	if err == nil {
		d.Key, err = call.checkKey(key)
	}
	if err != nil || covering == nil {
		return d, err
	}

	known := &facts{args: call.Arguments.Values, tool: call.Tool.Name, caller: call.Caller.Name, now: call.Now}
	chosen, err := call.choose(covering, known)
	if err != nil {
		return d, err
	}
	d.Grant = chosen
	d.ApprovalTTL, d.HeldBy = call.approval(chosen.Owner, known)
	return d, nil
}

// approval looks at all of the owner's grants that allow the call, so that picking another is no way around an approval.
func (call Call) approval(owner string, known *facts) (shortest time.Duration, heldBy []string) {
	for _, grant := range call.Caller.approving(owner, call.Tool, call.Now) {
		approval := grant.Spec.Approval
		if len(approval.Permissions) > 0 && !covers(approval.Permissions, call.Tool.Permission) {
			continue
		}
		// Nor are arguments that its condition can't read.
		if grant.condition.mayHold(known) {
			ttl := approval.TTL.Or(time.Hour)
			shortest, heldBy = min(cmp.Or(shortest, ttl), ttl), append(heldBy, grant.Name)
		}
	}
	return shortest, heldBy
}

// PickGrant returns the grant that a header and a grant_id argument agree on. Either may be absent.
func PickGrant(header string, argument any) (string, error) {
	picked, isString := argument.(string)
	switch {
	case argument == nil || argument == "":
		return header, nil
	case !isString:
		return "", fault.New(fault.InvalidArguments, "grant_id must be a string: the name of one of your grants.")
	case header != "" && header != picked:
		return "", fault.New(fault.InvalidArguments, "The call names two different grants, by grant_id or the Grantway-Grant header. Name only one.")
	default:
		return picked, nil
	}
}

func (call Call) coveringGrants(grantID string) (covering []*Grant, picked *Grant, err error) {
	if grantID == "" {
		covering = call.Caller.allowing(call.Tool, call.Now)
	} else if grant := call.Caller.grantNamed(grantID); grant != nil && grant.active(call.Now) {
		if picked = grant; grant.allows(call.Tool, call.Now) {
			covering = []*Grant{grant}
		}
	}
	switch {
	case grantID != "" && picked == nil:
		return nil, nil, fault.New(fault.GrantNotFound, "You hold no active grant with that grant_id. Leave it out, or pick one of your own.")
	case len(covering) > 0:
		return covering, picked, nil
	case grantID != "":
		return nil, picked, fault.New(fault.PermissionDenied, "The grant %q does not allow %q. Pick another, or ask its owner to add the permission.", grantID, call.Tool.Permission)
	default:
		return nil, nil, fault.New(fault.PermissionDenied, "No active grant allows you %q. Ask an owner to grant it; a retry will not help until then.", call.Tool.Permission)
	}
}

func (call Call) validate() error {
	if err := call.Tool.Definition.Validate(call.Arguments.Values); err != nil {
		return fault.New(fault.InvalidArguments, "Invalid arguments, so nothing ran. Correct them and call again. %v", err)
	}
	return nil
}

// choose takes the first by name of the grants whose condition holds, unless that would be a guess between owners.
func (call Call) choose(covering []*Grant, known *facts) (*Grant, error) {
	allowing := slices.DeleteFunc(covering, func(g *Grant) bool { return !g.condition.holds(known) })
	if len(allowing) == 0 && known.lookalike != "" {
		return nil, fault.New(fault.PermissionDenied, "The key %.100q differs only in case from one that your grant's condition reads. Remove it, or spell it as the schema does.", known.lookalike)
	}
	if len(allowing) == 0 {
		return nil, fault.New(fault.PermissionDenied, "Your grant for %q has a condition that this call does not meet. Change the arguments, or ask the owner.", call.Tool.Permission)
	}
	if !severalOwners(allowing) {
		return allowing[0], nil
	}

	var choices []string
	for _, grant := range allowing[:min(len(allowing), maxNamedGrants)] {
		choices = append(choices, fmt.Sprintf("%q (owner %q)", grant.Name, grant.Owner))
	}
	if more := len(allowing) - len(choices); more > 0 {
		choices = append(choices, fmt.Sprintf("and %d more", more))
	}
	return nil, fault.New(fault.GrantAmbiguous, "Grants of several owners allow this call. Call again with grant_id set to one of: %s.", strings.Join(choices, ", "))
}

func byName(a, b *Grant) int { return strings.Compare(a.Name, b.Name) }

// distinct sorts grants by name, and drops repeats.
func distinct(grants []*Grant) []*Grant {
	slices.SortFunc(grants, byName)
	return slices.Compact(grants)
}

func severalOwners(grants []*Grant) bool {
	return slices.ContainsFunc(grants, func(g *Grant) bool { return g.Owner != grants[0].Owner })
}
