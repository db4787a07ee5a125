package container

import (
	"errors"
	"fmt"
	"io"

	"github.com/bodgit/sevenzip"
)

// walkSevenZip streams its entries, because those of a solid block share one decompressor.
func walkSevenZip(src Source, visit Visit) error {
	if empty, err := checkSevenZip(src); empty || err != nil {
		return err
	}
	r, err := sevenzip.NewReader(src, src.Size)
	if err != nil {
		return sevenZipError(err)
	}
	for _, f := range r.File {
		mode := f.Mode()
		e := &Entry{Name: f.Name, Kind: KindOf(mode), Size: int64(f.UncompressedSize), Executable: mode&0o111 != 0, Streamed: true}
		if f.CRC32 != 0 {
			e.Declared = Digest{"crc32", fmt.Sprintf("%08x", f.CRC32)}
		}
		if e.Kind == File || e.Kind == Symlink {
			e.Open = func() (io.ReadCloser, error) {
				content, err := f.Open()
				return sevenZipEntry{content}, sevenZipError(err)
			}
		}
		if e.Kind == Symlink {
			e.readLink()
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

type sevenZipEntry struct{ io.ReadCloser }

func (e sevenZipEntry) Read(p []byte) (int, error) {
	n, err := e.ReadCloser.Read(p)
	return n, sevenZipError(err)
}

func sevenZipError(err error) error {
	if read, ok := errors.AsType[*sevenzip.ReadError](err); ok && read.Encrypted {
		return ErrEncrypted
	}
	return err
}
