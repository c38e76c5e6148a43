package tooldef

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	schemaURL = "tool:///inputSchema"

	maxComplaints      = 5
	maxComplaintLength = 300
)

var english = message.NewPrinter(language.English)

func (d *Definition) compileSchema() error {
	text := d.members.Get("inputSchema")
	if text == nil {
		return errors.New("it is missing")
	}
	document, err := rawjson.ParseArguments(text)
	if err != nil {
		return err
	}
	if document.Values["type"] != "object" {
		return errors.New(`its type must be "object"`)
	}

	if countObjects(document.Values) > maxSchemaObjects {
		return fmt.Errorf("it has over %d objects", maxSchemaObjects)
	}

	if redirectsReferences(document.Values) {
		return errors.New("it has a dynamic anchor beside another schema's $id or URL, so what a check costs can't be bounded")
	}

	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(noLoader{})
	compiler.UseRegexpEngine(compilePattern)
	if err := compiler.AddResource(schemaURL, document.Values); err != nil {
		return err
	}
	if d.schema, err = compiler.Compile(schemaURL); err != nil {
		if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
			return explain(invalid.Err, "schema")
		}
		return err
	}
	d.rootSchemas = alternatives(d.schema)
	d.mirrors, err = findMirrors(document.Values)
	return err
}

// noLoader replaces the library's default, which would read any file that a $ref names.
type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("references and dialects outside the schema are not fetched")
}

// Validate checks arguments against the input schema. Its error names the fields at fault.
func (d *Definition) Validate(args map[string]any) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case overBudget:
			err = fmt.Errorf("a value took over %s to match the pattern %.200q", backtrackingBudget, cause.pattern)
		default:
			panic(cause)
		}
	}()
	var cost meter
	if cost.visit(d.schema, args); cost.steps > maxSteps {
		return errTooCostly
	}
	if err := d.schema.Validate(args); err != nil {
		return explain(err, "arguments")
	}
	return nil
}

// explain lists the innermost causes of a failed validation, in a stable order.
func explain(err error, root string) error {
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	var complaints []string
	var collect func(*jsonschema.ValidationError)
	collect = func(e *jsonschema.ValidationError) {
		for _, cause := range e.Causes {
			collect(cause)
		}
		if len(e.Causes) > 0 || len(complaints) == 20*maxComplaints {
			return
		}
		if extra, ok := e.ErrorKind.(*kind.AdditionalProperties); ok {
			slices.Sort(extra.Properties)
		}
		field := root
		if len(e.InstanceLocation) > 0 {
			field = strings.Join(e.InstanceLocation, ".")
		}
		complaints = append(complaints, fmt.Sprintf("%.*s: %.*s", maxComplaintLength, field, maxComplaintLength, e.ErrorKind.LocalizedString(english)))
	}
	collect(failure)
	slices.Sort(complaints)
	complaints = slices.Compact(complaints)
	return errors.New(strings.Join(complaints[:min(len(complaints), maxComplaints)], "; "))
}

// Declares reports whether the input schema has a top-level argument of this name.
func (d *Definition) Declares(argument string) bool { return d.property(argument) != nil }

// ArgumentTypes returns the JSON types that the schema gives an argument and, if
// it is an array, its items. Both are empty where the schema does not say.
func (d *Definition) ArgumentTypes(argument string) (types, itemTypes []string) {
	typesOf := func(s *jsonschema.Schema) (names []string) {
		for _, part := range alternatives(s) {
			if part.Types != nil {
				names = append(names, part.Types.ToStrings()...)
			}
		}
		return names
	}
	property := d.property(argument)
	for _, part := range alternatives(property) {
		items, _ := part.Items.(*jsonschema.Schema)
		itemTypes = slices.Concat(itemTypes, typesOf(items), typesOf(part.Items2020))
	}
	return typesOf(property), itemTypes
}

func (d *Definition) property(name string) *jsonschema.Schema {
	for _, part := range d.rootSchemas {
		if property := part.Properties[name]; property != nil {
			return property
		}
	}
	return nil
}

// alternatives returns a schema and all that describe the same value through $ref, allOf, anyOf and oneOf.
func alternatives(root *jsonschema.Schema) []*jsonschema.Schema {
	if root == nil {
		return nil
	}
	found := []*jsonschema.Schema{root}
	for i := 0; i < len(found); i++ {
		s := found[i]
		for _, next := range slices.Concat([]*jsonschema.Schema{s.Ref}, s.AllOf, s.AnyOf, s.OneOf) {
			if next != nil && !slices.Contains(found, next) {
				found = append(found, next)
			}
		}
	}
	return found
}
