package plist

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"
	"unicode/utf16"
)

// binaryReader reads bplist00: objects, a table of their offsets, and a trailer.
type binaryReader struct {
	*writer
	objects, offsets    []byte
	offsetSize, refSize uint64
}

// The kinds of object, from the high half of the first byte.
const (
	kindInteger = 1
	kindReal    = 2
	kindDate    = 3
	kindData    = 4
	kindASCII   = 5
	kindUTF16   = 6
	kindUID     = 8
	kindArray   = 10
	kindSet     = 12
	kindDict    = 13
)

func number(b []byte) (n uint64) {
	for _, c := range b {
		n = n<<8 | uint64(c)
	}
	return n
}

func (w *writer) readBinary(data []byte) error {
	const headerSize, trailerSize = 8, 32
	if len(data) < headerSize+trailerSize {
		return errors.New("it is truncated")
	}
	if !bytes.HasPrefix(data, []byte("bplist0")) {
		return fmt.Errorf("its version, %q, is not read", data[:headerSize])
	}
	body, trailer := data[:len(data)-trailerSize], data[len(data)-trailerSize:]
	r := binaryReader{writer: w, offsetSize: uint64(trailer[6]), refSize: uint64(trailer[7])}
	count, top, table := number(trailer[8:16]), number(trailer[16:24]), number(trailer[24:])
	if r.offsetSize-1 >= 8 || r.refSize-1 >= 8 || table > uint64(len(body)) || count > (uint64(len(body))-table)/r.offsetSize {
		return errors.New("it is truncated, or its trailer is damaged")
	}
	r.objects, r.offsets = body[:table], body[table:table+count*r.offsetSize]
	return r.value(top, 0)
}

// object returns an object's first byte and its content.
func (r *binaryReader) object(ref uint64) (marker byte, content []byte, err error) {
	if ref >= uint64(len(r.offsets))/r.offsetSize {
		return 0, nil, fmt.Errorf("it refers to object %d, which it does not have", ref)
	}
	offset := number(r.offsets[ref*r.offsetSize:][:r.offsetSize])
	if offset >= uint64(len(r.objects)) {
		return 0, nil, fmt.Errorf("object %d is outside the file", ref)
	}
	marker, content = r.objects[offset], r.objects[offset+1:]
	count, unit := uint64(marker&15), uint64(1)
	switch marker >> 4 {
	case 0:
		return marker, nil, nil
	case kindInteger, kindReal, kindDate:
		count = 1 << count
	case kindUID:
		count++
	default:
		if count == 15 && len(content) > 0 { // an integer follows
			end := min(1+1<<(content[0]&3), len(content))
			count, content = number(content[1:end]), content[end:]
		}
	}
	switch marker >> 4 {
	case kindUTF16:
		unit = 2
	case kindArray, kindSet:
		unit = r.refSize
	case kindDict:
		unit = 2 * r.refSize
	}
	if count > uint64(len(content))/unit {
		return 0, nil, fmt.Errorf("object %d is larger than the file", ref)
	}
	return marker, content[:count*unit], nil
}

func textOf(marker byte, content []byte) string {
	if marker>>4 == kindASCII {
		return string(content)
	}
	units := make([]uint16, len(content)/2)
	for i := range units {
		units[i] = binary.BigEndian.Uint16(content[2*i:])
	}
	return string(utf16.Decode(units))
}

func (r *binaryReader) value(ref uint64, depth int) error {
	marker, content, err := r.object(ref)
	if err = errors.Join(err, r.enter(depth)); err != nil {
		return err
	}
	switch kind := marker >> 4; {
	case marker == 0:
		r.raw("null")
	case marker == 8:
		r.raw("false")
	case marker == 9:
		r.raw("true")
	case kind == kindInteger && len(content) <= 16:
		n := new(big.Int).SetBytes(content)
		if len(content) >= 8 && content[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(content))))
		}
		r.integer(n)
	case kind == kindReal && len(content) == 4:
		r.real(float64(math.Float32frombits(uint32(number(content)))))
	case kind == kindReal && len(content) == 8:
		r.real(math.Float64frombits(number(content)))
	case kind == kindDate && len(content) == 8 && math.Abs(math.Float64frombits(number(content))) < 1e15:
		const year2001 = 978307200
		r.date(time.UnixMilli(1000*year2001 + int64(math.Round(1000*math.Float64frombits(number(content))))))
	case kind == kindData:
		r.data(content)
	case kind == kindASCII, kind == kindUTF16:
		r.text(textOf(marker, content))
	case kind == kindUID && len(content) <= 4:
		r.raw(fmt.Sprintf(`{"$plist_type":"uid","value":%d}`, number(content)))
	case kind == kindArray, kind == kindSet:
		return r.array(content, depth)
	case kind == kindDict:
		return r.dictionary(content[:len(content)/2], content[len(content)/2:], depth)
	default:
		return fmt.Errorf("object %d, of type %#x, cannot be read", ref, marker)
	}
	return nil
}

func (r *binaryReader) array(refs []byte, depth int) error {
	r.raw("[")
	for ; len(refs) > 0; refs = refs[r.refSize:] {
		if err := r.value(number(refs[:r.refSize]), depth+1); err != nil {
			return err
		}
	}
	r.raw("]")
	return nil
}

func (r *binaryReader) dictionary(keys, values []byte, depth int) error {
	r.raw("{")
	for seen := map[string]int{}; len(keys) > 0; keys, values = keys[r.refSize:], values[r.refSize:] {
		marker, content, err := r.object(number(keys[:r.refSize]))
		if err != nil {
			return err
		}
		if marker>>4 != kindASCII && marker>>4 != kindUTF16 {
			return errors.New("a dictionary has a key that is not a string")
		}
		r.key(textOf(marker, content), seen)
		if err := r.value(number(values[:r.refSize]), depth+1); err != nil {
			return err
		}
	}
	r.raw("}")
	return nil
}
