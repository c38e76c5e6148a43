package sqltools

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/grantway/grantway/runtime/rawjson"
)

// typesQuery finds what each domain is based on, and what each array holds, down to the plain types.
const typesQuery = `WITH RECURSIVE types AS (
		SELECT oid, typbasetype, CASE WHEN typinput = 'pg_catalog.array_in'::regproc AND typdelim = ',' THEN typelem ELSE 0 END AS element
		FROM pg_catalog.pg_type
	), found AS (
		SELECT * FROM types WHERE oid = ANY ($1::oid[])
		UNION SELECT types.* FROM types JOIN found ON types.oid IN (found.typbasetype, found.element)
	) SELECT * FROM found`

var (
	arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	arrayToken   = regexp.MustCompile(`(?s)[{},]|"(?:[^"\\]|\\.)*"|[^{},]+`)
	arrayEscape  = regexp.MustCompile(`(?s)\\(.)`)
)

// valueTypes is what PostgreSQL says of a statement's parameters and columns. SQLite says nothing.
type valueTypes struct {
	parameters []uint32
	// bases and elements hold the domains' and the arrays' types.
	bases, elements map[uint32]uint32
}

func readTypes(ctx context.Context, conn *pgx.Conn, described *pgconn.StatementDescription) (valueTypes, error) {
	types := valueTypes{parameters: described.ParamOIDs, bases: map[uint32]uint32{}, elements: map[uint32]uint32{}}
	used := slices.Clone(described.ParamOIDs)
	for _, column := range described.Fields {
		used = append(used, column.DataTypeOID)
	}
	var oid, base, element uint32
	rows, _ := conn.Query(ctx, typesQuery, used) // ForEachRow reports its error
	_, err := pgx.ForEachRow(rows, []any{&oid, &base, &element}, func() error {
		types.bases[oid], types.elements[oid] = base, element
		return nil
	})
	return types, err
}

// resolve looks through domains, and for an array gives the type of its elements.
func (t valueTypes) resolve(oid uint32) (_ uint32, isArray bool) {
	for range len(t.bases) { // ends even if a server sends a cycle
		if t.bases[oid] != 0 {
			oid = t.bases[oid]
		} else if t.elements[oid] != 0 && !isArray {
			oid, isArray = t.elements[oid], true
		}
	}
	return oid, isArray
}

func (t valueTypes) toPostgres(names []string, values []jsontext.Value) ([][]byte, error) {
	if len(t.parameters) != len(values) {
		return nil, refusal("the database counts the statement's parameters differently")
	}
	texts := make([][]byte, len(values))
	for i, value := range values {
		if value == nil {
			continue
		}
		encode := postgresText
		oid, isArray := t.resolve(t.parameters[i])
		if isArray && value.Kind() == '[' {
			encode = postgresArray
		}
		text, err := encode(value, oid)
		if err != nil {
			return nil, refusal(fmt.Sprintf("%s must be base64", names[i][1:]))
		}
		texts[i] = append([]byte{}, text...) // nil would be NULL
	}
	return texts, nil
}

func isPostgresJSON(oid uint32) bool { return oid == pgtype.JSONOID || oid == pgtype.JSONBOID }

func postgresText(value jsontext.Value, oid uint32) (string, error) {
	switch kind := value.Kind(); {
	case isPostgresJSON(oid):
		return string(value), nil
	case kind == '"' && oid == pgtype.ByteaOID:
		data, err := base64.StdEncoding.DecodeString(rawjson.Text(value))
		return `\x` + hex.EncodeToString(data), err
	case kind == '"':
		return rawjson.Text(value), nil
	case kind == '0':
		return rawjson.NumberText(json.Number(value)), nil
	default:
		return string(value), nil
	}
}

func postgresArray(value jsontext.Value, oid uint32) (string, error) {
	elements, err := rawjson.ParseArray(value)
	texts := make([]string, len(elements))
	for i := 0; err == nil && i < len(elements); i++ {
		switch kind := elements[i].Kind(); {
		case kind == 'n':
			texts[i] = "NULL"
		case kind == '[' && !isPostgresJSON(oid):
			texts[i], err = postgresArray(elements[i], oid)
		default:
			texts[i], err = postgresText(elements[i], oid)
			texts[i] = `"` + arrayEscapes.Replace(texts[i]) + `"`
		}
	}
	return "{" + strings.Join(texts, ",") + "}", err
}

// appendJSON appends a value that the server wrote as text, or nil for NULL.
func (t valueTypes) appendJSON(out, text []byte, oid uint32) []byte {
	oid, isArray := t.resolve(oid)
	switch {
	case text == nil:
		return append(out, "null"...)
	case !isArray:
		return appendFromPostgres(out, text, oid)
	}

	start := len(out)
	rest := text[max(0, bytes.IndexByte(text, '{')):] // past bounds such as [0:1]=
	for len(rest) > 0 {
		token := arrayToken.Find(rest)
		switch rest = rest[len(token):]; {
		case token[0] == '{':
			out = append(out, '[')
		case token[0] == '}':
			out = append(out, ']')
		case token[0] == ',':
			out = append(out, ',')
		case string(token) == "NULL":
			out = append(out, "null"...)
		case token[0] == '"' && len(token) > 1:
			out = appendFromPostgres(out, arrayEscape.ReplaceAll(token[1:len(token)-1], []byte("$1")), oid)
		default:
			out = appendFromPostgres(out, token, oid)
		}
	}
	if !jsontext.Value(out[start:]).IsValid(rawjson.Verbatim) {
		return rawjson.AppendString(out[:start], text)
	}
	return out
}

// appendFromPostgres writes as a string whatever JSON has no form for, such as NaN.
func appendFromPostgres(out, text []byte, oid uint32) []byte {
	switch oid {
	case pgtype.BoolOID:
		return fmt.Append(out, string(text) == "t")
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID,
		pgtype.JSONOID, pgtype.JSONBOID:
		if value := jsontext.Value(text).Clone(); value.Compact() == nil {
			return append(out, value...)
		}
	case pgtype.ByteaOID:
		if data, err := hex.AppendDecode(nil, bytes.TrimPrefix(text, []byte(`\x`))); err == nil {
			return append(base64.StdEncoding.AppendEncode(append(out, '"'), data), '"')
		}
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		stamp, inUTC := strings.CutSuffix(strings.Replace(string(text), " ", "T", 1), "+00")
		if inUTC {
			stamp += "Z"
		}
		return rawjson.AppendString(out, stamp)
	}
	return rawjson.AppendString(out, text)
}
