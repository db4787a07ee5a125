package image

import (
	"slices"
	"sort"
)

// Unwind is one entry of an unwind table: a function, or a part of one.
type Unwind struct {
	Range
	// Parent is the start of the function that a Fragment belongs to, or 0 if the table does not say.
	Parent uint64
	// Follows is the start of the entry just before this one in .eh_frame, or 0.
	// gcc writes a function's cold part right after the function.
	Follows uint64
	// Fragment means that the code starts with a frame already set up, so it is jumped to and never called.
	Fragment bool
	// Signal marks a signal trampoline, whose entry may start a little before its code.
	Signal bool
	// Coarse means that the entry may cover several functions and their padding, so only Start is sure.
	Coarse bool

	handlers uint64 // where the format's exception data is, or 0
}

// LandingPad is code that runs when an exception leaves the range.
type LandingPad struct {
	Range
	Pad uint64
	// Funclet means that Pad is called as a function of its own, as SEH filters and finally blocks are.
	Funclet bool
}

// Unwind returns the unwind entries that lie in Code, sorted, one for each start.
func (img *Image) Unwind() []Unwind {
	return img.unwind.Get(func() []Unwind {
		all := slices.DeleteFunc(img.reader.unwind(), func(u Unwind) bool { return !img.plausible(u) })
		sortByAddress(all, func(u *Unwind) uint64 { return u.Start })
		return slices.CompactFunc(all, func(a, b Unwind) bool { return a.Start == b.Start })
	})
}

func (img *Image) plausible(u Unwind) bool {
	return u.Start < u.End && img.IsCode(u.Start) && u.End-u.Start <= uint64(len(img.Data))
}

// UnwindAt returns the entry that covers addr. Where the file has an index, it does not read the whole table.
func (img *Image) UnwindAt(addr uint64) (Unwind, bool) {
	if u, found, answered := img.reader.unwindAt(addr); answered {
		if found && img.plausible(u) {
			return u, true
		}
		return Unwind{}, false
	}
	all := img.Unwind()
	if i := sort.Search(len(all), func(i int) bool { return all[i].Start > addr }); i > 0 && all[i-1].Contains(addr) {
		return all[i-1], true
	}
	return Unwind{}, false
}

// maxLandingPads bounds the exception table of one function.
const maxLandingPads = 1 << 14

// LandingPads returns the exception handlers of u.
func (img *Image) LandingPads(u Unwind) []LandingPad {
	if u.handlers == 0 {
		return nil
	}
	return slices.DeleteFunc(img.reader.landingPads(u), func(p LandingPad) bool { return !img.IsCode(p.Pad) })
}

// HintSource says which table vouches for a Hint.
type HintSource string

// The sources of hints.
const (
	HintEntry          HintSource = "entry"
	HintMain           HintSource = "main" // LC_MAIN: the entry is main itself
	HintInit           HintSource = "init"
	HintFini           HintSource = "fini"
	HintTLSCallback    HintSource = "tls_callback"
	HintGuard          HintSource = "guard_table"
	HintSafeSEH        HintSource = "safe_seh"
	HintHandler        HintSource = "exception_handler"
	HintFunctionStarts HintSource = "function_starts"
	HintResolver       HintSource = "resolver"
)

// Hint is an address that the file says is the start of a function.
type Hint struct {
	Address uint64
	Source  HintSource
}

// Hints returns the starts in Code that are known apart from Symbols and
// Unwind, sorted. An address appears once for each source.
func (img *Image) Hints() []Hint {
	return img.hints.Get(func() []Hint {
		var all []Hint
		if img.HasEntry {
			all = append(all, Hint{img.Entry, HintEntry})
		}
		all = slices.DeleteFunc(append(all, img.reader.hints()...), func(h Hint) bool { return !img.IsCode(h.Address) })
		sortByAddress(all, func(h *Hint) uint64 { return h.Address })
		return slices.Compact(all)
	})
}

// pointerHints adds the functions in the array of size bytes at addr.
func (img *Image) pointerHints(hints []Hint, addr, size uint64, source HintSource) []Hint {
	const maxArray = 1 << 20
	size = min(size, maxArray, uint64(len(img.Bytes(addr))))
	for off := uint64(0); off < size && len(hints) < img.maxRelocations(); off += uint64(img.PointerSize) {
		if p, ok := img.Pointer(addr + off); ok && p.Target != 0 {
			hints = append(hints, Hint{p.Target, source})
		}
	}
	return hints
}
