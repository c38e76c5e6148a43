package mcp

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

var (
	complete = jsontext.Value(`"complete"`)
	ownMeta  = rawjson.Object{{Key: protocol.MetaServerInfo, Value: protocol.Implementation}}.JSON()
)

// stamp gives a result what its era demands of every result, and takes away
// the same marks from an upstream, so that a client can't tell which era that speaks.
func stamp(result *rawjson.Object, revision string) {
	meta := result.Object("_meta")
	meta.Delete(protocol.MetaServerInfo)
	switch modern := protocol.Modern(revision); {
	case modern && len(meta) == 0:
		result.Set("_meta", ownMeta)
	case modern:
		meta.Set(protocol.MetaServerInfo, protocol.Implementation)
		fallthrough
	case len(meta) > 0:
		result.Set("_meta", meta.JSON())
	default:
		result.Delete("_meta")
	}

	if protocol.Modern(revision) {
		result.Set("resultType", complete)
	} else {
		result.Delete("resultType")
	}
}

// fitToolResult changes only what the client's revision would refuse.
func fitToolResult(result *rawjson.Object, revision string) {
	if structured := result.Get("structuredContent"); structured != nil && structured.Kind() != '{' && !protocol.Modern(revision) {
		if structured.Kind() != 'n' && len(result.Array("content")) == 0 {
			result.Set("content", rawjson.Array([]jsontext.Value{backend.TextBlock(structured)}))
		}
		result.Delete("structuredContent")
	}
	if revision < protocol.Rev20250618 && bytes.Contains(result.Get("content"), []byte("resource_link")) {
		blocks := result.Array("content")
		for i, raw := range blocks {
			if block, _ := rawjson.ParseObject(raw); block.Text("type") == "resource_link" {
				blocks[i] = backend.TextBlock(raw)
			}
		}
		result.Set("content", rawjson.Array(blocks))
	}
}
