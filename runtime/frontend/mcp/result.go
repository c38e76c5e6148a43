package mcp

import (
	"bytes"
	"strconv"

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

	if !protocol.Modern(revision) {
		result.Delete("resultType")
	} else if result.Text("resultType") == "" {
		result.Set("resultType", complete)
	}
}

// hintCaching marks a result as the caller's alone. It lasts no time unless an
// upstream says otherwise of a resource, since a grant can end at any moment.
func hintCaching(result *rawjson.Object, modern bool) {
	if !modern {
		result.Delete("ttlMs")
		result.Delete("cacheScope")
		return
	}
	if _, err := strconv.ParseUint(string(result.Get("ttlMs")), 10, 53); err != nil {
		result.Set("ttlMs", jsontext.Value("0"))
	}
	result.Set("cacheScope", jsontext.Value(`"private"`))
}

// fitResult changes only what the client's revision would refuse.
func fitResult(result *rawjson.Object, method, revision string) {
	switch method {
	case protocol.MethodReadResource:
		hintCaching(result, protocol.Modern(revision))
	case protocol.MethodGetPrompt:
		spellOutLinks(result, "messages", revision, func(raw jsontext.Value) jsontext.Value {
			message, _ := rawjson.ParseObject(raw)
			if content := message.Get("content"); content != nil {
				message.Set("content", linkAsText(content))
			}
			return message.JSON()
		})
	case protocol.MethodCallTool:
		if structured := result.Get("structuredContent"); structured != nil && structured.Kind() != '{' && !protocol.Modern(revision) {
			if structured.Kind() != 'n' && len(result.Array("content")) == 0 {
				result.Set("content", rawjson.Array([]jsontext.Value{backend.TextBlock(structured)}))
			}
			result.Delete("structuredContent")
		}
		spellOutLinks(result, "content", revision, linkAsText)
	}
}

// spellOutLinks rewrites each element of a list, for a revision that has no resource links.
func spellOutLinks(result *rawjson.Object, key, revision string, rewrite func(jsontext.Value) jsontext.Value) {
	if revision >= protocol.Rev20250618 || !bytes.Contains(result.Get(key), []byte("resource_link")) {
		return
	}
	elements := result.Array(key)
	for i, element := range elements {
		elements[i] = rewrite(element)
	}
	result.Set(key, rawjson.Array(elements))
}

func linkAsText(raw jsontext.Value) jsontext.Value {
	if block, _ := rawjson.ParseObject(raw); block.Text("type") == "resource_link" {
		return backend.TextBlock(raw)
	}
	return raw
}
