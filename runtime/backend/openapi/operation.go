package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	inPath   = "path"
	inQuery  = "query"
	inHeader = "header"
	inCookie = "cookie"

	bodyArgument = "body"
	jsonType     = "application/json"
	formType     = "application/x-www-form-urlencoded"

	maxParameters    = 1000
	maxParameterName = 256
)

// locations is in the order in which parameters that share a name get to keep it.
var locations = []string{inPath, inQuery, inHeader, inCookie}

// gatewayHeader matches what no argument may set: the headers that the gateway sends, that frame
// a request, that carry credentials, or that proxies take for the request's true method, path or host.
var gatewayHeader = regexp.MustCompile(`^(grantway-.*|proxy-.*|x-forwarded-.*|x-original-(url|uri|host|method)|x-(http-)?method(-override)?|` +
	`accept|accept-encoding|authorization|connection|content-(encoding|length|type)|cookie|expect|forwarded|host|keep-alive|` +
	`te|trace(parent|state)|trailer|transfer-encoding|upgrade|user-agent|x-real-ip|x-request-id|x-rewrite-url)$`)

// operation is what it takes to turn arguments into a request. It holds nothing of the document's text.
type operation struct {
	route
	basePath   string
	parameters []parameter
	// mediaType is "" if no body can be sent.
	mediaType  string
	formStyles map[string]style
	// digest is that of the tool's definition.
	digest func() string
}

type parameter struct {
	// argument is name, unless another parameter or the body has that.
	argument, name, location string
	style
}

// argument is one property of a tool's input schema.
type argument struct {
	name, description string
	required          bool
	schema            jsontext.Value
}

// operationReader reads one operation of a document.
type operationReader struct {
	document *document
	headers  []policy.Header

	operation
	arguments []argument
	taken     map[string]bool
}

func (r *operationReader) read(pathItem, spec rawjson.Object) error {
	if err := r.check(); err != nil {
		return err
	}
	declared, err := r.declaredParameters(slices.Concat(pathItem.Array("parameters"), spec.Array("parameters")))
	if err != nil {
		return err
	}
	body, err := r.readBody(spec.Get("requestBody"))
	if err != nil {
		return fmt.Errorf("its request body: %w", err)
	}

	r.taken = map[string]bool{bodyArgument: body != nil}
	for _, location := range locations {
		for _, one := range declared {
			if one.Text("in") != location {
				continue
			}
			if err := r.addParameter(one); err != nil {
				return fmt.Errorf("its %s parameter %.100q: %w", location, one.Text("name"), err)
			}
		}
	}
	if body != nil {
		r.arguments = append(r.arguments, *body)
	}
	return nil
}

// declaredParameters lets an operation's parameter replace its path's, and adds those that only the template names.
func (r *operationReader) declaredParameters(listed []jsontext.Value) ([]rawjson.Object, error) {
	placeholders := r.placeholders()
	if len(listed)+len(placeholders) > maxParameters {
		return nil, fmt.Errorf("it has more than %d parameters", maxParameters)
	}
	var declared []rawjson.Object
	positions := map[[2]string]int{}
	add := func(spec rawjson.Object) {
		key := [2]string{spec.Text("in"), spec.Text("name")}
		if key[0] == inHeader {
			key[1] = strings.ToLower(key[1])
		}
		if i, found := positions[key]; found {
			declared[i] = spec
		} else if key[0] != inPath || slices.Contains(placeholders, key[1]) {
			positions[key] = len(declared)
			declared = append(declared, spec)
		}
	}
	for _, name := range placeholders {
		add(rawjson.Object{{Key: "in", Value: rawjson.String(inPath)}, {Key: "name", Value: rawjson.String(name)}})
	}
	for _, raw := range listed {
		spec, err := r.document.resolve(raw)
		if err != nil {
			return nil, err
		}
		if spec.Text("name") == "" || !slices.Contains(locations, spec.Text("in")) {
			return nil, errors.New(`a parameter has no name, or its "in" is not path, query, header or cookie`)
		}
		add(spec)
	}
	return declared, nil
}

func (r *operationReader) addParameter(spec rawjson.Object) (err error) {
	p := parameter{name: spec.Text("name"), location: spec.Text("in")}
	required := isTrue(spec.Get("required")) || p.location == inPath
	switch {
	case len(p.name) > maxParameterName:
		return fmt.Errorf("its name is longer than %d bytes", maxParameterName)
	case p.location == inCookie && required && !r.setBySource("cookie"):
		return errors.New("a cookie can't be an argument; set Cookie in spec.headers")
	case p.location == inCookie:
		return nil
	case p.location == inHeader && !httpguts.ValidHeaderFieldName(p.name):
		return errors.New("that is not a header's name")
	case p.location == inHeader && (gatewayHeader.MatchString(foldHeader(p.name)) || r.setBySource(p.name)):
		return nil
	}
	if p.style, err = readStyle(spec, p.location); err != nil {
		return err
	}
	schema := spec.Get("schema")
	if content := spec.Object("content"); len(content) > 0 {
		schema, p.asJSON = object(content[0].Value).Get("schema"), isJSON(content[0].Key)
	}

	if p.argument = p.name; r.taken[p.name] {
		p.argument = p.location + "_" + p.name
	}
	p.argument = claim(r.taken, p.argument)
	r.parameters = append(r.parameters, p)
	r.arguments = append(r.arguments, argument{p.argument, spec.Text("description"), required, schema})
	return nil
}

func (r *operationReader) setBySource(name string) bool {
	return slices.ContainsFunc(r.headers, func(h policy.Header) bool { return foldHeader(h.Name) == foldHeader(name) })
}

// foldHeader gives the names that a CGI-style server can't tell apart one form.
func foldHeader(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }

// readBody returns nil if the operation has no body, or an optional one that can't be sent.
func (r *operationReader) readBody(raw jsontext.Value) (*argument, error) {
	spec, err := r.document.resolve(raw)
	content := spec.Object("content")
	if err != nil || len(content) == 0 {
		return nil, err
	}
	best := slices.MaxFunc(content, func(a, b rawjson.Member) int { return cmp.Compare(preference(a.Key), preference(b.Key)) })
	required := isTrue(spec.Get("required"))
	switch {
	case preference(best.Key) > 0 && httpguts.ValidHeaderFieldValue(best.Key):
	case required:
		return nil, fmt.Errorf("it is %.100q, and only JSON and forms are sent", best.Key)
	default:
		return nil, nil
	}

	media := object(best.Value)
	if r.mediaType = best.Key; strings.Contains(best.Key, "*") {
		r.mediaType = jsonType
	}
	if essence(r.mediaType) == formType {
		r.formStyles = map[string]style{}
		for _, encoding := range media.Object("encoding") {
			if r.formStyles[encoding.Key], err = readFormStyle(object(encoding.Value)); err != nil {
				return nil, err
			}
		}
	}
	return &argument{bodyArgument, spec.Text("description"), required, media.Get("schema")}, nil
}

func readFormStyle(encoding rawjson.Object) (style, error) {
	s, err := readStyle(encoding, inQuery)
	s.asJSON = isJSON(encoding.Text("contentType")) && encoding.Get("style") == nil && encoding.Get("explode") == nil
	return s, err
}

// preference ranks the media types of a body. One that can't be sent is 0.
func preference(mediaType string) int {
	switch name := essence(mediaType); {
	case name == jsonType:
		return 4
	case name == "application/merge-patch+json": // where one schema serves every kind of patch, it is an object's
		return 3
	case isJSON(name), name == "*/*", name == "application/*":
		return 2
	case name == formType:
		return 1
	default:
		return 0
	}
}

// essence is a media type without its parameters.
func essence(mediaType string) string {
	name, _, _ := strings.Cut(mediaType, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

func isJSON(mediaType string) bool {
	name := essence(mediaType)
	return strings.HasSuffix(name, "/json") || strings.HasSuffix(name, "+json")
}
