package arm64

import (
	"strconv"

	"rea/internal/native/ir"
)

// intrinsic lifts an instruction by name. Its inputs are its source operands
// in order, a 16-byte one as two halves, and then the flags if it reads them.
// Its results are its destination, and then the flags if it writes them.
func (l lifter) intrinsic() {
	args := make([]ir.Val, 0, 12)
	if l.class == classSVE {
		args = l.scalableInputs(args)
	}
	for i, o := range l.operands {
		if i >= len(l.outputs) || l.updates {
			args = l.appendInput(args, o)
		}
	}
	if l.class == classFlags || l.name == "fccmp" || l.name == "fccmpe" {
		args = append(args, l.flag(FlagN), l.flag(FlagZ), l.flag(FlagC), l.flag(FlagV))
	}
	pure := l.class != classSystem && l.class != classSVE
	call := l.Intrinsic(ir.IntrinsicInfo{Name: l.intrinsicName(), Pure: pure}, args...)
	n := 0
	next := func(size uint8) ir.Val {
		n++
		return l.Result(size, call, n-1)
	}
	for _, o := range l.outputs {
		switch {
		case o.isGeneral():
			l.write(o, next(l.width(o)))
		case !o.isVector():
		case l.narrowsUpward():
			l.Set(High(l.number(o)), next(8))
		case l.length(o) == 16:
			l.setHalves(l.number(o), next(8), next(8))
		default:
			l.write(o, next(l.length(o)))
		}
	}
	if l.class == classFlags || l.tests || l.class == classFloat && len(l.outputs) == 0 {
		l.setFlags(flags{next(1), next(1), next(1), next(1)})
	}
}

func (l lifter) appendInput(args []ir.Val, o operand) []ir.Val {
	switch {
	case o.isGeneral(), o.isElement():
		return append(args, l.read(o))
	case o.isVector() && l.length(o) == 16:
		return append(args, l.Get(Low(l.number(o)), 8), l.Get(High(l.number(o)), 8))
	case o.isVector() && o.kind != 'H':
		return append(args, l.Extract(l.length(o), l.Get(Low(l.number(o)), 8), 0))
	case o.kind == 'H': // the forms that end in 2 read the elements after those that the others read
		v := l.vector(l.number(o), l.length(o))
		return append(args, v.lane(int(l.bit(29))))
	case o.name == "twoN":
		v := l.vector(l.reg(fieldN), l.size)
		return append(args, v.lane(0), v.lane(1))
	case o.name[0] == '#', o.name[0] == '%', o.name == "barrier", o.name == "operation", o.name == "streaming":
		return append(args, l.Const(4, l.immediate(o.name)))
	case o.name == "cond":
		return append(args, l.condition(l.bits(15, 12)))
	}
	return args
}

// scalableInputs adds the encoding, which alone says which SVE registers are meant, and any address.
func (l lifter) scalableInputs(args []ir.Val) []ir.Val {
	args = append(args, l.Const(4, uint64(l.word)))
	last := l.operands[len(l.operands)-1].name
	if last == "scaled" || last == "counted" {
		args = append(args, l.Get(ir.Reg(l.reg(fieldN)), 8))
	}
	if last == "counted" {
		args = append(args, l.general(l.reg(fieldM), 8))
	}
	return args
}

// intrinsicName is the mnemonic with what else tells its variants apart, as in frecpe_4s.
func (l lifter) intrinsicName() string {
	name := l.mnemonic()
	if l.class == classSVE {
		return pick(name == ".inst", "sve", "sve_"+name)
	}
	last := ""
	for _, o := range l.operands {
		if part := l.variant(o); part != "" && part != last {
			name, last = name+"_"+part, part
		}
	}
	return name
}

func (l lifter) variant(o operand) string {
	switch {
	case o.name == "sysreg":
		return l.systemRegister()
	case o.name[0] == '\'':
		return pick(o.name[1] == '#', "zero", o.name[1:])
	case o.isGeneral() && l.class == classConvert:
		return pick(l.width(o) == 8, "x", "w")
	case !o.isVector() || o.kind == 'v' || o.kind == 'q':
		return ""
	case o.isElement():
		return "lane"
	}
	letter := string(sizeLetter(l.width(o)))
	if count := l.length(o) / l.width(o); count > 1 {
		return strconv.Itoa(int(count)) + letter
	}
	return letter
}

// systemMove lifts mrs and msr of the registers that the IR has.
func (l lifter) systemMove() bool {
	if !l.is(20) || l.name != "mrs" && l.name != "msr" {
		return false
	}
	t, reads := l.reg(fieldD), l.name == "mrs"
	switch encoding := l.bits(20, 5); {
	case encoding == sysTPIDR || encoding == sysTPIDRRO:
		r := pick(encoding == sysTPIDR, TPIDR, TPIDRRO)
		if reads {
			l.setGeneral(t, l.Get(r, 8))
		} else {
			l.Set(r, l.general(t, 8))
		}
	case encoding != sysNZCV:
		return false
	case reads:
		v := ir.None
		for r := FlagN; r <= FlagV; r++ {
			v = l.accumulate(ir.Or, v, l.with(ir.Shl, l.extend(l.flag(r), 4, false), uint64(31-(r-FlagN))))
		}
		l.setGeneral(t, v)
	default:
		v := l.general(t, 4)
		for r := FlagN; r <= FlagV; r++ {
			l.Set(r, l.Compare(ir.Ne, l.with(ir.And, v, 1<<(31-(r-FlagN))), l.like(v, 0)))
		}
	}
	return true
}

// supervisorCall passes the call's number and six arguments.
func (l lifter) supervisorCall() {
	const darwin = 0x80 // the immediate of system calls that take their number in x16
	var args [7]ir.Val
	args[0] = l.Get(pick(l.immediate("#code") == darwin, X16, X8), 8)
	for n := range 6 {
		args[n+1] = l.general(n, 8)
	}
	call := l.Intrinsic(ir.IntrinsicInfo{Name: pick(l.name == "svc", "syscall", l.name)}, args[:]...)
	l.Set(X0, l.Result(8, call, 0))
}

// bulk lifts one stage of a copy or fill. How far each stage gets is up to the processor.
func (l lifter) bulk() {
	regs := [...]int{l.reg(fieldD), l.reg(fieldM), l.reg(fieldN)}
	args := []ir.Val{l.general(regs[0], 8), l.general(regs[1], 8), l.general(regs[2], 8)}
	call := l.Intrinsic(ir.IntrinsicInfo{Name: l.name}, args...)
	l.setGeneral(regs[0], l.Result(8, call, 0))
	l.setGeneral(regs[2], l.Result(8, call, 1))
	if l.operands[0].name == "copied" {
		l.setGeneral(regs[1], l.Result(8, call, 2))
	}
	l.setFlags(flags{l.Undef(1), l.Undef(1), l.Undef(1), l.Undef(1)})
}
