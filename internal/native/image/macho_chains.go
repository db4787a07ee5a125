package image

// The formats of chained pointers.
const (
	chainARM64E         = 1
	chain64             = 2
	chain32             = 3
	chain64Offset       = 6
	chainARM64EKernel   = 7
	chainKernelCache    = 8
	chainARM64EUser     = 9
	chainARM64EFirmware = 10
	chainARM64EUser24   = 12
)

// readChainedFixups reads the table that says where, in each page, a chain of pointers starts.
func (k *machoLinker) readChainedFixups(v view) {
	const noChain, several = 0xffff, 0x8000
	imports := k.chainedImports(v)
	starts := v.from(v.u32(4))
	budget := v.len() // pages; segments that share one list cannot multiply the work
	for i := range min(starts.u32(0), starts.len()/4, uint64(len(k.img.Segments))) {
		if starts.u32(4+4*i) == 0 {
			continue
		}
		segment := starts.from(starts.u32(4 + 4*i))
		format, pages := segment.u16(6), segment.from(22)
		count := min(segment.u16(20), pages.len()/2, budget)
		budget -= count
		for page := range count {
			addr := k.img.Base + segment.u64(8) + page*segment.u16(4)
			start, ok := pages.u16(2*page), true
			switch {
			case start == noChain:
			case start&several == 0 || format != chain32:
				ok = k.walkChain(addr+start, format, segment.u32(16), imports)
			default:
				for at, last := start&^several, false; ok && !last && pages.has(2*at, 2); at++ {
					ok, last = k.walkChain(addr+pages.u16(2*at)&^several, format, segment.u32(16), imports), pages.u16(2*at)&several != 0
				}
			}
			if !ok {
				return
			}
		}
	}
}

func (k *machoLinker) chainedImports(v view) []binding {
	const plain, withAddend, wideAddend = 1, 2, 3
	format, names := v.u32(20), v.from(v.u32(12))
	if format < plain || format > wideAddend || v.u32(24) != 0 {
		k.malformed()
		return nil
	}
	table, size := v.from(v.u32(8)), uint64(2)<<format
	out := make([]binding, min(v.u32(16), table.len()/size))
	for i := range out {
		e := table.from(uint64(i) * size)
		x := e.u32(0)
		b := binding{name: names.str(x >> 9), library: x & 0xff, weak: x>>8&1 != 0}
		switch {
		case format == wideAddend:
			b = binding{name: names.str(e.u32(4)), library: x & 0xffff, weak: x>>16&1 != 0, addend: e.u64(8)}
		case b.library > 0xf0: // this file, the main program, or any
			b.library = 0
		}
		if format == withAddend {
			b.addend = signExtend(e.u32(4), 32)
		}
		out[i] = b
	}
	return out
}

// chainLink is one decoded pointer of a chain.
type chainLink struct {
	next                uint64 // bytes to the following one, or 0
	target              uint64 // or the index of the import
	addend              uint64
	bind, authenticated bool
}

func decodeLink(v view, format, base uint64) (l chainLink, ok bool) {
	x := v.u64(0)
	field := func(from, width uint) uint64 { return x >> from & (1<<width - 1) }
	switch format {
	case chain32:
		x = v.u32(0)
		l = chainLink{next: 4 * field(26, 5), target: field(0, 26), bind: field(31, 1) != 0}
		if l.bind {
			l.target, l.addend = field(0, 20), field(20, 6)
		}
		return l, v.has(0, 4)
	case chain64, chain64Offset:
		l = chainLink{next: 4 * field(51, 12), target: field(0, 36) | field(36, 8)<<56, bind: field(63, 1) != 0}
		if l.bind {
			l.target, l.addend = field(0, 24), field(24, 8)
		} else if format == chain64Offset {
			l.target += base
		}
	case chainKernelCache:
		l = chainLink{next: 4 * field(51, 12), target: base + field(0, 30), authenticated: field(63, 1) != 0}
	case chainARM64E, chainARM64EKernel, chainARM64EUser, chainARM64EFirmware, chainARM64EUser24:
		l = chainLink{next: 8 * field(51, 11), bind: field(62, 1) != 0, authenticated: field(63, 1) != 0}
		if format == chainARM64EKernel || format == chainARM64EFirmware {
			l.next /= 2
		}
		switch {
		case l.bind && format == chainARM64EUser24:
			l.target = field(0, 24)
		case l.bind:
			l.target = field(0, 16)
		case l.authenticated:
			l.target = base + field(0, 32)
		case format == chainARM64E || format == chainARM64EFirmware:
			l.target = field(0, 43) | field(43, 8)<<56
		default:
			l.target = base + field(0, 43) + field(43, 8)<<56
		}
		if l.bind && !l.authenticated {
			l.addend = signExtend(field(32, 19), 19)
		}
	default:
		return l, false
	}
	return l, v.has(0, 8)
}

// walkChain reports whether it reached the end of the chain. In a 32-bit
// chain, a value above lastPointer is a number that only carries the chain on.
func (k *machoLinker) walkChain(addr, format, lastPointer uint64, imports []binding) bool {
	for {
		l, ok := decodeLink(k.img.at(addr), format, k.img.Base)
		if !ok || l.bind && l.target >= uint64(len(imports)) {
			k.malformed()
			return false
		}
		rebase, bind := uint16(machoRebase), uint16(machoBind)
		if l.authenticated {
			rebase, bind = machoAuthRebase, machoAuthBind
		}
		switch {
		case l.bind:
			b := imports[l.target]
			b.addend += l.addend
			ok = k.bind(addr, b, bind)
		case format == chain32 && l.target > lastPointer:
			ok = k.add(Relocation{Address: addr, Type: rebase})
		default:
			ok = k.rebase(addr, l.target, rebase)
		}
		if !ok || l.next == 0 {
			return ok
		}
		addr += l.next
	}
}
