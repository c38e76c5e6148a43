package rest

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/frontend/a2a"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
)

// appendAgentsDocument tells an agent that knows only the gateway's URL how to use it.
func appendAgentsDocument(dst []byte, x *frontend.Exchange, view *policy.View) []byte {
	settings := &x.State.Settings
	document := object{
		"name":   settings.Tenant,
		"url":    settings.URL,
		"caller": x.Caller.Name,
		"authentication": object{
			"headers":     []string{"Authorization: Bearer <token>", "X-API-Key: <token>"},
			"description": "The tools listed here are those that this request's token can call. Without a token, they are the public ones.",
		},
		"mcp":   object{"url": settings.URL + settings.MCPPaths[0], "transport": "streamable-http", "versions": settings.Revisions},
		"rest":  object{"url": settings.URL + toolsPath, "openapi": settings.URL + openAPIPath},
		"a2a":   object{"url": settings.URL + a2a.Path, "card": settings.URL + a2a.CardPath},
		"tools": jsontext.Value(frontend.AppendTools(nil, view.Listed, view.Style(false))),
	}
	if instructions := x.State.InstructionsFor(x.Caller); instructions != "" {
		document["instructions"] = instructions
	}
	if settings.Registration != nil {
		document["registration"] = object{"url": settings.URL + registerPath}
	}
	if settings.AgentRun != nil {
		document["agent_run"] = object{"url": settings.URL + runPath, "tools": settings.URL + runToolsPath, "max_rounds": settings.AgentRun.MaxRounds}
	}
	if len(settings.Issuers) > 0 {
		document["oauth"] = object{"protected_resource_metadata": settings.URL + frontend.ResourceMetadataPath}
	}
	return append(dst, rawjson.Marshal(document)...)
}
