package program

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// dialect is how the program's language stores strings.
type dialect uint8

const (
	dialectC    dialect = iota // with a terminator
	dialectGo                  // run together, each with its length beside its address
	dialectRust                // as Go does, among the C strings of its libraries
)

func (p *Program) language() dialect {
	return p.dialect.Get(func() dialect {
		if p.img.Go() != nil {
			return dialectGo
		}
		for _, s := range p.img.Sections {
			// Panic messages name the compiler's library. Rust linked into a
			// far larger program is not worth reading all of that for.
			const reach = 16 << 20
			if s.Name == ".rodata" || s.Name == ".rdata" || s.Name == "__const" || s.Name == "__cstring" {
				data := p.img.SectionData(&s)
				if data = data[:min(len(data), reach)]; bytes.Contains(data, []byte("/rustc/")) || bytes.Contains(data, []byte("called `Option::unwrap()`")) {
					return dialectRust
				}
			}
		}
		return dialectC
	})
}

// countedAt returns the string of size bytes at addr, in a language that counts its strings.
func (p *Program) countedAt(addr, size uint64) (String, bool) {
	b, ok := p.countedBytes(addr, size)
	if !ok || textLength(b) != len(b) {
		return String{}, false
	}
	return String{Addr: addr, Text: string(b), Size: uint32(len(b))}, true
}

// countedBytes is countedAt, judging a long string by its start.
func (p *Program) countedBytes(addr, size uint64) ([]byte, bool) {
	b := p.img.Bytes(addr)
	if size == 0 || size > min(uint64(len(b)), maxStringSize) || p.language() == dialectC {
		return nil, false
	}
	const judged = 256
	if textLength(b[:min(size, judged+utf8.UTFMax)]) < int(min(size, judged)) {
		return nil, false
	}
	if p.language() == dialectRust && p.isCString(addr, b, int(size)) || p.extentAt(addr) != nil {
		return nil, false
	}
	// A short slice of numbers can pass for text, but does not lie among other text.
	const short = 8
	if size < short && p.language() == dialectGo {
		return b[:size], p.liesInText(addr)
	}
	return b[:size], size > 1 || len(b) > 1 && b[1] != 0
}

func (p *Program) liesInText(addr uint64) bool {
	const reach = 16
	b := p.img.Bytes(addr)
	if before := p.img.Bytes(addr - reach); len(before) > reach {
		b = before
	}
	b = b[:min(len(b), 2*reach)]
	return bytes.Count(b, []byte{0}) <= 1 && len(b)-len(bytes.ToValidUTF8(b, nil)) <= 6 || textLength(b[len(b)/2:]) == reach
}

// isCString reports whether b, at addr, is a short terminated string that is longer than size.
func (p *Program) isCString(addr uint64, b []byte, size int) bool {
	before := p.img.Bytes(addr - 1)
	b = b[:min(len(b), 64)]
	n := textLength(b)
	return size < 3 && len(before) > 0 && before[0] == 0 && n > size && n < len(b) && b[n] == 0
}

// lengthReach is how many instructions may lie between an address and its length.
const lengthReach = 4

// lengthNear returns the length that goes with the address of text which the
// last step took, or 0. It is put in the next register of the convention or in
// the next word of memory; failing those, the nearest constant is taken.
func (w *walker) lengthNear(text uint64) uint32 {
	p := w.p
	if p.language() == dialectC || p.mem.isCode(text) {
		return 0
	}
	if b := p.img.Bytes(text); textLength(b[:min(len(b), 4)]) == 0 {
		return 0
	}
	var near [2 * lengthReach]isa.Inst
	after := w.following(near[:0])
	before := w.preceding(near[lengthReach:lengthReach])
	partner := p.lengthRegister(w.inst.Dest)
	store := w.inst.Operand
	if store.Use != isa.Write {
		if i := slices.IndexFunc(after, func(in isa.Inst) bool { return in.Operand.Use == isa.Write && in.Traits&isa.HasImm == 0 }); i >= 0 {
			store = after[i].Operand
		}
	}
	tests := []func(in *isa.Inst) bool{
		func(in *isa.Inst) bool {
			return in.Dest == partner && partner != ir.NoReg && in.Operand.Use == isa.NoUse
		},
		func(in *isa.Inst) bool {
			op := &in.Operand
			return op.Use == isa.Write && store.Use == isa.Write && op.Base == store.Base && op.Disp == store.Disp+int64(p.ptrSize)
		},
		func(in *isa.Inst) bool { return in.Dest != ir.NoReg && in.Operand.Use == isa.NoUse },
	}
	for _, test := range tests {
		for _, side := range [][]isa.Inst{after, before} {
			for i := range side {
				if in := &side[i]; in.Traits&isa.HasImm != 0 && test(in) {
					if _, ok := p.countedBytes(text, in.Imm); ok {
						return uint32(in.Imm)
					}
				}
			}
		}
	}
	return 0
}

// lengthRegister returns the register that comes after reg among arguments or results.
func (p *Program) lengthRegister(reg ir.Reg) ir.Reg {
	c := p.convention
	if goConvention := p.machine.Convention("go"); p.language() == dialectGo && goConvention != nil {
		c = goConvention
	}
	for _, order := range [][]ir.Reg{c.IntArgs, c.IntResults} {
		if i := slices.Index(order, reg); i >= 0 && i+1 < len(order) {
			return order[i+1]
		}
	}
	return ir.NoReg
}

// following appends the instructions after the last step, up to a call or a jump.
func (w *walker) following(out []isa.Inst) []isa.Inst {
	last := w.step()
	var in isa.Inst
	for addr := last.addr + uint64(last.size); len(out) < lengthReach; addr += uint64(in.Len) {
		if !w.p.arch.Decode(w.p.mem.codeAt(addr), addr, &in) || in.Flow != isa.Next {
			break
		}
		out = append(out, in)
	}
	return out
}

// preceding appends the instructions before the last step, the nearest first, back to a call.
func (w *walker) preceding(out []isa.Inst) []isa.Inst {
	var in isa.Inst
	for i := w.step().from; i >= 0 && len(out) < lengthReach; i = w.steps[i].from {
		if !w.decodeStep(&w.steps[i], &in) || in.Flow == isa.Call || in.Flow == isa.CallIndirect {
			break
		}
		out = append(out, in)
	}
	return out
}

// headerLength returns the length in the string header whose pointer, at from, leads to text.
func (p *Program) headerLength(from, text uint64) uint32 {
	if p.language() == dialectC {
		return 0
	}
	size, _ := p.mem.Uint(from+uint64(p.ptrSize), p.ptrSize)
	if _, ok := p.countedBytes(text, size); !ok {
		return 0
	}
	return uint32(size)
}
