package metadata

import "encoding/binary"

// Reader takes little-endian values from the front of some bytes. Past their
// end it gives zeros and sets Failed, so that a caller checks once.
type Reader struct {
	Rest   []byte
	Failed bool
}

// Fail drops what is left.
func (r *Reader) Fail() { r.Rest, r.Failed = nil, true }

// Bytes takes n bytes.
func (r *Reader) Bytes(n uint64) []byte {
	if n > uint64(len(r.Rest)) {
		r.Fail()
		return nil
	}
	taken := r.Rest[:n]
	r.Rest = r.Rest[n:]
	return taken
}

// Uint takes a number of up to 8 bytes.
func (r *Reader) Uint(size int) uint64 {
	var padded [8]byte
	copy(padded[:], r.Bytes(uint64(size)))
	return binary.LittleEndian.Uint64(padded[:])
}

// U32 takes 4 bytes.
func (r *Reader) U32() uint32 { return uint32(r.Uint(4)) }

// Byte takes one byte.
func (r *Reader) Byte() byte {
	if b := r.Bytes(1); b != nil {
		return b[0]
	}
	return 0
}

// Skip takes the next byte if it is b.
func (r *Reader) Skip(b byte) bool {
	if len(r.Rest) == 0 || r.Rest[0] != b {
		return false
	}
	r.Rest = r.Rest[1:]
	return true
}

// Compressed takes an unsigned number of 1, 2 or 4 bytes (II.23.2).
func (r *Reader) Compressed() uint32 {
	value, _ := r.compressed()
	return value
}

// Signed takes a compressed number whose sign is in its lowest bit.
func (r *Reader) Signed() int32 {
	value, bits := r.compressed()
	return int32(value>>1) - int32(value&1)<<(bits-1)
}

func (r *Reader) compressed() (value uint32, bits int) {
	switch first := uint32(r.Byte()); {
	case first < 0x80:
		return first, 7
	case first < 0xc0:
		return first&0x3f<<8 | uint32(r.Byte()), 14
	case first < 0xe0:
		return first&0x1f<<24 | uint32(r.Byte())<<16 | uint32(r.Byte())<<8 | uint32(r.Byte()), 29
	}
	r.Fail()
	return 0, 7
}

// Counted takes a compressed length, and that many bytes.
func (r *Reader) Counted() []byte { return r.Bytes(uint64(r.Compressed())) }

// TypeToken takes a TypeDef, TypeRef or TypeSpec as signatures hold it.
func (r *Reader) TypeToken() Token { return decode(typeDefOrRef, r.Compressed()) }
