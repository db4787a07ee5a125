package pdb

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"rea/internal/native/le"
)

const msfMagic = "Microsoft C/C++ MSF 7.00\r\n\x1aDS\x00\x00\x00"

// ErrPortable means that the file is the PDB of a .NET assembly, which names no machine code.
var ErrPortable = errors.New("it is a portable PDB, which describes .NET code only")

// container is the multi-stream file that a PDB is kept in: streams, each a list of blocks.
type container struct {
	r         io.ReaderAt
	blockSize int64
	budget    int64 // bytes that may still be read; streams that share blocks cannot multiply the work
	streams   []stream
}

type stream struct {
	size   int64
	blocks []byte // their numbers, of four bytes each
}

// from returns what there is of b after its first n bytes.
func from(b []byte, n int64) []byte { return b[min(n, int64(len(b))):] }

func openContainer(r io.ReaderAt, size int64) (*container, error) {
	head := make([]byte, min(size, 512))
	if n, err := r.ReadAt(head, 0); n < len(head) {
		return nil, err
	}
	switch text := string(head); {
	case strings.HasPrefix(text, "BSJB"):
		return nil, ErrPortable
	case strings.HasPrefix(text, "Microsoft C/C++ program database"):
		return nil, errors.New("it has the format of Visual C++ 6 and earlier, which is not read")
	case !strings.HasPrefix(text, msfMagic):
		return nil, errors.New("it is not a PDB file")
	}
	c := &container{r: r, blockSize: int64(le.U32(head, 32)), budget: 2 * size}
	if c.blockSize < 512 || c.blockSize > 1<<16 || c.blockSize&(c.blockSize-1) != 0 {
		return nil, fmt.Errorf("it is damaged: its blocks have %d bytes", c.blockSize)
	}
	directorySize := int64(le.U32(head, 44))
	list, err := c.gather(stream{4 * c.blocksFor(directorySize), from(head, 52)})
	if err != nil {
		return nil, err
	}
	directory, err := c.gather(stream{directorySize, list})
	if err != nil {
		return nil, err
	}
	const maxStreams = 1 << 16 // a stream's number has two bytes
	count := int64(le.U32(directory, 0))
	blocks := from(directory, 4+4*count)
	for i := range int(min(count, maxStreams)) {
		s := stream{int64(le.U32(directory, 4+4*i)), blocks}
		if s.size == math.MaxUint32 { // deleted
			s.size = 0
		}
		c.streams, blocks = append(c.streams, s), from(blocks, 4*c.blocksFor(s.size))
	}
	return c, nil
}

func (c *container) blocksFor(size int64) int64 { return (size + c.blockSize - 1) / c.blockSize }

// read returns up to limit bytes from the start of a stream.
func (c *container) read(index int, limit int64) ([]byte, error) {
	if index >= len(c.streams) {
		return nil, fmt.Errorf("it is damaged: it has no stream %d", index)
	}
	s := c.streams[index]
	return c.gather(stream{min(s.size, limit), s.blocks})
}

func (c *container) gather(s stream) ([]byte, error) {
	count := int(c.blocksFor(s.size))
	if s.size > c.budget || 4*count > len(s.blocks) {
		return nil, errors.New("it is truncated or damaged: a stream is larger than the file")
	}
	c.budget -= s.size
	data := make([]byte, s.size)
	for i := 0; i < count; {
		first, run := int64(le.U32(s.blocks, 4*i)), 1
		for i+run < count && int64(le.U32(s.blocks, 4*(i+run))) == first+int64(run) {
			run++
		}
		part := data[int64(i)*c.blockSize : min(int64(i+run)*c.blockSize, s.size)]
		if n, _ := c.r.ReadAt(part, first*c.blockSize); n < len(part) {
			return nil, fmt.Errorf("it is truncated or damaged: block %d cannot be read", first)
		}
		i += run
	}
	return data, nil
}
