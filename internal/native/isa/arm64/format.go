package arm64

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"rea/internal/native/isa"
)

var (
	conditionNames = [...]string{"eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al", "nv"}
	shiftNames     = [...]string{"lsl", "lsr", "asr", "ror"}
	extendNames    = [...]string{"uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"}
)

// Format implements isa.Arch. The syntax is that of the GNU assembler.
func (a arch) Format(code []byte, addr uint64, name func(uint64) string) isa.Text {
	in, ok := a.match(code, addr)
	if !ok {
		return isa.Text{Mnemonic: "(bad)"}
	}
	p := printer{inst: in, nameOf: name, text: make([]byte, 0, 48)}
	for i, o := range in.operands {
		if i > 0 {
			p.put(", ")
		}
		p.operand(o)
	}
	return isa.Text{Mnemonic: in.mnemonic(), Operands: string(p.text)}
}

// mnemonic fills in the placeholders of the form's name.
func (in inst) mnemonic() string {
	if !strings.ContainsAny(in.name, "$+*&^") {
		return in.name
	}
	text := make([]byte, 0, 16)
	for _, c := range []byte(in.name) {
		switch c {
		case '$':
			text = append(text, "su"[in.bit(29)])
		case '+':
			if in.is(30) && !in.scalar {
				text = append(text, '2')
			}
		case '*':
			if in.size < 4 {
				text = append(text, sizeLetter(in.size))
			}
		case '&':
			text = append(text, [...]string{"", "l", "a", "al"}[in.bits(23, 22)]...)
		case '^':
			text = append(text, conditionNames[in.bits(3, 0)]...)
		default:
			text = append(text, c)
		}
	}
	return string(text)
}

func sizeLetter(size uint8) byte { return "bhsdq"[bits.TrailingZeros8(size)] }

type printer struct {
	inst
	nameOf func(uint64) string
	text   []byte
}

func (p *printer) put(s string) { p.text = append(p.text, s...) }

func (p *printer) decimal(prefix string, v int64) {
	p.text = strconv.AppendInt(append(p.text, prefix...), v, 10)
}

func (p *printer) hex(prefix string, v uint64) {
	p.text = strconv.AppendUint(append(append(p.text, prefix...), "0x"...), v, 16)
}

// amount prints a shift, unless it is zero.
func (p *printer) amount(prefix string, n uint32) {
	if n != 0 {
		p.decimal(prefix, int64(n))
	}
}

func (p *printer) operand(o operand) {
	switch {
	case o.isGeneral():
		p.general(p.number(o), p.width(o), !p.isZero(o))
	case o.kind == 'z' || o.kind == 'p':
		p.scalable(o)
	case o.kind != 0:
		p.vector(o)
	case o.name[0] == '\'':
		p.put(o.name[1:])
	case o.name[0] == '#':
		p.hex("#", p.immediate(o.name))
	case o.name[0] == '%':
		p.decimal("#", int64(p.immediate(o.name)))
	default:
		p.named(o.name)
	}
}

func (p *printer) general(n int, size uint8, stack bool) {
	prefix := "wx"[size/8:][:1]
	switch {
	case n != 31:
		p.decimal(prefix, int64(n))
	case stack:
		p.put("wsp"[size/8:])
	default:
		p.put(prefix)
		p.put("zr")
	}
}

func (p *printer) vector(o operand) {
	n, size := p.number(o), p.width(o)
	switch {
	case o.kind == 'v':
		p.decimal("v", int64(n))
		p.put(o.name[2:])
	case o.kind == 'Q':
		p.arranged(n, 4, 1)
		p.lane(p.elementIndex(o))
	case o.isElement():
		p.arranged(n, 0, size)
		p.lane(p.elementIndex(o))
	case p.scalar || strings.IndexByte("VLUHB", o.kind) < 0:
		p.decimal(string(sizeLetter(size)), int64(n))
	default:
		p.arranged(n, p.length(o)/size, size)
	}
}

// arranged prints a vector register as count elements; a count of 0 is left out.
func (p *printer) arranged(n int, count, size uint8) {
	p.decimal("v", int64(n%32))
	p.put(".")
	p.amount("", uint32(count))
	p.text = append(p.text, sizeLetter(size))
}

func (p *printer) lane(index int) {
	p.decimal("[", int64(index))
	p.put("]")
}

func (p *printer) list(first, regs int, count uint8) {
	p.put("{")
	p.arranged(first, count, p.size)
	if regs > 2 && first+regs <= 32 {
		p.put("-")
		p.arranged(first+regs-1, count, p.size)
	} else {
		for i := 1; i < regs; i++ {
			p.put(", ")
			p.arranged(first+i, count, p.size)
		}
	}
	p.put("}")
}

func (p *printer) named(name string) {
	switch name {
	case "mem":
		p.memory()
	case "target":
		p.address()
	case "page": // whatever lies at the start of the page is not what the code refers to
		p.hex("", p.target())
	case "imm12":
		p.hex("#", uint64(p.bits(21, 10)))
		p.amount(", lsl #", 12*p.bit(22))
	case "imm16":
		p.hex("#", uint64(p.bits(20, 5)))
		p.amount(", lsl #", 16*p.bits(22, 21))
	case "shifted":
		p.general(p.reg(fieldM), 4<<p.bit(31), false)
		if kind, n := p.bits(23, 22), p.bits(15, 10); kind != 0 || n != 0 {
			p.put(", " + shiftNames[kind])
			p.decimal(" #", int64(n))
		}
	case "extended":
		p.extended()
	case "cond":
		p.put(conditionNames[p.bits(15, 12)])
	case "inverse":
		p.put(conditionNames[p.bits(15, 12)^1])
	case "nextM":
		p.general(p.reg(fieldM)+1, p.size, false)
	case "nextD":
		p.general(p.reg(fieldD)+1, p.size, false)
	case "float":
		p.float(p.bits(20, 13))
	case "expanded":
		p.vectorImmediate()
	case "list":
		p.list(p.reg(fieldD), int(p.regs), 8<<p.bit(30)/p.size)
	case "lanes":
		p.list(p.reg(fieldD), int(p.regs), 0)
		p.lane(p.listLane())
	case "table":
		p.list(p.reg(fieldN), int(p.bits(14, 13))+1, 16)
	case "twoN":
		p.arranged(p.reg(fieldN), 2, p.size)
	case "copied":
		p.text = fmt.Appendf(p.text, "[x%d]!, [x%d]!, x%d!", p.reg(fieldD), p.reg(fieldM), p.reg(fieldN))
	case "filled":
		p.text = fmt.Appendf(p.text, "[x%d]!, x%d!, ", p.reg(fieldD), p.reg(fieldN))
		p.general(p.reg(fieldM), 8, false)
	default:
		p.system(name)
	}
}

func (p *printer) address() {
	if p.nameOf != nil {
		if name := p.nameOf(p.target()); name != "" {
			p.put(name)
			return
		}
	}
	p.hex("", p.target())
}

func (p *printer) extended() {
	option, n, size := p.bits(15, 13), p.bits(12, 10), uint8(4)
	if p.is(31) && option&3 == 3 {
		size = 8
	}
	p.general(p.reg(fieldM), size, false)
	onStack := p.reg(fieldN) == 31 || p.reg(fieldD) == 31 && !p.is(29)
	if onStack && option == 2+p.bit(31) {
		p.amount(", lsl #", n)
		return
	}
	p.put(", " + extendNames[option])
	p.amount(" #", n)
}

func (p *printer) memory() {
	if p.mode == modeLiteral {
		p.address()
		return
	}
	p.put("[")
	p.general(p.reg(fieldN), 8, true)
	switch offset := p.displacement(); {
	case p.mode == modeIndex:
		p.index()
	case p.stepsByRegister():
		p.decimal("], x", int64(p.reg(fieldM)))
	case p.mode.after():
		p.decimal("], #", offset)
	case p.mode.before():
		p.decimal(", #", offset)
		p.put("]!")
	case offset != 0:
		p.decimal(", #", offset)
		p.put("]")
	default:
		p.put("]")
	}
}

func (p *printer) index() {
	p.put(", ")
	p.general(p.reg(fieldM), 4<<p.bit(13), false)
	if option := p.bits(15, 13); option != 3 {
		p.put(", " + extendNames[option])
	} else if p.is(12) {
		p.put(", lsl")
	}
	if p.is(12) {
		p.decimal(" #", int64(bits.TrailingZeros8(p.size)))
	}
	p.put("]")
}

func (p *printer) float(imm uint32) {
	v := math.Float64frombits(expandFloat(imm, 8))
	p.text = strconv.AppendFloat(append(p.text, '#'), v, 'f', -1, 64)
	if v == math.Trunc(v) {
		p.put(".0")
	}
}

func (p *printer) vectorImmediate() {
	switch mode := p.bits(15, 12); {
	case mode == 15:
		p.float(p.imm8())
	case mode == 14:
		p.hex("#", p.expanded())
	case mode >= 12:
		p.hex("#", uint64(p.imm8()))
		p.amount(", msl #", 8<<(mode&1))
	default:
		p.hex("#", uint64(p.imm8()))
		p.amount(", lsl #", 8*(mode>>1&3))
	}
}

// system prints the operands of system and SVE instructions.
func (p *printer) system(name string) {
	switch name {
	case "sysreg":
		p.put(p.systemRegister())
	case "operation":
		p.text = fmt.Appendf(p.text, "#%d, c%d, c%d, #%d", p.bits(18, 16), p.bits(15, 12), p.bits(11, 8), p.bits(7, 5))
	case "barrier":
		p.put(p.barrier())
	case "streaming":
		p.put([...]string{"", "sm", "za", ""}[p.bits(10, 9)])
	case "prefetch":
		if kind, level := p.bits(4, 3), p.bits(2, 1); kind == 3 || level == 3 {
			p.text = fmt.Appendf(p.text, "#0x%02x", p.bits(4, 0))
		} else {
			p.decimal([...]string{"pldl", "plil", "pstl"}[kind], int64(level)+1)
			p.put([...]string{"keep", "strm"}[p.bit(0)])
		}
	default:
		p.scalableNamed(name)
	}
}
