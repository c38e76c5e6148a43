package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

var errNotSSE = errors.New("the server's stream names no endpoint")

// connectSSE opens the stream of 2024-11-05's transport, which is the session, and learns from it where to post.
func (s *Server) connectSSE(ctx context.Context, l *link) error {
	defer context.AfterFunc(ctx, l.end)()
	exchange := s.newExchange(http.MethodGet, l, &l.holder)
	exchange.SetHeader("Accept", eventStream)
	events, endpoint := protocol.NewEventReader(exchange, backend.MaxResultBytes), new(rawjson.Buffer)

	err := s.credentials.Send(l.lifetime, exchange, &l.holder.Credentials, nil)
	if err == nil && exchange.Status() != http.StatusOK {
		err = &statusError{status: exchange.Status()}
	}
	if err == nil {
		if name, _ := events.Next(endpoint); name != "endpoint" {
			err = errNotSSE
		} else if l.target, err = s.client.Resolve(s.target, strings.TrimSpace(string(endpoint.Bytes))); err != nil {
			err = fmt.Errorf("the server's endpoint event points %w", err)
		}
	}
	if err != nil {
		exchange.Close()
		return err
	}

	l.overSSE = true
	l.listening.Store(true)
	go func() {
		defer exchange.Close()
		defer l.end()
		s.hearAll(l, events)
	}()
	return nil
}

// sendOverSSE posts a request, and waits for its response on the link's stream.
func (s *Server) sendOverSSE(ctx context.Context, p *pending, message *protocol.Message) (*backend.Result, error) {
	if err := s.tell(ctx, p.link, p.identity(), message); err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case response := <-p.response:
		return outcome(&response, nil)
	case <-p.link.lifetime.Done():
	}
	select {
	case response := <-p.response: // the last thing that the stream carried
		return outcome(&response, nil)
	default:
		return nil, errStreamEnded
	}
}
