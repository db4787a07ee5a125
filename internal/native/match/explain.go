package match

import (
	"context"
	"fmt"
	"slices"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// shift is a distance by which fields moved, as they do behind a new member of a structure.
type shift struct {
	functions int   // that show it and no other kind of change
	lowest    int64 // old offset
}

// widespread is how many functions must show a shift for it to count as a change of layout.
const widespread = 3

// FieldMoved reports whether going from one offset to another fits a shift of fields that runs through the program.
func (r *Result) FieldMoved(from, to int64) bool {
	s := r.shifts[to-from]
	return s.functions >= widespread && from >= s.lowest
}

// findShifts marks the pairs that differ in the offsets of fields alone.
func (r *Result) findShifts(ctx context.Context) error {
	moves := make([]map[int64]int64, len(r.Pairs))
	err := parallel(ctx, len(r.Pairs), func(i int) (err error) {
		if p := r.Pairs[i]; p.Changed && len(r.old.at(p.Old.Entry).body) == len(r.new.at(p.New.Entry).body) {
			moves[i], err = r.movedFields(ctx, p)
		}
		return err
	})
	r.shifts = map[int64]shift{}
	for i, moved := range moves {
		r.Pairs[i].OffsetsOnly = len(moved) > 0
		for by, lowest := range moved {
			if known, ok := r.shifts[by]; ok {
				lowest = min(lowest, known.lowest)
			}
			r.shifts[by] = shift{r.shifts[by].functions + 1, lowest}
		}
	}
	return err
}

// movedFields returns the lowest offset that moved by each distance, or nil if anything else differs.
func (r *Result) movedFields(ctx context.Context, p Pair) (map[int64]int64, error) {
	oldFn, err := r.old.program.Function(ctx, p.Old.Entry)
	if err != nil {
		return nil, err
	}
	newFn, err := r.new.program.Function(ctx, p.New.Entry)
	if err != nil {
		return nil, err
	}
	before, after := positionsOf(r.old.instructions(oldFn)), positionsOf(r.new.instructions(newFn))
	sameLink := func(x, y link) bool {
		return x.kind == y.kind && x.text == y.text && r.old.identity(x) == r.new.identity(y) && (x.kind != toLabel || before.of(x.addr) == after.of(y.addr))
	}
	moved := map[int64]int64{}
	for i := range before.list {
		x, y := &before.list[i], &after.list[i]
		if !slices.EqualFunc(x.links, y.links, sameLink) {
			return nil, nil
		}
		if !x.moves() && slices.Equal(x.code, y.code) {
			continue
		}
		was, is := r.old.text(x), r.new.text(y)
		if was == is {
			continue
		}
		if !r.old.usesField(x) || !r.new.usesField(y) || x.Operand.Disp == y.Operand.Disp || withoutOffset(was) != withoutOffset(is) {
			return nil, nil
		}
		by := y.Operand.Disp - x.Operand.Disp
		if lowest, ok := moved[by]; !ok || x.Operand.Disp < lowest {
			moved[by] = x.Operand.Disp
		}
	}
	return moved, nil
}

// usesField leaves out the taking of an address, which compilers also use to add a constant, unless it is far.
func (b *build) usesField(in *instruction) bool {
	const farField = 64
	o := in.Operand
	return o.Use != isa.NoUse && o.Base != ir.NoReg && o.Base != b.program.Arch().Machine().SP && o.Disp >= 0 && (o.Use != isa.TakeAddr || o.Disp >= farField)
}

// Uses returns the strings, imports and functions that only the new function
// uses, and those that only the old one does. Either may be nil.
func (r *Result) Uses(ctx context.Context, before, after *Function) (gained, lost []string, err error) {
	was, err := r.old.uses(ctx, before)
	if err != nil {
		return nil, nil, err
	}
	is, err := r.new.uses(ctx, after)
	return onlyIn(is, was), onlyIn(was, is), err
}

// use is something that a function refers to. Its key is the same in both builds.
type use struct{ key, text string }

func (b *build) uses(ctx context.Context, f *Function) (all []use, err error) {
	if f == nil {
		return nil, nil
	}
	fn, err := b.program.Function(ctx, f.Entry)
	if err != nil {
		return nil, err
	}
	list := b.instructions(fn)
	for _, kind := range [...]linkKind{toString, toImport, toFunction} { // the most telling first
		for _, in := range list {
			for _, l := range in.links {
				if l.kind == kind && l.addr != f.Entry {
					all = append(all, use{fmt.Sprint(l.kind, b.identity(l), " ", l.text), b.describe(l)})
				}
			}
		}
	}
	return all, nil
}

func onlyIn(these, others []use) (texts []string) {
	seen := map[string]bool{}
	for _, u := range others {
		seen[u.key] = true
	}
	for _, u := range these {
		if !seen[u.key] {
			seen[u.key], texts = true, append(texts, u.text)
		}
	}
	return texts
}
