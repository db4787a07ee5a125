package cpucheck

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/native/isa/arm64"
)

// trial is one instruction with the state that it starts from.
type trial struct {
	word   uint32
	addr   uint64
	window uint64 // the address of before.window
	inst   isa.Inst
	before record
}

func (t *trial) code() []byte { return binary.LittleEndian.AppendUint32(nil, t.word) }

// isExclusiveStore matches stxr and stxp, but not casp, which shares their bits.
func (t *trial) isExclusiveStore() bool {
	return t.word&0x3fc00000 == 0x08000000 && t.inst.Operand.Use == isa.Write
}

// prelude returns the instruction that runs first: for an exclusive store, the
// load into the zero register that lets it succeed.
func (t *trial) prelude() uint32 {
	const nop, loadToZero = 0xd503201f, 0x005f7c1f
	if t.isExclusiveStore() {
		return t.word | loadToZero
	}
	return nop
}

type generator struct {
	*rand.Rand
	arch isa.Arch
	code ir.Code
}

// encodingAttempts bounds the search for a word that a form allows and the harness can run.
const encodingAttempts = 40

// trial makes the case of form f that will run at the given position.
func (g *generator) trial(f arm64.Form, position int) (trial, bool) {
	t := trial{
		addr:   slotsAddr + uint64(position)*slotSize + 8,
		window: recordsAddr + uint64(position)*recordSize + windowOffset,
	}
	for range encodingAttempts {
		t.word = f.Value | g.fields()&^f.Mask
		if g.settle(&t) && g.runnable(&t) {
			g.fillState(&t)
			return t, true
		}
	}
	return t, false
}

// fields returns random bits, in which registers are often 31, 0 or one another, as aliases need.
func (g *generator) fields() uint32 {
	w, shared := g.Uint32(), g.Uint32N(32)
	for _, at := range [...]int{0, 5, 10, 16} {
		if choice := g.IntN(10); choice < 4 {
			w = w&^(31<<at) | [...]uint32{31, 0, shared, shared}[choice]<<at
		}
	}
	return w
}

// settle decodes the word, after pointing any branch or literal at the landing.
func (g *generator) settle(t *trial) bool {
	if !g.arch.Decode(t.code(), t.addr, &t.inst) {
		return false
	}
	at, width := 5, 19
	switch {
	case t.word>>26&31 == 0b00101:
		at, width = 0, 26
	case t.word>>25&63 == 0b011011:
		width = 14
	case t.inst.Flow == isa.Jump, t.inst.Flow == isa.Branch:
	case t.inst.Operand.Use != isa.Read || t.inst.Operand.Base != ir.NoReg:
		return true
	}
	t.word = t.word&^((1<<width-1)<<at) | landing/4<<at
	return g.arch.Decode(t.code(), t.addr, &t.inst)
}

func (t *trial) accessesWindow() bool {
	return t.inst.Operand.Use >= isa.Read && t.inst.Operand.Base != ir.NoReg
}

// runnable lifts the word, and rules out what would disturb the harness or has no defined result.
func (g *generator) runnable(t *trial) bool {
	g.code.Reset()
	g.arch.Lift(t.code(), t.addr, &g.code)
	written := map[uint64]bool{}
	for _, in := range g.code.Insts {
		switch {
		case in.Op == ir.Return, in.Op == ir.Trap:
			return false
		case in.Op == ir.Intrinsic && !g.code.Intrinsics[in.Imm].Pure && g.code.Intrinsics[in.Imm].Name != arm64.AtomicMark:
			return false
		case (in.Op == ir.Get || in.Op == ir.Set) && in.Imm >= uint64(arm64.TPIDR):
			return false
		case in.Op == ir.Set && written[in.Imm]:
			return false
		case in.Op == ir.Set:
			written[in.Imm] = true
		}
	}
	if t.inst.Flow == isa.JumpIndirect || t.inst.Flow == isa.CallIndirect {
		return t.inst.Via != ir.NoReg
	}
	return !t.inst.Operand.Indexed || ir.Reg(t.word>>16&31) != t.inst.Operand.Base
}

func (g *generator) fillState(t *trial) {
	r, size := &t.before, floatSize(&g.code)
	common := g.integer(8) // equal operands are an edge too
	for i := range r.regs {
		switch {
		case g.IntN(6) == 0:
			r.regs[i] = common
		case i < 32:
			r.regs[i] = g.integer(uint8(4) << g.IntN(2))
		default:
			r.regs[i] = g.half(size)
		}
	}
	for at := 0; at < windowSize; at += 8 {
		binary.LittleEndian.PutUint64(r.window[at:], []uint64{g.Uint64(), common}[g.IntN(2)])
	}
	r.flags = g.Uint64N(16) << 28
	if slices.ContainsFunc(g.code.Insts, func(in ir.Inst) bool { return in.Op == ir.FMin || in.Op == ir.FMax }) {
		quieten(r.regs[32:], size)
	}
	if t.inst.Via != ir.NoReg {
		r.regs[t.inst.Via] = t.addr + landing
	}
	if t.accessesWindow() {
		r.regs[t.inst.Operand.Base] = t.window + 32 - uint64(t.inst.Operand.Disp) - t.index()
	}
}

// index returns what a register adds to the base of the access.
func (t *trial) index() uint64 {
	m := t.word >> 16 & 31
	if !t.inst.Operand.Indexed || m == 31 {
		return 0
	}
	v := t.before.regs[m]
	switch t.word >> 13 & 7 {
	case 2:
		v = uint64(uint32(v))
	case 6:
		v = uint64(int32(v))
	}
	if t.word>>12&1 != 0 {
		v *= uint64(t.inst.Operand.Size)
	}
	return v
}

// integer returns 8 bytes of which the low size are often an edge.
func (g *generator) integer(size uint8) uint64 {
	all := ir.Mask(size)
	edges := [...]uint64{0, 1, all, all >> 1, all>>1 + 1, g.Uint64N(70), -g.Uint64N(70), 1 << g.IntN(8*int(size)), all >> g.IntN(8*int(size))}
	if choice := g.IntN(2 * len(edges)); choice < len(edges) {
		return g.Uint64()&^all | edges[choice]&all
	}
	return g.Uint64()
}

// half returns 8 bytes of lanes: mostly floats of the given size, or integers when that is 0.
func (g *generator) half(floats uint8) (v uint64) {
	size := uint8(1) << g.IntN(4)
	if floats != 0 {
		size = floats
	}
	for at := uint8(0); at < 8; at += size {
		lane := g.integer(size)
		if floats != 0 && g.IntN(5) > 0 {
			lane = g.float(size)
		}
		v |= lane & ir.Mask(size) << (8 * at)
	}
	return v
}

func (g *generator) float(size uint8) uint64 {
	v := [...]float64{
		0, 1, math.Inf(1), math.NaN(), float64(g.IntN(20)) / 2, float64(g.IntN(20)) / 4,
		g.Float64(), g.Float64() * 1000, math.Ldexp(g.Float64(), g.IntN(130)-64), math.Ldexp(1, 31+g.IntN(34)),
	}[g.IntN(10)]
	v = math.Copysign(v, float64(g.IntN(3))-1)
	if size == 4 {
		return uint64(math.Float32bits(float32(v)))
	}
	return math.Float64bits(v)
}

// floatSize returns the size of the floats that code computes on, or 0.
func floatSize(code *ir.Code) uint8 {
	for _, in := range code.Insts {
		if in.Op >= ir.FAdd && in.Op <= ir.FloatToUint && in.Op != ir.IntToFloat && in.Op != ir.UintToFloat {
			return code.Size(in.A)
		}
	}
	return 0
}

func isNaN(v uint64, size uint8) bool {
	if size == 4 {
		v = math.Float64bits(float64(math.Float32frombits(uint32(v))))
	}
	return math.IsNaN(math.Float64frombits(v))
}

// quieten turns signalling NaNs into quiet ones: the IR, like C's fmin, does not tell them apart.
func quieten(halves []uint64, size uint8) {
	quiet := uint64(1) << 51
	if size == 4 {
		quiet = 1 << 22
	}
	for i := range halves {
		for at := uint8(0); at < 64; at += 8 * size {
			if isNaN(halves[i]>>at, size) {
				halves[i] |= quiet << at
			}
		}
	}
}
