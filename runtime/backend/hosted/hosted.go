// Package hosted reaches an MCP server that Grantway runs. It is the remote
// client pointed at a bridge: in the server's pod, or without a cluster in this process.
package hosted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/backend/remote"
	"github.com/grantway/grantway/runtime/bridge"
	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/upstream"
)

const (
	troubleTimeout  = 2 * time.Second
	maxTroubleBytes = 4096
)

// Server is the backend of a hosted source.
type Server struct {
	*remote.Server
	bridge endpoint
	stdio  bool
	// client asks the bridge itself.
	client *upstream.Client
}

// endpoint is a bridge, and what admits the gateway to it.
type endpoint struct {
	host, credential string
	// stop ends a bridge that runs in this process.
	stop func()
}

// New returns the backend of a server whose Source.Hosted is set. It starts no command.
func New(server *policy.Server, guard *egress.Guard, adminTokenFile string, log logr.Logger) (*Server, error) {
	source := *server.Source
	s := &Server{stdio: source.Hosted.Transport != v1alpha1.TransportHTTP}
	var err error
	if source.Hosted.Namespace == "" {
		s.bridge, err = startBridge(&source, log.WithValues("server", server.Name))
	} else {
		s.bridge, err = bridgeInPod(server, adminTokenFile)
	}
	if err != nil {
		return nil, err
	}

	origin := &url.URL{Scheme: "http", Host: s.bridge.host}
	source.Remote = &v1alpha1.RemoteSource{URL: origin.String() + cmp.Or(source.Hosted.Path, "/mcp")}
	if s.Server, err = remote.New(&source, guard, remote.Options{Decorate: s.decorate, NoRoots: true}); err != nil {
		s.bridge.stop()
		return nil, err
	}
	s.client = upstream.NewClient(origin, &policy.Source{}, guard)
	return s, nil
}

// bridgeInPod reads the admin token once, since a new one restarts the gateway.
func bridgeInPod(server *policy.Server, adminTokenFile string) (endpoint, error) {
	token, err := os.ReadFile(adminTokenFile)
	if err != nil {
		return endpoint{}, fmt.Errorf("reading the gateway's admin token: %w", err)
	}
	return endpoint{
		host:       policy.HostedName(server.Name) + "." + server.Source.Hosted.Namespace + ".svc",
		credential: bridge.Credential(strings.TrimSpace(string(token)), server.Name),
		stop:       func() {},
	}, nil
}

func (s *Server) decorate(exchange *upstream.Exchange, identity *backend.Identity) {
	exchange.SetHeader(bridge.HeaderCredential, s.bridge.credential)
	switch {
	case !s.stdio || identity.Caller == "":
	case identity.Anonymous:
		exchange.SetHeader(bridge.HeaderParty, identity.RequestID)
		exchange.SetHeader(bridge.HeaderOnce, "true")
	default:
		var party []byte
		for _, part := range []string{identity.Caller, identity.CallerUID, identity.Owner, identity.Credentials.ID} {
			party = strconv.AppendQuoteToASCII(party, part)
		}
		exchange.SetHeader(bridge.HeaderParty, string(party))
	}
	if own := identity.Credentials.Owner; own != nil && s.stdio {
		changes := bridge.Changes(slices.Clone(own.Withheld))
		for _, variable := range own.Env {
			changes = append(changes, variable.Name+"="+variable.Value)
		}
		exchange.SetHeader(bridge.HeaderEnv, changes.Header())
	}
}

// Discover lists what the server offers. If that fails, the bridge usually knows better why.
func (s *Server) Discover(ctx context.Context) (backend.Listing, error) {
	listing, err := s.Server.Discover(ctx)
	if err != nil {
		if trouble := s.trouble(ctx); trouble != "" {
			err = errors.New(trouble)
		}
	}
	return listing, err
}

func (s *Server) trouble(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, troubleTimeout)
	defer cancel()
	exchange := s.client.NewExchange(http.MethodGet, bridge.TroublePath)
	defer exchange.Close()
	s.decorate(exchange, &backend.Identity{})
	if exchange.Send(ctx, nil) != nil {
		return ""
	}
	if exchange.Status() != http.StatusOK {
		return "the server's pod does not admit this gateway yet; the operator replaces it after the admin Secret changes"
	}
	text, _ := io.ReadAll(io.LimitReader(exchange, maxTroubleBytes))
	return string(text)
}

// Close ends the sessions, and without a cluster the processes.
func (s *Server) Close() {
	s.Server.Close()
	s.client.Close()
	s.bridge.stop()
}
