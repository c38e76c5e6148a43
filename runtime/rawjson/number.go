package rawjson

import (
	"encoding/json"
	"fmt"
)

// NumberText returns an argument's number for a reader that is not JSON's, with every digit
// kept. A schema takes 2.0 and 1e3 for integers, so they are written as such.
func NumberText(n json.Number) string {
	number := Number(n)
	if _, inexact := number.(float64); inexact {
		return string(n)
	}
	return fmt.Sprint(number)
}
