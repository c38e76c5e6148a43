package openapi

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/backend/credentials"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/upstream"
)

const (
	maxFailureBytes = 64 << 10
	maxFailureChars = 4000
)

// readResult turns a reply below 400 into a JSON object, which is all that older clients take as structured content.
func readResult(reply *upstream.Exchange) (*backend.Result, error) {
	var buffer rawjson.Buffer
	if err := buffer.Fill(reply, backend.MaxResultBytes); err != nil {
		return nil, err
	}
	mediaType, body := reply.Header("Content-Type"), buffer.Bytes
	value := jsontext.Value(bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF"))))
	isText := utf8.Valid(body) && bytes.IndexByte(body, 0) < 0
	// Many servers label JSON as something else.
	meantAsJSON := isJSON(mediaType) || value.Kind() == '{' || value.Kind() == '['

	var result rawjson.Object
	switch {
	case len(value) == 0 || reply.Status() >= http.StatusMultipleChoices:
		result.Set("status", jsontext.Value(strconv.Itoa(reply.Status())))
		if location := reply.Header("Location"); location != "" {
			result.Set("location", rawjson.String(location))
		}
	case !isText:
		result.Set("contentType", rawjson.String(mediaType))
		result.Set("base64", rawjson.String(base64.StdEncoding.AppendEncode(nil, body)))
	case !meantAsJSON || rawjson.ReadLenient(value, (*rawjson.Reader).Skip) != nil || value.Compact() != nil:
		result.Set("result", rawjson.String(body))
	case value.Kind() == '{':
		return backend.Structured(value), nil
	default:
		result.Set("result", value)
	}
	return backend.Structured(result.JSON()), nil
}

// readFailure gives the caller the start of the API's message, without the secrets that it may echo.
func readFailure(reply *upstream.Exchange, secrets credentials.Echoes) *backend.Result {
	var buffer rawjson.Buffer
	err := buffer.Fill(reply, maxFailureBytes)
	message := secrets.Blank(string(buffer.Bytes))
	if err != nil && len(secrets) > 0 {
		message = message[:max(0, len(message)-len(secrets[0]))] // it may end within a secret
	}
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", reply.Status(), http.StatusText(reply.Status())))
	if message = strings.TrimSpace(strings.ToValidUTF8(message, "\uFFFD")); message != "" {
		text += fmt.Sprintf(": %.*s", maxFailureChars, message)
	}
	return backend.Failure(text)
}
