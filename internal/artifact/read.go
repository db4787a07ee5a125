package artifact

import (
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"sync"

	"rea/internal/artifact/container"
)

const chunkSize = 256 << 10

// buffers hold a chunk, after room for the end of the one before it.
var buffers = sync.Pool{New: func() any { return new([container.EdgeSize + chunkSize]byte) }}

// randomAccess is content that needs no copy to be read as a container.
type randomAccess interface {
	io.ReaderAt
	Size() int64
}

// digests hashes content, and checks it against what its container declares.
type digests struct {
	declared   container.Digest
	own, other hash.Hash
}

func newDigests(declared container.Digest) *digests {
	d := &digests{declared: declared, own: sha256.New()}
	switch declared.Algorithm {
	case "sha256":
	case "crc32":
		d.other = crc32.NewIEEE()
	case "md5":
		d.other = md5.New()
	case "sha1":
		d.other = sha1.New()
	case "sha512":
		d.other = sha512.New()
	default:
		d.declared = container.Digest{}
	}
	return d
}

func (d *digests) Write(p []byte) (int, error) {
	if d.other != nil {
		d.other.Write(p)
	}
	return d.own.Write(p)
}

// finish sets the node's digest, and what was observed in place of the declared one.
func (d *digests) finish(n *node) {
	n.sha256 = hex.EncodeToString(d.own.Sum(nil))
	observed := n.sha256
	if d.other != nil {
		observed = hex.EncodeToString(d.other.Sum(nil))
	}
	if d.declared.Hex != "" && d.declared.Hex != observed {
		n.observed = observed
	}
}

// read hashes an entry, and then reads it as a container if it is one and is not contradicted.
func (s *scan) read(n *node) {
	defer func() {
		if cause := recover(); cause != nil { // a decoder met input that it does not expect
			n.problem("unreadable", fmt.Errorf("it cannot be decoded: %v", cause))
		}
		if n.output != nil {
			if err := n.output.Close(); err != nil {
				s.fail(err)
			}
		}
	}()
	r, err := n.entry.Open()
	if err != nil {
		n.unreadable(err)
		return
	}
	held := false
	defer func() {
		if !held {
			r.Close()
		}
	}()
	spare, err := s.consume(n, r)
	if spare != nil && (err != nil || !s.retain) {
		defer spare.Close()
	}
	if file, ok := r.(diskFile); ok && file.changed() {
		s.fail(&ChangedError{n.path})
	}
	if err != nil {
		n.unreadable(err)
		return
	}
	content, err := s.contentOf(n, r, spare)
	switch {
	case err != nil:
		s.fail(err)
	case n.unpacker != "":
		n.problem("unsupported-container", fmt.Errorf("it is %s, which is not read; %s can unpack it", Describe(n.format), n.unpacker))
	case !s.follows(n):
	case n.observed != "":
		n.problem("quarantined", errors.New("it contradicts its declared hash, so it was not opened as a container"))
	case content == nil:
		n.problem("unsupported-container", errors.New("a zip follows its other data; inspect this entry by its own path to list that"))
	default:
		if _, onDisk := r.(diskFile); onDisk && s.retain { // its entries are read from it later
			s.root.scratch.hold(r)
			held = true
		}
		if err := s.expand(n, content); err != nil {
			n.problem("damaged-container", err)
		}
	}
}

func (s *scan) follows(n *node) bool { return n.reader != "" && (s.follow == nil || s.follow(n)) }

// contentOf returns what was read, for reading at random, or nil if it was not kept.
func (s *scan) contentOf(n *node, r io.Reader, spare *blob) (content *io.SectionReader, err error) {
	if s.retain && !n.entry.Streamed {
		n.open = n.entry.Open
	}
	if direct, ok := r.(randomAccess); ok {
		return io.NewSectionReader(direct, 0, direct.Size()), nil
	}
	if spare == nil {
		if n.entry.Streamed || !s.follows(n) {
			return nil, nil
		}
		return s.root.scratch.load(s.ctx, n.entry, n.size) // only its end showed that it is a container
	}
	if !s.retain {
		return spare.content(), nil
	}
	content, err = spare.keep()
	n.open = reopen(content)
	return content, err
}

// consume streams an entry through its digests. It returns a copy if one will be needed.
func (s *scan) consume(n *node, r io.Reader) (spare *blob, err error) {
	buffer := buffers.Get().(*[container.EdgeSize + chunkSize]byte)
	defer buffers.Put(buffer)
	sums := newDigests(n.entry.Declared)
	_, direct := r.(randomAccess)
	paid := max(0, n.entry.Size)
	var head []byte
	for last := false; !last; {
		copy(buffer[:container.EdgeSize], buffer[chunkSize:min(len(buffer), chunkSize+int(min(n.size, container.EdgeSize)))])
		count, err := fill(s.ctx, r, buffer[container.EdgeSize:])
		if last = errors.Is(err, io.EOF); err != nil && !last {
			return spare, err
		}
		chunk, first := buffer[container.EdgeSize:][:count], n.size == 0
		n.size += int64(count)
		var tail []byte
		if last {
			tail = buffer[container.EdgeSize+count-int(min(n.size, container.EdgeSize)) : container.EdgeSize+count]
		}
		if first {
			n.identity = identify(n.name, chunk, tail)
			if !direct && (s.follows(n) || s.retain && n.entry.Streamed) {
				spare = &blob{scratch: &s.root.scratch}
			}
			if !last {
				head = append(head, chunk[:container.EdgeSize]...)
			}
		} else if last {
			n.identity = identify(n.name, head, tail)
		}
		if n.size > paid && !direct {
			s.chargeUndeclared(n.size - paid)
			paid = n.size
		}
		_, _ = sums.Write(chunk) // a hash takes everything
		s.copyOut(n, spare, chunk)
	}
	sums.finish(n)
	return spare, nil
}

// copyOut ends the scan if it cannot write: a full disk is no fault of the entry.
func (s *scan) copyOut(n *node, spare *blob, chunk []byte) {
	var err error
	if spare != nil {
		_, err = spare.Write(chunk)
	}
	if n.output != nil && err == nil {
		_, err = n.output.Write(chunk)
	}
	if err != nil {
		s.fail(err)
	}
	if s.Progress != nil {
		s.Progress("reading entries", int(s.entries.Load()), 0)
	}
}

// fill is io.ReadFull, but it tells a clean end, io.EOF, from data that is cut short.
func fill(ctx context.Context, r io.Reader, p []byte) (count int, err error) {
	for count < len(p) && err == nil {
		var n int
		if err = context.Cause(ctx); err == nil {
			n, err = r.Read(p[count:])
		}
		count += n
	}
	return count, err
}

// copyUpTo copies r to w, and fails if it has more than limit bytes.
func copyUpTo(ctx context.Context, w io.Writer, r io.Reader, limit int64) error {
	buffer := buffers.Get().(*[container.EdgeSize + chunkSize]byte)
	defer buffers.Put(buffer)
	for total := int64(0); ; {
		count, err := fill(ctx, r, buffer[:chunkSize])
		if total += int64(count); total > limit {
			return &LimitError{Resource: "expanded_bytes", Limit: limit}
		}
		if _, err := w.Write(buffer[:count]); err != nil {
			return err
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// load makes an entry readable at random until the scratch is closed.
func (s *scratch) load(ctx context.Context, e *container.Entry, limit int64) (*io.SectionReader, error) {
	r, err := e.Open()
	if err != nil {
		return nil, err
	}
	if direct, ok := r.(randomAccess); ok {
		s.hold(r)
		return io.NewSectionReader(direct, 0, direct.Size()), nil
	}
	defer r.Close()
	if e.Size > limit {
		return nil, &LimitError{Resource: "expanded_bytes", Limit: limit}
	}
	spare := &blob{scratch: s}
	if err := copyUpTo(ctx, spare, r, limit); err != nil {
		return nil, errors.Join(err, spare.Close())
	}
	return spare.keep()
}
