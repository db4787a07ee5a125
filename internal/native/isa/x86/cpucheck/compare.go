package cpucheck

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/native/isa/x86"
)

// prediction is what the lifted code makes of a state.
type prediction struct {
	code ir.Code
	*ir.Machine
	taken bool
}

// predict reports false when the instruction would write outside the harness's data.
func predict(arch isa.Arch, s *state) (*prediction, bool) {
	p := &prediction{Machine: s.machine()}
	arch.Lift(s.instruction(), codeAt, &p.code)
	if len(p.code.Intrinsics) == 1 && isSearch(p.code.Intrinsics[0]) {
		p.resolveSearch(p.code.Intrinsics[0].Name)
	}
	exit, err := p.Run(&p.code)
	p.taken = exit.Op != ir.Invalid && exit.Target == codeAt+uint64(s.Length)+takenBy
	return p, err == nil && len(p.Mem) == dataSize
}

// resolveSearch replaces the result of a repeated comparison by what it is documented to be.
func (p *prediction) resolveSearch(name string) {
	size := uint8(1) << strings.IndexByte("bwdq", name[len(name)-1])
	var n uint64
	for more := true; more && n < p.Regs[x86.RCX]; n++ {
		first := p.Regs[x86.RAX] & ir.Mask(size)
		if strings.Contains(name, "cmps") {
			first = p.Mem.Load(p.Regs[x86.RSI]+n*uint64(size), size)
		}
		more = (first == p.Mem.Load(p.Regs[x86.RDI]+n*uint64(size), size)) == strings.HasPrefix(name, "repe_")
	}
	for i, in := range p.code.Insts {
		if in.Op == ir.IntrinsicResult {
			p.code.Insts[i] = ir.Inst{Op: ir.Const, Size: in.Size, A: ir.None, B: ir.None, C: ir.None, Imm: n}
		}
	}
}

func (p *prediction) has(match func(ir.Inst) bool) bool {
	return slices.ContainsFunc(p.code.Insts, match)
}

// opaque reports whether some results are only named.
func (p *prediction) opaque() bool {
	return p.has(func(in ir.Inst) bool { return in.Op == ir.IntrinsicResult })
}

// difference describes the first way in which the processor's state is not the predicted one.
func (p *prediction) difference(machine *isa.Machine, name string, after *state) string {
	if p.taken != (after.Taken != 0) {
		return fmt.Sprintf("branch taken: lifted %v", p.taken)
	}
	if (name == "bsf" || name == "bsr") && p.Regs[x86.ZF] != 0 && after.registers()[x86.ZF] != 0 {
		return "" // the destination is undefined
	}
	floats := name[0] == 'f' || p.has(func(in ir.Inst) bool { return in.Op >= ir.FAdd && in.Op <= ir.FConvert })
	actual := after.registers()
	for r, register := range machine.Registers {
		mask := p.comparedBits(ir.Reg(r), after) & ir.Mask(register.Size)
		isFloat := register.Class == isa.Vector && (floats || ir.Reg(r) < x86.MM0)
		if name[0] == 'f' && register.Class == isa.Vector && roundedTwice(p.Regs[r], actual[r]) {
			continue
		}
		if !p.Unknown[r] && !equal(p.Regs[r]&mask, actual[r]&mask, isFloat) {
			return fmt.Sprintf("%s: lifted %#x, processor %#x", register.Name, p.Regs[r], actual[r])
		}
	}
	for at := 0; at < dataSize && !p.UnknownStore; at += 8 {
		want, got := binary.LittleEndian.Uint64(after.Data[at:]), p.Mem.Load(dataAt+uint64(at), 8)
		if !equal(got, want, floats) {
			return fmt.Sprintf("memory +%d: lifted %#x, processor %#x", at, got, want)
		}
	}
	return ""
}

// comparedBits leaves out what the lifter does not model of the x87 unit.
func (p *prediction) comparedBits(r ir.Reg, after *state) uint64 {
	switch {
	case r == x86.FPUControl:
		return 0x0f3f
	case r == x86.FPUStatus && p.has(func(in ir.Inst) bool { return in.Op == ir.Set && in.Imm == uint64(r) }):
		return 0x4500
	case r == x86.FPUStatus, r >= x86.ST0 && r < x86.MM0 && after.Live>>(r-x86.ST0)&1 == 0:
		return 0
	}
	return math.MaxUint64
}

// roundedTwice matches neighbouring subnormal doubles. The x87 unit has a wider
// exponent, so it rounds such a result once more on the way out.
func roundedTwice(a, b uint64) bool {
	const exponent = 0x7ff << 52
	return (a|b)&exponent == 0 && max(a, b)-min(a, b) == 1
}

// equal takes all NaNs as one value when floats is set, because their bits are unspecified in the IR.
func equal(a, b uint64, floats bool) bool {
	if a == b || !floats {
		return a == b
	}
	isNaN := func(v uint32) bool { return math.IsNaN(float64(math.Float32frombits(v))) }
	half := func(a, b uint32) bool { return a == b || isNaN(a) && isNaN(b) }
	return math.IsNaN(math.Float64frombits(a)) && math.IsNaN(math.Float64frombits(b)) ||
		half(uint32(a), uint32(b)) && half(uint32(a>>32), uint32(b>>32))
}
