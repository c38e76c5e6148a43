package backend

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/protocol"
)

// Relay is a backend that is itself an MCP server, and so has more to say than results.
type Relay interface {
	Backend

	// OnChange registers, before any other use, what to call when the server says that a list has changed.
	OnChange(func())
	// Subscribe returns once the server has agreed. Until lifetime ends, it then
	// calls updated, which must not block, with the URI of each change.
	Subscribe(ctx, lifetime context.Context, identity Identity, uri string, updated func(uri string)) error
	// Answer takes a client's response to the server that asked. Any replica can do so.
	Answer(ctx context.Context, question *Question, response *protocol.Message) error
}

// Client is what a call's client can take part in. The zero value only waits for the result.
type Client struct {
	Modern    bool
	Abilities protocol.Abilities
	// Stream is nil if the client takes no stream.
	Stream        Stream
	ProgressToken jsontext.Value
	// LogLevel is "" if the client has named none.
	LogLevel string

	// InputResponses and RequestState continue a call that takes several rounds.
	InputResponses jsontext.Value
	RequestState   string

	// Address returns the id under which the client is asked a question.
	Address func(*Question) jsontext.Value
}

// Stream carries messages to a client while its call runs. It is safe for concurrent use.
type Stream interface{ Send(*protocol.Message) }

// Question is where the answer to a server's own request must go.
type Question struct {
	ID       jsontext.Value `json:"id"`
	Revision string         `json:"revision"`
	Session  string         `json:"session,omitempty"`
	Target   string         `json:"target"`
	Identity Identity       `json:"identity"`
}
