package arm64

import "math/bits"

// immediate returns the value of the immediate operand called name.
func (in inst) immediate(name string) uint64 {
	switch name {
	case "imm12":
		return uint64(in.bits(21, 10)) << (12 * in.bit(22))
	case "imm16", "#wide":
		v := uint64(in.bits(20, 5)) << (16 * in.bits(22, 21))
		if !in.is(30) {
			v = ^v & ones(in.dataBits())
		}
		return v
	case "#bitmask":
		return in.bitmask()
	case "float":
		return expandFloat(in.bits(20, 13), in.size)
	case "expanded":
		return in.expanded()
	case "%signedByte":
		return uint64(in.signedBits(17, 10))
	case "%addend":
		return uint64(in.signedBits(10, 5))
	}
	return uint64(in.smallImmediate(name))
}

func (in inst) smallImmediate(name string) uint32 {
	immr, imms, elementBits := in.bits(21, 16), in.bits(15, 10), 8*uint32(in.size)
	switch name {
	case "%immr":
		return immr
	case "%imms":
		return imms
	case "%lsb":
		return in.dataBits() - immr
	case "%width":
		if imms < immr {
			return imms + 1
		}
		return imms - immr + 1
	case "%bit":
		return in.bit(31)<<5 | in.bits(23, 19)
	case "%byte":
		return in.bits(17, 10)
	case "#imm5":
		return in.bits(20, 16)
	case "#nzcv", "%nzcv":
		return in.bits(3, 0)
	case "%rotation":
		return in.bits(20, 15)
	case "#tagOffset":
		return 16 * immr
	case "#tag":
		return in.bits(13, 10)
	case "#code":
		return in.bits(20, 5)
	case "%udf":
		return in.bits(15, 0)
	case "#hint":
		return in.bits(11, 5)
	case "#crm", "barrier", "streaming":
		return in.bits(11, 8)
	case "sysreg", "operation":
		return in.bits(20, 5)
	case "%fraction":
		return 64 - imms
	case "%position":
		return in.bits(14, 11)
	case "%quarters":
		return 90 * in.bits(12, 11)
	case "%oddQuarters":
		return 90 + 180*in.bit(12)
	case "%elementBits":
		return elementBits
	case "%left":
		return in.bits(22, 16) - elementBits
	case "%right":
		return 2*elementBits - in.bits(22, 16)
	case "'#0", "'#0.0":
		return 0
	}
	panic("arm64: the table of forms names the unknown operand " + name)
}

// expandFloat widens an 8-bit floating-point immediate to a float of size bytes.
func expandFloat(imm uint32, size uint8) uint64 {
	width := 8 * uint32(size)
	exponentBits := 2 + 3*uint32(bits.TrailingZeros8(size))
	exponent := uint64(1) << (exponentBits - 3)
	if imm&0x40 != 0 {
		exponent--
	}
	return uint64(imm>>7)<<(width-1) | (exponent<<6|uint64(imm&0x3f))<<(width-exponentBits-5)
}

// imm8 returns the byte from which a vector immediate is made.
func (w word) imm8() uint32 { return w.bits(18, 16)<<5 | w.bits(9, 5) }

// expanded returns one element of a vector immediate.
func (in inst) expanded() uint64 {
	imm, mode := uint64(in.imm8()), in.bits(15, 12)
	switch {
	case mode < 8:
		return imm << (8 * (mode >> 1))
	case mode < 12:
		return imm << (8 * (mode >> 1 & 1))
	case mode < 14:
		return (imm+1)<<(8<<(mode&1)) - 1
	case mode == 15:
		return expandFloat(in.imm8(), in.size)
	case in.size == 1:
		return imm
	}
	var bytes uint64
	for i := range 8 {
		bytes |= imm >> i & 1 * 0xff << (8 * i)
	}
	return bytes
}

// target returns the address that an instruction forms from its own.
func (in inst) target() uint64 {
	var offset int64
	switch {
	case in.class == classAdr:
		offset = in.signedBits(23, 5)<<2 | int64(in.bits(30, 29))
	case in.class == classPage:
		return in.addr&^0xfff + uint64(in.signedBits(23, 5)<<2|int64(in.bits(30, 29)))<<12
	case in.bits(30, 26) == 0b00101: // b and bl
		offset = 4 * in.signedBits(25, 0)
	case in.bits(30, 25) == 0b011011: // tbz and tbnz
		offset = 4 * in.signedBits(18, 5)
	default:
		offset = 4 * in.signedBits(23, 5)
	}
	return in.addr + uint64(offset)
}

// elementIndex returns the lane that an element operand selects.
func (in inst) elementIndex(o operand) int {
	log := bits.TrailingZeros8(in.width(o))
	switch o.kind {
	case 'I':
		return int(in.bits(20, 16) >> (log + 1))
	case 'J':
		return int(in.bits(14, 11) >> log)
	case 'K':
		return 1
	}
	return int((in.bit(11)<<2 | in.bits(21, 20)) >> (log - 1))
}

// listLane returns the lane that a single-structure load or store selects.
func (in inst) listLane() int { return int(in.bit(30)<<3|in.bits(12, 10)) / int(in.size) }
