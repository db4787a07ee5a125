// Package resources reads the resource tree of a PE file: what kinds it holds,
// the version information and the manifest.
package resources

import (
	"fmt"
	"slices"
	"strconv"
	"unicode/utf16"

	"rea/internal/native/le"
)

const (
	maxEntries   = 1 << 17 // in the whole tree, whose folders may be shared or circular
	typeVersion  = 16
	typeManifest = 24
	highBit      = 1 << 31
)

// Summary is what the resources say of their file.
type Summary struct {
	Kinds    []Kind
	Version  *Version  // the first, or nil
	Manifest *Manifest // the first, or nil
	Problems []string
}

// Kind counts the resources of one type.
type Kind struct {
	Name  string
	Count int
	Bytes uint64
}

// wideText returns the UTF-16 text at the start of b, and its size with the terminator.
func wideText(b []byte) (text string, size int) {
	var units []uint16
	for ; le.U16(b, size) != 0; size += 2 {
		units = append(units, uint16(le.U16(b, size)))
	}
	return string(utf16.Decode(units)), size + 2
}

type walker struct {
	tree    []byte
	at      func(rva uint32) []byte
	entries int
	Summary
}

// Read walks the tree at the start of tree. at returns the memory from an offset in the image on.
func Read(tree []byte, at func(rva uint32) []byte) Summary {
	w := walker{tree: tree, at: at}
	w.each(0, func(id, target uint32) {
		kind := Kind{Name: w.typeName(id)}
		w.leaves(target, 2, func(rva, size uint32) {
			kind.Count, kind.Bytes = kind.Count+1, kind.Bytes+uint64(size)
			w.read(id, rva, size, kind.Count == 1)
		})
		w.Kinds = append(w.Kinds, kind)
	})
	return w.Summary
}

func (w *walker) problem(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(w.Problems, text) {
		w.Problems = append(w.Problems, text)
	}
}

func (w *walker) from(offset uint32) []byte { return w.tree[min(int(offset&^highBit), len(w.tree)):] }

const damagedTree = "the resource tree is damaged; some resources are left out"

func (w *walker) each(folder uint32, visit func(id, target uint32)) {
	const headerSize, entrySize = 16, 8
	b := w.from(folder)
	count := le.U16(b, 12) + le.U16(b, 14)
	if w.entries += count; w.entries > maxEntries || len(b) < headerSize+count*entrySize {
		w.problem(damagedTree)
		return
	}
	for i := range count {
		visit(le.U32(b, headerSize+i*entrySize), le.U32(b, headerSize+i*entrySize+4))
	}
}

// leaves visits the resources that are depth folders down: by name, and then by language.
func (w *walker) leaves(target uint32, depth int, visit func(rva, size uint32)) {
	switch b := w.from(target); {
	case target&highBit == 0 && len(b) >= 8:
		visit(le.U32(b, 0), le.U32(b, 4))
	case target&highBit == 0 || depth == 0:
		w.problem(damagedTree)
	default:
		w.each(target, func(_, next uint32) { w.leaves(next, depth-1, visit) })
	}
}

func (w *walker) read(id, rva, size uint32, first bool) {
	if id != typeVersion && id != typeManifest {
		return
	}
	if !first || id == typeVersion && w.Version != nil || id == typeManifest && w.Manifest != nil {
		w.problem("there are several %s resources; the first is shown", w.typeName(id))
		return
	}
	data := w.at(rva)
	if uint64(len(data)) < uint64(size) {
		w.problem("the %s resource is cut off", w.typeName(id))
	} else {
		data = data[:size]
	}
	var err error
	if id == typeVersion {
		w.Version, err = readVersion(data)
	} else {
		w.Manifest, err = readManifest(data)
	}
	if err != nil {
		w.problem("the %s resource is damaged: %.200v", w.typeName(id), err)
	}
}

func (w *walker) typeName(id uint32) string {
	const longestName = 64
	if id&highBit != 0 {
		b := w.from(id)
		name, _ := wideText(b[min(2, len(b)):min(2+2*min(le.U16(b, 0), longestName), len(b))])
		return name
	}
	names := [...]string{
		1: "cursor", "bitmap", "icon", "menu", "dialog", "string", "font_directory", "font", "accelerator", "rcdata", "message_table", "cursor_group",
		14: "icon_group", 16: "version", "dialog_include", 19: "plug_and_play", "vxd", "animated_cursor", "animated_icon", "html", "manifest",
	}
	if id < uint32(len(names)) && names[id] != "" {
		return names[id]
	}
	return "#" + strconv.FormatUint(uint64(id), 10)
}
