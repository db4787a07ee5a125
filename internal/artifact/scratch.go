package artifact

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"rea/internal/files"
)

const (
	// maxBlobMemory is the largest copy that is held in memory, and
	// maxScratchMemory is how much all of them may hold together.
	maxBlobMemory    = 8 << 20
	maxScratchMemory = 128 << 20
)

// scratch holds copies of content that can be read only once or only in
// order, and the files that must stay open for them.
type scratch struct {
	memory atomic.Int64

	mu      sync.Mutex
	shared  *files.Scratch // small copies past the memory limit share one descriptor
	used    int64
	closers []io.Closer
}

// blob is one copy. It is written, then read, then closed.
type blob struct {
	scratch *scratch
	data    []byte
	file    *files.Scratch
	size    int64
}

func (b *blob) Write(p []byte) (n int, err error) {
	b.size += int64(len(p))
	if b.file == nil && b.size <= maxBlobMemory {
		b.data = append(b.data, p...)
		b.scratch.memory.Add(int64(len(p)))
		return len(p), nil
	}
	if b.file == nil {
		if b.file, err = files.NewScratch("rea-scratch-"); err != nil {
			return 0, err
		}
		if _, err = b.file.Write(b.data); err != nil {
			return 0, err
		}
		b.forget()
	}
	return b.file.Write(p)
}

func (b *blob) forget() {
	b.scratch.memory.Add(-int64(len(b.data)))
	b.data = nil
}

func (b *blob) content() *io.SectionReader {
	if b.file != nil {
		return io.NewSectionReader(b.file, 0, b.size)
	}
	return io.NewSectionReader(bytes.NewReader(b.data), 0, b.size)
}

// keep returns the content, and holds it until the scratch is closed.
func (b *blob) keep() (*io.SectionReader, error) {
	s := b.scratch
	if b.file != nil {
		s.hold(b.file)
	}
	if b.file != nil || s.memory.Load() <= maxScratchMemory {
		return b.content(), nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer b.forget()
	if s.shared == nil {
		file, err := files.NewScratch("rea-scratch-")
		if err != nil {
			return nil, err
		}
		s.shared, s.closers = file, append(s.closers, file)
	}
	_, err := s.shared.WriteAt(b.data, s.used)
	s.used += b.size
	return io.NewSectionReader(s.shared, s.used-b.size, b.size), err
}

func (b *blob) Close() error {
	if b.forget(); b.file != nil {
		return b.file.Close()
	}
	return nil
}

func (s *scratch) hold(c io.Closer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closers = append(s.closers, c)
}

func (s *scratch) Close() (err error) {
	for _, c := range s.closers {
		err = errors.Join(err, c.Close())
	}
	s.closers = nil
	return err
}
