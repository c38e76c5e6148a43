package sqltools

import (
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

func toSQLite(value jsontext.Value) any {
	switch kind := value.Kind(); kind {
	case '"':
		return rawjson.Text(value)
	case 't', 'f':
		return kind == 't'
	case '0':
		number := rawjson.Number(json.Number(value))
		if _, tooBig := number.(uint64); tooBig {
			return string(value) // text keeps every digit
		}
		return number
	case '{', '[':
		return string(value)
	default:
		return nil
	}
}

func appendFromSQLite(out []byte, value any, column *sql.ColumnType) []byte {
	switch value := value.(type) {
	case int64:
		if (value == 0 || value == 1) && column.DatabaseTypeName() == "BOOLEAN" {
			return strconv.AppendBool(out, value == 1)
		}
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
