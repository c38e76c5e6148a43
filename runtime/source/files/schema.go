package files

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/grantway/grantway/config/crd"
	"github.com/grantway/grantway/runtime/policy"
)

// schema checks one kind as the API server does on create, with strict field validation.
type schema struct {
	structural *structuralschema.Structural
	openAPI    validation.SchemaValidator
	rules      *cel.Validator
}

// schemas holds each kind's *schema from its first use. Together they take 5 MB.
var schemas sync.Map

// schemaOf can't fail: the definitions are built into the program, so one that does not load is a bug that any test shows.
func schemaOf(kind string) *schema {
	if built, found := schemas.Load(kind); found {
		return built.(*schema)
	}
	definition, err := crd.Definition(kind)
	if err != nil {
		panic(err)
	}
	built, err := newSchema(definition.Spec.Versions[0].Schema.OpenAPIV3Schema)
	if err != nil {
		panic(fmt.Errorf("%s: %w", definition.Name, err))
	}
	schemas.Store(kind, built)
	return built
}

func newSchema(generated *apiextensionsv1.JSONSchemaProps) (*schema, error) {
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(generated, &props, nil); err != nil {
		return nil, err
	}
	structural, err := structuralschema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	openAPI, _, err := validation.NewSchemaValidator(&props)
	if err != nil {
		return nil, err
	}
	return &schema{structural, openAPI, cel.NewValidator(structural, true, celconfig.PerCallLimit)}, nil
}

// check fills in the manifest's defaults, and returns its faults.
func (s *schema) check(ctx context.Context, fields map[string]any) []policy.Finding {
	delete(fields, "status")
	unknown := pruning.PruneWithOptions(fields, s.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(fields, s.structural)
	defaulting.Default(fields, s.structural)

	errs := validation.ValidateCustomResource(nil, fields, s.openAPI)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s.structural, fields)...)
	faults := slices.Concat(unknownFields(unknown), fieldFaults(errs))
	if !slices.ContainsFunc(errs, blocksRules) {
		broken, _ := s.rules.Validate(ctx, nil, s.structural, fields, nil, celconfig.RuntimeCELCostBudget)
		// A rule that can't be evaluated only repeats a fault that is already listed.
		broken = slices.DeleteFunc(broken, func(err *field.Error) bool {
			return len(faults) > 0 && strings.Contains(err.Detail, "evaluating rule")
		})
		faults = append(faults, fieldFaults(broken)...)
	}
	return faults
}

// blocksRules reports whether an error leaves the object in a shape that CEL rules can't rely on.
func blocksRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}

// checkMetadata allows a manifest to leave out its namespace, as kubectl does.
func checkMetadata(fields map[string]any) []policy.Finding {
	meta, found, unknown, err := objectmeta.GetObjectMetaWithOptions(fields, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	switch {
	case err != nil:
		return []policy.Finding{{Field: "metadata", Message: err.Error()}}
	case !found || meta.Name == "":
		return append(unknownFields(unknown), policy.Finding{Field: "metadata.name", Message: "Required value"})
	}
	errs := metavalidation.ValidateObjectMeta(meta, meta.Namespace != "", metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	return append(unknownFields(unknown), fieldFaults(errs)...)
}

func unknownFields(paths []string) (faults []policy.Finding) {
	for _, path := range paths {
		faults = append(faults, policy.Finding{Field: path, Message: "unknown field"})
	}
	return faults
}

// fieldFaults leaves out each error's value, which may be a token in the wrong place.
func fieldFaults(errs field.ErrorList) (faults []policy.Finding) {
	for _, err := range errs {
		message := strings.TrimPrefix(err.Detail, err.Field+" in body ")
		if message == "" {
			message = err.Type.String()
		}
		faults = append(faults, policy.Finding{Field: strings.TrimPrefix(err.Field, "<nil>"), Message: withHint(message)})
	}
	return faults
}
