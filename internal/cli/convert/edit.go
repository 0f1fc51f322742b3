package convert

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/agentdrain/agentdrain/internal/cli/manifest"
)

// editor changes a document's YAML, and keeps its comments and order. Its first error is reported by finish.
type editor struct {
	root   *kyaml.RNode
	indent kyaml.SequenceIndentStyle
	err    error
}

// edit opens a document, less what a cluster wrote into it.
func edit(document *manifest.Document) (*editor, error) {
	root, err := kyaml.Parse(document.Text)
	if err != nil {
		return nil, err
	}
	// An anchor may sit in a field that goes, as the selector's labels often do.
	if root.DeAnchor() != nil {
		return nil, errors.New("its YAML anchors cannot be expanded: write them out")
	}
	whole := kyaml.NewRNode(kyaml.CopyYNode(root.Document()))
	e := &editor{root: whole, indent: kyaml.SequenceIndentStyle(kyaml.DeriveSeqIndentStyle(document.Text))}
	unfold(whole.YNode())
	e.remove("status")
	for _, name := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		e.remove("metadata", name)
	}
	e.removeAnnotations("kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision")
	return e, nil
}

func (e *editor) remove(path ...string) {
	last := len(path) - 1
	e.err = errors.Join(e.err, e.root.PipeE(kyaml.Lookup(path[:last]...), kyaml.Clear(path[last])))
}

func (e *editor) removeAnnotations(names ...string) {
	for _, name := range names {
		e.remove("metadata", "annotations", name)
	}
	e.err = errors.Join(e.err, e.root.PipeE(kyaml.Lookup("metadata"), kyaml.FieldClearer{Name: "annotations", IfEmpty: true}))
}

// set puts a new field ahead of the template, if there is one, where a reader will see it.
func (e *editor) set(value any, path ...string) {
	last := len(path) - 1
	parent, err := e.mapping(path[:last])
	text, marshalErr := yaml.Marshal(map[string]any{path[last]: value})
	fresh, parseErr := kyaml.Parse(string(text))
	if e.err = errors.Join(e.err, err, marshalErr, parseErr); e.err != nil {
		return
	}
	pair := fresh.Content()
	if old := parent.Field(path[last]); old != nil {
		pair[1].LineComment = old.Value.YNode().LineComment
		old.Value.SetYNode(pair[1])
		return
	}
	at := len(parent.Content())
	if template := parent.Field("template"); template != nil {
		at = slices.Index(parent.Content(), template.Key.YNode())
	}
	parent.YNode().Content = slices.Insert(parent.Content(), at, pair...)
}

// mapping finds the mapping at a path, and makes it where a field is missing or null.
func (e *editor) mapping(path []string) (node *kyaml.RNode, err error) {
	node = e.root
	for _, name := range path {
		if field := node.Field(name); field != nil && field.Value.IsTaggedNull() {
			field.Value.SetYNode(&kyaml.Node{Kind: kyaml.MappingNode})
		}
		if node, err = node.Pipe(kyaml.LookupCreate(kyaml.MappingNode, name)); err != nil {
			return nil, err
		}
	}
	return node, nil
}

// unfold keeps the value of a folded scalar, to which the encoder may add line breaks.
func unfold(node *kyaml.Node) {
	if node.Style == kyaml.FoldedStyle {
		node.Style = kyaml.LiteralStyle
	}
	for _, child := range node.Content {
		unfold(child)
	}
}

// quoteFractions mends quantities such as cpu: 0.5, the only fractions in a pod, which the API
// server takes bare in a Deployment but not in a custom resource.
func quoteFractions(node *kyaml.Node) {
	if value, err := strconv.ParseFloat(node.Value, 64); err == nil && node.ShortTag() == kyaml.NodeTagFloat && value != math.Trunc(value) {
		node.Tag, node.Style = kyaml.NodeTagString, kyaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteFractions(child)
	}
}

// finish reads the edited text back, so that what is checked is what will be printed.
func (e *editor) finish() (manifest.Document, error) {
	text, err := kyaml.MarshalWithOptions(e.root.Document(), &kyaml.EncoderOptions{SeqIndent: e.indent})
	if err = errors.Join(e.err, err); err != nil {
		return manifest.Document{}, err
	}
	documents, err := manifest.Read(strings.NewReader(string(text)))
	if err != nil {
		return manifest.Document{}, err
	}
	return documents[len(documents)-1], nil
}
