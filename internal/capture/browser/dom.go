package browser

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/domsnapshot"

	"rea/internal/capture/browser/devtools"
	"rea/internal/capture/browser/redact"
)

const (
	maxOutlineBytes = 1 << 20
	maxIndent       = 40
)

// The DOM's node types.
const (
	elementNode = 1
	textNode    = 3
)

// snapshot is the DOM of a page and of its frames in the same process, with
// shadow trees flattened. Taking one runs no script in the page.
type snapshot struct {
	strings   []string
	documents []*document
}

type document struct {
	*domsnapshot.DocumentSnapshot
	values  map[int64]string // of inputs and text areas
	pseudo  map[int64]string
	frames  map[int64]int64 // the document in each frame element
	checked map[int64]bool
}

func (t *tab) snapshot(ctx context.Context) (*snapshot, error) {
	raw, err := devtools.Call(ctx, t.Session, domsnapshot.CaptureSnapshot, domsnapshot.CaptureSnapshotParams{ComputedStyles: []string{}})
	if err != nil {
		return nil, err
	}
	s := &snapshot{strings: raw.Strings}
	for _, d := range raw.Documents {
		s.documents = append(s.documents, s.index(d))
	}
	if len(s.documents) == 0 {
		return nil, fmt.Errorf("the page has no document")
	}
	if !t.filter.allows(s.text(raw.Documents[0].DocumentURL)) {
		return nil, errExcluded()
	}
	return s, nil
}

func (s *snapshot) text(i domsnapshot.StringIndex) string {
	if i < 0 || int(i) >= len(s.strings) {
		return ""
	}
	return s.strings[i]
}

func (s *snapshot) index(raw *domsnapshot.DocumentSnapshot) *document {
	d := &document{raw, map[int64]string{}, map[int64]string{}, map[int64]int64{}, map[int64]bool{}}
	fill := func(into map[int64]string, rare *domsnapshot.RareStringData) {
		for i := 0; rare != nil && i < len(rare.Index); i++ {
			into[rare.Index[i]] = s.text(rare.Value[i])
		}
	}
	nodes := raw.Nodes
	fill(d.values, nodes.InputValue)
	fill(d.values, nodes.TextValue)
	fill(d.pseudo, nodes.PseudoType)
	for i := 0; nodes.ContentDocumentIndex != nil && i < len(nodes.ContentDocumentIndex.Index); i++ {
		d.frames[nodes.ContentDocumentIndex.Index[i]] = nodes.ContentDocumentIndex.Value[i]
	}
	for _, rare := range []*domsnapshot.RareBooleanData{nodes.InputChecked, nodes.OptionSelected} {
		for i := 0; rare != nil && i < len(rare.Index); i++ {
			d.checked[rare.Index[i]] = true
		}
	}
	return d
}

func (s *snapshot) tag(d *document, node int64) string {
	return strings.ToLower(s.text(d.Nodes.NodeName[node]))
}

func (s *snapshot) isFrame(d *document, node int64) bool {
	tag := s.tag(d, node)
	return tag == "iframe" || tag == "frame"
}

// attributes returns names and values, sorted by name.
func (s *snapshot) attributes(d *document, node int64) (pairs [][2]string) {
	for pair := range slices.Chunk(d.Nodes.Attributes[node], 2) {
		pairs = append(pairs, [2]string{s.text(domsnapshot.StringIndex(pair[0])), s.text(domsnapshot.StringIndex(pair[1]))})
	}
	slices.SortFunc(pairs, func(a, b [2]string) int { return cmp.Compare(a[0], b[0]) })
	return pairs
}

func (s *snapshot) attribute(d *document, node int64, name string) string {
	for _, pair := range s.attributes(d, node) {
		if pair[0] == name {
			return pair[1]
		}
	}
	return ""
}

func (s *snapshot) isPassword(d *document, node int64) bool {
	return s.tag(d, node) == "input" && strings.EqualFold(s.attribute(d, node, "type"), "password")
}

// outliner writes a tree as indented lines, up to maxOutlineBytes.
type outliner struct {
	text  strings.Builder
	nodes int
}

func (o *outliner) line(depth int, text string) {
	if o.nodes++; o.text.Len() <= maxOutlineBytes {
		o.text.WriteString(strings.Repeat(" ", min(depth, maxIndent)) + text + "\n")
	}
}

func (t *tab) outlined(facet string, o *outliner) *Outline {
	text := redact.Cut(o.text.String(), maxOutlineBytes)
	if text.IsCut() {
		t.gap(facet, "the %s outline is cut at %d bytes", facet, maxOutlineBytes)
	}
	return &Outline{o.nodes, text}
}

func (t *tab) dom(ctx context.Context) (*Outline, error) {
	s, err := t.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	var o outliner
	t.outlineDocument(&o, s, s.documents[0], 0)
	return t.outlined(FacetDOM, &o), nil
}

// outlineDocument relies on the nodes being in document order, parents first.
func (t *tab) outlineDocument(o *outliner, s *snapshot, d *document, base int) {
	depths := make([]int, len(d.Nodes.ParentIndex))
	for i, parent := range d.Nodes.ParentIndex {
		node := int64(i)
		if depths[i] = base - 1; parent >= 0 {
			depths[i] = depths[parent] + 1
		}
		switch kind := d.Nodes.NodeType[i]; {
		case kind == textNode:
			if text := strings.TrimSpace(s.text(d.Nodes.NodeValue[i])); text != "" {
				o.line(depths[i], quote(text))
			}
		case kind == elementNode && d.pseudo[node] == "":
			if o.line(depths[i], s.startTag(d, node)); s.isFrame(d, node) {
				t.outlineFrame(o, s, d, node, depths[i]+1)
			}
		}
	}
}

func (t *tab) outlineFrame(o *outliner, s *snapshot, d *document, node int64, depth int) {
	inner, ok := d.frames[node]
	switch {
	case ok && t.filter.allowsWithin(s.text(s.documents[inner].DocumentURL)):
		t.outlineDocument(o, s, s.documents[inner], depth)
	case ok || !t.filter.allowsWithin(s.attribute(d, node, "src")):
		o.line(depth, "[outside allowed_origins]")
		t.locked(func() { t.excluded++ })
	default:
		o.line(depth, "[in another process]")
		t.gap(FacetDOM, "a frame that runs in another process is not in the DOM; it is a target of its own")
	}
}

// startTag shows an element, and after a dot the state that its attributes do not hold.
func (s *snapshot) startTag(d *document, node int64) string {
	tag, password := "<"+s.tag(d, node), s.isPassword(d, node)
	pairs := s.attributes(d, node)
	if value := d.values[node]; value != "" {
		pairs = append(pairs, [2]string{".value", value})
	}
	for _, pair := range pairs {
		if password && strings.TrimPrefix(pair[0], ".") == "value" {
			pair[1] = "[password]"
		}
		if tag += " " + pair[0]; pair[1] != "" {
			tag += "=" + quote(pair[1])
		}
	}
	if d.checked[node] {
		tag += " .checked"
	}
	return tag + ">"
}

// quote puts text on one line, with no escape that the redactor does not read.
func quote(text string) string {
	if strings.ContainsAny(text, "\\\"\n\r") {
		text = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace(text)
	}
	return `"` + text + `"`
}

func axText(value *accessibility.Value) (text string) {
	if value != nil && devtools.Decode(value.Value, &text) != nil {
		return string(value.Value)
	}
	return text
}

// accessibility outlines the main frame as assistive technology sees it: roles, and with names, their text.
func (t *tab) accessibility(ctx context.Context, names bool) (*Outline, error) {
	tree, err := devtools.Call(ctx, t.Session, accessibility.GetFullAXTree, accessibility.GetFullAXTreeParams{})
	if err != nil {
		return nil, err
	}
	unvisited := map[accessibility.NodeID]*accessibility.Node{}
	for _, node := range tree.Nodes {
		unvisited[node.NodeID] = node
	}
	var o outliner
	var visit func(id accessibility.NodeID, depth int)
	visit = func(id accessibility.NodeID, depth int) {
		node := unvisited[id]
		if node == nil {
			return
		}
		delete(unvisited, id)
		if role := axText(node.Role); !node.Ignored && role != "InlineTextBox" && role != "generic" {
			o.line(depth, role+axDetail(node, names))
			depth++
		}
		for _, child := range node.ChildIDs {
			visit(child, depth)
		}
	}
	if len(tree.Nodes) > 0 {
		visit(tree.Nodes[0].NodeID, 0)
	}
	return t.outlined(FacetAccessibility, &o), nil
}

func axDetail(node *accessibility.Node, names bool) (detail string) {
	if name := axText(node.Name); names && name != "" {
		detail = " " + quote(name)
	}
	for _, property := range node.Properties {
		set, _ := strconv.ParseBool(axText(property.Value))
		if set && slices.Contains([]string{"checked", "disabled", "expanded", "selected", "pressed"}, string(property.Name)) {
			detail += " " + string(property.Name)
		}
	}
	return detail
}
