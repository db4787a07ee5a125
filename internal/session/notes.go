package session

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"rea/internal/store"
	"rea/internal/tool"
)

// Notes are the analyst's annotations of a target at one moment.
type Notes struct {
	*store.Annotations
	byName map[string][]uint64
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

func (t *Target) binary() store.Binary {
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
	notes := &Notes{Annotations: current, byName: map[string][]uint64{}}
	for _, place := range notes.Places(store.Name) {
		name := current.Values[place]
		notes.byName[name] = append(notes.byName[name], place.Address)
	}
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
