package image

import (
	"math/bits"
	"sort"
)

// functionTable returns .pdata and the size of its entries, or 0 where there is no such table.
func (p *peFile) functionTable() (table view, size uint64) {
	switch p.img.Architecture {
	case X8664:
		return p.sizedTable(dirException), 12
	case ARM64:
		return p.sizedTable(dirException), 8
	}
	return view{}, 0
}

func (p *peFile) unwind() []Unwind {
	table, size := p.functionTable()
	if table.len() == 0 {
		if s := p.img.Section(".eh_frame", ".eh_fram"); s != nil && size == 0 { // 32-bit MinGW
			return p.img.frames(s.Address, s.Size).all()
		}
		return nil
	}
	out := make([]Unwind, table.len()/size)
	for i := range out {
		out[i] = p.function(table.from(uint64(i) * size))
	}
	return out
}

func (p *peFile) unwindAt(addr uint64) (u Unwind, found, answered bool) {
	table, size := p.functionTable()
	if table.len() == 0 {
		return u, false, false
	}
	i := sort.Search(int(table.len()/size), func(i int) bool {
		start := table.u32(uint64(i) * size)
		return p.img.Base+start > addr || start == 0 && i > 0 && table.u32(0) != 0 // zeros may pad the end
	})
	if i > 0 {
		u = p.function(table.from(uint64(i-1) * size))
	}
	return u, u.Contains(addr), true
}

func (p *peFile) function(entry view) Unwind {
	if p.img.Architecture == ARM64 {
		return p.arm64Function(entry)
	}
	const hasHandler, chained, maxChain = 3, 4, 32
	base := p.img.Base
	u := Unwind{Range: Range{base + entry.u32(0), base + entry.u32(4)}}
	for range maxChain {
		rva := entry.u32(8)
		info := p.at(rva &^ 1)
		flags, tail := info.u8(0)>>3, 4+2*alignUp(info.u8(2), 2)
		switch {
		case rva&1 != 0:
			entry = info
		case flags&chained != 0:
			entry = info.from(tail)
		default:
			if flags&hasHandler != 0 && !u.Fragment {
				u.handlers = base + rva + tail
			}
			// gcc's cold parts describe a frame, but no prologue that makes it.
			u.Fragment = u.Fragment || info.u8(0)&7 == 1 && info.u8(1) == 0 && info.u8(2) > 0
			return u
		}
		u.Fragment, u.Parent = true, base+entry.u32(0)
	}
	u.Parent = 0
	return u
}

func (p *peFile) arm64Function(entry view) Unwind {
	const packedFragment, endChain, end = 2, 0xe5, 0xe4
	start, word := p.img.Base+entry.u32(0), entry.u32(4)
	if word&3 != 0 {
		return Unwind{Range: span(start, 4*(word>>2&0x7ff)), Fragment: word&3 == packedFragment}
	}
	c := cursor{view: p.at(word)}
	header := c.next32()
	u := Unwind{Range: span(start, 4*(header&0x3ffff))}
	epilogues, words := header>>22&31, header>>27
	if header>>22 == 0 {
		extended := c.next32()
		epilogues, words = extended&0xffff, extended>>16&0xff
	}
	if header>>21&1 == 0 {
		c.skip(4 * epilogues)
	}
	codes := c.sub(c.skip(4*words), 4*words)
	if header>>20&1 != 0 && !c.overrun() {
		u.handlers = p.img.Base + word + c.pos
	}
	for off := uint64(0); off < codes.len() && codes.u8(off) != end; off += arm64CodeSize(codes.u8(off)) {
		u.Fragment = u.Fragment || codes.u8(off) == endChain
	}
	return u
}

func arm64CodeSize(first uint64) uint64 {
	switch {
	case first == 0xe0:
		return 4
	case first == 0xe7:
		return 3
	case first >= 0xc0 && first < 0xe0, first == 0xe2:
		return 2
	}
	return 1
}

// landingPads tells the handler's data by its shape, as a statically linked handler has no name.
func (p *peFile) landingPads(u Unwind) []LandingPad {
	if p.img.Architecture == X86 {
		return p.img.callSites(u)
	}
	u.handlers += 4
	data := p.img.at(u.handlers)
	if pads := p.scopeTable(u, data); pads != nil {
		return pads
	}
	if pads := p.catchTable(u, p.at(data.u32(0))); pads != nil {
		return pads
	}
	if pads := p.compactCatchTable(u, p.at(data.u32(0))); pads != nil {
		return pads
	}
	const uleb, absolute32 = 1, 0x9b
	if data.u8(0) == encodingOmitted && (data.u8(1) == encodingOmitted && data.u8(2) == uleb || data.u8(1) == absolute32) {
		return p.img.callSites(u)
	}
	return nil
}

// scopeTable reads the __try blocks that __C_specific_handler is given.
func (p *peFile) scopeTable(u Unwind, data view) []LandingPad {
	const maxScopes, alwaysHandles = 256, 1
	count, base := data.u32(0), p.img.Base
	if count > maxScopes || !data.has(4, 16*count) {
		return nil
	}
	var pads []LandingPad
	for i := range count {
		scope := data.from(4 + 16*i)
		guarded, handler, target := Range{base + scope.u32(0), base + scope.u32(4)}, scope.u32(8), scope.u32(12)
		if guarded.Start > guarded.End || !p.img.IsCode(guarded.Start) || i == 0 && guarded.Start < u.Start || handler > alwaysHandles && !p.img.IsCode(base+handler) {
			return nil
		}
		if handler > alwaysHandles {
			pads = append(pads, LandingPad{guarded, base + handler, true})
		}
		if target != 0 {
			pads = append(pads, LandingPad{guarded, base + target, false})
		}
	}
	return pads
}

// catchTable reads the catch blocks that __CxxFrameHandler3 is given.
func (p *peFile) catchTable(u Unwind, info view) []LandingPad {
	const firstMagic, lastMagic, entrySize, maxCatches = 0x19930520, 0x19930522, 20, 256
	if magic := info.u32(0) & 0x1fffffff; magic < firstMagic || magic > lastMagic {
		return nil
	}
	var pads []LandingPad
	tries := p.at(info.u32(16))
	for i := range min(info.u32(12), maxCatches) {
		catches := p.at(tries.u32(i*entrySize + 16))
		for j := range min(tries.u32(i*entrySize+12), uint64(maxCatches-len(pads))) {
			pads = append(pads, LandingPad{u.Range, p.img.Base + catches.u32(j*entrySize+12), true})
		}
	}
	return pads
}

// compactNumber reads a number of __CxxFrameHandler4's tables, whose low bits give its length.
func (c *cursor) compactNumber() uint64 {
	size := uint64(min(bits.TrailingZeros8(^uint8(c.u8(c.pos))), 4)) + 1
	at := c.skip(size)
	if size == 5 {
		return c.u32(at + 1)
	}
	var x uint64
	for i := range size {
		x |= c.u8(at+i) << (8 * i)
	}
	return x >> size
}

// compactCatchTable reads the catch blocks that __CxxFrameHandler4 is given,
// and where the function goes on after each. The table has no magic number,
// so it is believed only if every catch block starts an unwind entry.
func (p *peFile) compactCatchTable(u Unwind, info view) (pads []LandingPad) {
	const hasFlags, hasUnwindMap, hasTries, reserved, maxCatches = 4, 8, 16, 0x80, 256
	c := cursor{view: info}
	header := c.next8()
	if header&hasTries == 0 || header&reserved != 0 {
		return nil
	}
	if header&hasFlags != 0 {
		c.compactNumber()
	}
	if header&hasUnwindMap != 0 {
		c.next32()
	}
	tries := cursor{view: p.at(c.next32())}
	for range min(tries.compactNumber(), maxCatches) {
		for range 3 { // the states that it covers
			tries.compactNumber()
		}
		catches := cursor{view: p.at(tries.next32())}
		for n := catches.compactNumber(); n > 0; n-- {
			block, continuations := p.compactCatch(u, &catches)
			if entry, _, _ := p.unwindAt(block); entry.Start != block || catches.overrun() || len(pads) > maxCatches {
				return nil
			}
			pads = append(pads, LandingPad{u.Range, block, true})
			for _, addr := range continuations {
				pads = append(pads, LandingPad{u.Range, addr, false})
			}
		}
	}
	return pads
}

func (p *peFile) compactCatch(u Unwind, c *cursor) (block uint64, continuations []uint64) {
	const hasAdjectives, hasType, hasObject, fromBase = 1, 2, 4, 8
	header := c.next8()
	if header&hasAdjectives != 0 {
		c.compactNumber()
	}
	if header&hasType != 0 {
		c.next32()
	}
	if header&hasObject != 0 {
		c.compactNumber()
	}
	block = p.img.Base + c.next32()
	for range header >> 4 & 3 {
		if header&fromBase != 0 {
			continuations = append(continuations, p.img.Base+c.next32())
		} else {
			continuations = append(continuations, u.Start+c.compactNumber())
		}
	}
	return block, continuations
}
