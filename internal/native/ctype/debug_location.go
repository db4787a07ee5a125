package ctype

import (
	"debug/dwarf"
	"encoding/binary"
)

// maxLocations bounds one location list.
const maxLocations = 1 << 12

// LocationKind says how to read a Location.
type LocationKind uint8

// The kinds of location. A value that is computed, or lies in pieces, has none.
const (
	InRegister LocationKind = iota // Register holds the value
	AtRegister                     // it is in memory at Register + Offset
	AtCFA                          // at Offset from the stack pointer as it was before the call
	AtAddress                      // at the address Offset
)

// Location is where a variable is while the code from Start up to End runs.
type Location struct {
	Start, End uint64
	Offset     int64
	Register   uint16 // as DWARF numbers it
	Kind       LocationKind
}

// locator reads the locations of one scope's variables.
type locator struct {
	*Debug
	unit  *dwarf.Entry
	frame []byte // the expression of the function's frame base
	scope [][2]uint64
}

func (d *Debug) locator(unit *dwarf.Entry) locator { return locator{Debug: d, unit: unit} }

func (l locator) locations(attr *dwarf.Field) (list []Location) {
	if attr == nil {
		return nil
	}
	add := func(start, end uint64, code []byte) {
		if at, ok := l.single(code); ok && start < end {
			at.Start, at.End = start, end
			list = append(list, at)
		}
	}
	switch v := attr.Val.(type) {
	case []byte:
		for _, r := range l.scope {
			add(r[0], r[1], v)
		}
	case uint64: // an index into the unit's table of lists
		base := uint64(number(l.unit, dwarf.AttrLoclistsBase))
		table := cursorAt(l.sections.LocLists, base+4*v)
		l.list5(cursorAt(l.sections.LocLists, base+table.fixed(4)), add)
	case int64:
		if l.isVersion5() {
			l.list5(cursorAt(l.sections.LocLists, uint64(v)), add)
		} else {
			l.list4(cursorAt(l.sections.Loc, uint64(v)), add)
		}
	}
	return list
}

func (l locator) isVersion5() bool {
	if len(l.sections.Loc) == 0 || len(l.sections.LocLists) == 0 {
		return len(l.sections.Loc) == 0
	}
	// In version 5, the version is the first of the eight bytes before the unit's entry.
	return cursorAt(l.sections.Info, uint64(l.unit.Offset)-8).fixed(2) == 5
}

func (l locator) list4(c *cursor, add func(start, end uint64, code []byte)) {
	size := int(l.model.Pointer)
	base, _ := l.unit.Val(dwarf.AttrLowpc).(uint64)
	for range maxLocations {
		l.budget--
		switch start, end := c.fixed(size), c.fixed(size); {
		case start == 0 && end == 0:
			return
		case start == ^uint64(0)>>(64-8*size):
			base = end
		default:
			add(base+start, base+end, c.bytes(c.fixed(2)))
		}
	}
}

func (l locator) list5(c *cursor, add func(start, end uint64, code []byte)) {
	const baseIndex, startEndIndex, startIndexLength, offsetPair, fallback, baseAddress, startEnd, startLength = 1, 2, 3, 4, 5, 6, 7, 8
	size := int(l.model.Pointer)
	base, _ := l.unit.Val(dwarf.AttrLowpc).(uint64)
	for range maxLocations {
		l.budget--
		var start, end uint64
		switch c.fixed(1) {
		case baseIndex:
			base = l.address(c.unsigned())
			continue
		case baseAddress:
			base = c.fixed(size)
			continue
		case startEndIndex:
			start, end = l.address(c.unsigned()), l.address(c.unsigned())
		case startIndexLength:
			start = l.address(c.unsigned())
			end = start + c.unsigned()
		case offsetPair:
			start, end = base+c.unsigned(), base+c.unsigned()
		case startEnd:
			start, end = c.fixed(size), c.fixed(size)
		case startLength:
			start = c.fixed(size)
			end = start + c.unsigned()
		case fallback:
		default:
			return
		}
		add(start, end, c.bytes(c.unsigned()))
	}
}

func (l locator) address(index uint64) uint64 {
	base := uint64(number(l.unit, dwarf.AttrAddrBase))
	return cursorAt(l.sections.Addr, base+index*uint64(l.model.Pointer)).fixed(int(l.model.Pointer))
}

// single reads an expression that is one operation.
func (l locator) single(code []byte) (at Location, ok bool) {
	const addr, reg0, breg0, regx, fbreg, bregx, cfa, addrx = 0x03, 0x50, 0x70, 0x90, 0x91, 0x92, 0x9c, 0xa1
	c := cursor{rest: code}
	switch op := c.fixed(1); {
	case op == addr:
		at = Location{Kind: AtAddress, Offset: int64(c.fixed(int(l.model.Pointer)))}
	case op == addrx:
		at = Location{Kind: AtAddress, Offset: int64(l.address(c.unsigned()))}
	case reg0 <= op && op < breg0:
		at = Location{Kind: InRegister, Register: uint16(op - reg0)}
	case op == regx:
		at = Location{Kind: InRegister, Register: uint16(c.unsigned())}
	case breg0 <= op && op < regx:
		at = Location{Kind: AtRegister, Register: uint16(op - breg0), Offset: c.signed()}
	case op == bregx:
		at = Location{Kind: AtRegister, Register: uint16(c.unsigned()), Offset: c.signed()}
	case op == cfa:
		at = Location{Kind: AtCFA}
	case op == fbreg:
		frame := l.frame
		l.frame = nil
		if at, ok = l.single(frame); !ok {
			return at, false
		}
		if at.Offset += c.signed(); at.Kind == InRegister {
			at.Kind = AtRegister
		}
	default:
		return at, false
	}
	return at, len(c.rest) == 0 && !c.short
}

// cursor reads little-endian values, and zeros past the end.
type cursor struct {
	rest  []byte
	short bool
}

func cursorAt(section []byte, offset uint64) *cursor {
	c := &cursor{rest: section}
	c.bytes(offset)
	return c
}

func (c *cursor) bytes(n uint64) (b []byte) {
	if n > uint64(len(c.rest)) {
		c.rest, c.short = nil, true
		return nil
	}
	b, c.rest = c.rest[:n], c.rest[n:]
	return b
}

func (c *cursor) fixed(size int) uint64 {
	var b [8]byte
	copy(b[:], c.bytes(uint64(size)))
	return binary.LittleEndian.Uint64(b[:])
}

func (c *cursor) unsigned() uint64 {
	v, n := binary.Uvarint(c.rest)
	if n <= 0 {
		n = len(c.rest) + 1
	}
	c.bytes(uint64(n))
	return v
}

func (c *cursor) signed() int64 {
	before := len(c.rest)
	v := c.unsigned()
	unused := max(0, 64-7*(before-len(c.rest)))
	return int64(v) << unused >> unused
}
