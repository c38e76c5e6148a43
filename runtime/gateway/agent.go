package gateway

import (
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/frontend/a2a"
	"github.com/grantway/grantway/runtime/frontend/rest"
	"github.com/grantway/grantway/runtime/model"
	"github.com/grantway/grantway/runtime/run"
)

// mountAgent adds the agent loop and A2A.
func (g *gateway) mountAgent(edge *frontend.Edge) {
	runner := run.Runner{Models: model.NewClient(&g.guard)}
	edge.Others[rest.AgentPath] = rest.Agent{Runner: runner}
	endpoint := a2a.Endpoint{Runner: runner, REST: edge.REST}
	edge.Others[a2a.Path], edge.Others[a2a.CardPath] = endpoint, endpoint
}
