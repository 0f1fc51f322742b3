// Command crdtrim rewrites the CRD that controller-gen made, in two ways that it has no marker for.
//
// It drops the descriptions inside the pod template, which would take the CRD past the size that
// plain kubectl apply allows. And it refuses numbers and quantities that Go cannot decode, because
// one stored object with such a value would stop the controller from listing any workload.
package main

import (
	"log"
	"math"
	"os"
	"strings"

	"sigs.k8s.io/yaml"
)

const quantityPattern = `^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$`

type schema = map[string]any

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: crdtrim FILE")
	}
	if err := rewrite(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func rewrite(file string) error {
	text, err := os.ReadFile(file) //nolint:gosec // The file that go generate names.
	if err != nil {
		return err
	}
	var crd schema
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return err
	}
	for _, version := range crd["spec"].(schema)["versions"].([]any) {
		trim(version.(schema)["schema"].(schema)["openAPIV3Schema"].(schema), "")
	}
	if text, err = yaml.Marshal(crd); err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o600) //nolint:gosec // The file that go generate names.
}

func trim(node schema, path string) {
	if strings.HasPrefix(path, ".spec.template.") {
		delete(node, "description")
	}
	intOrString := node["x-kubernetes-int-or-string"] == true
	switch {
	case intOrString && node["pattern"] != nil:
		node["pattern"] = quantityPattern
	case intOrString || node["format"] == "int32":
		for key, bound := range map[string]int{"minimum": math.MinInt32, "maximum": math.MaxInt32} {
			if node[key] == nil {
				node[key] = bound
			}
		}
	}
	properties, _ := node["properties"].(schema)
	for name, child := range properties {
		trim(child.(schema), path+"."+name)
	}
	for _, key := range []string{"items", "additionalProperties"} {
		if child, ok := node[key].(schema); ok {
			trim(child, path+"[]")
		}
	}
}
