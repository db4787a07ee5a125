package x86

// class is what an operand turned out to be.
type class uint8

const (
	general  class = iota
	highByte       // ah, ch, dh or bh
	memory
	immediate
	target
	vector
	mmx
	opmask
	fpu
	segment
	control
	debug
	tile
)

// operand is a spec resolved against a decoded instruction.
type operand struct {
	class class
	n     uint8 // register number
	size  uint8
	value uint64
}

func (o operand) isRegister() bool {
	return o.class != memory && o.class != immediate && o.class != target
}

// sameRegister reports whether o and p are one register.
func (o operand) sameRegister(p operand) bool {
	return o.isRegister() && o.class == p.class && o.n == p.n
}

// hidden reports whether operand i is the source that SSE shares with the destination.
func (d *inst) hidden(i int) bool { return d.enc == legacy && d.args[i].kind == 'H' }

func (d *inst) operand(i int) operand {
	s := d.args[i]
	size := d.size(s.size)
	switch s.kind {
	case 'E', 'M', 'W', 'Q', 'O', 'k', 'X':
		if d.memory {
			return operand{class: memory, size: d.memoryBytes()}
		}
	}
	switch s.kind {
	case 'E', 'R', 'Z':
		return d.general(d.rm&15, size)
	case 'G':
		return d.general(d.reg, size)
	case 'B':
		return d.general(d.vvvv, size)
	case 'A':
		return d.general(0, size)
	case 'c':
		return d.general(1, size)
	case 'd':
		return d.general(2, size)
	case 'I', 'i', '1':
		return d.immediate(s)
	case 'J':
		return operand{class: target, size: d.ptrSize, value: d.value}
	case 'H':
		if d.enc == legacy && i == 0 {
			return d.operand(1)
		} else if d.enc == legacy {
			return d.operand(0)
		}
	}
	class, n := d.otherRegister(s.kind)
	return operand{class: class, n: n, size: size}
}

func (d *inst) general(n, size uint8) operand {
	if size == 1 && d.rex == 0 && n >= 4 {
		return operand{class: highByte, n: n - 4, size: 1}
	}
	return operand{class: general, n: n, size: size}
}

func (d *inst) immediate(s spec) operand {
	size, value := d.immediateBytes(), d.value
	switch {
	case s.kind == '1':
		size, value = 1, 1
	case s.kind == 'i':
		size, value = 1, uint64(d.value2)
	case s.size == 's' || s.size == 'z':
		size = d.immediateWidth()
	}
	return operand{class: immediate, size: size, value: value & sizeMask(size)}
}

func (d *inst) otherRegister(kind byte) (class, uint8) {
	switch kind {
	case 'V':
		return vector, d.reg
	case 'W', 'U':
		return vector, d.rm
	case 'H':
		return vector, d.vvvv
	case 'L':
		return vector, uint8(d.value) >> 4 & (2*d.ptrSize - 1)
	case 'P':
		return mmx, d.reg & 7
	case 'Q', 'N':
		return mmx, d.rm & 7
	case 'K':
		return opmask, d.reg & 7
	case 'k', 'u':
		return opmask, d.rm & 7
	case 'h':
		return opmask, d.vvvv & 7
	case 'Y':
		return tile, d.reg
	case 'y':
		return tile, d.rm
	case 't':
		return tile, d.vvvv
	case 'F':
		return fpu, d.rm & 7
	case 's':
		return fpu, 0
	case 'S':
		return segment, d.reg & 7
	case 'T':
		return segment, d.opcode >> 3 & 7
	case 'C':
		return control, d.reg
	case 'D':
		return debug, d.reg
	}
	return vector, 0
}
