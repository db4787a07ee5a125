package session

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"rea/internal/native/decompile"
	"rea/internal/native/image"
	"rea/internal/store"
	"rea/internal/tool"
)

// Notes are the analyst's annotations of a target at one moment.
type Notes struct {
	*store.Annotations
	byName map[string][]uint64
	// ForDecompiler gives them in the decompiler's form.
	ForDecompiler func() *decompile.Annotations
}

func newNotes(stored *store.Annotations) *Notes {
	n := &Notes{Annotations: stored, byName: map[string][]uint64{}}
	for _, place := range n.Places(store.Name) {
		name := stored.Values[place]
		n.byName[name] = append(n.byName[name], place.Address)
	}
	n.ForDecompiler = sync.OnceValue(n.convert)
	return n
}

// With returns the notes as they would be after some edits.
func (n *Notes) With(edits []store.Edit) *Notes {
	values := maps.Clone(n.Values)
	for _, edit := range edits {
		if values[edit.Place] = edit.Value; edit.Remove {
			delete(values, edit.Place)
		}
	}
	return newNotes(&store.Annotations{Values: values})
}

func (n *Notes) convert() *decompile.Annotations {
	out := &decompile.Annotations{Names: map[uint64]string{}, Comments: map[uint64]string{}, Functions: map[uint64]decompile.FunctionNotes{}}
	for _, place := range n.Places() {
		value, function := n.Values[place], out.Functions[place.Address]
		if function.Variables == nil {
			function.Variables = map[string]decompile.VariableNote{}
		}
		variable := function.Variables[place.Key]
		switch place.Kind {
		case store.Name:
			out.Names[place.Address] = value
		case store.Comment, store.InlineComment:
			out.Comments[place.Address] = strings.TrimPrefix(out.Comments[place.Address]+"\n"+value, "\n")
		case store.Declaration:
			out.Declarations = append(out.Declarations, value)
		case store.Prototype:
			function.Prototype = value
			out.Functions[place.Address] = function
		case store.VariableName:
			function.Variables[place.Key], out.Functions[place.Address] = decompile.VariableNote{Name: value, Type: variable.Type}, function
		case store.VariableType:
			function.Variables[place.Key], out.Functions[place.Address] = decompile.VariableNote{Name: variable.Name, Type: value}, function
		}
	}
	return out
}

// Name returns the name that the analyst gave an address, or "".
func (n *Notes) Name(addr uint64) string {
	name, _ := n.At(store.Name, addr)
	return name
}

// Lookup returns the addresses that the analyst gave this name.
func (n *Notes) Lookup(name string) []uint64 { return n.byName[name] }

// Places returns where there are annotations of these kinds, or of any kind
// when none is given, in address order.
func (n *Notes) Places(kinds ...store.Kind) []store.Place {
	var places []store.Place
	for place := range n.Values {
		if len(kinds) == 0 || slices.Contains(kinds, place.Kind) {
			places = append(places, place)
		}
	}
	slices.SortFunc(places, func(a, b store.Place) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Key, b.Key))
	})
	return places
}

// binary says whose annotations these are. Another base moves every address
// of a raw image, so each base has annotations of its own.
func (t *Target) binary() store.Binary {
	if t.Format == image.Raw {
		return store.Binary{SHA256: t.SHA256, Architecture: t.Architecture + "@" + tool.Address(t.Image.Base).String()}
	}
	return store.Binary{SHA256: t.SHA256, Architecture: t.Architecture}
}

// Notes returns the target's annotations, with what any process has stored so far.
func (t *Target) Notes(ctx context.Context) (*Notes, error) {
	var known *store.Annotations
	cached := t.notes.Load()
	if cached != nil {
		known = cached.Annotations
	}
	current, err := t.store.Annotations(ctx, t.binary(), known)
	if err != nil || current == known {
		return cached, storeError(ctx, err)
	}
	notes := newNotes(current)
	t.notes.Store(notes)
	return notes, nil
}

// Annotate stores all of the edits or none, and returns once they are on disk.
func (t *Target) Annotate(ctx context.Context, edits ...store.Edit) error {
	return storeError(ctx, t.store.Annotate(ctx, t.binary(), edits))
}

func storeError(ctx context.Context, err error) error {
	if _, ok := errors.AsType[*store.Error](err); !ok || ctx.Err() != nil {
		return err
	}
	typed := tool.AsError(err)
	typed.Remediation.Action = "Make sure that the data folder is writable and has room, or set REA_HOME to another one."
	return typed
}
