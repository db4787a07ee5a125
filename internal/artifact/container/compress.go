package container

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
	"github.com/ulikunitz/xz/lzma"
)

const bufferSize = 64 << 10

// decompress returns nil for a format that is no compression.
func decompress(format string, r *bufio.Reader) (io.ReadCloser, error) {
	var plain io.Reader
	var err error
	switch format {
	case Gzip:
		var z *gzip.Reader
		if z, err = gzip.NewReader(r); err == nil {
			z.Multistream(false)
			plain = &gzipMembers{z, r}
		}
	case Bzip2:
		plain = bzip2.NewReader(r)
	case XZ:
		plain, err = xz.NewReader(r, MaxWindowBytes)
	case LZMA:
		plain, err = lzma.ReaderConfig{DictCap: MaxWindowBytes}.NewReader(r)
	case PBZX:
		_, err = r.Discard(12)
		plain = &pbzxChunks{r: r, chunk: bytes.NewReader(nil)}
	case Zstd:
		z, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxWindowBytes))
		if err != nil {
			return nil, err
		}
		return z.IOReadCloser(), nil
	default:
		return nil, nil
	}
	return io.NopCloser(plain), err
}

// gzipMembers joins concatenated members and, like gzip itself, ignores what follows the last.
type gzipMembers struct {
	z *gzip.Reader
	r *bufio.Reader
}

func (g *gzipMembers) Read(p []byte) (int, error) {
	n, err := g.z.Read(p)
	if errors.Is(err, io.EOF) {
		if next, _ := g.r.Peek(3); string(next) == "\x1f\x8b\x08" {
			err = g.z.Reset(g.r)
			g.z.Multistream(false)
		}
	}
	return n, err
}

// pbzxChunks reads the payload of Apple's installers: chunks, each raw or xz.
type pbzxChunks struct {
	r     *bufio.Reader
	chunk io.Reader
}

func (c *pbzxChunks) Read(p []byte) (int, error) {
	n, err := c.chunk.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	if n > 0 {
		return n, nil
	}
	var sizes struct{ Plain, Stored int64 }
	if err := binary.Read(c.r, binary.BigEndian, &sizes); err != nil {
		return 0, err
	}
	c.chunk = io.LimitReader(c.r, sizes.Stored)
	if magic, _ := c.r.Peek(6); sizes.Stored != sizes.Plain && Detect(magic) == XZ {
		c.chunk, err = xz.NewReader(c.chunk, MaxWindowBytes)
		return 0, err
	}
	return 0, nil
}

// maxIdleReads bounds the empty members or chunks that a stream may have in a row.
const maxIdleReads = 1 << 16

// readAhead decompresses on a goroutine of its own, while the caller hashes.
func readAhead(ctx context.Context, r io.ReadCloser) (_ io.Reader, stop func()) {
	out, in := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer r.Close()
		defer func() {
			if cause := recover(); cause != nil {
				in.CloseWithError(fmt.Errorf("the compressed data cannot be decoded: %v", cause))
			}
		}()
		in.CloseWithError(pump(ctx, in, r))
	}()
	return out, func() {
		out.Close()
		<-done
	}
}

func pump(ctx context.Context, w io.Writer, r io.Reader) error {
	buffer := make([]byte, bufferSize)
	for idle := 0; idle < maxIdleReads && ctx.Err() == nil; idle++ {
		n, err := r.Read(buffer)
		if n > 0 {
			if _, err := w.Write(buffer[:n]); err != nil {
				return err
			}
			idle = 0
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(ctx.Err(), io.ErrNoProgress)
}

// walkStream reads a tar or a cpio, compressed or not, or one compressed file.
func walkStream(ctx context.Context, raw io.Reader, name string, visit Visit) error {
	r := bufio.NewReaderSize(raw, bufferSize)
	head, _ := r.Peek(512) // a read error comes again on the next read
	format := Detect(head)
	plain, err := decompress(format, r)
	if err != nil {
		return fmt.Errorf("the %s header cannot be read: %w", format, err)
	}
	if plain != nil {
		ahead, stop := readAhead(ctx, plain)
		defer stop()
		r = bufio.NewReaderSize(ahead, bufferSize)
		head, _ = r.Peek(512)
		format = Detect(head)
	}
	switch {
	case format == Tar, plain == nil && len(head) == 512 && isZero(head):
		return walkTar(r, visit)
	case format == CPIO:
		return walkCPIO(r, visit)
	case plain == nil:
		return errors.New("the payload is in no format that is known")
	}
	e := &Entry{Name: strings.TrimSuffix(name, path.Ext(name)), Kind: File, Size: -1}
	if e.Name == "" {
		e.Name = "content"
	}
	e.stream(r)
	return visit(e)
}

func isZero(block []byte) bool { return len(bytes.TrimLeft(block, "\x00")) == 0 }
