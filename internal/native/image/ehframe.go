package image

import (
	"debug/elf"
	"slices"
	"sort"
	"strings"
)

const encodingOmitted = 0xff

// frames reads .eh_frame, which all three formats may carry.
type frames struct {
	view
	img  *Image
	addr uint64
	cies map[uint64]*cie
}

// cie is what several frame descriptions have in common.
type cie struct {
	encoding, lsdaEncoding uint64
	augmented, signal      bool
	entry                  frameState
}

// frameState is as much of the unwind rules as tells a function's entry from its middle.
type frameState struct {
	register, offset uint64 // of the canonical frame address
	saved            uint64 // a bit for each register that is stored
}

func (img *Image) frames(addr, size uint64) *frames {
	return &frames{img.at(addr).sub(0, size), img, addr, map[uint64]*cie{}}
}

// encoded reads a pointer in one of the DW_EH_PE encodings from c, whose bytes are at base.
func (c *cursor) encoded(encoding, base uint64) uint64 {
	const pcRelative, dataRelative = 0x10, 0x30
	at := base + c.pos
	var x uint64
	switch encoding & 15 {
	case 0:
		x = c.nextWord()
	case 1:
		x = c.uleb()
	case 2:
		x = c.next16()
	case 3:
		x = c.next32()
	case 4, 12:
		x = c.next64()
	case 9:
		x = c.sleb()
	case 10:
		x = signExtend(c.next16(), 16)
	case 11:
		x = signExtend(c.next32(), 32)
	default:
		c.skip(c.len() + 1)
	}
	switch {
	case x == 0:
	case encoding&0x70 == pcRelative:
		x += at
	case encoding&0x70 == dataRelative:
		x += base
	}
	return c.wrap(x)
}

// record returns a cursor on the content of the record at off, which ends with it.
func (t *frames) record(off uint64) (cursor, bool) {
	c := cursor{view: t.view, pos: off}
	size := c.next32()
	if size == 0xffffffff {
		size = c.next64()
	}
	ok := size >= 4 && c.has(c.pos, size)
	c.view = c.sub(0, c.pos+size)
	return c, ok
}

func (t *frames) all() []Unwind {
	const typicalSize = 48
	out := make([]Unwind, 0, min(t.len()/typicalSize, 1<<18))
	for off := uint64(0); t.has(off, 8); {
		c, ok := t.record(off)
		if !ok {
			if t.u32(off) != 0 {
				t.img.note("the unwind table is malformed from %#x on", t.addr+off)
			}
			break
		}
		if u, ok := t.description(c); ok {
			out = appendFollowing(out, u)
		}
		off = c.len()
	}
	return out
}

func appendFollowing(list []Unwind, u Unwind) []Unwind {
	if len(list) > 0 {
		u.Follows = list[len(list)-1].Start
	}
	return append(list, u)
}

// preceding returns the start of the code that the last description before off is for.
func (t *frames) preceding(off uint64) uint64 {
	const reach = 64 << 10
	end := off
	for back := uint64(8); back <= min(off, reach); back += 4 {
		if at := off - back; at+4+t.u32(at) == end {
			if u, ok := t.at(at); ok && t.img.plausible(u) {
				return u.Start
			}
			if version := t.u8(at + 8); t.u32(at+4) == 0 && (version == 1 || version == 3) {
				end = at // a CIE lies between the two
			}
		}
	}
	return 0
}

func (t *frames) at(off uint64) (Unwind, bool) {
	if c, ok := t.record(off); ok {
		return t.description(c)
	}
	return Unwind{}, false
}

func (t *frames) description(c cursor) (u Unwind, ok bool) {
	at := c.pos
	back := c.next32()
	if back == 0 || back > at {
		return u, false
	}
	common, known := t.cies[at-back]
	if !known {
		common = t.readCIE(at - back)
		t.cies[at-back] = common
	}
	if common == nil {
		return u, false
	}
	start := c.encoded(common.encoding, t.addr)
	u.Range, u.Signal = span(start, c.encoded(common.encoding&15, 0)), common.signal
	if common.augmented {
		size := c.uleb()
		extra := cursor{view: c.view, pos: c.skip(size)}
		if size > 0 && common.lsdaEncoding != encodingOmitted {
			u.handlers = extra.encoded(common.lsdaEncoding, t.addr)
		}
	}
	ok = !c.overrun()
	state, outermost := initialState(c, common.entry)
	u.Fragment = state != common.entry && !outermost && !u.Signal && !t.isStub(start)
	return u, ok
}

func (t *frames) isStub(addr uint64) bool {
	c := t.img.CodeAt(addr)
	return c != nil && c.Stub
}

func (t *frames) readCIE(off uint64) *cie {
	c, ok := t.record(off)
	if !ok || c.next32() != 0 {
		return nil
	}
	const maxAugmentation = 16
	version, augmentation := c.next8(), c.nextString()
	if len(augmentation) > maxAugmentation {
		return nil
	}
	if version >= 4 {
		c.skip(2)
	}
	c.uleb() // code alignment
	c.sleb() // data alignment
	if version == 1 {
		c.next8() // return address register
	} else {
		c.uleb()
	}
	common := &cie{lsdaEncoding: encodingOmitted, augmented: strings.HasPrefix(augmentation, "z")}
	if common.augmented {
		size := c.uleb()
		extra := cursor{view: c.view, pos: c.skip(size)}
		for _, letter := range augmentation[1:] {
			switch letter {
			case 'R':
				common.encoding = extra.next8()
			case 'L':
				common.lsdaEncoding = extra.next8()
			case 'P':
				extra.encoded(extra.next8(), t.addr)
			case 'S':
				common.signal = true
			}
		}
	}
	common.entry, _ = initialState(c, frameState{})
	return common
}

// initialState runs the instructions that apply before the first byte of code.
// The outermost frame, which has no caller, says so by undefining a register.
func initialState(c cursor, s frameState) (_ frameState, outermost bool) {
	const maxSteps = 128
	for step := 0; c.more() && step < maxSteps; step++ {
		switch op := c.next8(); {
		case op == 0x00, op == 0x40, op == 0x0a, op == 0x2d: // nop, advance by 0, remember_state, negate_ra_state
		case op>>6 == 2: // offset
			s.saved |= 1 << (op & 63)
			c.uleb()
		case op>>6 == 3: // restore
			s.saved &^= 1 << (op & 63)
		case op == 0x05, op == 0x11: // offset_extended, and signed
			s.saved |= 1 << (c.uleb() & 63)
			c.uleb()
		case op == 0x07: // undefined
			return s, true
		case op == 0x0c, op == 0x12: // def_cfa, and signed
			s.register, s.offset = c.uleb(), c.uleb()
		case op == 0x0d: // def_cfa_register
			s.register = c.uleb()
		case op == 0x0e, op == 0x13: // def_cfa_offset, and signed
			s.offset = c.uleb()
		case op == 0x0f: // def_cfa_expression
			s.register = ^uint64(0)
			return s, false
		case op == 0x2e: // GNU_args_size
			c.uleb()
		default:
			return s, false
		}
	}
	return s, false
}

// callSites reads the table of a language-specific data area, as C++ and Rust use.
func (img *Image) callSites(u Unwind) []LandingPad {
	c := cursor{view: img.at(u.handlers)}
	padBase := u.Start
	if encoding := c.next8(); encoding != encodingOmitted {
		padBase = c.encoded(encoding, u.handlers)
	}
	if c.next8() != encodingOmitted {
		c.uleb()
	}
	encoding, size := c.next8()&15, c.uleb()
	c.view = c.sub(0, c.pos+size)
	var pads []LandingPad
	for n := 0; c.more() && n < int(min(maxLandingPads, u.End-u.Start)); n++ {
		start, length, pad := c.encoded(encoding, 0), c.encoded(encoding, 0), c.encoded(encoding, 0)
		if c.uleb(); c.overrun() || start > u.End-u.Start {
			break
		}
		if pad != 0 {
			pads = append(pads, LandingPad{Range: span(u.Start+start, length), Pad: padBase + pad})
		}
	}
	return pads
}

// frameIndex returns the frames that .eh_frame_hdr points at, its sorted
// table if it has one, and the address that the table's entries count from.
func (f *elfFile) frameIndex() (t *frames, table view, base uint64) {
	s := f.segment(elf.PT_GNU_EH_FRAME)
	if s == nil {
		return nil, view{}, 0
	}
	c := cursor{view: f.img.at(s.Address)}
	version, pointerEncoding, countEncoding, tableEncoding := c.next8(), c.next8(), c.next8(), c.next8()
	addr := c.encoded(pointerEncoding, s.Address)
	if version != 1 || f.img.Bytes(addr) == nil {
		return nil, view{}, 0
	}
	const signedOffsets = 0x3b
	if count := c.encoded(countEncoding, s.Address); tableEncoding == signedOffsets && count <= c.from(c.pos).len()/8 {
		table = c.sub(c.pos, 8*count)
	}
	return f.img.frames(addr, c.len()+f.file.len()), table, s.Address
}

func (f *elfFile) unwind() []Unwind {
	t, table, base := f.frameIndex()
	if table.len() > 0 {
		out := make([]Unwind, 0, table.len()/8)
		offsets := make([]uint64, table.len()/8)
		for i := range offsets {
			offsets[i] = t.wrap(base+signExtend(table.u32(8*uint64(i)+4), 32)) - t.addr
		}
		slices.Sort(offsets)
		for _, off := range offsets {
			if u, ok := t.at(off); ok {
				out = appendFollowing(out, u)
			}
		}
		if missing := table.len()/8 - uint64(len(out)); missing > 0 {
			f.img.note("%d entries of the unwind table cannot be read", missing)
		}
		return out
	}
	if s := f.img.Section(".eh_frame"); s != nil && s.Loaded {
		t = f.img.frames(s.Address, s.Size)
	}
	if t == nil {
		return nil
	}
	return t.all()
}

func (f *elfFile) unwindAt(addr uint64) (u Unwind, found, answered bool) {
	t, table, base := f.frameIndex()
	if table.len() == 0 || f.img.unwind.Built() {
		return u, false, false
	}
	field := func(i int, off uint64) uint64 { return t.wrap(base + signExtend(table.u32(8*uint64(i)+off), 32)) }
	if i := sort.Search(len(table.b)/8, func(i int) bool { return field(i, 0) > addr }); i > 0 {
		u, found = t.at(field(i-1, 4) - t.addr)
		u.Follows = t.preceding(field(i-1, 4) - t.addr)
	}
	return u, found && u.Contains(addr), true
}

func (f *elfFile) landingPads(u Unwind) []LandingPad { return f.img.callSites(u) }
