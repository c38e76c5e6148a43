// Package protocol holds what MCP prescribes for clients and servers alike.
package protocol

import (
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/grantway/grantway/runtime/rawjson"
)

// The revisions. As dates, they compare in order.
const (
	Rev20241105 = "2024-11-05"
	Rev20250326 = "2025-03-26"
	Rev20250618 = "2025-06-18"
	Rev20251125 = "2025-11-25"
	Rev20260728 = "2026-07-28"
)

// Revisions are those that a gateway serves, newest first.
var Revisions = []string{Rev20260728, Rev20251125, Rev20250618, Rev20250326}

// Modern reports whether a revision is of the era with no handshake and no sessions.
func Modern(revision string) bool { return revision >= Rev20260728 }

// The methods that the gateway relays, under permissions, limits and audit.
const (
	MethodCallTool     = "tools/call"
	MethodGetPrompt    = "prompts/get"
	MethodReadResource = "resources/read"
	MethodSubscribe    = "resources/subscribe"
	MethodComplete     = "completion/complete"
)

// Header names, in Go's canonical form.
const (
	HeaderVersion     = "Mcp-Protocol-Version"
	HeaderSession     = "Mcp-Session-Id"
	HeaderMethod      = "Mcp-Method"
	HeaderName        = "Mcp-Name"
	HeaderParamPrefix = "Mcp-Param-"
)

// Keys of _meta in the modern era.
const (
	MetaVersion      = "io.modelcontextprotocol/protocolVersion"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaClientInfo   = "io.modelcontextprotocol/clientInfo"
	MetaLogLevel     = "io.modelcontextprotocol/logLevel"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
	MetaServerInfo   = "io.modelcontextprotocol/serverInfo"
)

// JSON-RPC error codes.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603

	// These two must not reach a modern client.
	CodeLegacyResourceNotFound = -32002
	CodeLegacyURLElicitation   = -32042

	CodeHeaderMismatch     = -32020
	CodeMissingCapability  = -32021
	CodeUnsupportedVersion = -32022
)

// Error is a JSON-RPC error.
type Error struct {
	Code    int
	Message string
	// Data is raw JSON, or empty.
	Data []byte
}

// Error leaves the message out: a peer wrote it, and may have repeated a credential in it.
func (e *Error) Error() string { return "JSON-RPC error " + strconv.Itoa(e.Code) }

// stampedVersion is set by the linker, in `make dist` and the Dockerfile.
var stampedVersion string

// Version is the release, or else the commit's version as the go command gives it.
var Version = version()

func version() string {
	if stampedVersion != "" {
		return stampedVersion
	}
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		return build.Main.Version[1:]
	}
	return "dev"
}

// Implementation is how the gateway introduces itself, to clients and upstreams alike.
var Implementation = rawjson.Object{
	{Key: "name", Value: rawjson.String("grantway")},
	{Key: "version", Value: rawjson.String(Version)},
}.JSON()
