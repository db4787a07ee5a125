package x86

import "encoding/binary"

const (
	maxLength = 15
	// window is how many bytes the decoder may look at before it checks the
	// length, so that no single read needs a check of its own.
	window = 48
	noReg  = 0xff
)

// The bits of a REX prefix.
const (
	rexB = 1 << iota
	rexX
	rexR
	rexW
)

// The legacy prefixes, as bits.
const (
	hasOpSize = 1 << iota
	hasAddrSize
	hasRep
	hasRepNE
	hasLock
	hasSegment
	hasWait
)

var prefixBits = [256]uint8{
	0x66: hasOpSize, 0x67: hasAddrSize, 0xf3: hasRep, 0xf2: hasRepNE, 0xf0: hasLock, 0x9b: hasWait,
	0x26: hasSegment, 0x2e: hasSegment, 0x36: hasSegment, 0x3e: hasSegment, 0x64: hasSegment, 0x65: hasSegment,
}

// escapes has bit n set for a byte that may lead out of legacy map n.
var escapes = [256]uint8{0xc4: 1, 0xc5: 1, 0x62: 1, 0x8f: 1, 0x38: 2, 0x3a: 2}

// The segment prefixes that have a meaning in flat memory.
const (
	prefixDS = 0x3e // before an indirect transfer, notrack
	prefixFS = 0x64
	prefixGS = 0x65
)

// inst is a decoded instruction.
type inst struct {
	*form
	disp     int64  // absolute when there is no base
	value    uint64 // the immediate, sign-extended; of a relative transfer, the target
	value2   uint16 // a second immediate, or the segment of a far pointer
	length   uint8
	opcode   uint8
	prefixes uint8
	segment  uint8
	rex      uint8 // also filled in from VEX and EVEX
	opSize   uint8
	addrSize uint8
	ptrSize  uint8
	vecShift uint8 // the vector length is 16<<vecShift

	reg, rm, vvvv      uint8
	base, index, scale uint8
	memory             bool
	pcRelative         bool

	opmask    uint8
	zeroing   bool
	broadcast bool // with a register operand, rounding control
	rounding  uint8
}

type bytesWindow = [window]byte

// decode fills in d, which must be zero.
func (a *arch) decode(code []byte, addr uint64, d *inst) bool {
	if len(code) >= window {
		return a.decodeWindow((*bytesWindow)(code), addr, d)
	}
	var padded bytesWindow
	copy(padded[:], code)
	return a.decodeWindow(&padded, addr, d) && int(d.length) <= len(code)
}

func (a *arch) decodeWindow(b *bytesWindow, addr uint64, d *inst) bool {
	p, key := uint(0), uint32(0)
	d.ptrSize, d.addrSize, d.opSize = a.ptrSize, a.ptrSize, 4
	if prefixBits[b[0]] != 0 {
		p, key = d.readPrefixes(b)
	}
	// REX and 0f come and go at random, so they are skipped without a branch.
	isREX := asByte(b[p]&0xf0 == 0x40) & asByte(a.long)
	d.rex = b[p] & -isREX
	p += uint(isREX)
	space := uint(asByte(b[p] == 0x0f))
	p += space
	if escapes[b[p]]>>space&1 != 0 {
		if space == 1 {
			space, p = 2+uint(b[p]>>1&1), p+1
		} else if a.startsVectorPrefix(b[p], b[p+1]) {
			if p, space, key = d.readVectorPrefix(b, p); space == 0 {
				return false
			}
		}
	}
	d.opcode = b[p]
	modRM := b[p+1]
	p++
	key |= uint32(modRM) | (uint32(modRM)+0x40)&keyIsReg | uint32(d.rex&rexW)<<8 | uint32(d.rex&rexB)<<15
	f := &a.table.forms[a.table.first[space%numSpaces][d.opcode][modRM>>3&7]]
	for key&f.mask != f.match {
		if f.next == 0 {
			return false
		}
		f = &a.table.forms[f.next]
	}
	d.form = f
	d.opSize = max(d.opSize, d.rex&rexW&a.ptrSize) // 8 when both are
	switch {
	case f.modRM:
		p = d.readModRM(b, p)
	case f.moffs:
		d.memory, d.base, d.index = true, noReg, noReg
		d.disp = int64(binary.LittleEndian.Uint64(b[p:]) & sizeMask(d.addrSize))
		p += uint(d.addrSize)
	default:
		d.rm = d.opcode&7 | d.rex&rexB<<3
	}
	if f.imm != 0 {
		p = d.readImmediate(b, p)
	}
	d.length = uint8(p)
	if d.pcRelative {
		d.disp = int64((addr + uint64(p) + uint64(d.disp)) & sizeMask(d.addrSize))
	}
	if f.relative {
		d.value = (addr + uint64(p) + d.value) & sizeMask(a.ptrSize)
	}
	return p <= maxLength && (d.prefixes&hasLock == 0 && f.enc == legacy || d.wellFormed())
}

func asByte(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

func sizeMask(size uint8) uint64 { return ^uint64(0) >> ((64 - 8*size) & 63) }

// readPrefixes reads the legacy prefixes, and returns their part of the key.
func (d *inst) readPrefixes(b *bytesWindow) (p uint, key uint32) {
	for ; p < maxLength; p++ {
		bit := prefixBits[b[p]]
		if bit == 0 || bit == hasWait && b[p+1]&0xf8 != 0xd8 {
			break
		}
		if bit&(hasRep|hasRepNE) != 0 {
			d.prefixes &^= hasRep | hasRepNE
		}
		if bit == hasSegment && (d.ptrSize == 4 || b[p] >= prefixFS || !d.threadLocal()) {
			d.segment = b[p]
		}
		d.prefixes |= bit
	}
	switch {
	case d.prefixes&hasRep != 0:
		key = 2 << keyPrefixAt
	case d.prefixes&hasRepNE != 0:
		key = 3 << keyPrefixAt
	case d.prefixes&hasOpSize != 0:
		key = 1 << keyPrefixAt
	}
	if d.prefixes&hasOpSize != 0 {
		d.opSize, key = 2, key|keyOpSize
	}
	if d.prefixes&hasAddrSize != 0 {
		d.addrSize, key = d.addrSize/2, key|keyAddrSize
	}
	return p, key
}

func (d *inst) threadLocal() bool { return d.segment >= prefixFS }

// startsVectorPrefix tells VEX, EVEX and XOP from the older instructions whose
// opcodes they took.
func (a *arch) startsVectorPrefix(first, second byte) bool {
	if first == 0x8f {
		return second&0x1f >= 8
	}
	return a.long || second >= 0xc0
}

// readVectorPrefix reads VEX, EVEX or XOP. The space is 0 when it is invalid.
func (d *inst) readVectorPrefix(b *bytesWindow, p uint) (next, space uint, key uint32) {
	if d.rex != 0 || d.prefixes&^(hasAddrSize|hasSegment) != 0 {
		return 0, 0, 0
	}
	first, last := b[p+1], b[p+2]
	opMap := uint(first & 0x1f)
	d.rex = 0x40 | ^first>>5 | last>>7<<3
	d.vecShift = last >> 2 & 1
	switch next = p + 3; b[p] {
	case 0xc5:
		d.rex, d.vecShift = 0x40|^first>>5&rexR, first>>2&1
		last, next, space = first, p+2, spaceVEX+1
	case 0xc4:
		if opMap >= 1 && opMap <= 3 {
			space = spaceVEX + opMap
		}
	case 0x8f:
		if opMap <= 10 && last&3 == 0 {
			space = spaceXOP + opMap
		}
	default:
		if opMap &= 0xf; opMap >= 1 && opMap <= 6 && last&4 != 0 && d.readEVEX(first, b[p+3], b[p+5] >= 0xc0) {
			next, space = p+4, spaceEVEX+opMap
		}
	}
	d.vvvv |= ^last >> 3 & 15
	if d.ptrSize == 4 {
		d.rex, d.vvvv, d.reg, d.rm = d.rex&rexW, d.vvvv&7, 0, 0
	}
	return next, space, uint32(last&3)<<keyPrefixAt | uint32(d.vecShift)<<keyLengthAt
}

// readEVEX reads the fields that only EVEX has, among them bit 4 of each register number.
func (d *inst) readEVEX(first, third byte, isReg bool) bool {
	d.reg, d.vvvv = ^first&0x10, ^third&8<<1
	d.opmask, d.zeroing, d.broadcast = third&7, third&0x80 != 0, third&0x10 != 0
	d.vecShift = third >> 5 & 3
	if isReg {
		d.rm = ^first >> 2 & 0x10
		if d.broadcast {
			d.rounding, d.vecShift = d.vecShift, 2
		}
	}
	return d.vecShift < 3 && (!d.zeroing || d.opmask != 0)
}

func (d *inst) readModRM(b *bytesWindow, p uint) uint {
	modRM := b[p]
	p++
	mod, low := modRM>>6, modRM&7
	d.reg |= modRM>>3&7 | d.rex&rexR<<1
	d.rm |= low | d.rex&rexB<<3
	if mod == 3 || d.forceReg {
		return p
	}
	d.memory, d.base, d.index = true, d.rm, noReg
	if d.addrSize == 2 {
		return d.readAddress16(b, p, mod, low)
	}
	if low == 4 {
		sib := b[p]
		p++
		d.base, d.scale = sib&7|d.rex&rexB<<3, sib>>6
		if index := sib>>3&7 | d.rex&rexX<<2; d.vsib {
			d.index = index | d.vvvv&0x10
		} else if index != 4 {
			d.index = index
		}
	}
	switch {
	case mod == 1:
		d.disp = int64(int8(b[p])) * d.dispScale()
		return p + 1
	case mod == 0 && d.base&7 != 5:
		return p
	}
	d.disp = int64(int32(binary.LittleEndian.Uint32(b[p:])))
	if mod == 0 {
		d.base, d.pcRelative = noReg, low == 5 && d.ptrSize == 8
		d.disp &= int64(sizeMask(d.addrSize))
	}
	return p + 4
}

func (d *inst) readAddress16(b *bytesWindow, p uint, mod, low uint8) uint {
	d.base = [8]uint8{3, 3, 5, 5, 6, 7, 5, 3}[low]
	d.index = [8]uint8{6, 7, 6, 7, noReg, noReg, noReg, noReg}[low]
	switch word := binary.LittleEndian.Uint16(b[p:]); {
	case mod == 1:
		d.disp = int64(int8(b[p])) * d.dispScale()
	case mod == 2:
		d.disp = int64(int16(word))
	case low == 6:
		d.base, d.disp = noReg, int64(word)
		return p + 2
	}
	return p + uint(mod)
}

// dispScale is the unit of a one-byte displacement.
func (d *inst) dispScale() int64 {
	if d.enc != evex {
		return 1
	}
	return d.compressedUnit()
}

func (d *inst) compressedUnit() int64 {
	if d.packs {
		return int64(d.size(d.element))
	}
	return int64(max(d.memoryBytes(), 1))
}

func (d *inst) readImmediate(b *bytesWindow, p uint) uint {
	n := d.immediateBytes()
	shift := (64 - 8*n) & 63
	d.value = uint64(int64(binary.LittleEndian.Uint64(b[p:])<<shift) >> shift)
	p += uint(n)
	if d.secondImm {
		d.value2 = uint16(b[p])
		p++
	} else if d.imm == 'p' {
		d.value2 = binary.LittleEndian.Uint16(b[p:])
		p += 2
	}
	return p
}

func (d *inst) immediateBytes() uint8 {
	switch d.imm {
	case 'b', 's':
		return 1
	case 'z', 'p':
		if d.relative && d.ptrSize == 8 {
			return 4 // as on Intel's processors, which ignore the operand size here
		}
		return min(d.opSize, 4)
	}
	return d.size(d.imm)
}

// wellFormed applies the rules that the table does not hold.
func (d *inst) wellFormed() bool {
	if d.enc == legacy {
		return d.lockable && d.memory
	}
	if d.vsib && (d.rm&7 != 4 || d.addrSize == 2) {
		return false
	}
	return (d.usesVVVV || d.vvvv&15 == 0) && (d.enc == vex || d.generalsExist())
}

// generalsExist rejects EVEX encodings that name a general register past r15.
func (d *inst) generalsExist() bool {
	for _, s := range d.args[:d.nargs] {
		if s.kind == 'G' && d.reg > 15 {
			return false
		}
	}
	return true
}

var fixedSizes = [256]uint8{'b': 1, 'w': 2, 'd': 4, 'q': 8, 't': 10, 'o': 16, 'u': 32}

// size returns the bytes that a size letter stands for.
func (d *inst) size(letter byte) uint8 {
	if letter == 'v' {
		return d.opSize
	}
	if n := fixedSizes[letter]; n != 0 {
		return n
	}
	return d.variableSize(letter)
}

func (d *inst) variableSize(letter byte) uint8 {
	switch letter {
	case 'z':
		return min(d.opSize, 4)
	case 'y':
		return max(d.opSize, 4)
	case 's':
		if d.opSize == 2 && !d.forceReg && d.mask&(3<<keyPrefixAt) == 0 {
			return 2
		}
		return d.ptrSize
	case 'n':
		return 4 + d.rex&rexW/2
	case 'm':
		return 1 + d.rex&rexW/8
	case 'x':
		return 16 << d.vecShift
	case 'h':
		return 8 << d.vecShift
	case 'f':
		return 4 << d.vecShift
	case 'e':
		return 2 << d.vecShift
	}
	return 0
}

// memoryBytes is the size of the memory operand, or 0 when it has none that is simple.
func (d *inst) memoryBytes() uint8 {
	if d.broadcast {
		return d.size('n')
	}
	return d.size(d.memSize)
}
