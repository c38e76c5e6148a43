package rest

import (
	"net/http"
	"strings"

	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/run"
)

// AgentPath is the root of the agent loop's routes.
const AgentPath = "/api/v1/agent"

const (
	runPath      = AgentPath + "/run"
	runToolsPath = AgentPath + "/tools"
)

// Agent serves the agent loop. Its replies have no envelope, though its failures do.
type Agent struct {
	API
	Runner run.Runner
}

// Serve implements frontend.Interface.
func (a Agent) Serve(x *frontend.Exchange) {
	var err error
	switch strings.TrimSuffix(x.HTTP.URL.Path, "/") {
	case runPath:
		err = a.run(x)
	case runToolsPath:
		err = list(x, appendRunTools)
	default:
		a.API.Serve(x)
	}
	if err != nil {
		a.Fail(x, err)
	}
}

func (a Agent) run(x *frontend.Exchange) error {
	if x.HTTP.Method != http.MethodPost {
		return wrongMethod(x, http.MethodPost, "This route takes POST.")
	}
	outcome, err := a.Runner.Run(x.HTTP.Context(), &x.Request, func() (run.Task, error) {
		task := run.Task{GrantID: x.GrantID(), Key: x.Key()}
		err := readInto(x, &task)
		return task, err
	})
	if err == nil {
		x.Reply(http.StatusOK, func(dst []byte) []byte { return append(append(dst, rawjson.Marshal(outcome)...), '\n') })
	}
	return err
}

func appendRunTools(dst []byte, x *frontend.Exchange, view *policy.View) []byte {
	type brief struct {
		Name        string `json:"name"`
		Description string `json:"description"`
	}
	var reply struct {
		Enabled   bool    `json:"enabled"`
		Data      []brief `json:"data"`
		MaxRounds int32   `json:"max_rounds"`
	}
	for _, tool := range view.Listed {
		reply.Data = append(reply.Data, brief{tool.Name, tool.Description()})
	}
	if settings := x.State.Settings.AgentRun; settings != nil {
		reply.Enabled, reply.MaxRounds = true, settings.MaxRounds
	}
	return append(append(dst, rawjson.Marshal(reply)...), '\n')
}
