package tooldef

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

// The arguments that belong to the gateway, unless a tool declares them itself.
const (
	GrantArgument   = "grant_id"
	RequestArgument = "request_id"
)

// KeyPattern is the form of an idempotency key.
const KeyPattern = `[A-Za-z0-9._:-]{8,96}`

const keySchema = `{"type":"string","pattern":"^` + KeyPattern + `$","description":"A key that you make up for this action, such as a UUID. Send the same one when you retry, and the action is not done twice."}`

const grantSchema = `{"type":"string","description":"The grant to act under, which decides on whose behalf the call is made. Needed when grants of several owners allow the call."}`

// Style is what differs between the lists that show one tool.
type Style struct {
	// Legacy keeps to the narrower schemas that revisions before 2026-07-28 allow.
	Legacy bool
	// OfferGrant adds the grant_id argument.
	OfferGrant bool
}

// Listing is what a tenant shows differently from the source. Where a field is "", the source's stays.
type Listing struct {
	Name, Description, InterfaceURI string
	// OfferKey adds the request_id argument, and RequireKey makes it required.
	OfferKey, RequireKey bool
}

// Render returns the tool as a list shows it. All else stays as the source wrote it, as far as the style allows.
func (d *Definition) Render(as Listing, style Style) rawjson.Object {
	tool := slices.Clone(d.members)
	tool.Set("name", rawjson.String(as.Name))
	if as.Description != "" {
		tool.Set("description", rawjson.String(as.Description))
	}
	if as.InterfaceURI != "" && as.InterfaceURI != d.interfaceURI {
		meta := tool.Get("_meta").Clone()
		_ = meta.Format() // so that the URI has one spelling
		tool.Set("_meta", bytes.ReplaceAll(meta, rawjson.String(d.interfaceURI), rawjson.String(as.InterfaceURI)))
	}
	if style.OfferGrant && !d.Declares(GrantArgument) {
		editProperties(&tool, "inputSchema", func(properties *rawjson.Object) {
			properties.Set(GrantArgument, jsontext.Value(grantSchema))
		})
	}
	if as.OfferKey && !d.Declares(RequestArgument) {
		editProperties(&tool, "inputSchema", func(properties *rawjson.Object) { properties.Set(RequestArgument, jsontext.Value(keySchema)) })
	}
	if as.RequireKey {
		require(&tool, RequestArgument)
	}
	if style.Legacy {
		if tool.Object("outputSchema").Text("type") != "object" {
			tool.Delete("outputSchema")
		}
		editProperties(&tool, "inputSchema", spellOutBooleans)
		editProperties(&tool, "outputSchema", spellOutBooleans)
	}
	return tool
}

func require(tool *rawjson.Object, argument string) {
	schema := tool.Object("inputSchema")
	if required := schema.Array("required"); !slices.ContainsFunc(required, func(name jsontext.Value) bool { return rawjson.Text(name) == argument }) {
		schema.Set("required", rawjson.Array(append(required, rawjson.String(argument))))
		tool.Set("inputSchema", schema.JSON())
	}
}

func editProperties(tool *rawjson.Object, key string, edit func(*rawjson.Object)) {
	schema := tool.Object(key)
	properties := schema.Object("properties")
	if edit(&properties); len(properties) > 0 {
		schema.Set("properties", properties.JSON())
		tool.Set(key, schema.JSON())
	}
}

// spellOutBooleans replaces the schemas true and false with objects that mean the same.
func spellOutBooleans(properties *rawjson.Object) {
	for i, property := range *properties {
		switch property.Value.Kind() {
		case 't':
			(*properties)[i].Value = jsontext.Value(`{}`)
		case 'f':
			(*properties)[i].Value = jsontext.Value(`{"not":{}}`)
		}
	}
}
