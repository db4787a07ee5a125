package dotnet

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	md "rea/internal/dotnet/metadata"
	"rea/internal/native/image"
)

const (
	// MaxBundledBytes bounds what one compressed assembly may unpack to.
	MaxBundledBytes  = 512 << 20
	maxBundleEntries = 1 << 16
)

// Bundle is the manifest of a single-file program.
type Bundle struct {
	Version string `json:"version"`
	ID      string `json:"id"`
	// Chosen is the entry that was read.
	Chosen   string        `json:"assembly,omitzero"`
	Files    []BundledFile `json:"files" doc:"The program's own come first."`
	Problems []string      `json:"-"`
}

// BundledFile is a file inside a bundle.
type BundledFile struct {
	Path           string `json:"path"`
	Type           string `json:"type"`
	Offset         uint64 `json:"file_offset"`
	Size           uint64 `json:"size"`
	CompressedSize uint64 `json:"compressed_size,omitzero" doc:"Of raw deflate data."`
}

// findBundle returns the offset of the manifest, which the launcher keeps in
// its data before a marker. The marker is computed, or rea would itself hold one.
func findBundle(img *image.Image) (offset uint64, found bool) {
	marker := sha256.Sum256([]byte(".net core bundle\n"))
	for _, region := range img.Regions() {
		if region.Perm&image.Write == 0 {
			continue
		}
		if i := bytes.Index(region.Bytes, marker[:]); i >= 8 {
			return binary.LittleEndian.Uint64(region.Bytes[i-8:]), true
		}
	}
	return 0, false
}

// prefixed takes a string as .NET's BinaryWriter writes it.
func prefixed(r *md.Reader) string {
	length, size := binary.Uvarint(r.Rest)
	if size <= 0 || length > 4*md.MaxName {
		r.Fail()
		return ""
	}
	r.Bytes(uint64(size))
	return string(r.Bytes(length))
}

func readBundle(img *image.Image) *Bundle {
	offset, _ := findBundle(img)
	r := md.Reader{Rest: img.Data}
	r.Bytes(offset)
	major, minor, count := r.U32(), r.U32(), r.U32()
	b := &Bundle{Version: fmt.Sprintf("%d.%d", major, minor), ID: prefixed(&r)}
	if major >= 2 {
		r.Bytes(40) // where the two JSON files are, which the entries repeat, and flags
	}
	if r.Failed {
		return &Bundle{Problems: []string{"the bundle's manifest is damaged, or past the end of the file"}}
	}
	types := [...]string{"other", "assembly", "native", "deps-json", "runtime-config", "symbols"}
	for range min(count, maxBundleEntries) {
		f := BundledFile{Offset: r.Uint(8), Size: r.Uint(8), Type: types[0]}
		if major >= 6 {
			f.CompressedSize = r.Uint(8)
		}
		if kind := int(r.Byte()); kind < len(types) {
			f.Type = types[kind]
		}
		if f.Path = prefixed(&r); r.Failed {
			break
		}
		b.Files = append(b.Files, f)
	}
	if uint32(len(b.Files)) < count {
		b.Problems = append(b.Problems, fmt.Sprintf("only %d of the bundle's %d entries can be read", len(b.Files), count))
	}
	slices.SortStableFunc(b.Files, func(x, y BundledFile) int { return frameworkRank(x.Path) - frameworkRank(y.Path) })
	return b
}

func frameworkRank(name string) int {
	if strings.HasPrefix(name, "System.") || strings.HasPrefix(name, "Microsoft.") {
		return 1
	}
	return 0
}

// mainAssembly is the one that the bundle's configuration is named after.
func (b *Bundle) mainAssembly() string {
	for _, suffix := range [...]string{".runtimeconfig.json", ".deps.json"} {
		for _, f := range b.Files {
			if name, ok := strings.CutSuffix(f.Path, suffix); ok {
				return name + ".dll"
			}
		}
	}
	if i := slices.IndexFunc(b.Files, func(f BundledFile) bool { return f.Type == "assembly" }); i >= 0 {
		return b.Files[i].Path
	}
	return ""
}

func (b *Bundle) open(data []byte, name string) (*Assembly, error) {
	if name == "" {
		name = b.mainAssembly()
	}
	i := slices.IndexFunc(b.Files, func(f BundledFile) bool { return f.Path == name })
	if i < 0 {
		i = slices.IndexFunc(b.Files, func(f BundledFile) bool {
			return strings.EqualFold(f.Path, name) || strings.EqualFold(f.Path, name+".dll")
		})
	}
	if i < 0 {
		return nil, fmt.Errorf("%w in the bundle: %.200q", ErrNoEntry, name)
	}
	b.Chosen = b.Files[i].Path
	a, err := b.Files[i].assembly(data)
	if err != nil {
		return nil, fmt.Errorf("%.200q in the bundle: %w", b.Chosen, err)
	}
	return a, nil
}

func (f BundledFile) assembly(bundle []byte) (*Assembly, error) {
	data, err := f.content(bundle)
	if err != nil {
		return nil, err
	}
	img, err := image.Load(data, image.Options{})
	if err != nil {
		return nil, err
	}
	return load(img)
}

func (f BundledFile) content(bundle []byte) ([]byte, error) {
	r := md.Reader{Rest: bundle}
	r.Bytes(f.Offset)
	var data []byte
	switch {
	case f.CompressedSize == 0:
		data = r.Bytes(f.Size)
	case f.Size > MaxBundledBytes:
		return nil, fmt.Errorf("it unpacks to %d bytes, and the limit is %d", f.Size, MaxBundledBytes)
	default:
		var err error
		if data, err = io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(r.Bytes(f.CompressedSize))), int64(f.Size)+1)); err != nil {
			return nil, fmt.Errorf("it cannot be unpacked: %w", err)
		}
	}
	if uint64(len(data)) != f.Size {
		return nil, fmt.Errorf("its %d bytes are not all there, or not all it holds", f.Size)
	}
	return data, nil
}
