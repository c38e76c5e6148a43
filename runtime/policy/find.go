package policy

import (
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/protocol"
)

// Target is what a request is aimed at.
type Target struct {
	// Method is "" for a tool call.
	Method string
	// Name is the listed name of a tool or prompt. For a resource or template, URI is set instead.
	Name, URI string
	// LinkedFrom is the server whose result gave out the URI, if that is known.
	LinkedFrom string
}

// Find returns the target if the caller's token reaches it, with the name or URI that its
// server knows it by. If it exists, it comes back beside any error, for the audit log.
func (s *Snapshot) Find(caller *Caller, target Target) (tool *Tool, own string, err error) {
	tool, own = s.resolve(target)
	switch {
	case tool != nil && caller.tokenAllows(tool):
		return tool, own, nil
	case caller.Anonymous():
		// The same answer for every name, so that strangers learn none.
		return tool, "", Unauthenticated()
	case tool != nil:
		err := fault.New(fault.InsufficientScope, "The token lacks the scope %q, which %s needs. Use a token that has it.", tool.Permission, tool.Name)
		err.Scope = tool.Permission
		return tool, "", err
	case target.Method == "":
		return nil, "", fault.New(fault.UnknownTool, "There is no tool named %.128q. List the tools to see which you can call.", target.Name)
	case target.URI != "":
		return nil, "", fault.New(fault.UnknownResource, "No server offers %s for %.300q.", target.Method, target.URI)
	default:
		return nil, "", fault.New(fault.UnknownPrompt, "No server offers %s for a prompt named %.128q.", target.Method, target.Name)
	}
}

func (s *Snapshot) resolve(target Target) (*Tool, string) {
	if target.Method == "" {
		return s.tools[target.Name], ""
	}
	if target.URI == "" {
		found, ok := s.prompts[target.Name]
		switch {
		case !ok:
			return nil, ""
		case target.Method == protocol.MethodComplete:
			return found.server.completePrompt, found.Definition.Name
		default:
			return found.Tool, found.Definition.Name
		}
	}

	server, own := s.uris.claimant(target.URI)
	if server == nil && own == target.URI {
		for name, candidate := range s.uris.servers {
			if name == target.LinkedFrom || len(s.uris.servers) == 1 {
				server = candidate
			}
		}
	}
	switch {
	case server == nil:
		return nil, ""
	case target.Method == protocol.MethodSubscribe:
		return server.subscribe, own
	case target.Method == protocol.MethodComplete:
		return server.completeResource, own
	default:
		return server.read, own
	}
}

// Unauthenticated is the refusal of a caller that needs a token and sent none.
func Unauthenticated() error {
	return fault.New(fault.Unauthenticated, "This needs a token. Send it as Authorization: Bearer <token>, or as X-API-Key.")
}

// HasPublicTools reports whether an anonymous caller can do anything at all.
func (s *Snapshot) HasPublicTools() bool { return s.hasPublic }
