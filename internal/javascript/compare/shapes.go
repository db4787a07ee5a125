package compare

import (
	"slices"
	"strings"

	"rea/internal/javascript/graph"
)

// Shapes is how the shape of an export differs between two versions.
type Shapes struct {
	Inventories Inventories    `json:"property_inventories"`
	Summary     Summary        `json:"summary"`
	Changes     []ShapeChange  `json:"changes"`
	Coverage    graph.Coverage `json:"coverage"`
	Limitations []string       `json:"limitations"`
}

// Inventories are the shapes on each side.
type Inventories struct {
	Left  []graph.Shape `json:"left"`
	Right []graph.Shape `json:"right"`
}

// ShapeChange is a field that differs. The empty path is the export, or a whole variant.
type ShapeChange struct {
	Status string `json:"status" enum:"added,removed,changed,unknown"`
	Path   string `json:"path"`
	// Variant tells one returned object from the others, as in type="heading".
	Variant string       `json:"variant,omitempty"`
	Left    *graph.Field `json:"left,omitempty"`
	Right   *graph.Field `json:"right,omitempty"`
}

// ExportShapes compares what two exports are, or for functions what they return.
func ExportShapes(left, right graph.Export) *Shapes {
	out := &Shapes{Inventories: Inventories{left.Shapes, right.Shapes}}
	if left.Type != right.Type || left.Value != right.Value || left.Shapes == nil && right.Shapes == nil && left.Type != "function" {
		out.field("", &graph.Field{Type: left.Type, Value: left.Value}, &graph.Field{Type: right.Type, Value: right.Value}, false)
	}
	p := newPairing(len(left.Shapes), len(right.Shapes))
	by := func(unique bool, key func(graph.Shape) string) {
		p.byKey("", unique, func(i int) string { return key(left.Shapes[i]) }, func(i int) string { return key(right.Shapes[i]) })
	}
	by(false, func(s graph.Shape) string { return "=" + signature(s, true) })
	by(true, discriminant)
	by(false, func(s graph.Shape) string { return "=" + signature(s, false) })
	by(true, func(s graph.Shape) string { // all that is left, unless it says that it is another variant
		if len(left.Shapes)+len(right.Shapes) > 2 && discriminant(s) != "" {
			return ""
		}
		return "only"
	})
	for l, r := range p.right {
		if r >= 0 {
			out.variant(left.Shapes[l], right.Shapes[r], right.Shapes[r].Open, left.Shapes[l].Open)
		} else {
			out.variant(left.Shapes[l], graph.Shape{}, right.Open, false)
		}
	}
	for r, l := range p.left {
		if l < 0 {
			out.variant(graph.Shape{}, right.Shapes[r], false, left.Open)
		}
	}
	isOpen := func(s graph.Shape) bool { return s.Open }
	if left.Open || right.Open || slices.ContainsFunc(left.Shapes, isOpen) || slices.ContainsFunc(right.Shapes, isOpen) {
		out.Limitations = append(out.Limitations, "Part of a shape is computed at run time, spread from elsewhere or past 100 fields. A field that one side seems to lack is then unknown.")
	}
	if left.Type == "function" && left.Shapes == nil && right.Shapes == nil {
		out.Limitations = append(out.Limitations, "Neither function is seen to return an object literal, so there is no shape to compare.")
	}
	out.Coverage = graph.CoverageOf(out.Limitations == nil && out.Summary.Unknown == 0)
	return out
}

func signature(s graph.Shape, withValues bool) string {
	var parts []string
	for _, f := range s.Fields {
		if parts = append(parts, f.Path); withValues {
			parts[len(parts)-1] += "\x01" + f.Type + f.Value
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, "\x00")
}

// discriminant words the constant field that tells a variant.
func discriminant(s graph.Shape) string {
	for _, name := range [...]string{"type", "kind", "status", "ok", "success", "tag", "code"} {
		if f := find(s, name); f != nil && f.Value != "" {
			return name + "=" + f.Value
		}
	}
	return ""
}

func find(s graph.Shape, path string) *graph.Field {
	if i := slices.IndexFunc(s.Fields, func(f graph.Field) bool { return f.Path == path }); i >= 0 {
		return &s.Fields[i]
	}
	return nil
}

// variant compares two shapes. A side that may hide fields makes their absence unknown.
func (s *Shapes) variant(left, right graph.Shape, rightHides, leftHides bool) {
	name := discriminant(right)
	if name == "" {
		name = discriminant(left)
	}
	for i, f := range left.Fields {
		s.field(name, &left.Fields[i], find(right, f.Path), rightHides || underUnknown(right, f.Path))
	}
	for i, f := range right.Fields {
		if find(left, f.Path) == nil {
			s.field(name, nil, &right.Fields[i], leftHides || underUnknown(left, f.Path))
		}
	}
}

func underUnknown(s graph.Shape, path string) bool {
	return slices.ContainsFunc(s.Fields, func(f graph.Field) bool { return f.Type == "unknown" && strings.HasPrefix(path, f.Path+".") })
}

func (s *Shapes) field(variant string, left, right *graph.Field, mayBeHidden bool) {
	change := ShapeChange{Status: Changed, Variant: variant, Left: left, Right: right}
	switch {
	case left == nil:
		change.Status, change.Path = Added, right.Path
	case right == nil:
		change.Status, change.Path = Removed, left.Path
	case *left == *right:
		change.Status = Unchanged
	default:
		if change.Path = left.Path; left.Type == "unknown" || right.Type == "unknown" {
			change.Status = Unknown
		}
	}
	if mayBeHidden && (left == nil || right == nil) {
		change.Status = Unknown
	}
	if s.Summary.count(change.Status); change.Status != Unchanged {
		s.Changes = append(s.Changes, change)
	}
}
