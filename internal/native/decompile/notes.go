package decompile

import (
	"maps"
	"slices"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/emit"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// checkNotes says which of the analyst's notes cannot be used.
func (j *job) checkNotes() {
	j.limitations = append(j.limitations, j.faults...)
	text := j.notes.Functions[j.fn.Entry].Prototype
	if text == "" {
		return
	}
	if _, _, err := j.scope.ParsePrototype(text); err != nil {
		j.limit("the prototype is ignored: %v", err)
	} else if !j.own.Declared {
		j.limit("the prototype is ignored: it passes a struct or a long double by value; give its members as parameters")
	}
}

func variablesOf(fn *emit.Function) []*emit.Local { return slices.Concat(fn.Params, fn.Locals) }

// retype applies the analyst's types to the values and objects behind the variables of a first writing.
func (j *job) retype(first *emit.Function, notes map[string]VariableNote, declared map[*ssa.Value]*ctype.Type) {
	for _, l := range variablesOf(first) {
		text := notes[l.Name].Type
		if text == "" {
			continue
		}
		t, err := j.scope.ParseType(text)
		switch {
		case err != nil:
			j.limit("the type of %s is ignored: %v", l.Name, err)
		case l.Object != nil && t.Size() > 0:
			l.Object.Type = t.Unqualified()
			j.frame.Layout.Absorb(l.Object)
		case !abi.IsScalar(t) || t.Size() != l.Type.Size() || l.IsParam && isFloating(t) != isFloating(l.Type):
			j.limit("the type of %s is ignored: it is kept as a %s, which %s cannot stand for", l.Name, l.Type, t)
		default:
			for _, v := range l.Values {
				if v.Op != ir.Call {
					declared[v] = t.Unqualified()
				}
			}
		}
	}
}

func isFloating(t *ctype.Type) bool { return t.Under().Kind == ctype.Floating }

// rename gives the variables the names that they had in the first writing, or the analyst's.
func (j *job) rename(first *emit.Function, notes map[string]VariableNote) {
	identity := func(l *emit.Local) any {
		switch {
		case l.IsParam:
			return l.Storage
		case l.Object != nil:
			return l.Object
		case len(l.Values) > 0:
			return l.Values[0]
		}
		return l.Name
	}
	before, unused := map[any]string{}, maps.Clone(notes)
	for _, l := range variablesOf(first) {
		before[identity(l)] = l.Name
		delete(unused, l.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(unused)) {
		j.limit("the note on %s is ignored: the function has no such variable", name)
	}
	j.defaults = map[*emit.Local]string{}
	taken := map[string]bool{}
	for _, renamed := range [...]bool{true, false} {
		for _, l := range variablesOf(j.out) {
			if name, ok := before[identity(l)]; ok {
				j.defaults[l] = name
			} else if renamed {
				j.defaults[l] = l.Name
			}
			name := notes[j.defaults[l]].Name
			if renamed != (name != "") {
				continue
			} else if !renamed {
				name = j.defaults[l]
			}
			for name = ctype.Identifier(name); taken[name] || j.unit.Taken(name); {
				name += "_"
			}
			l.Name, taken[name] = name, true
		}
	}
}
