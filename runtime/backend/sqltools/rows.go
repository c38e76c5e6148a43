package sqltools

import (
	"database/sql"
	"encoding/base64"
	"math"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/rawjson"
)

// MaxRows is the most rows that a result holds. One that had more says "truncated": true.
const MaxRows = 1000

// encodeRows returns {"rows": [...]}, and closes rows.
func encodeRows(rows *sql.Rows) (jsontext.Value, error) {
	defer func() { _ = rows.Close() }()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	keys := distinctKeys(columns)
	values := make([]any, len(columns))
	targets := make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}

	out := []byte(`{"rows":[`)
	for count := 0; rows.Next(); count++ {
		if count == MaxRows {
			return append(out, `],"truncated":true}`...), rows.Close()
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		if count > 0 {
			out = append(out, ',')
		}
		out = append(out, '{')
		for i, value := range values {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendValue(append(rawjson.AppendString(out, keys[i]), ':'), value, columns[i])
			if len(out) > backend.MaxResultBytes {
				return nil, rawjson.ErrTooLong
			}
		}
		out = append(out, '}')
	}
	return append(out, "]}"...), rows.Err()
}

// distinctKeys numbers columns that share a name, as SQLite does in a subquery, so that none is lost.
func distinctKeys(columns []*sql.ColumnType) []string {
	keys := make([]string, len(columns))
	taken := map[string]bool{}
	for i, column := range columns {
		keys[i] = column.Name()
		for n := 1; taken[keys[i]]; n++ {
			keys[i] = column.Name() + ":" + strconv.Itoa(n)
		}
		taken[keys[i]] = true
	}
	return keys
}

func appendValue(out []byte, value any, column *sql.ColumnType) []byte {
	switch value := value.(type) {
	case int64:
		return strconv.AppendInt(out, value, 10)
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return rawjson.AppendString(out, strconv.FormatFloat(value, 'g', -1, 64))
		}
		return jsontext.AppendFloat(out, value, 64)
	case bool:
		return strconv.AppendBool(out, value)
	case string:
		return rawjson.AppendString(out, value)
	case []byte:
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), value), '"')
	case time.Time:
		if column.DatabaseTypeName() == "DATE" && value.Equal(value.Truncate(24*time.Hour)) {
			return rawjson.AppendString(out, value.UTC().Format(time.DateOnly))
		}
		return rawjson.AppendString(out, value.Format(time.RFC3339Nano))
	default:
		return append(out, "null"...)
	}
}
