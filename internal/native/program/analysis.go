package program

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"rea/internal/native/lazy"
)

// Analysis is the whole program in sorted tables. They are shared: do not change them.
type Analysis struct {
	Functions []Summary // by entry
	// Refs is sorted by source. It leaves out the jumps within a function, which RefsTo adds.
	Refs    []Ref
	Strings []String // by address
	// Limitations says what the analysis left out.
	Limitations []string

	p        *Program
	owners   []owner
	byTarget []int32
	names    lazy.Value[[]Name]
}

// owner is one range of a function.
type owner struct {
	Range
	function int32
}

// Containing returns the function that has addr in one of its ranges, or nil.
func (a *Analysis) Containing(addr uint64) *Summary {
	i := sort.Search(len(a.owners), func(i int) bool { return a.owners[i].Start > addr })
	if i > 0 && addr < a.owners[i-1].End {
		return &a.Functions[a.owners[i-1].function]
	}
	return nil
}

// FunctionAt returns the function whose entry is addr, or nil.
func (a *Analysis) FunctionAt(addr uint64) *Summary {
	if i, ok := slices.BinarySearchFunc(a.Functions, addr, func(s Summary, addr uint64) int { return cmp.Compare(s.Entry, addr) }); ok {
		return &a.Functions[i]
	}
	return nil
}

// RefsFrom returns the references whose source is in r, in order.
func (a *Analysis) RefsFrom(r Range) []Ref { return refsFrom(a.Refs, r) }

// RefsInto returns those of Refs whose target is in r, in the order of their sources.
func (a *Analysis) RefsInto(r Range) []Ref {
	rows := slices.Sorted(slices.Values(a.into(r)))
	refs := make([]Ref, len(rows))
	for i, row := range rows {
		refs[i] = a.Refs[row]
	}
	return refs
}

// CountRefsInto returns the length of RefsInto without building it.
func (a *Analysis) CountRefsInto(r Range) int { return len(a.into(r)) }

func (a *Analysis) into(r Range) []int32 {
	find := func(addr uint64) int {
		return sort.Search(len(a.byTarget), func(i int) bool { return a.Refs[a.byTarget[i]].To >= addr })
	}
	lo := find(r.Start)
	return a.byTarget[lo:max(lo, find(r.End))]
}

func one(addr uint64) Range { return Range{addr, addr + 1} }

// RefsTo returns every reference to addr, in the order of their sources. It
// includes jumps from within the same function and, for an import, the uses
// of both its stub and its slot.
func (a *Analysis) RefsTo(addr uint64) []Ref {
	refs := a.RefsInto(one(addr))
	for _, alias := range a.importAliases(addr) {
		refs = append(refs, a.RefsInto(one(alias))...)
	}
	if fn := a.Containing(addr); fn != nil {
		if fn.Entry == addr && fn.Import != "" {
			refs = slices.DeleteFunc(refs, func(r Ref) bool { return fn.Contains(r.From) })
		}
		refs = append(refs, a.jumpsWithin(addr)...)
	}
	sortRefs(refs)
	return refs
}

// importAliases returns the other stubs and slots of the import at addr.
func (a *Analysis) importAliases(addr uint64) []uint64 {
	imp, ok := a.p.ImportAt(addr)
	if !ok {
		return nil
	}
	slots := []uint64{imp.Slot, addr}
	if fn := a.FunctionAt(addr); fn != nil {
		slots[1] = fn.ThunkTarget
	}
	var aliases []uint64
	for _, slot := range slices.Compact(slots) {
		if slot != 0 {
			aliases = append(append(aliases, slot), a.thunksOf(slot)...)
		}
	}
	return slices.DeleteFunc(aliases, func(alias uint64) bool { return alias == addr })
}

// thunksOf returns the functions that only jump to target, and have no name of their own.
func (a *Analysis) thunksOf(target uint64) (thunks []uint64) {
	for _, row := range a.into(one(target)) {
		if ref := a.Refs[row]; ref.Kind == RefTailCall {
			if fn := a.Containing(ref.From); fn != nil && fn.ThunkTarget == target && fn.isLinkage() {
				thunks = append(thunks, fn.Entry)
			}
		}
	}
	return thunks
}

// isLinkage reports whether the linker made the function, rather than the programmer.
func (s *Summary) isLinkage() bool {
	return s.Thunk && (s.Import != "" || s.Provenance == FromImportStub)
}

func (a *Analysis) jumpsWithin(addr uint64) (refs []Ref) {
	fn, err := a.p.Function(context.Background(), addr)
	if err != nil {
		return nil
	}
	for _, b := range fn.Blocks {
		switch {
		case !slices.Contains(b.Successors, addr):
		case b.Exit == ExitSwitch:
			refs = append(refs, Ref{From: b.Last, To: addr, Kind: RefJumpTable, Indirect: true})
		case b.Exit == ExitJump || b.Exit == ExitBranch && b.End != addr:
			refs = append(refs, Ref{From: b.Last, To: addr, Kind: RefJump})
		}
	}
	return refs
}

// Callers returns the calls and tail calls that reach the function or import
// at addr, directly or through a linker's stub, in the order of their sources.
func (a *Analysis) Callers(addr uint64) []Ref {
	targets := append(a.importAliases(addr), addr)
	if len(targets) == 1 {
		targets = append(targets, a.thunksOf(addr)...)
	}
	var calls []Ref
	for _, target := range targets {
		for _, row := range a.into(one(target)) {
			ref := a.Refs[row]
			if !ref.Kind.IsCall() {
				continue
			}
			if from := a.Containing(ref.From); from == nil || !from.isLinkage() {
				calls = append(calls, ref)
			}
		}
	}
	sortRefs(calls)
	return slices.Compact(calls)
}

// Callees returns the calls and tail calls in the function that contains addr.
func (a *Analysis) Callees(addr uint64) []Ref {
	fn := a.Containing(addr)
	if fn == nil {
		return nil
	}
	var calls []Ref
	for _, r := range fn.Ranges {
		for _, ref := range a.RefsFrom(r) {
			if ref.Kind.IsCall() {
				calls = append(calls, ref)
			}
		}
	}
	return calls
}

// StringContaining returns the string that addr is in, or nil.
func (a *Analysis) StringContaining(addr uint64) *String {
	i := sort.Search(len(a.Strings), func(i int) bool { return a.Strings[i].Addr > addr })
	if i > 0 && addr-a.Strings[i-1].Addr < uint64(a.Strings[i-1].Size) {
		return &a.Strings[i-1]
	}
	return nil
}

// RefsToString returns the references to s. They include those into its
// middle, as linkers store a string only once when it ends another.
func (a *Analysis) RefsToString(s *String) []Ref {
	if !s.Terminated {
		return a.RefsInto(one(s.Addr))
	}
	return a.RefsInto(Range{s.Addr, s.Addr + uint64(s.Size)})
}
