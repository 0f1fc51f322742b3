// Command apidoc writes the API reference from the CRD, so that it says what the API server enforces.
package main

import (
	"cmp"
	"fmt"
	"log"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

type schema = apiextensions.JSONSchemaProps

const preface = `<!-- Generated from the CRD by make generate. Do not edit. -->

# API reference

Every field of an AgentWorkload, in %s/%s. [AgentWorkload](agentworkload.md) explains how they work together.
A duration is a string in the units ms, s, m and h, such as 45s or 1h30m.
`

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: apidoc CRD PAGE")
	}
	if err := write(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func write(source, target string) error {
	text, err := os.ReadFile(source) //nolint:gosec // The file that go generate names.
	if err != nil {
		return err
	}
	var crd apiextensions.CustomResourceDefinition
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return err
	}
	version := crd.Spec.Versions[0]
	page := &strings.Builder{}
	fmt.Fprintf(page, preface, crd.Spec.Group, version.Name)
	for _, name := range []string{"spec", "status"} {
		section(page, name, version.Schema.OpenAPIV3Schema.Properties[name])
	}
	return os.WriteFile(target, []byte(page.String()), 0o600) //nolint:gosec // The file that go generate names.
}

func section(page *strings.Builder, path string, object schema) {
	fmt.Fprintf(page, "\n## %s\n\n| Field | Type | Default | Description |\n|---|---|---|---|\n", path)
	var nested []string
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field, label := object.Properties[name], "`"+name+"`"
		// Kubernetes documents the pod template.
		if len(element(field).Properties) > 0 && path+"."+name != "spec.template" {
			nested = append(nested, name)
			label = fmt.Sprintf("[%s](#%s)", label, strings.ToLower(strings.ReplaceAll(path, ".", "")+name))
		}
		fmt.Fprintf(page, "| %s | %s | %s | %s |\n", label, kind(field), fallback(field, slices.Contains(object.Required, name)), describe(field))
	}
	if len(object.XValidations) > 0 {
		fmt.Fprint(page, "\nThe API server's rules:\n\n")
	}
	for _, rule := range object.XValidations {
		fmt.Fprintf(page, "- %s\n", cmp.Or(rule.Message, rule.Rule))
	}
	for _, name := range nested {
		section(page, path+"."+name, element(object.Properties[name]))
	}
}

func element(field schema) schema {
	if field.Items != nil {
		return *field.Items.Schema
	}
	return field
}

func isDuration(field schema) bool {
	return field.Type == "string" && strings.Contains(field.Pattern+fmt.Sprint(field.XValidations), "ms|")
}

func kind(field schema) string {
	switch {
	case field.Items != nil:
		return "list of " + kind(element(field))
	case field.XIntOrString:
		return "integer or string"
	case isDuration(field):
		return "duration"
	case field.Format == "date-time":
		return "time"
	case len(field.Enum) > 0:
		var values []string
		for _, value := range field.Enum {
			values = append(values, "`"+strings.Trim(string(value.Raw), `"`)+"`")
		}
		return strings.Join(values, ", ")
	}
	return field.Type
}

func fallback(field schema, required bool) string {
	switch {
	case field.Default != nil && field.Type != "object":
		return "`" + string(field.Default.Raw) + "`"
	case required:
		return "required"
	}
	return ""
}

func describe(field schema) string {
	words := strings.Fields(field.Description)
	if field.Minimum != nil && *field.Minimum > math.MinInt32 {
		words = append(words, fmt.Sprintf("At least %.0f.", *field.Minimum))
	}
	if field.Maximum != nil && *field.Maximum < math.MaxInt32 {
		words = append(words, fmt.Sprintf("At most %.0f.", *field.Maximum))
	}
	if field.MaxItems != nil {
		words = append(words, fmt.Sprintf("At most %d items.", *field.MaxItems))
	}
	if field.MaxLength != nil && !isDuration(field) {
		words = append(words, fmt.Sprintf("At most %d characters.", *field.MaxLength))
	}
	for _, rule := range field.XValidations {
		// An object's rules are in its own section, and the preface has the form of a duration.
		if field.Type != "object" && !strings.Contains(rule.Rule, "ms|") {
			words = append(words, "Rule: "+cmp.Or(rule.Message, rule.Rule)+".")
		}
	}
	return strings.ReplaceAll(strings.Join(words, " "), "|", `\|`)
}
