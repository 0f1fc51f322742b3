package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/config/crd"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
)

// rules are the CRD's, in the forms that the API server uses.
type rules struct {
	structure *schema.Structural
	openAPI   validation.SchemaValidator
	cel       *cel.Validator
}

var loadRules = sync.OnceValues(func() (r rules, err error) {
	var definition apiextensionsv1.CustomResourceDefinition
	if err = yaml.Unmarshal(crd.AgentWorkload, &definition); err != nil {
		return r, err
	}
	var props apiextensions.JSONSchemaProps
	source := definition.Spec.Versions[0].Schema.OpenAPIV3Schema
	if err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(source, &props, nil); err != nil {
		return r, err
	}
	if r.structure, err = schema.NewStructural(&props); err != nil {
		return r, err
	}
	r.cel = cel.NewValidator(r.structure, true, celconfig.PerCallLimit)
	r.openAPI, _, err = validation.NewSchemaValidator(&props)
	return r, err
})

// Admit returns a document as the controller would work on it, with its defaults, or else
// says why the API server or the controller would refuse it.
func (d *Document) Admit(ctx context.Context) (*v1alpha1.AgentWorkload, error) {
	if d.GroupVersionKind() != v1alpha1.WorkloadKind {
		return nil, fmt.Errorf("apiVersion and kind must be %s and %s", v1alpha1.GroupVersion, v1alpha1.WorkloadKind.Kind)
	}
	r, err := loadRules()
	if err != nil {
		return nil, err
	}
	stored := Document{Unstructured: *d.DeepCopy()}
	delete(stored.Object, "status")
	if err := r.check(ctx, stored.Object); err != nil {
		return nil, err
	}
	workload := &v1alpha1.AgentWorkload{}
	if err := stored.Decode(workload); err != nil {
		return nil, err
	}
	meta := metavalidation.ValidateObjectMeta(&workload.ObjectMeta, workload.Namespace != "",
		metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	if err := describe(meta); err != nil {
		return nil, err
	}
	workload.Spec.Default()
	return workload, podspec.Validate(&workload.Spec)
}

// check gives object the schema's defaults, and validates it in the API server's order.
func (r rules) check(ctx context.Context, object map[string]any) error {
	var unknown []error
	for _, path := range pruning.PruneWithOptions(object, r.structure, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		unknown = append(unknown, fmt.Errorf("unknown field %q", path))
	}
	if len(unknown) > 0 {
		return errors.Join(unknown...)
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, r.structure)
	defaulting.Default(object, r.structure)
	problems := validation.ValidateCustomResource(nil, object, r.openAPI)
	problems = append(problems, listtype.ValidateListSetsAndMaps(nil, r.structure, object)...)
	if metadata, _ := object["metadata"].(map[string]any); metadata["name"] == nil {
		problems = append(problems, field.Required(field.NewPath("metadata", "name"), ""))
	}
	// The CEL rules take the schema for granted.
	if len(problems) == 0 {
		problems, _ = r.cel.Validate(ctx, nil, r.structure, object, nil, celconfig.RuntimeCELCostBudget)
	}
	return describe(problems)
}

// describe leaves out the offending values.
func describe(problems field.ErrorList) error {
	if len(problems) == 0 {
		return nil
	}
	lines := make([]string, len(problems))
	for i, problem := range problems {
		detail := strings.TrimPrefix(problem.Detail, problem.Field+" in body ")
		lines[i] = strings.TrimPrefix(problem.Field+": ", "<nil>: ") + cmp.Or(detail, problem.Type.String())
	}
	slices.Sort(lines)
	return errors.New(strings.Join(lines, "\n"))
}
