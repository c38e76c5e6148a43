package protocol

import (
	"encoding/base64"
	"strings"
)

const wrapOpen, wrapClose = "=?base64?", "?="

// EncodeMirror returns a value as an Mcp-Name or Mcp-Param header carries it.
func EncodeMirror(value string) string {
	unsafe := func(r rune) bool { return r < ' ' || r > '~' }
	if _, wrapped := unwrap(value); !wrapped && strings.TrimSpace(value) == value && !strings.ContainsFunc(value, unsafe) {
		return value
	}
	return wrapOpen + base64.StdEncoding.EncodeToString([]byte(value)) + wrapClose
}

// DecodeMirror undoes EncodeMirror. It reports false for a malformed wrapper.
func DecodeMirror(header string) (string, bool) {
	encoded, wrapped := unwrap(header)
	if !wrapped {
		return header, true
	}
	value, err := base64.StdEncoding.DecodeString(encoded)
	return string(value), err == nil
}

func unwrap(header string) (string, bool) {
	rest, opened := strings.CutPrefix(header, wrapOpen)
	encoded, closed := strings.CutSuffix(rest, wrapClose)
	return encoded, opened && closed
}
