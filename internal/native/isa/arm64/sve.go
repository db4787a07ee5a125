package arm64

import (
	"fmt"
	"math/bits"
)

// scalable prints an SVE vector or predicate with the size of its elements.
func (p *printer) scalable(o operand) {
	n := p.reg(o.field)
	if o.kind == 'p' {
		n &= 15
	}
	p.text = fmt.Appendf(p.text, "%c%d.%c", o.kind, n, sizeLetter(p.size))
}

func (p *printer) scalableNamed(name string) {
	switch name {
	case "{zd}":
		p.text = fmt.Appendf(p.text, "{z%d.%c}", p.reg(fieldD), sizeLetter(p.size))
	case "governing":
		p.decimal("p", int64(p.bits(12, 10)))
	case "zeroing":
		p.decimal("p", int64(p.bits(12, 10)))
		p.put("/z")
	case "scaled", "counted":
		p.put("[")
		p.general(p.reg(fieldN), 8, true)
		if name == "counted" {
			p.decimal(", x", int64(p.reg(fieldM)))
			p.amount(", lsl #", uint32(bits.TrailingZeros8(p.size)))
		} else if vectors := p.signedBits(19, 16); vectors != 0 {
			p.decimal(", #", vectors)
			p.put(", mul vl")
		}
		p.put("]")
	default:
		p.text = fmt.Appendf(p.text, "0x%08x", uint32(p.word))
	}
}
