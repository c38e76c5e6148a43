package rawjson_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

func addObjects(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` { "a" : [ 1 , true , null , { "b" : "c" } ] } `, `{"n":9007199254740993,"m":-0.0e-0}`, `{"n":1e401}`,
		`{"a":1,"a":2}`, `{"a":1,"\u0061":2}`, `{"a":1,"A":2}`, `{"\ud83d\ude00":"\ud800"}`, "{\"a\":\"\xff\"}", `{"\"":"\\\/\b"}`,
		`{"a":01}`, `{"a":1,}`, `{"a":[1}`, `{"a":tru}`, "{\"a\":\"\n\"}", `{} {}`, `[]`, `null`, ``, "\ufeff{}",
		`{"a":` + strings.Repeat("[", rawjson.MaxDepth) + strings.Repeat("]", rawjson.MaxDepth) + `}`,
	} {
		f.Add([]byte(seed))
	}
}

// What checks read must be what an upstream reads in the bytes that are forwarded.
func FuzzArguments(f *testing.F) {
	addObjects(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		args, err := rawjson.ParseArguments(text)
		if errors.Is(err, rawjson.ErrLimit) {
			return
		}
		if strict := jsontext.Value(text); (strict.IsValid() && strict.Kind() == '{') != (err == nil) {
			t.Fatalf("a strict reader disagrees with: %v", err)
		}
		if err != nil {
			return
		}
		for _, taken := range []string{"absent", "a"} {
			args.Take(taken)
			var forwarded map[string]any
			decoder := json.NewDecoder(bytes.NewReader(args.Raw))
			decoder.UseNumber()
			if err := decoder.Decode(&forwarded); err != nil || !reflect.DeepEqual(forwarded, args.Values) {
				t.Fatalf("checks read %v, and an upstream %v (%v)", args.Values, forwarded, err)
			}
		}
	})
}

// Splitting an object and joining it again changes no value's bytes.
func FuzzObject(f *testing.F) {
	addObjects(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		var want, got map[string]json.RawMessage
		object, err := rawjson.ParseObject(text)
		if valid := json.Unmarshal(text, &want) == nil && want != nil; valid != (err == nil) {
			t.Fatalf("encoding/json disagrees with: %v", err)
		}
		if err != nil {
			return
		}
		if err := json.Unmarshal(object.JSON(), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("it became %s (%v)", object.JSON(), err)
		}
	})
}
