package program

import (
	"rea/internal/native/image"
	"rea/internal/native/isa"
)

// ImportAt returns the import whose stub or slot is at addr.
func (p *Program) ImportAt(addr uint64) (*image.Import, bool) {
	if imp := p.importOfSlot(addr); imp != nil || p.arch == nil {
		return imp, imp != nil
	}
	if t, ok := p.thunkAt(addr); ok && t.slot {
		imp := p.importOfSlot(t.target)
		return imp, imp != nil
	}
	return nil, false
}

func (p *Program) importOfSlot(addr uint64) *image.Import {
	if r := p.mem.codeRegion(addr); r != nil && r.stubs {
		return nil
	}
	if r := p.img.RelocationAt(addr); r != nil && r.Kind == image.RelocImport && r.Addend == 0 && !p.isLiteral(addr) {
		return &p.img.Imports()[r.Import]
	}
	return nil
}

// thunk is code that only passes control on.
type thunk struct {
	target uint64
	end    uint64
	slot   bool // target is the slot that holds the destination
}

// longestThunk is the most instructions that a linker's stub has.
const longestThunk = 6

// thunkAt recognises a jump that has nothing before it but the making of its target.
func (p *Program) thunkAt(addr uint64) (thunk, bool) {
	t := tracker{p: p}
	region := p.mem.codeRegion(addr)
	if region == nil {
		return thunk{}, false
	}
	if got := p.img.GOTBase(); got != 0 && p.ptrSize == 4 && (region.stubs || region.inferred) {
		t.set(pltBase, got, true)
	}
	var in isa.Inst
	var written uint32
	for range longestThunk {
		if addr >= region.End || !p.arch.Decode(region.bytes[addr-region.Start:], addr, &in) {
			break
		}
		addr += uint64(in.Len)
		switch {
		case in.Flow == isa.Jump:
			return thunk{in.Target, addr, false}, written == 0
		case in.Flow == isa.JumpIndirect:
			target, slot, ok := t.destination(&in)
			return thunk{target, addr, slot}, ok && written&maskOf(p.convention.IntArgs) == 0
		case in.Flow == isa.Next && in.Traits&(isa.Landing|isa.Padding) != 0 && (in.Traits&isa.Landing != 0 || p.align > 1 && !region.stubs):
		case in.Flow == isa.Next && in.Dest < 32 && in.Via >= 32 && p.align > 1 && t.apply(&in).ok:
			written |= in.Writes
		default:
			return thunk{}, false
		}
	}
	return thunk{}, false
}

// usesPLTBase reports whether addr is a stub that expects its caller to have set pltBase.
func (p *Program) usesPLTBase(addr uint64) bool {
	if p.ptrSize != 4 || p.img.GOTBase() == 0 {
		return false
	}
	_, imported := p.ImportAt(addr)
	return imported || p.inStubs(addr)
}

// pltBase is ebx, through which a 32-bit position-independent stub finds its slot.
const pltBase = 3

// coversStubs recognises the one unwind entry of a whole PLT, in a file with no sections to say so.
func (p *Program) coversStubs(r image.Range) bool {
	const stubSize = 16
	if region := p.mem.codeRegion(r.Start); region == nil || !region.inferred || r.End-r.Start < 2*stubSize {
		return false
	}
	_, second := p.ImportAt(r.Start + stubSize)
	_, last := p.ImportAt(r.End - stubSize)
	return second && last
}

// stubExtents cuts the sections of stubs into one extent for each. What is
// left of them is the linker's code for lazy binding, which is no function.
func (p *Program) stubExtents() []extent {
	var out []extent
	var in isa.Inst
	for i := range p.mem.code {
		r := &p.mem.code[i]
		for addr := r.Start; r.stubs && addr < r.End; {
			t, ok := p.thunkAt(addr)
			switch {
			case ok && p.isStubTarget(t):
				out = append(out, extent{Range: Range{addr, t.end}, provenance: FromImportStub})
				addr = t.end
			case p.arch.Decode(r.bytes[addr-r.Start:], addr, &in):
				addr += uint64(in.Len)
			default:
				addr += p.align
			}
		}
	}
	return out
}

func (p *Program) isStubTarget(t thunk) bool {
	if !t.slot {
		return p.mem.isCode(t.target) && !p.inStubs(t.target)
	}
	r := p.img.RelocationAt(t.target)
	return r != nil && (r.Kind != image.RelocImport || p.img.Imports()[r.Import].Name != "dyld_stub_binder")
}
