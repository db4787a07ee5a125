package session

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"rea/internal/files"
	"rea/internal/tool"
)

const (
	// MaxTargetBytes bounds a binary, which is read into memory whole: a
	// mapping would show later changes to the file, or fault if it shrank.
	MaxTargetBytes = 4 << 30
	readChunk      = 4 << 20
)

// origin is the file on disk that a target was read from.
type origin struct {
	path   string
	sha256 string
	seen   atomic.Pointer[fs.FileInfo]
}

// ChangeDetails are the details of artifact_changed.
type ChangeDetails struct {
	Path           string `json:"path"`
	ExpectedSHA256 string `json:"expected_sha256,omitzero"`
}

func (o *origin) changed(how string) error {
	return tool.Errorf(tool.ArtifactChanged, "Open it again with open_binary once it has stopped changing.", "%s %s", o.path, how).
		With(ChangeDetails{o.path, o.sha256})
}

func checkSize(path string, size int64) error {
	if size > min(MaxTargetBytes, int64(^uint(0)>>1)) {
		return tool.Errorf(tool.ResourceConstraint, "Strip its debug information, or cut out the part to study and open that as raw-binary.",
			"%s has %d bytes; the limit for a binary is %d", path, size, int64(MaxTargetBytes))
	}
	return nil
}

// read returns the bytes of file, which are hashed while more are read.
func (o *origin) read(ctx context.Context, file *os.File, info fs.FileInfo) ([]byte, error) {
	if err := checkSize(o.path, info.Size()); err != nil {
		return nil, err
	}
	data := make([]byte, info.Size())
	chunks, sum := make(chan []byte, 64), make(chan string)
	go func() {
		digest := sha256.New()
		for chunk := range chunks {
			digest.Write(chunk)
		}
		sum <- hex.EncodeToString(digest.Sum(nil))
	}()
	var err error
	for at := 0; at < len(data) && err == nil; at += readChunk {
		chunk := data[at:min(at+readChunk, len(data))]
		if _, err = file.ReadAt(chunk, int64(at)); err == nil {
			chunks <- chunk
			err = ctx.Err()
		}
	}
	close(chunks)
	digest := <-sum
	after, statErr := file.Stat()
	if errors.Is(err, io.EOF) || statErr == nil && (after.Size() != info.Size() || !after.ModTime().Equal(info.ModTime())) {
		return nil, o.changed("changed while it was being read")
	}
	o.sha256 = digest
	o.seen.Store(&info)
	return data, errors.Join(err, statErr)
}

// check fails if the file no longer has the content that was read. A file
// that was only touched, or replaced by an equal one, passes.
func (o *origin) check() error {
	seen := *o.seen.Load()
	now, err := os.Stat(o.path)
	switch {
	case err != nil:
		return o.changed("was removed or moved after it was opened")
	case now.Size() != seen.Size():
		return o.changed("changed size after it was opened")
	case os.SameFile(now, seen) && now.ModTime().Equal(seen.ModTime()) && changeTime(now) == changeTime(seen):
		return nil
	}
	file, now, err := files.Open(o.path)
	if err != nil {
		return o.changed("can no longer be read")
	}
	defer file.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, io.LimitReader(file, seen.Size()+1)); err != nil || hex.EncodeToString(digest.Sum(nil)) != o.sha256 {
		return o.changed("changed after it was opened")
	}
	o.seen.Store(&now)
	return nil
}
