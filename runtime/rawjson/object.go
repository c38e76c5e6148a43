package rawjson

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Member is one key of an object, with its value as it was written.
type Member struct {
	Key   string
	Value jsontext.Value
}

// Object is a JSON object split into its members, in their order.
type Object []Member

// ParseObject splits text, which it does not copy.
func ParseObject(text []byte) (object Object, err error) {
	err = ReadLenient(text, func(r *Reader) error {
		object, err = r.Members()
		return err
	})
	return object, err
}

// ParseArray splits text, which it does not copy.
func ParseArray(text []byte) (elements []jsontext.Value, err error) {
	err = ReadLenient(text, func(r *Reader) error {
		return r.Array(func() error {
			element, err := r.Raw()
			elements = append(elements, element)
			return err
		})
	})
	return elements, err
}

// Members reads an object.
func (r *Reader) Members() (Object, error) {
	object := make(Object, 0, 4)
	err := r.Object(func(key []byte) error {
		value, err := r.Raw()
		object = append(object, Member{r.intern(key), value})
		return err
	})
	return object, err
}

// Get returns a key's value, or nil. Of two equal keys the last counts, as in JavaScript.
func (o Object) Get(key string) jsontext.Value {
	for _, member := range slices.Backward(o) {
		if member.Key == key {
			return member.Value
		}
	}
	return nil
}

// Text returns a key's value if it is a string, and otherwise "".
func (o Object) Text(key string) string { return Text(o.Get(key)) }

// Object returns a key's value if it is an object, and otherwise an empty one.
func (o Object) Object(key string) Object {
	value := o.Get(key)
	if value.Kind() != '{' {
		return nil
	}
	object, _ := ParseObject(value) // a member's value is well formed
	return object
}

// Array returns a key's elements if it is an array, and otherwise none.
func (o Object) Array(key string) []jsontext.Value {
	value := o.Get(key)
	if value.Kind() != '[' {
		return nil
	}
	elements, _ := ParseArray(value) // a member's value is well formed
	return elements
}

// Set replaces a key's value where it stands, or adds the key at the end.
func (o *Object) Set(key string, value jsontext.Value) {
	found := false
	for i := range *o {
		if (*o)[i].Key == key {
			(*o)[i].Value, found = value, true
		}
	}
	if !found {
		*o = append(*o, Member{key, value})
	}
}

// Delete removes a key.
func (o *Object) Delete(key string) {
	*o = slices.DeleteFunc(*o, func(member Member) bool { return member.Key == key })
}

// WithoutNulls drops, in place, the nulls that some servers write for absent fields, and that strict clients refuse.
func (o Object) WithoutNulls() Object {
	return slices.DeleteFunc(o, func(member Member) bool { return member.Value.Kind() == 'n' })
}

// Append appends the object as JSON.
func (o Object) Append(dst []byte) []byte {
	dst = append(dst, '{')
	for i, member := range o {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(AppendString(dst, member.Key), ':')
		dst = append(dst, member.Value...)
	}
	return append(dst, '}')
}

// JSON returns the object as JSON.
func (o Object) JSON() jsontext.Value { return o.Append(nil) }

// AppendArray appends a JSON array that has one element for each item.
func AppendArray[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItem(dst, item)
	}
	return append(dst, ']')
}

// Array returns elements as a JSON array.
func Array(elements []jsontext.Value) jsontext.Value {
	return AppendArray(nil, elements, func(dst []byte, element jsontext.Value) []byte { return append(dst, element...) })
}

// Marshal returns one of the gateway's own values as JSON, the same each time.
// Such a value always has a JSON form, so there is no error to return.
func Marshal(value any) jsontext.Value {
	text, err := json.Marshal(value, json.Deterministic(true), Verbatim)
	if err != nil {
		panic(err)
	}
	return text
}

// Verbatim lets raw values pass through the JSON library as they were written.
var Verbatim = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))

// OneLine blanks, in place, the line breaks in valid JSON, where they can only be white space.
func OneLine(text []byte) {
	for _, lineBreak := range []byte{'\n', '\r'} {
		for rest := text; ; {
			i := bytes.IndexByte(rest, lineBreak)
			if i < 0 {
				break
			}
			rest[i], rest = ' ', rest[i+1:]
		}
	}
}
