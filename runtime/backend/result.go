package backend

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

// Result is an MCP result, with each member as the source wrote it.
type Result struct {
	rawjson.Object
	// Buffer is the memory that the members point into, or nil.
	Buffer *rawjson.Buffer
	// Uncertain marks a failure that a proxy reported, behind which the tool may have run.
	Uncertain bool
}

// Release ends the result's life, once it has been copied into a reply.
func (r *Result) Release() { r.Buffer.Release() }

// Structured returns the result of a source that answers with a JSON object.
func Structured(value jsontext.Value) *Result {
	return &Result{Object: rawjson.Object{
		{Key: "content", Value: rawjson.Array([]jsontext.Value{TextBlock(value)})},
		{Key: "structuredContent", Value: value},
	}}
}

// Failure returns the result of a tool that did not do its job.
func Failure(text string) *Result {
	return &Result{Object: rawjson.Object{
		{Key: "content", Value: rawjson.Array([]jsontext.Value{TextBlock(text)})},
		{Key: "isError", Value: jsontext.Value("true")},
	}}
}

// TextBlock returns one block of content.
func TextBlock[S ~string | ~[]byte](text S) jsontext.Value {
	return append(rawjson.AppendString([]byte(`{"type":"text","text":`), text), '}')
}

// IsError reports whether the tool says that it failed.
func (r *Result) IsError() bool { return r.Get("isError").Kind() == 't' }

// NeedsInput reports whether the result is one round of several, which asks the client for more.
func (r *Result) NeedsInput() bool { return r.Text("resultType") == "input_required" }

// Message joins the text of the result's content.
func (r *Result) Message() string {
	var texts []string
	for _, raw := range r.Array("content") {
		if block, _ := rawjson.ParseObject(raw); block.Text("type") == "text" {
			texts = append(texts, block.Text("text"))
		}
	}
	return strings.Join(texts, "\n")
}

// Cut keeps the first limit characters of the content's text, an embedded
// resource's included, and says so where it cuts. Other blocks stay.
func (r *Result) Cut(limit int) {
	if len(r.Get("content")) <= limit {
		return
	}
	var kept []jsontext.Value
	room, cut := limit, false
	for _, raw := range r.Array("content") {
		block, _ := rawjson.ParseObject(raw)
		holder := block
		if block.Text("type") == "resource" {
			holder = block.Object("resource")
		}
		text := holder.Text("text")
		length := utf8.RuneCountInString(text)
		switch {
		case length <= room:
			room -= length
			kept = append(kept, raw)
		case !cut:
			note := fmt.Sprintf("\n[The gateway cut this result to %d characters. Ask for less to see the rest.]", limit)
			holder.Set("text", rawjson.String(firstRunes(text, room)+note))
			if block.Text("type") == "resource" {
				block.Set("resource", holder.JSON())
			}
			kept = append(kept, block.JSON())
			room, cut = 0, true
		}
	}
	if cut {
		r.Set("content", rawjson.Array(kept))
	}
}

func firstRunes(text string, count int) string {
	for offset := range text {
		if count == 0 {
			return text[:offset]
		}
		count--
	}
	return text
}
