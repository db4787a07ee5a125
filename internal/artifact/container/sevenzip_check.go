package container

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"

	"github.com/ulikunitz/xz/lzma"
)

// The 7z library allocates for the counts in a header before it reads what
// they count, and a failed allocation ends the process. So the header is
// walked here first, as far as its last count.

// The properties of a 7z header.
const (
	szEnd           = 0x00
	szHeader        = 0x01
	szMainStreams   = 0x04
	szFiles         = 0x05
	szPackInfo      = 0x06
	szUnpackInfo    = 0x07
	szSubStreams    = 0x08
	szSize          = 0x09
	szCRC           = 0x0a
	szFolder        = 0x0b
	szUnpackSize    = 0x0c
	szStreamCounts  = 0x0d
	szEncodedHeader = 0x17

	szStartSize = 32
	szMaxCoders = 64
)

var errSevenZipHeader = errors.New("the 7z header is damaged")

// szCursor reads a header. After its first error, it gives zeros.
type szCursor struct {
	data []byte
	err  error
}

func (c *szCursor) take(n uint64) []byte {
	if c.err == nil && n > uint64(len(c.data)) {
		c.err = errSevenZipHeader
	}
	if c.err != nil {
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

func (c *szCursor) byte() byte {
	if b := c.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (c *szCursor) skip(id byte) bool {
	return c.err == nil && len(c.data) > 0 && c.data[0] == id && c.byte() == id
}

func (c *szCursor) expect(id byte) {
	if !c.skip(id) && c.err == nil {
		c.err = errSevenZipHeader
	}
}

// number reads an integer whose first byte has a leading one for each byte that follows.
func (c *szCursor) number() (v uint64) {
	first := c.byte()
	for i := range 8 {
		mask := byte(0x80) >> i
		if first&mask == 0 {
			return v | uint64(first&(mask-1))<<(8*i)
		}
		v |= uint64(c.byte()) << (8 * i)
	}
	return v
}

func (c *szCursor) within(v, limit uint64) uint64 {
	if v > limit && c.err == nil {
		if c.err = errSevenZipHeader; limit == MaxEntries {
			c.err = &LimitError{"entries", MaxEntries}
		}
	}
	if c.err != nil {
		return 0
	}
	return v
}

func (c *szCursor) count(limit uint64) uint64 { return c.within(c.number(), limit) }

// checksums passes over an optional list of n CRCs, and returns which are present.
func (c *szCursor) checksums(n uint64) (present []bool) {
	if present = make([]bool, n); !c.skip(szCRC) {
		return present
	}
	var mask []byte
	if c.byte() == 0 {
		mask = c.take((n + 7) / 8)
	}
	for i := range present {
		if present[i] = mask == nil || mask[i/8]&(0x80>>(i%8)) != 0; present[i] {
			c.take(4)
		}
	}
	return present
}

// szStreams is what decoding a packed header needs.
type szStreams struct {
	offset, packed, size uint64
	method, properties   []byte
	encrypted            bool
}

func (c *szCursor) streams() (s szStreams) {
	if c.skip(szPackInfo) {
		s.offset = c.number()
		n := c.count(MaxEntries)
		if c.skip(szSize) {
			for range n {
				s.packed = c.number()
			}
		}
		c.checksums(n)
		c.expect(szEnd)
	}
	var checked []bool
	if c.skip(szUnpackInfo) {
		c.expect(szFolder)
		folders, outputs := c.count(MaxEntries), uint64(0)
		c.expect(0)
		for range folders {
			outputs += c.folder(&s)
		}
		c.expect(szUnpackSize)
		for range outputs {
			s.size = c.number()
		}
		checked = c.checksums(folders)
		c.expect(szEnd)
	}
	if c.skip(szSubStreams) {
		c.subStreams(checked)
	}
	c.expect(szEnd)
	return s
}

func (c *szCursor) folder(s *szStreams) (outputs uint64) {
	var inputs uint64
	for range c.count(szMaxCoders) {
		flags, in, out := c.byte(), uint64(1), uint64(1)
		s.method = c.take(uint64(flags & 0x0f))
		s.encrypted = s.encrypted || hasAt(s.method, 0, "\x06\xf1\x07")
		if flags&0x10 != 0 {
			in, out = c.count(szMaxCoders), c.count(szMaxCoders)
		}
		if inputs, outputs = inputs+in, outputs+out; flags&0x20 != 0 {
			s.properties = c.take(c.number())
		}
	}
	bound := c.within(outputs-1, inputs)
	for range 2 * bound {
		c.number()
	}
	if packed := inputs - bound; packed > 1 {
		for range packed {
			c.number()
		}
	}
	return c.within(outputs, szMaxCoders)
}

func (c *szCursor) subStreams(checked []bool) {
	var sizes, unchecked uint64
	counted := c.skip(szStreamCounts)
	for _, known := range checked {
		n := uint64(1)
		if counted {
			n = c.count(MaxEntries)
		}
		if sizes = c.within(sizes+max(n, 1)-1, MaxEntries); n != 1 || !known {
			unchecked = c.within(unchecked+n, MaxEntries)
		}
	}
	if c.skip(szSize) {
		for range sizes {
			c.number()
		}
	}
	c.checksums(unchecked)
	c.expect(szEnd)
}

// unpack decodes a header that is itself compressed.
func (s szStreams) unpack(src Source) ([]byte, error) {
	switch {
	case s.encrypted:
		return nil, ErrEncrypted
	case s.size > MaxHeaderBytes:
		return nil, &LimitError{"header_bytes", MaxHeaderBytes}
	}
	packed, err := src.bytes(szStartSize+int64(s.offset), int64(s.packed))
	if err != nil {
		return nil, err
	}
	var r io.Reader = bytes.NewReader(packed)
	window := max(int(s.size), lzma.MinDictCap)
	switch method := string(s.method); {
	case method == "\x03\x01\x01" && len(s.properties) == 5:
		header := le.AppendUint64(le.AppendUint32([]byte{s.properties[0]}, uint32(window)), s.size)
		r, err = lzma.NewReader(io.MultiReader(bytes.NewReader(header), r))
	case method == "\x21":
		r, err = lzma.Reader2Config{DictCap: window}.NewReader2(r)
	case method != "\x00":
		err = errors.New("the 7z header is packed by a method that is not supported")
	}
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(r, int64(s.size)))
}

// checkSevenZip fails unless the counts in the header are within the limits.
func checkSevenZip(src Source) (empty bool, err error) {
	start, err := src.bytes(0, szStartSize)
	if err != nil {
		return false, err
	}
	header, err := src.bytes(szStartSize+int64(le.Uint64(start[12:])), int64(le.Uint64(start[20:])))
	if err != nil {
		return false, err
	}
	if crc32.ChecksumIEEE(start[12:]) != le.Uint32(start[8:]) || crc32.ChecksumIEEE(header) != le.Uint32(start[28:]) {
		return false, errSevenZipHeader
	}
	if len(header) == 0 {
		return true, nil
	}
	c := &szCursor{data: header}
	if c.skip(szEncodedHeader) {
		if streams := c.streams(); c.err == nil {
			c.data, c.err = streams.unpack(src)
		}
	}
	if c.expect(szHeader); c.skip(szMainStreams) {
		c.streams()
	}
	if c.skip(szFiles) {
		c.count(MaxEntries)
	} else {
		c.expect(szEnd)
	}
	return false, c.err
}
