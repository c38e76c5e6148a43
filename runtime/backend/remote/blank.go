package remote

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/backend/credentials"
	"github.com/grantway/grantway/runtime/rawjson"
)

// blankFailure takes out of a failure the credentials that it repeats, as in "the token x has expired".
func (s *Server) blankFailure(shown *backend.Credentials, result *backend.Result, err error) {
	own := asRPCError(err)
	if own == nil && (err != nil || !result.IsError()) {
		return
	}
	echoes := credentials.EchoesOf(s.credentials.Secrets(shown))
	if own != nil {
		own.Message, own.Data = echoes.Blank(own.Message), blankStrings(own.Data, echoes)
		return
	}
	for i, member := range result.Object {
		result.Object[i].Value = blankStrings(member.Value, echoes)
	}
}

// blankStrings changes only the strings that hold a secret, however they are escaped.
func blankStrings(value jsontext.Value, echoes credentials.Echoes) jsontext.Value {
	if len(echoes) == 0 {
		return value
	}
	var blanked jsontext.Value
	for i := 0; i < len(value); i++ {
		if value[i] != '"' {
			blanked = append(blanked, value[i])
			continue
		}
		start := i
		for i++; value[i] != '"'; i++ { // it has been parsed, so the string ends
			if value[i] == '\\' {
				i++
			}
		}
		quoted := value[start : i+1]
		text := rawjson.Text(quoted)
		if clean := echoes.Blank(text); clean != text {
			quoted = rawjson.String(clean)
		}
		blanked = append(blanked, quoted...)
	}
	return blanked
}
