package image

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// SymbolKind is what a symbol names.
type SymbolKind uint8

// The kinds of symbol, the most telling first.
const (
	Function SymbolKind = iota
	Resolver            // a function that returns the implementation to use: an ELF ifunc
	Data
	Label // the file does not say
	TLS   // thread-local; only imports and exports have this kind
)

func (k SymbolKind) String() string {
	return [...]string{"function", "resolver", "data", "label", "tls"}[k]
}

// Binding is who can see a symbol.
type Binding uint8

// The bindings.
const (
	Global Binding = iota
	Weak
	Local
)

func (b Binding) String() string { return [...]string{"global", "weak", "local"}[b] }

// Source is the table that a symbol came from.
type Source uint8

// The sources, the most trusted first.
const (
	FromDynsym Source = iota
	FromSymtab
	FromCOFF
	FromExport
	FromGo
	FromDWARF
	FromHeader // a header points at it, as PE's load configuration does at the stack cookie
	FromObjC
	FromPDB
)

func (s Source) String() string {
	return [...]string{"dynsym", "symtab", "coff", "export", "go", "dwarf", "header", "objc", "pdb"}[s]
}

// Symbol names an address in this file.
type Symbol struct {
	// Name lacks the platform's decoration (a leading underscore, stdcall's
	// @8, an ELF version), but is still mangled: see Demangle.
	Name    string
	RawName string
	Address uint64
	Size    uint64 // 0 if unknown
	Kind    SymbolKind
	Binding Binding
	Source  Source
}

// Symbols returns the names from every table, sorted by address, with the
// best name of each address first. DWARF is read only when the file has no
// other names for its local functions.
func (img *Image) Symbols() []Symbol {
	return img.symbols.Get(func() []Symbol {
		all := img.reader.symbols()
		if t := img.Go(); t != nil {
			all = append(all, t.Functions...)
		} else if !slices.ContainsFunc(all, func(s Symbol) bool { return s.Kind == Function && s.Binding == Local }) {
			all = append(all, img.DWARFFunctions()...)
		}
		return sortSymbols(all)
	})
}

func sortSymbols(all []Symbol) []Symbol {
	sortByAddress(all, func(s *Symbol) uint64 { return s.Address })
	out := all[:0]
	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n].Address == all[0].Address {
			n++
		}
		out = append(out, rankAliases(all[:n])...)
		all = all[n:]
	}
	return out
}

// rankAliases drops the repeats among the names of one address, and puts first the one a person would use.
func rankAliases(names []Symbol) []Symbol {
	if len(names) == 1 {
		return names
	}
	slices.SortStableFunc(names, func(a, b Symbol) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Source, b.Source))
	})
	out := names[:1]
	for _, s := range names[1:] {
		if last := &out[len(out)-1]; last.Name == s.Name {
			last.Size, last.Kind = cmp.Or(last.Size, s.Size), min(last.Kind, s.Kind)
		} else {
			out = append(out, s)
		}
	}
	slices.SortStableFunc(out, func(a, b Symbol) int { return cmp.Compare(a.rank(), b.rank()) })
	return out
}

func (s *Symbol) rank() int {
	rank := int(max(s.Kind, Resolver)) << 24 // a resolver has the name that callers use
	if s.Size == 0 {
		rank |= 1 << 23
	}
	if s.Source != FromGo { // Go's table spells names as the source does
		rank |= 1 << 22
	}
	if s.Binding == Local {
		rank |= 1 << 21
	}
	underscores := len(s.Name) - len(strings.TrimLeft(s.Name, "_."))
	return rank | min(underscores, 3)<<16 | len(s.Name)
}

// sortByAddress is a stable sort. It orders small keys by radix and then moves
// each element once, which is several times faster than comparing large structs.
func sortByAddress[T any](list []T, address func(*T) uint64) {
	type key struct {
		addr uint64
		from int
	}
	sorted, varying := true, uint64(0)
	for i := 1; i < len(list); i++ {
		a, b := address(&list[i-1]), address(&list[i])
		sorted, varying = sorted && a <= b, varying|(a^b)
	}
	if sorted {
		return
	}
	keys, spare := make([]key, len(list)), make([]key, len(list))
	for i := range list {
		keys[i] = key{address(&list[i]), i}
	}
	const digit = 11
	for shift := 0; shift < 64; shift += digit {
		if varying>>shift%(1<<digit) == 0 {
			continue
		}
		var next [1<<digit + 1]int
		for _, k := range keys {
			next[k.addr>>shift%(1<<digit)+1]++
		}
		for i := 1; i < len(next); i++ {
			next[i] += next[i-1]
		}
		for _, k := range keys {
			d := k.addr >> shift % (1 << digit)
			spare[next[d]] = k
			next[d]++
		}
		keys, spare = spare, keys
	}
	for i := range keys {
		first, at := list[i], i
		for keys[at].from != i {
			from := keys[at].from
			list[at], keys[at].from = list[from], at
			at = from
		}
		list[at], keys[at].from = first, at
	}
}

// SymbolAt returns the best name of exactly addr, or nil.
func (img *Image) SymbolAt(addr uint64) *Symbol {
	all := img.Symbols()
	if i := sort.Search(len(all), func(i int) bool { return all[i].Address >= addr }); i < len(all) && all[i].Address == addr {
		return &all[i]
	}
	return nil
}

// SymbolNamed returns the lowest symbol with name as its Name or, failing that, its RawName, or nil.
func (img *Image) SymbolNamed(name string) *Symbol {
	var raw *Symbol
	all := img.Symbols()
	for i := range all {
		if all[i].Name == name {
			return &all[i]
		}
		if raw == nil && all[i].RawName == name {
			raw = &all[i]
		}
	}
	return raw
}

// Export is a name that other files can link to.
type Export struct {
	Name    string // "" for one exported only by ordinal
	RawName string
	Version string
	Forward string // where it really is, as in "NTDLL.RtlAllocateHeap"; Address is then 0
	Address uint64 // for ELF's TLS, the offset in the thread's block
	Size    uint64
	Ordinal uint32 // PE only
	Kind    SymbolKind
	Weak    bool
}

// Exports returns the exports, sorted by address.
func (img *Image) Exports() []Export {
	return img.exports.Get(func() []Export {
		all := img.reader.exports()
		sortByAddress(all, func(e *Export) uint64 { return e.Address })
		return all
	})
}

// kindAt guesses what a name at addr is, for tables that do not say.
func (img *Image) kindAt(addr uint64) SymbolKind {
	if img.IsCode(addr) {
		return Function
	}
	return Data
}
