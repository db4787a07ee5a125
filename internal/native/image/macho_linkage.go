package image

// Relocation types for what dyld does, which Mach-O has no common numbers for.
const (
	machoRebase = 0x100 + iota
	machoBind
	machoLazyBind
	machoWeakBind
	machoAuthRebase
	machoAuthBind
)

// machoLinker gathers imports and relocations from whichever tables a file has.
type machoLinker struct {
	*machoFile
	out      linkage
	imported map[string]int32  // by raw name
	own      map[string]uint64 // the exports, which a weak or flat lookup finds first
	full     bool
}

// binding is a symbol to look up.
type binding struct {
	name            string
	library, addend uint64
	weak            bool
}

func (m *machoFile) linkage() linkage {
	if m.object != nil {
		return m.object.out
	}
	k := &machoLinker{machoFile: m, imported: map[string]int32{}}
	classic := false
	switch {
	case m.img.Kind == DebugInfo:
		return k.out
	case m.commands[lcChainedFixups].len() > 0:
		k.readChainedFixups(k.whole(lcChainedFixups, 8))
	case m.commands[lcDyldInfo].len() > 0:
		k.readRebases(k.whole(lcDyldInfo, 8))
		k.readBinds(k.whole(lcDyldInfo, 16), machoBind)
		k.readBinds(k.whole(lcDyldInfo, 32), machoLazyBind)
		k.readBinds(k.whole(lcDyldInfo, 24), machoWeakBind)
	default:
		classic = true
		k.readClassic()
	}
	for i := range m.symbolCount() {
		if s := m.symbol(i); s.undefined() && s.external() && s.name != "" {
			k.importOf(s.binding())
		}
	}
	k.readIndirect(classic)
	return k.out
}

func (s machoSymbol) binding() binding {
	return binding{name: s.name, library: s.desc >> 8, weak: s.weakRef()}
}

func (k *machoLinker) whole(command int, off uint64) view {
	v := k.blob(command, off)
	if v.len() < k.commands[command].u32(off+4) {
		k.img.incomplete(&k.out, "dyld's tables are truncated")
	}
	return v
}

func (k *machoLinker) malformed() {
	k.img.incomplete(&k.out, "dyld's tables are malformed; some relocations are left out")
}

func (k *machoLinker) add(r Relocation) bool {
	if k.img.Mapped(r.Address) {
		k.full = k.full || !k.img.relocate(&k.out, r)
		return !k.full
	}
	k.malformed()
	return false
}

func (k *machoLinker) rebase(addr, target uint64, kind uint16) bool {
	return k.add(Relocation{Address: addr, Target: target, Type: kind, Kind: RelocPointer})
}

func (k *machoLinker) importOf(b binding) int32 {
	i, ok := k.imported[b.name]
	if !ok {
		i = int32(len(k.out.imports))
		k.imported[b.name] = i
		k.out.imports = append(k.out.imports, Import{Name: cName(b.name), RawName: b.name, Library: k.library(b.library), Kind: Label, Weak: b.weak})
	}
	return i
}

func (k *machoLinker) ownAddress(name string) (uint64, bool) {
	if k.own == nil {
		k.own = map[string]uint64{}
		for _, e := range k.img.Exports() {
			if e.Forward == "" {
				k.own[e.RawName] = e.Address
			}
		}
	}
	addr, ok := k.own[name]
	return addr, ok
}

func (k *machoLinker) bind(addr uint64, b binding, kind uint16) bool {
	r := Relocation{Address: addr, Addend: int64(b.addend), Symbol: cName(b.name), Type: kind}
	if b.name == "" {
		k.malformed()
		return false
	}
	if k.library(b.library) == "" {
		if target, ok := k.ownAddress(b.name); ok {
			r.Kind, r.Target = RelocPointer, target+b.addend
			return k.add(r)
		}
		if _, known := k.imported[b.name]; kind == machoWeakBind && !known {
			return k.add(r)
		}
	}
	r.Kind, r.Import = RelocImport, k.importOf(b)
	if imp := &k.out.imports[r.Import]; kind == machoLazyBind || imp.Slot == 0 && b.addend == 0 {
		imp.Slot = addr
	}
	return k.add(r)
}

func (k *machoLinker) segmentAddress(index uint64) uint64 {
	if index >= uint64(len(k.img.Segments)) {
		return 0
	}
	return k.img.Segments[index].Address
}

// readRebases runs the program that lists the pointers to slide.
func (k *machoLinker) readRebases(program view) {
	w := program.wordSize()
	var addr uint64
	for c := (cursor{view: program}); c.more(); {
		op := c.next8()
		var count, skip uint64
		switch immediate := op & 15; op >> 4 {
		case 0:
			return
		case 1: // set type
		case 2:
			addr = k.segmentAddress(immediate) + c.uleb()
		case 3:
			addr += c.uleb()
		case 4:
			addr += immediate * w
		case 5:
			count = immediate
		case 6:
			count = c.uleb()
		case 7:
			count, skip = 1, c.uleb()
		case 8:
			count, skip = c.uleb(), c.uleb()
		default:
			k.malformed()
			return
		}
		for range count {
			if addr = c.wrap(addr); !k.rebase(addr, k.img.at(addr).word(0), machoRebase) {
				return
			}
			addr += w + skip
		}
	}
}

// readBinds runs a program that lists the pointers to look up by name.
func (k *machoLinker) readBinds(program view, kind uint16) {
	w := program.wordSize()
	var addr uint64
	var b binding
	var threaded []binding // early arm64e lists the names, and then where chains start
	for c := (cursor{view: program}); c.more(); {
		op := c.next8()
		var count, skip uint64
		switch immediate := op & 15; op >> 4 {
		case 0: // ends each lazy entry, and any other program
			if kind != machoLazyBind {
				return
			}
		case 1:
			b.library = immediate
		case 2:
			b.library = c.uleb()
		case 3: // this file, the main program, or any
			b.library = 0
		case 4:
			b.name, b.weak = c.nextString(), immediate&1 != 0
		case 5: // set type
		case 6:
			b.addend = c.sleb()
		case 7:
			addr = k.segmentAddress(immediate) + c.uleb()
		case 8:
			addr += c.uleb()
		case 9:
			if threaded == nil {
				count = 1
			} else if len(threaded) < 1<<16 {
				threaded = append(threaded, b)
			}
		case 10:
			count, skip = 1, c.uleb()
		case 11:
			count, skip = 1, immediate*w
		case 12:
			count, skip = c.uleb(), c.uleb()
		case 13:
			if immediate == 0 {
				c.uleb()
				threaded = []binding{}
			} else if !k.walkChain(addr, chainARM64E, 0, threaded) {
				return
			}
		default:
			k.malformed()
			return
		}
		for range count {
			if addr = c.wrap(addr); !k.bind(addr, b, kind) {
				return
			}
			addr += w + skip
		}
	}
}

// readClassic reads the relocation entries that came before dyld's programs, and that kernel extensions still use.
func (k *machoLinker) readClassic() {
	const scattered = 1 << 31
	base := k.img.Base
	for _, s := range k.img.Segments {
		if k.img.Architecture == X8664 && k.file.u32(12) != 11 && s.Perm&Write != 0 {
			base = s.Address
			break
		}
	}
	c := k.commands[lcDysymtab]
	for _, field := range [...]uint64{72, 64} { // local, then external
		for table := k.file.sub(c.u32(field), 8*c.u32(field+4)); table.has(0, 8); table = table.from(8) {
			r := readMachOReloc(table)
			addr := base + signExtend(r.offset, 32)
			if !table.wide && r.offset&scattered != 0 || r.kind != 0 || r.pcRelative || r.size != table.wordSize() {
				k.img.incomplete(&k.out, "some old-style relocations are of types that are not read")
				continue
			}
			stored, ok := k.img.at(addr).word(0), false
			if b := k.symbol(r.symbol).binding(); r.external {
				b.addend = stored
				ok = k.bind(addr, b, machoBind)
			} else {
				ok = k.rebase(addr, stored, machoRebase)
			}
			if !ok {
				return
			}
		}
	}
}

// readIndirect reads which symbol each stub and pointer stands for. Only in a
// classic file is that how the pointers are bound.
func (k *machoLinker) readIndirect(classic bool) {
	c, w := k.commands[lcDysymtab], k.file.wordSize()
	indirect := k.file.sub(c.u32(56), 4*c.u32(60))
	budget := indirect.len() / 4
	for i, e := range k.sections {
		stride := w
		if e.kind == sectionStubs && e.stubSize > 0 {
			stride = e.stubSize
		} else if !classic || e.kind != sectionPointers && e.kind != sectionLazyPointers {
			continue
		}
		section, entries := &k.img.Sections[i], indirect.from(4*e.indirect)
		count := min(section.Size/stride, entries.len()/4, budget)
		budget -= count
		for n := range count {
			s, addr := k.symbol(entries.u32(4*n)), section.Address+n*stride
			index, imported := k.imported[s.name]
			switch {
			case !imported:
			case e.kind == sectionStubs:
				k.out.imports[index].Stub, k.out.imports[index].Kind = addr, Function
			default:
				k.bind(addr, s.binding(), machoBind)
			}
		}
	}
}

func (m *machoFile) relocationType(t uint16) string {
	if names := [...]string{"rebase", "bind", "lazy bind", "weak bind", "authenticated rebase", "authenticated bind"}; t >= machoRebase && t <= machoAuthBind {
		return names[t-machoRebase]
	}
	return m.objectRelocationType(t)
}
