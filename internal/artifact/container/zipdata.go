package container

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
)

const (
	methodStore   = 0
	methodDeflate = 8
	methodBzip2   = 12
	methodLZMA    = 14
	methodZstd    = 93
	methodXZ      = 95
)

func (r zipRecord) opener(src Source, shift int64, android bool) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) {
		// Only the lengths are taken from the local header; where the two disagree, the directory rules.
		for _, at := range [...]int64{r.offset + shift, r.offset} {
			if h, _ := src.bytes(at, zipLocalSize); hasAt(h, 0, zipLocal) {
				return r.open(src, at+zipLocalSize+int64(le.Uint16(h[26:]))+int64(le.Uint16(h[28:])), android)
			}
		}
		return nil, errors.New("its local header is not where the zip directory says")
	}
}

func (r zipRecord) open(src Source, start int64, android bool) (io.ReadCloser, error) {
	data := io.NewSectionReader(src, start, r.compressed)
	switch {
	case r.method == methodDeflate && r.compressed > 0:
		return newInflater(data), nil
	case r.method == methodStore, r.compressed == 0 && r.size == 0, android && !r.inflates(data):
		size := r.compressed
		if android { // which reads every method but deflate as stored, by the plain size
			size = r.size
		}
		if !src.has(start, size) {
			return nil, errCutShort
		}
		return Stored{io.NewSectionReader(src, start, size)}, nil
	case android:
		return newInflater(data), nil
	case r.method == methodBzip2:
		return decompress(Bzip2, bufio.NewReader(data))
	case r.method == methodZstd:
		return decompress(Zstd, bufio.NewReader(data))
	case r.method == methodXZ:
		return decompress(XZ, bufio.NewReader(data))
	case r.method == methodLZMA:
		header, err := src.bytes(start+4, 5) // the properties, after a version and their length
		if err != nil {
			return nil, err
		}
		le.PutUint32(header[1:], uint32(min(int64(le.Uint32(header[1:])), max(r.size, 4096))))
		header = le.AppendUint64(header, uint64(r.size))
		return decompress(LZMA, bufio.NewReader(io.MultiReader(bytes.NewReader(header), io.NewSectionReader(data, 9, r.compressed))))
	}
	return nil, fmt.Errorf("the zip compression method %d is not supported", r.method)
}

// inflates reports whether data starts as a deflate stream, whatever its method is said to be.
func (r zipRecord) inflates(data *io.SectionReader) bool {
	z := newInflater(io.NewSectionReader(data, 0, data.Size()))
	defer z.Close()
	_, err := io.CopyN(io.Discard, z, min(r.size, bufferSize))
	return err == nil && r.compressed != r.size
}

// inflater is pooled, because an archive has many small entries and its tables are large.
type inflater struct {
	io.Reader
	in *bufio.Reader
}

var inflaters sync.Pool

func newInflater(r io.Reader) *inflater {
	z, ok := inflaters.Get().(*inflater)
	if !ok {
		in := bufio.NewReaderSize(r, bufferSize)
		return &inflater{flate.NewReader(in), in}
	}
	z.in.Reset(r)
	_ = z.Reader.(flate.Resetter).Reset(z.in, nil) // it reads nothing, so it cannot fail
	return z
}

func (z *inflater) Close() error {
	z.in.Reset(nil)
	inflaters.Put(z)
	return nil
}

// salvageZip reads the local headers in order, as a streaming reader would, when there is no directory.
func salvageZip(src Source, visit Visit) error {
	for at := int64(0); ; {
		h, _ := src.bytes(at, zipLocalSize)
		if !hasAt(h, 0, zipLocal) {
			return errors.New("the zip has no directory, and may be cut short or one part of several")
		}
		nameSize := int64(le.Uint16(h[26:]))
		fields, err := src.bytes(at+zipLocalSize, nameSize+int64(le.Uint16(h[28:])))
		if err != nil {
			return err
		}
		r := zipRecord{
			flags: le.Uint16(h[6:]), method: le.Uint16(h[8:]), crc: le.Uint32(h[14:]),
			compressed: int64(le.Uint32(h[18:])), size: int64(le.Uint32(h[22:])),
		}
		r.complete(fields[:nameSize], fields[nameSize:])
		r.offset, at = at, at+zipLocalSize+int64(len(fields))
		next := at + r.compressed
		if r.flags&flagDescriptor != 0 {
			next = r.findDescriptor(src, at)
		}
		if err := visit(r.entry(src, 0, false)); err != nil {
			return err
		}
		at = next
	}
}

// findDescriptor takes the sizes from the record after the data, and returns where that ends.
func (r *zipRecord) findDescriptor(src Source, start int64) int64 {
	in := bufio.NewReader(src.from(start))
	for at := start; ; {
		part, err := in.ReadSlice('P')
		if at += int64(len(part)); errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		d, _ := in.Peek(27)
		if err != nil || len(d) < 15 {
			r.compressed = src.Size - start
			return src.Size
		}
		if !hasAt(d, 0, "K\x07\x08") || le.Uint32(d[7:]) != uint32(at-1-start) {
			continue
		}
		r.crc, r.compressed, r.size = le.Uint32(d[3:]), at-1-start, int64(le.Uint32(d[11:]))
		if !hasAt(d, 15, "PK") && hasAt(d, 23, "PK") {
			r.size = int64(le.Uint64(d[15:]) & (1<<62 - 1))
			return at + 23
		}
		return at + 15
	}
}
