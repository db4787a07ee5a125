package program

import (
	"cmp"
	"slices"
	"sort"
	"strconv"

	"rea/internal/native/image"
)

// NameAt returns the name of exactly addr, or "". A mangled name comes back
// demangled and without its parameters; a function with no name is sub_401000.
func (p *Program) NameAt(addr uint64) string {
	name, _ := p.NameOf(addr)
	return name.Name
}

// NameOf is NameAt with the raw name and what is named.
func (p *Program) NameOf(addr uint64) (Name, bool) {
	name, ok := p.givenName(addr)
	if !ok && p.startsFunction(addr) {
		return Name{Addr: addr, Name: subName(addr), Function: true}, true
	}
	return name, ok
}

func subName(addr uint64) string { return "sub_" + strconv.FormatUint(addr, 16) }

// startsFunction answers from Analyze if it has run, and from the file's tables if not.
func (p *Program) startsFunction(addr uint64) bool {
	if a := p.Analysis(); a != nil {
		return a.FunctionAt(addr) != nil
	}
	if e := p.extentAt(addr); e != nil {
		return e.Start == addr && !e.fragment
	}
	_, ok := slices.BinarySearchFunc(p.declared().loose, addr, func(s start, addr uint64) int { return cmp.Compare(s.addr, addr) })
	return ok
}

func (p *Program) rawNameAt(addr uint64) string {
	if s := p.img.SymbolAt(addr); s != nil {
		return s.Name
	}
	return ""
}

func symbolName(s *image.Symbol, addr uint64) Name {
	return Name{Addr: addr, Name: image.DemangleShort(s.Name), Raw: s.RawName, Function: s.Kind <= image.Resolver}
}

// givenName returns the name that the file, or the role of addr in it, gives.
func (p *Program) givenName(addr uint64) (Name, bool) {
	if imp := p.importOfSlot(addr); imp != nil && (p.mem.inGOT(addr) || imp.Slot == addr) {
		name := Name{Addr: addr, Name: image.DemangleShort(imp.Name), Raw: imp.RawName, Import: true}
		if p.mem.inGOT(addr) {
			name.Name += "@got"
		}
		return name, true
	}
	if s := p.img.SymbolAt(addr); s != nil {
		return symbolName(s, addr), true
	}
	if p.arch == nil || !p.mem.isCode(addr) {
		return Name{}, false
	}
	if main, ok := p.Main(); ok && main == addr {
		return Name{Addr: addr, Name: "main", Function: true}, true
	}
	if p.img.HasEntry && addr == p.img.Entry {
		return Name{Addr: addr, Name: "entry", Function: true}, true
	}
	return p.stubName(addr)
}

// stubName names a linker's stub after what it leads to.
func (p *Program) stubName(addr uint64) (Name, bool) {
	t, ok := p.thunkAt(addr)
	if !ok {
		return Name{}, false
	}
	if e := p.extentAt(addr); e != nil && e.Start != addr && !p.mem.codeRegion(addr).inferred {
		return Name{}, false
	}
	if imp := p.importOfSlot(t.target); t.slot && imp != nil {
		return Name{Addr: addr, Name: image.DemangleShort(imp.Name), Raw: imp.RawName, Function: true, Import: true}, true
	}
	if r := p.img.RelocationAt(t.target); t.slot && r != nil && r.Kind == image.RelocResolver {
		t.target = r.Target
	}
	if s := p.img.SymbolAt(t.target); s != nil && p.inStubs(addr) {
		name := symbolName(s, addr)
		name.Name, name.Raw = name.Name+"@plt", ""
		return name, true
	}
	return Name{}, false
}

// nameNear is NameAt, and for an address within a named object, that name and the offset.
func (p *Program) nameNear(addr uint64) string {
	if name := p.NameAt(addr); name != "" {
		return name
	}
	all := p.img.Symbols()
	i := sort.Search(len(all), func(i int) bool { return all[i].Address > addr })
	if i == 0 {
		return ""
	}
	if s := p.img.SymbolAt(all[i-1].Address); s.Kind == image.Data && addr-s.Address < s.Size {
		return image.DemangleShort(s.Name) + "+0x" + strconv.FormatUint(addr-s.Address, 16)
	}
	return ""
}

// Names returns every named address, in order: functions, data, and the slots of imports.
func (a *Analysis) Names() []Name {
	return a.names.Get(func() []Name {
		p := a.p
		var addrs []uint64
		for i := range a.Functions {
			addrs = append(addrs, a.Functions[i].Entry)
		}
		for _, s := range p.img.Symbols() {
			addrs = append(addrs, s.Address)
		}
		for _, r := range p.img.Relocations() {
			if r.Kind == image.RelocImport {
				addrs = append(addrs, r.Address)
			}
		}
		slices.Sort(addrs)
		names := make([]Name, 0, len(addrs))
		for _, addr := range slices.Compact(addrs) {
			if name, ok := p.NameOf(addr); ok {
				name.Function = p.arch == nil && name.Function || a.FunctionAt(addr) != nil
				names = append(names, name)
			}
		}
		return names
	})
}
