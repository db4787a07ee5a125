package cpucheck

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/native/isa/x86"
)

// operandAt is where memory operands point: aligned, with room on both sides.
const operandAt = dataAt + 96

type generator struct {
	*rand.Rand
	arch    isa.Arch
	ptrSize uint8
	usesMMX *regexp.Regexp
}

func newGenerator(arch isa.Arch, seed uint64) *generator {
	return &generator{rand.New(rand.NewPCG(seed, 0)), arch, arch.Machine().PtrSize, regexp.MustCompile(`\bmm\d`)}
}

func (g *generator) chance(n int) bool { return g.IntN(n) == 0 }

// integer favours the edges of size bytes.
func (g *generator) integer(size uint8) uint64 {
	var v uint64
	switch g.IntN(6) {
	case 0:
		v = uint64(g.IntN(3) - 1)
	case 1:
		v = uint64(g.IntN(70))
	case 2:
		v = 1<<(8<<g.IntN(4)-g.IntN(2)) + uint64(g.IntN(3)-1)
	case 3:
		v = uint64(int64(g.Uint64()) >> g.IntN(64))
	default:
		v = g.Uint64()
	}
	return v & ir.Mask(size)
}

func (g *generator) float() float64 {
	switch g.IntN(4) {
	case 0:
		edges := []float64{0, 1, 0.5, 2.5, math.Inf(1), math.NaN(), 1 << 31, 1 << 63, math.MaxFloat32, 0x1p-140}
		return math.Copysign(edges[g.IntN(len(edges))], g.NormFloat64())
	case 1:
		return float64(g.IntN(9)-4) / 2
	}
	return math.Ldexp(g.NormFloat64(), g.IntN(40)-10)
}

// word returns 8 bytes of lanes: integers of 1, 2, 4 or 8 bytes, floats or doubles.
func (g *generator) word(kind int) (v uint64) {
	switch kind {
	case 4:
		return uint64(math.Float32bits(float32(g.float())))<<32 | uint64(math.Float32bits(float32(g.float())))
	case 5:
		return math.Float64bits(g.float())
	}
	for at := 0; at < 8; at += 1 << kind {
		v |= g.integer(1<<kind) << (8 * at)
	}
	return v
}

func (g *generator) randomState() state {
	const exactDoubles, conditionCodes, arithmeticFlags = 0x027f, 0x4500, 0x8c5
	s := state{Flags: g.Uint64()&arithmeticFlags | 2, Control: exactDoubles, Status: uint16(g.Uint32()) & conditionCodes, Live: 0x3f}
	kind, common := g.IntN(6), g.integer(g.ptrSize)
	for r := range 2 * g.ptrSize {
		if s.General[r] = g.integer(g.ptrSize); g.chance(4) {
			s.General[r] = common
		}
		for part := range s.Vector[r] {
			s.Vector[r][part] = g.word(kind)
		}
	}
	for n := range s.FPU {
		s.FPU[n] = g.word(5)
	}
	for at := 0; at < dataSize; at += 8 {
		v := g.word(kind)
		if g.chance(6) {
			v = common
		}
		binary.LittleEndian.PutUint64(s.Data[at:], v)
	}
	return s
}

// trial makes one case of a form. It gives up on a form whose random encodings are all invalid.
func (g *generator) trial(f form) (state, bool) {
	s := g.randomState()
	for range 20 {
		t := f.templates[g.IntN(len(f.templates))]
		g.prepare(&s, f.name)
		code := g.encode(t, &s)
		var inst isa.Inst
		if !g.arch.Decode(code, codeAt, &inst) || !runnable(g.arch, t, code) {
			continue
		}
		if inst.Flow != isa.Next {
			distance := code[len(t.head(fields{})):]
			copy(code, t.head(fields{}))
			binary.LittleEndian.PutUint32(distance, takenBy)
			g.arch.Decode(code, codeAt, &inst)
		}
		s.Length = uint8(copy(s.Code[:], code[:inst.Len]))
		if s.MMX = g.usesMMX.MatchString(g.arch.Format(code, codeAt, nil).Operands); s.MMX {
			kind := g.IntN(5)
			for n := range s.FPU {
				s.FPU[n] = g.word(kind)
			}
		}
		return s, true
	}
	return s, false
}

// prepare gives the registers that an instruction uses implicitly values with which it can run.
func (g *generator) prepare(s *state, name string) {
	has := func(parts ...string) bool {
		for _, part := range parts {
			if strings.Contains(name, part) {
				return true
			}
		}
		return false
	}
	switch {
	case has("push", "pop", "leave", "enter") && !has("popcnt"):
		s.General[x86.RSP], s.General[x86.RBP] = dataAt+192, dataAt+224
	case has("movs", "cmps", "stos", "lods", "scas", "xlat"):
		s.General[x86.RSI], s.General[x86.RDI] = dataAt+uint64(g.IntN(3))*8, dataAt+uint64(g.IntN(20))*8
		s.General[x86.RCX], s.General[x86.RBX] = uint64(g.IntN(10)), dataAt
	case has("div") && g.chance(2):
		s.General[x86.RDX] = uint64(int64(g.IntN(2)-1)) & ir.Mask(g.ptrSize)
	case has("cmpxchg") && g.chance(2):
		at := s.Data[operandAt-dataAt:]
		s.General[x86.RAX] = binary.LittleEndian.Uint64(at) & ir.Mask(g.ptrSize)
		if s.General[x86.RDX] = uint64(binary.LittleEndian.Uint32(at[4:])); has("16b") {
			s.General[x86.RDX] = binary.LittleEndian.Uint64(at[8:])
		}
	case has("fsincos", "fptan"): // out of range, they do not push
		s.FPU[0] = math.Float64bits(g.NormFloat64())
	case has("fist", "frndint", "fnstcw"):
		s.Control |= uint16(g.IntN(4)) << 10
	case strings.HasPrefix(name, "bt"):
		for r := range 2 * g.ptrSize {
			s.General[r] = uint64(g.IntN(1200)-600) & ir.Mask(g.ptrSize)
		}
	}
}

// encode picks registers, an addressing mode and immediates, and points the address at the operand.
func (g *generator) encode(t template, s *state) []byte {
	var f fields
	var prefixes, address []byte
	long := g.ptrSize == 8
	if long && !t.x87() {
		f = fields{r: byte(g.IntN(2)), b: byte(g.IntN(2)), rex: g.chance(2)}
	}
	if g.chance(2) {
		f.vvvv = byte(g.IntN(2 * int(g.ptrSize)))
	}
	at := uint64(operandAt)
	switch moffs := t.encoding == legacy && t.opMap == 0 && t.opcode&0xfc == 0xa0; {
	case moffs:
		address = binary.LittleEndian.AppendUint64(nil, at)[:g.ptrSize]
	case t.memory():
		if long && g.chance(8) {
			prefixes, at = append(prefixes, 0x65), at-gsBase
		}
		if g.chance(8) {
			prefixes = append(prefixes, 0xf0)
		}
		if long && g.chance(8) {
			prefixes = append(prefixes, 0x67)
		}
		address = g.address(t, &f, s, at)
	case t.x87():
		address = []byte{t.modRM}
	case t.hasModRM:
		address = []byte{t.modRM | byte(g.IntN(8))}
	}
	code := append(append(prefixes, t.head(f)...), address...)
	end := len(code)
	code = binary.LittleEndian.AppendUint64(code, g.integer(8))
	var inst isa.Inst
	if long && t.memory() && address[0]&0xc7 == 5 && g.arch.Decode(code, codeAt, &inst) {
		binary.LittleEndian.PutUint32(code[end-4:], uint32(at-codeAt)-uint32(inst.Len))
	}
	return code
}

// address returns the bytes from ModRM on, and sets the registers in them so that they sum to at.
func (g *generator) address(t template, f *fields, s *state, at uint64) []byte {
	mod, base := byte(g.IntN(3)), byte(g.IntN(8))
	code := []byte{mod<<6 | t.modRM&0x38 | base}
	if base == 4 || g.chance(3) {
		if g.ptrSize == 8 {
			f.x = byte(g.IntN(2))
		}
		index, scale := byte(g.IntN(8)), byte(g.IntN(4))
		if index == base {
			index = (index + 1) & 7
		}
		code = []byte{code[0]&^7 | 4, scale<<6 | index<<3 | base}
		if r := f.x<<3 | index; r != 4 {
			step := uint64(g.IntN(2000) - 1000)
			s.General[r], at = step&ir.Mask(g.ptrSize), at-step<<scale
		}
	}
	switch {
	case mod == 0 && base == 5:
		return binary.LittleEndian.AppendUint32(code, uint32(at))
	case mod == 1 && t.encoding == evex: // its unit depends on the instruction, so the operand moves
		code = append(code, byte(g.IntN(5)-2))
	case mod == 1:
		disp := int8(g.integer(1))
		code, at = append(code, byte(disp)), at-uint64(disp)
	case mod == 2:
		disp := int32(g.integer(4))
		code, at = binary.LittleEndian.AppendUint32(code, uint32(disp)), at-uint64(disp)
	}
	s.General[f.b<<3|base] = at & ir.Mask(g.ptrSize)
	return code
}
