package program

import (
	"encoding/binary"
	"slices"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// cleanRun is how many instructions must decode for bytes to count as code.
const cleanRun = 24

// looksLikeCode reports whether addr starts a run of ordinary instructions.
func (w *walker) looksLikeCode(s *span, addr uint64) bool {
	var in isa.Inst
	// Any bytes decode on x86. Where few do, one rare instruction proves nothing.
	forgiven := w.p.align == 1
	for range cleanRun {
		at := addr - s.Start
		if at >= uint64(len(s.marks)) {
			return at == uint64(len(s.marks))
		}
		if s.marks[at]&(markCovered|markRead) != 0 {
			return s.marks[at]&markStart != 0
		}
		if !w.p.arch.Decode(s.code[at:], addr, &in) {
			return false
		}
		switch in.Flow {
		case isa.Jump, isa.Branch, isa.Call:
			if !w.p.mem.isCode(in.Target) {
				return false
			}
		case isa.Trap:
			return true
		}
		if in.Traits&isa.Unusual != 0 {
			if forgiven {
				return false
			}
			forgiven = true
		}
		if in.Flow == isa.Jump || in.Flow == isa.JumpIndirect || in.Flow == isa.Return {
			return true
		}
		addr += uint64(in.Len)
	}
	return true
}

// skipFiller returns the first address from addr that is neither covered nor padding, or end.
func (w *walker) skipFiller(s *span, addr, end uint64) uint64 {
	in := &w.spare
	for addr < end {
		at := addr - s.Start
		switch {
		case s.marks[at]&markCovered != 0:
			addr += coveredRun(s.marks[at : end-s.Start])
		case addr%w.p.align != 0 || w.p.align == 1 && s.code[at] == 0:
			addr++
		case w.p.arch.Decode(s.code[at:], addr, in) && (in.Traits&isa.Padding != 0 || w.skipsPadding(s, addr, in) || w.p.isSeparator(addr)):
			addr += uint64(in.Len)
		default:
			return addr
		}
	}
	return end
}

// coveredRun returns how many of marks, from the first, are covered.
func coveredRun(marks []uint8) uint64 {
	const eight = markCovered * 0x0101010101010101
	n := 0
	for n+8 <= len(marks) && binary.LittleEndian.Uint64(marks[n:])&eight == eight {
		n += 8
	}
	for n < len(marks) && marks[n]&markCovered != 0 {
		n++
	}
	return uint64(n)
}

// isSeparator recognises a system instruction that fills the one slot between
// a function's last instruction and the next function, as MSVC's svc does on arm64.
func (p *Program) isSeparator(addr uint64) bool {
	if p.align == 1 || p.img.OS != "windows" {
		return false
	}
	var before, after isa.Inst
	if !p.arch.Decode(p.mem.codeAt(addr-p.align), addr-p.align, &before) || before.Flow != isa.Return {
		return false
	}
	if !p.arch.Decode(p.mem.codeAt(addr+p.align), addr+p.align, &after) || after.Flow != isa.Next {
		return false
	}
	var code ir.Code
	return p.arch.Lift(p.mem.codeAt(addr), addr, &code) && len(code.Intrinsics) > 0 && !code.Intrinsics[0].Pure
}

// longestPadding is the most that an assembler jumps over to reach an aligned address.
const longestPadding = 64

// skipsPadding recognises the jump that starts a long run of padding.
func (w *walker) skipsPadding(s *span, addr uint64, jump *isa.Inst) bool {
	next := addr + uint64(jump.Len)
	if jump.Flow != isa.Jump || jump.Target <= next || jump.Target-addr > longestPadding || jump.Target%16 != 0 || jump.Target > s.End {
		return false
	}
	var in isa.Inst
	for next < jump.Target && w.p.arch.Decode(s.code[next-s.Start:], next, &in) && in.Traits&isa.Padding != 0 && in.Flow == isa.Next {
		next += uint64(in.Len)
	}
	return next == jump.Target && w.p.align == 1
}

// sweepLeftovers follows the code in r, part of a span, that no path has reached.
func (w *walker) sweepLeftovers(r Range) {
	s := *w.spanOf(r.Start)
	for addr := w.skipFiller(&s, r.Start, r.End); addr < r.End && w.limits&limitInstructions == 0; addr = w.skipFiller(&s, addr, r.End) {
		if w.looksLikeCode(&s, addr) {
			w.unreached = true
			w.enter(addr, inFrame)
			w.drain()
		}
		rest := s.marks[addr-s.Start : r.End-s.Start]
		data := slices.IndexFunc(rest, func(m uint8) bool { return m&markCovered != 0 })
		if data < 0 {
			return
		}
		addr += uint64(data)
	}
}
