// Package clients knows the configuration files of MCP clients: it writes
// the entry for a gateway, and turns the servers that a file lists into resources.
package clients

import (
	"encoding/json"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/grantway/grantway/runtime/policy"
)

// TokenVariable is where clients and commands find an agent's token, so that no file need hold it.
const TokenVariable = "GRANTWAY_TOKEN"

// Connection is how a client is to reach a gateway.
type Connection struct {
	// Name is what the client calls the server, and URL is the gateway's own.
	Name, URL string
	// OAuth has the client sign its user in, where it would otherwise send a token.
	OAuth bool
}

// Client is a program that calls MCP servers.
type Client struct {
	Name string
	// File says where its configuration goes, and Token how it gets the token.
	File, Token string
	Config      func(Connection) ([]byte, error)
}

type object = map[string]any

const fromVariable = "Start it with the token in $" + TokenVariable + "."

// All are the clients whose files are known.
var All = []Client{
	{"claude-code", ".mcp.json, at the project's root", fromVariable, func(c Connection) ([]byte, error) {
		return c.under("mcpServers", c.withHeader(object{"type": "http"}, "${"+TokenVariable+"}"), object{})
	}},
	{"claude-desktop", "claude_desktop_config.json (Settings > Developer > Edit Config). It needs Node.js", "Put the token in place of YOUR_TOKEN.", claudeDesktop},
	{"cursor", ".cursor/mcp.json, in the project or in your home folder", fromVariable, func(c Connection) ([]byte, error) {
		return c.under("mcpServers", c.withHeader(object{}, "${env:"+TokenVariable+"}"), object{})
	}},
	{"vscode", ".vscode/mcp.json", "It asks for the token once, and stores it.", vsCode},
	{"codex", "~/.codex/config.toml", fromVariable, codex},
}

// endpoint asks for a 401 under OAuth, which starts the sign-in even where the tenant has public tools.
func (c Connection) endpoint() string {
	if c.OAuth {
		return c.URL + "/mcp?" + policy.SignInQuery
	}
	return c.URL + "/mcp"
}

func (c Connection) withHeader(server object, token string) object {
	if server["url"] = c.endpoint(); !c.OAuth {
		server["headers"] = object{"Authorization": "Bearer " + token}
	}
	return server
}

func (c Connection) under(key string, server, file object) ([]byte, error) {
	file[key] = object{c.Name: server}
	return json.MarshalIndent(file, "", "  ")
}

// claudeDesktop goes through mcp-remote, since that file can only start programs.
func claudeDesktop(c Connection) ([]byte, error) {
	server, args := object{"command": "npx"}, []string{"-y", "mcp-remote", c.endpoint()}
	if strings.HasPrefix(c.URL, "http:") {
		args = append(args, "--allow-http")
	}
	if !c.OAuth {
		// On Windows an argument is split at its spaces, so the value comes from a variable.
		args, server["env"] = append(args, "--header", "Authorization:${AUTH_HEADER}"), object{"AUTH_HEADER": "Bearer YOUR_TOKEN"}
	}
	server["args"] = args
	return c.under("mcpServers", server, object{})
}

func vsCode(c Connection) ([]byte, error) {
	file, input := object{}, c.Name+"-token"
	if !c.OAuth {
		file["inputs"] = []object{{"type": "promptString", "id": input, "description": "Token for " + c.Name, "password": true}}
	}
	return c.under("servers", c.withHeader(object{"type": "http"}, "${input:"+input+"}"), file)
}

// codex leaves out the header of the outer table, which a file may have only once.
func codex(c Connection) ([]byte, error) {
	server := object{"url": c.endpoint()}
	if !c.OAuth {
		server["bearer_token_env_var"] = TokenVariable
	}
	text, err := toml.Marshal(object{codexServers: object{c.Name: server}})
	return []byte(strings.TrimSpace(strings.TrimPrefix(string(text), "["+codexServers+"]"))), err
}
