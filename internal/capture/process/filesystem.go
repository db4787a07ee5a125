package process

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
	"unicode/utf8"

	"rea/internal/files"
)

const (
	// maxTextBytes is the largest changed file whose text is kept, and maxAllTextBytes bounds them together.
	maxTextBytes    = 16 << 10
	maxAllTextBytes = 256 << 10
	// maxArgumentFileBytes bounds a file that is hashed because an argument names it.
	maxArgumentFileBytes = 64 << 20
)

// FileEffect is a change under an observed path. A file that was written with the same content is modified.
type FileEffect struct {
	Root   int        `json:"root" doc:"Index in filesystem_observation_paths."`
	Path   string     `json:"path" doc:"Relative to the root."`
	Status string     `json:"status" enum:"created,modified,deleted"`
	Before *FileState `json:"before"`
	After  *FileState `json:"after"`
}

// FileState is a file at one moment.
type FileState struct {
	Type   string  `json:"type" enum:"file,directory,symlink,other"`
	Mode   string  `json:"mode"`
	Size   int64   `json:"size"`
	SHA256 string  `json:"sha256,omitzero"`
	Target string  `json:"target,omitzero"`
	Text   *string `json:"text,omitzero" doc:"The new content of a small text file."`
}

// Filesystem says how well the observed paths were seen.
type Filesystem struct {
	Complete     bool   `json:"complete"`
	BeforeDigest string `json:"before_digest" doc:"Equal when two runs started from the same files."`
}

type place struct {
	root int
	path string
}

func comparePlaces(a, b place) int { return cmp.Or(a.root-b.root, cmp.Compare(a.path, b.path)) }

type entry struct {
	FileState
	absolute string
	written  time.Time
}

// snapshot is the observed paths at one moment.
type snapshot struct {
	entries map[place]entry
	budget  int64
	// unlisted means that a file may exist without an entry.
	unlisted bool
	gaps     []string
}

func look(ctx context.Context, m *Manifest) (*snapshot, error) {
	s := &snapshot{entries: map[place]entry{}, budget: m.Scenario.Limits.FileBytes}
	for i, given := range m.Scenario.ObservedPaths {
		root, err := within(m.WorkingDirectory, given)
		if err != nil {
			return nil, err
		}
		if real, err := filepath.EvalSymlinks(root); err == nil {
			root = real // a link that was named is followed; those within are not
		}
		err = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
			switch {
			case path == root && errors.Is(err, fs.ErrNotExist):
			case err != nil:
				s.unlisted, s.gaps = true, append(s.gaps, err.Error())
			case len(s.entries) >= m.Scenario.Limits.Files:
				s.unlisted, s.gaps = true, append(s.gaps, fmt.Sprintf("there are more than limits.files (%d) files", len(s.entries)))
				return fs.SkipAll
			default:
				relative, _ := filepath.Rel(root, path) // path is below root
				s.add(ctx, place{i, relative}, path, d)
			}
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	return s, ctx.Err()
}

func (s *snapshot) add(ctx context.Context, at place, path string, d fs.DirEntry) {
	info, err := d.Info()
	if err != nil {
		s.unlisted, s.gaps = true, append(s.gaps, err.Error())
		return
	}
	e := entry{FileState: FileState{Type: "other", Mode: info.Mode().String()}, absolute: path}
	switch {
	case info.IsDir():
		e.Type = "directory"
	case info.Mode()&fs.ModeSymlink != 0:
		e.Type = "symlink"
		e.Target, err = os.Readlink(path)
	case info.Mode().IsRegular():
		if e.Type, e.Size, e.written = "file", info.Size(), info.ModTime(); e.Size > s.budget {
			err = fmt.Errorf("%s is beyond limits.file_bytes, and was not hashed", path)
		} else {
			s.budget -= e.Size
			e.SHA256, err = hashFile(ctx, path)
		}
	}
	if s.entries[at] = e; err != nil {
		s.gaps = append(s.gaps, err.Error())
	}
}

// hashFile reads no more than the file's size when it was opened.
func hashFile(ctx context.Context, path string) (string, error) {
	file, info, err := files.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	for left := info.Size(); left > 0; left -= 1 << 20 {
		if _, err := io.Copy(sum, io.LimitReader(file, min(left, 1<<20))); err != nil || ctx.Err() != nil {
			return "", cmp.Or(err, ctx.Err())
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func (m *Manifest) digest(ctx context.Context) (err error) {
	for _, argument := range m.Scenario.Arguments {
		path, _ := within(m.WorkingDirectory, argument) // most arguments are not files
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxArgumentFileBytes {
			if sum, err := hashFile(ctx, path); err == nil {
				m.ArgumentFiles = append(m.ArgumentFiles, sum)
			}
		}
	}
	m.ExecutableSHA256, err = hashFile(ctx, m.Executable)
	return err
}

func (s *snapshot) digest() string {
	sum := sha256.New()
	for _, at := range slices.SortedFunc(maps.Keys(s.entries), comparePlaces) {
		if e := s.entries[at]; at.path != "." || e.Type != "directory" {
			fmt.Fprintf(sum, "%d %q %s %s %q\n", at.root, at.path, e.Mode, e.SHA256, e.Target)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// compareFiles looks at the observed paths again, and records what changed.
func (c *Capture) compareFiles(ctx context.Context, before *snapshot) error {
	if len(c.Manifest.Scenario.ObservedPaths) == 0 {
		return nil
	}
	after, err := look(ctx, &c.Manifest)
	if err != nil {
		return err
	}
	gaps := slices.Concat(before.gaps, after.gaps)
	if c.Filesystem = (&Filesystem{len(gaps) == 0, before.digest()}); len(gaps) > 0 {
		c.Truncated = true
		c.Coverage.Lacks("the observed paths were read only in part: %s", gaps[0])
	}
	all := maps.Clone(before.entries)
	maps.Copy(all, after.entries)
	textRoom := int64(maxAllTextBytes)
	for _, at := range slices.SortedFunc(maps.Keys(all), comparePlaces) {
		was, existed := before.entries[at]
		is, exists := after.entries[at]
		effect := FileEffect{at.root, at.path, "modified", &was.FileState, &is.FileState}
		switch {
		case !existed && before.unlisted, !exists && after.unlisted, existed && exists && was.same(is):
			continue
		case !existed:
			effect.Status, effect.Before = "created", nil
		case !exists:
			effect.Status, effect.After = "deleted", nil
		}
		if is.Type == "file" && is.Size <= min(maxTextBytes, textRoom) {
			is.Text, textRoom = readText(is.absolute, is.Size), textRoom-is.Size
		}
		c.Effects = append(c.Effects, effect)
	}
	return nil
}

func (e entry) same(other entry) bool {
	if e.SHA256 == "" || other.SHA256 == "" {
		e.SHA256 = other.SHA256
	}
	return e.FileState == other.FileState && e.written.Equal(other.written)
}

func readText(path string, size int64) *string {
	file, _, err := files.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, size))
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil
	}
	return new(string(data))
}
