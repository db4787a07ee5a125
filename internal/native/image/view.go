package image

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// maxName is the longest name read; a longer one is cut.
const maxName = 16 << 10

// view reads numbers from untrusted bytes. Whatever lies outside reads as zero.
type view struct {
	b    []byte
	big  bool
	wide bool // a word has 8 bytes rather than 4
}

// view returns b with the image's byte order and word size.
func (img *Image) view(b []byte) view { return view{b, img.BigEndian, img.PointerSize == 8} }

// at returns the bytes mapped from addr on.
func (img *Image) at(addr uint64) view { return img.view(img.Bytes(addr)) }

func (v view) len() uint64 { return uint64(len(v.b)) }

func (v view) has(off, n uint64) bool { return off <= v.len() && n <= v.len()-off }

// sub returns as much of the n bytes at off as there is.
func (v view) sub(off, n uint64) view {
	off = min(off, v.len())
	v.b = v.b[off : off+min(n, v.len()-off)]
	return v
}

func (v view) from(off uint64) view { return v.sub(off, v.len()) }

func (v view) u8(off uint64) uint64 {
	if off >= v.len() {
		return 0
	}
	return uint64(v.b[off])
}

func (v view) u16(off uint64) uint64 {
	if !v.has(off, 2) {
		return 0
	}
	x := binary.LittleEndian.Uint16(v.b[off:])
	if v.big {
		x = bits.ReverseBytes16(x)
	}
	return uint64(x)
}

func (v view) u32(off uint64) uint64 {
	if !v.has(off, 4) {
		return 0
	}
	x := binary.LittleEndian.Uint32(v.b[off:])
	if v.big {
		x = bits.ReverseBytes32(x)
	}
	return uint64(x)
}

func (v view) u64(off uint64) uint64 {
	if !v.has(off, 8) {
		return 0
	}
	x := binary.LittleEndian.Uint64(v.b[off:])
	if v.big {
		x = bits.ReverseBytes64(x)
	}
	return x
}

func (v view) wordSize() uint64 {
	if v.wide {
		return 8
	}
	return 4
}

func (v view) word(off uint64) uint64 {
	if v.wide {
		return v.u64(off)
	}
	return v.u32(off)
}

// wrap cuts x to the size of a word.
func (v view) wrap(x uint64) uint64 {
	if v.wide {
		return x
	}
	return uint64(uint32(x))
}

// str returns the NUL-terminated string at off, without copying it.
func (v view) str(off uint64) string {
	b := v.sub(off, maxName).b
	if i := bytes.IndexByte(b, 0); i >= 0 {
		b = b[:i]
	}
	return borrow(b)
}

func borrow(b []byte) string {
	if len(b) == 0 {
		return ""
	}
	return unsafe.String(&b[0], len(b))
}

// signExtend widens the low n bits of x.
func signExtend(x uint64, n uint) uint64 { return uint64(int64(x<<(64-n)) >> (64 - n)) }

// alignUp rounds x up to a multiple of the power of two align.
func alignUp(x, align uint64) uint64 { return (x + align - 1) &^ (align - 1) }

// cursor reads a view in order.
type cursor struct {
	view
	pos uint64
}

func (c *cursor) more() bool { return c.pos < c.len() }

// overrun reports whether a read went past the end.
func (c *cursor) overrun() bool { return c.pos > c.len() }

// skip moves on n bytes, and returns where the cursor was.
func (c *cursor) skip(n uint64) uint64 {
	at := c.pos
	if c.has(at, n) {
		c.pos += n
	} else {
		c.pos = c.len() + 1
	}
	return at
}

func (c *cursor) next8() uint64    { return c.u8(c.skip(1)) }
func (c *cursor) next16() uint64   { return c.u16(c.skip(2)) }
func (c *cursor) next32() uint64   { return c.u32(c.skip(4)) }
func (c *cursor) next64() uint64   { return c.u64(c.skip(8)) }
func (c *cursor) nextWord() uint64 { return c.word(c.skip(c.wordSize())) }

func (c *cursor) nextString() string {
	s := c.str(c.pos)
	c.skip(uint64(len(s)) + 1)
	return s
}

func (c *cursor) leb() (x uint64, width uint) {
	for width < 70 {
		b := c.next8()
		x |= b & 0x7f << width
		width += 7
		if b < 0x80 {
			break
		}
	}
	return x, min(width, 64)
}

func (c *cursor) uleb() uint64 {
	x, _ := c.leb()
	return x
}

// sleb returns a signed number in two's complement.
func (c *cursor) sleb() uint64 { return signExtend(c.leb()) }
