package rawjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Schemas and conditions compare numbers exactly, which costs time that grows
// with their length and exponent. These bounds hold every float64.
const (
	maxNumberLength = 400
	maxExponent     = 400
)

// MaxValues is how many values one request's arguments may hold, since each takes many times its text's memory.
const MaxValues = 1_000_000

var errTooManyValues = fmt.Errorf("%w: arguments may hold %d values", ErrLimit, MaxValues)

// Arguments is a call's arguments, both as checks read them and as they are forwarded.
type Arguments struct {
	// Raw is the object as the caller wrote it.
	Raw jsontext.Value
	// Values holds the same as map[string]any, []any, string, json.Number, bool and nil.
	Values map[string]any
}

// NoArguments is the empty object.
func NoArguments() Arguments {
	return Arguments{Raw: jsontext.Value("{}"), Values: map[string]any{}}
}

// ParseArguments reads a JSON object strictly.
func ParseArguments(text []byte) (args Arguments, err error) {
	err = Read(text, func(r *Reader) error {
		args, err = r.Arguments()
		return err
	})
	return args, err
}

// Arguments reads an object into both forms, in one pass.
func (r *Reader) Arguments() (args Arguments, err error) {
	args.Raw, err = r.Capture(func() error {
		args.Values, err = r.decodeObject()
		return err
	})
	return args, err
}

// Take removes an argument from both forms, and returns its value.
func (a *Arguments) Take(key string) any {
	value, present := a.Values[key]
	if !present {
		return nil
	}
	delete(a.Values, key)
	members, _ := ParseObject(a.Raw) // Raw has been read once
	members.Delete(key)
	a.Raw = members.Append(make([]byte, 0, len(a.Raw)))
	return value
}

func (r *Reader) decodeObject() (map[string]any, error) {
	object := map[string]any{}
	err := r.Object(func(key []byte) (err error) {
		object[r.intern(key)], err = r.decode()
		return err
	})
	return object, err
}

func (r *Reader) decode() (any, error) {
	if r.values++; r.values > MaxValues {
		return nil, errTooManyValues
	}
	switch kind := r.Kind(); kind {
	case '{':
		return r.decodeObject()
	case '[':
		array := []any{}
		err := r.Array(func() error {
			element, err := r.decode()
			array = append(array, element)
			return err
		})
		return array, err
	case '"':
		return r.String()
	case '0':
		return r.decodeNumber()
	case 't', 'f':
		return kind == 't', r.decoder.SkipValue()
	default:
		return nil, r.decoder.SkipValue()
	}
}

func (r *Reader) decodeNumber() (json.Number, error) {
	text, err := r.Raw()
	if err != nil {
		return "", err
	}
	exponent := 0
	if i := bytes.IndexAny(text, "eE"); i >= 0 {
		exponent, err = strconv.Atoi(string(text[i+1:]))
	}
	if err != nil || len(text) > maxNumberLength || exponent > maxExponent || exponent < -maxExponent {
		return "", fmt.Errorf("%w: a number may have %d characters and an exponent of %d", ErrLimit, maxNumberLength, maxExponent)
	}
	return json.Number(r.intern(text)), nil
}

// Number returns an argument's number as an int64 or uint64 if it is a whole
// number in their range, however it was written, and otherwise as a float64.
func Number(n json.Number) any {
	if i, err := n.Int64(); err == nil {
		return i
	}
	if exact, ok := new(big.Rat).SetString(string(n)); ok && exact.IsInt() {
		if exact.Num().IsInt64() {
			return exact.Num().Int64()
		}
		if exact.Num().IsUint64() {
			return exact.Num().Uint64()
		}
	}
	f, _ := n.Float64() // out of range is ±Inf, which still compares rightly
	return f
}
