package compare

import (
	"slices"
	"strconv"
	"strings"

	"rea/internal/javascript/graph"
)

// maxListed bounds the functions of one item, and the strings of one function.
const maxListed = 40

// FunctionChange is a function that was added, removed or changed.
type FunctionChange struct {
	Status string          `json:"status" enum:"added,removed,changed"`
	Name   string          `json:"name"`
	Left   *graph.Location `json:"left,omitempty"`
	Right  *graph.Location `json:"right,omitempty"`
	// The lists stop at 40. A changed function with none differs in its logic or its numbers.
	LiteralsAdded     []string `json:"literals_added,omitempty"`
	LiteralsRemoved   []string `json:"literals_removed,omitempty"`
	PropertiesAdded   []string `json:"properties_added,omitempty"`
	PropertiesRemoved []string `json:"properties_removed,omitempty"`
	CallsAdded        []string `json:"calls_added,omitempty"`
	CallsRemoved      []string `json:"calls_removed,omitempty"`
}

// pairFunctions matches the functions of two modules.
func (c *comparison) pairFunctions(left, right *graph.Code) *pairing {
	p := newPairing(len(left.Functions), len(right.Functions))
	p.pair(0, 0, "top level")
	by := func(method string, unique bool, key func(*graph.Code, *graph.Function) string) {
		p.byKey(method, unique, func(i int) string { return key(left, &left.Functions[i]) }, func(i int) string { return key(right, &right.Functions[i]) })
	}
	within := func(method string, unique bool, key func(*graph.Function) string) {
		p.byKey(method, unique,
			func(i int) string { return placed(p.right[left.Functions[i].Parent], key(&left.Functions[i])) },
			func(i int) string {
				if parent := int(right.Functions[i].Parent); p.left[parent] >= 0 {
					return placed(parent, key(&right.Functions[i]))
				}
				return ""
			})
	}
	fingerprint := func(f *graph.Function) string { return f.Fingerprint }
	by("fingerprint", true, func(_ *graph.Code, f *graph.Function) string { return f.Fingerprint })
	within("fingerprint", false, func(f *graph.Function) string { return f.Fingerprint + stableName(f) })
	within("fingerprint", false, fingerprint)
	by("name", true, func(_ *graph.Code, f *graph.Function) string { return stableName(f) })
	by("fingerprint", false, func(_ *graph.Code, f *graph.Function) string { return f.Fingerprint })
	p.bySimilarity(0.4,
		func(i int) features { return c.hasher.function(nil, left, &left.Functions[i]) },
		func(i int) features { return c.hasher.function(nil, right, &right.Functions[i]) })
	within("place", true, func(*graph.Function) string { return "only" })
	return p
}

func placed(parent int, key string) string {
	if parent < 0 {
		return ""
	}
	return strconv.Itoa(parent) + " " + key
}

// stableName is a function's name, unless a minifier may have made it up.
func stableName(f *graph.Function) string {
	if name := f.Name[strings.LastIndexByte(f.Name, '.')+1:]; len(name) > 3 {
		return name
	}
	return ""
}

func literalsOf(app *graph.Application, id graph.FunctionID) (texts []string) {
	c, f := app.Function(id)
	for _, l := range f.Literals {
		texts = append(texts, graph.StripHash(c.Strings[l[0]]))
	}
	return texts
}

func propertiesOf(app *graph.Application, id graph.FunctionID) (names []string) {
	c, f := app.Function(id)
	for _, i := range slices.Concat(f.Reads, f.Writes) {
		names = append(names, c.Strings[i])
	}
	return names
}

func capped(list []string) []string { return list[:min(len(list), maxListed)] }

// functionChanges compares a pair of modules, once all functions are matched.
func (c *comparison) functionChanges(left, right *graph.Code) (changes []FunctionChange) {
	for i := range left.Functions {
		id := left.First + graph.FunctionID(i)
		if change, differs := c.functionChange(id, c.functions[id]); differs {
			changes = append(changes, change)
		}
	}
	for i := range right.Functions {
		if id := right.First + graph.FunctionID(i); c.reverse[id] == 0 {
			change, _ := c.functionChange(0, id)
			changes = append(changes, change)
		}
	}
	return changes
}

// functionChange compares two functions, of which one may be 0.
func (c *comparison) functionChange(l, r graph.FunctionID) (FunctionChange, bool) {
	change := FunctionChange{Status: Changed}
	var literals, properties [2][]string
	if l != 0 && r != 0 {
		_, lf := c.left.Function(l)
		if _, rf := c.right.Function(r); lf.Fingerprint == rf.Fingerprint {
			if !c.retargeted(&change, lf, rf) {
				return change, false
			}
		}
	}
	if l == 0 {
		change.Status = Added
	} else {
		change.Name, change.Left = c.left.Describe(l)
		literals[0], properties[0] = literalsOf(c.left, l), propertiesOf(c.left, l)
	}
	if r == 0 {
		change.Status = Removed
	} else {
		change.Name, change.Right = c.right.Describe(r)
		literals[1], properties[1] = literalsOf(c.right, r), propertiesOf(c.right, r)
	}
	removed, added := difference(literals[0], literals[1])
	change.LiteralsRemoved, change.LiteralsAdded = capped(append(change.LiteralsRemoved, removed...)), capped(append(change.LiteralsAdded, added...))
	removed, added = difference(properties[0], properties[1])
	change.PropertiesRemoved, change.PropertiesAdded = capped(removed), capped(added)
	return change, true
}

// retargeted finds what a fingerprint is blind to: the same code, naming
// another function or constant, while the old one is still there.
func (c *comparison) retargeted(change *FunctionChange, l, r *graph.Function) bool {
	if len(l.Calls) == len(r.Calls) && len(l.Calls) <= maxListed {
		for i := range l.Calls {
			if now := c.functions[l.Calls[i]]; c.distinct(now) && !slices.Contains(r.Calls, now) {
				change.CallsRemoved = append(change.CallsRemoved, describe(c.left, l.Calls[i]))
			}
			if was := c.reverse[r.Calls[i]]; was != 0 && c.distinct(r.Calls[i]) && !slices.Contains(l.Calls, was) {
				change.CallsAdded = append(change.CallsAdded, describe(c.right, r.Calls[i]))
			}
		}
	}
	if change.CallsAdded == nil || change.CallsRemoved == nil {
		change.CallsAdded, change.CallsRemoved = nil, nil
	}
	if len(l.Uses) == len(r.Uses) && len(l.Uses) > 0 {
		removed, added := difference(usedTexts(c.left, l), usedTexts(c.right, r))
		if len(removed) == 1 && len(added) == 1 && c.stillDefines(l, removed[0]) {
			change.LiteralsRemoved, change.LiteralsAdded = removed, added
		}
	}
	return change.CallsAdded != nil || change.LiteralsAdded != nil
}

// distinct reports a function on the right that cannot have been taken for its twin.
func (c *comparison) distinct(id graph.FunctionID) bool { return id != 0 && !c.twins[id] }

func describe(app *graph.Application, id graph.FunctionID) string {
	name, at := app.Describe(id)
	return name + " at " + at.String()
}

func usedTexts(app *graph.Application, f *graph.Function) (texts []string) {
	for _, ref := range f.Uses {
		text, _ := app.Literal(ref)
		texts = append(texts, graph.StripHash(text))
	}
	return texts
}

func (c *comparison) stillDefines(user *graph.Function, text string) bool {
	return slices.ContainsFunc(user.Uses, func(ref graph.LiteralRef) bool {
		now := c.functions[graph.FunctionID(ref[0])]
		return now != 0 && slices.Contains(literalsOf(c.right, now), text)
	})
}
