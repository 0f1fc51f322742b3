// Package manifest reads Kubernetes manifests, and judges an AgentWorkload as a cluster would.
// Its errors name fields and lines but never a value, which may be a secret.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	strictjson "sigs.k8s.io/json"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"
)

const maxBytes = 16 << 20

var (
	documentStart = regexp.MustCompile(`(?m)^---([ \t]|$)`)
	// quotesInput matches the parser's messages that go on to repeat the input.
	quotesInput = regexp.MustCompile(`(?s)(unknown anchor|invalid map key|unsupported map key|cannot decode|unsupported value).*`)
)

// Document is one document of a file. One that holds only comments has no Object.
type Document struct {
	unstructured.Unstructured
	// Text is the YAML as it was written, with its opening marker.
	Text string
}

// Read splits YAML or JSON into documents. Each item of a List becomes a document.
func Read(input io.Reader) ([]Document, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxBytes:
		return nil, fmt.Errorf("the input is over the limit of %d MiB", maxBytes>>20)
	case !utf8.Valid(data):
		return nil, errors.New("the input is not UTF-8: save it in that encoding")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	var documents []Document
	start := 0
	for _, next := range append(documentStart.FindAllStringIndex(text, -1), []int{len(text)}) {
		part := text[start:next[0]]
		found, err := parse(part)
		if err != nil {
			// Parsed again behind blank lines, so that the error counts lines from the top of the file.
			line := strings.Count(text[:start], "\n")
			_, err = parse(strings.Repeat("\n", line) + part)
			return nil, fmt.Errorf("the document at line %d: %w", line+1, err)
		}
		documents, start = append(documents, found...), next[0]
	}
	return documents, nil
}

func parse(text string) ([]Document, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	data, err := toJSON(text)
	if err != nil {
		message := quotesInput.ReplaceAllString(err.Error(), "$1: quote the value")
		if strings.Contains(text, "{{") {
			message += " (if this is a Helm template, render it first)"
		}
		return nil, errors.New(message)
	}
	document := Document{Text: text}
	if strictjson.UnmarshalCaseSensitivePreserveInts(data, &document.Object) != nil {
		return nil, errors.New("it is not a Kubernetes object, which has an apiVersion and a kind")
	}
	switch {
	case document.Object == nil:
		return []Document{document}, nil
	case document.GetKind() == "" || document.GetAPIVersion() == "":
		return nil, errors.New("it needs an apiVersion and a kind")
	case document.IsList() && strings.HasSuffix(document.GetKind(), "List"):
		list, err := document.ToList()
		if err != nil {
			return nil, errors.New("each item of a List must be an object")
		}
		return FromObjects(list.Items...)
	case json.Valid([]byte(text)):
		return FromObjects(document.Unstructured)
	}
	return []Document{document}, nil
}

func toJSON(text string) ([]byte, error) {
	if json.Valid([]byte(text)) {
		return []byte(text), nil
	}
	// The conversion ignores a repeated key and a second document, and its strict form refuses
	// a key that overrides a merged one.
	decoder := kyaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(new(any)); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if !errors.Is(decoder.Decode(new(any)), io.EOF) {
		return nil, errors.New("more follows its end: put a line of --- between documents")
	}
	return yaml.YAMLToJSON([]byte(text))
}

// FromObjects makes documents of objects that have no text of their own.
func FromObjects(objects ...unstructured.Unstructured) ([]Document, error) {
	documents := make([]Document, len(objects))
	for i, object := range objects {
		text, err := yaml.Marshal(object.Object)
		if err != nil {
			return nil, err
		}
		documents[i] = Document{Unstructured: object, Text: string(text)}
	}
	return documents, nil
}

// Join writes documents as one file.
func Join(documents []Document) []byte {
	var file bytes.Buffer
	for i, document := range documents {
		if at := documentStart.FindStringIndex(document.Text); i > 0 && (at == nil || at[0] > 0) {
			file.WriteString("---\n")
		}
		file.WriteString(strings.TrimSuffix(document.Text, "\n") + "\n")
	}
	return file.Bytes()
}

// Decode fills in a typed object. A field that the type lacks is an error.
func (d *Document) Decode(object any) error {
	data, err := json.Marshal(d.Object)
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(data, object)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		found, _, _ := strings.Cut(mismatch.Value, " ")
		return fmt.Errorf("%s: must be of type %s, not %s", mismatch.Field, mismatch.Type, found)
	}
	return errors.Join(append(unknown, err)...)
}

// AsOne is the only object among documents, or else a List of them all.
func AsOne(documents []Document) map[string]any {
	var items []map[string]any
	for _, document := range documents {
		if document.Object != nil {
			items = append(items, document.Object)
		}
	}
	if len(items) == 1 {
		return items[0]
	}
	return map[string]any{"apiVersion": "v1", "kind": "List", "items": items}
}
