package image

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// Range is the addresses from Start up to, but not including, End.
type Range struct{ Start, End uint64 }

// Contains reports whether addr is in the range.
func (r Range) Contains(addr uint64) bool { return r.Start <= addr && addr < r.End }

// span returns the size bytes at addr, stopping at the top of the address space.
func span(addr, size uint64) Range { return Range{addr, addr + min(size, math.MaxUint64-addr)} }

// Perm is what a program may do with memory.
type Perm uint8

// The permissions.
const (
	Exec Perm = 1 << iota
	Write
	Read
)

// String returns the permissions as in "r-x".
func (p Perm) String() string {
	return [...]string{"---", "--x", "-w-", "-wx", "r--", "r-x", "rw-", "rwx"}[p&7]
}

// Segment is a part of the file as the loader sees it. A PE has one for its
// headers and one for each section.
type Segment struct {
	Name             string // for ELF its type, as in LOAD
	Address, Size    uint64
	Offset, FileSize uint64
	Perm             Perm
	Loaded           bool // it is mapped, rather than describing part of another
}

// Section is a part of the file as the linker saw it.
type Section struct {
	Name             string
	Segment          string // Mach-O only
	Type             string // in the format's own words, as in PROGBITS
	Address, Size    uint64
	Offset, FileSize uint64
	Perm             Perm // Exec only if it holds instructions
	Loaded           bool
	Stub             bool // it holds only jumps to imports
}

// Slice is one architecture of a universal file.
type Slice struct {
	Architecture string
	Machine      string
	Offset, Size uint64
	Selected     bool
}

// CodeRange is file-backed memory that may hold instructions.
type CodeRange struct {
	Range
	Stub     bool   // it holds only jumps to imports: a PLT, Mach-O stubs and their helper
	StubSize uint64 // the size of each, when the file says
	Inferred bool   // it is an executable segment, and may hold headers and data too
}

// Region is mapped memory. Bytes is its start; the rest, up to End, is zero.
type Region struct {
	Range
	Bytes  []byte
	Offset uint64
	Perm   Perm
	// Synthetic memory stands in for what a linker would add to an Object. It has no Offset.
	Synthetic bool
}

// mapSegments maps the loaded segments. Where two overlap, the one that starts later wins.
func (img *Image) mapSegments(data []byte) {
	file := img.view(data)
	var regions []Region
	for _, s := range img.Segments {
		if !s.Loaded || s.Size == 0 {
			continue
		}
		r := Region{Range: span(s.Address, s.Size), Offset: s.Offset, Perm: s.Perm}
		want := min(s.FileSize, r.End-r.Start)
		r.Bytes = file.sub(s.Offset, want).b
		if got := uint64(len(r.Bytes)); got < want {
			img.note("the file is truncated: %d of the %d bytes of segment %q at %#x are missing", want-got, want, s.Name, s.Address)
			r.End = r.Start + got // what is missing is unknown, not zero
		}
		regions = append(regions, r)
	}
	img.regions = img.limitAliases(disjoint(regions))
}

func disjoint(regions []Region) []Region {
	slices.SortStableFunc(regions, func(a, b Region) int { return cmp.Compare(a.Start, b.Start) })
	var out, open []Region
	var at uint64
	// emit maps the open regions, innermost first, up to limit.
	emit := func(limit uint64) {
		for len(open) > 0 && at < limit {
			top := open[len(open)-1]
			if top.End <= at {
				open = open[:len(open)-1]
				continue
			}
			end := min(top.End, limit)
			part := view{b: top.Bytes}.sub(at-top.Start, end-at).b
			out = append(out, Region{Range{at, end}, part, top.Offset + at - top.Start, top.Perm, false})
			at = end
		}
	}
	for _, r := range regions {
		emit(r.Start)
		open, at = append(open, r), r.Start
	}
	emit(math.MaxUint64)
	return out
}

// limitAliases keeps whoever walks all of memory from being handed the same
// bytes thousands of times.
func (img *Image) limitAliases(regions []Region) []Region {
	budget := 4*len(img.Data) + 1<<20
	for i, r := range regions {
		if budget -= len(r.Bytes); budget < 0 {
			img.note("segments map the file many times over; those from %#x on are left out", r.Start)
			return regions[:i]
		}
	}
	return regions
}

// Regions returns mapped memory, sorted and without overlaps.
func (img *Image) Regions() []Region { return img.regions }

// RegionAt returns the region that holds addr, or nil.
func (img *Image) RegionAt(addr uint64) *Region {
	lo, hi := 0, len(img.regions)
	for lo < hi {
		mid := int(uint(lo+hi) >> 1)
		switch r := &img.regions[mid]; {
		case addr < r.Start:
			hi = mid
		case addr >= r.End:
			lo = mid + 1
		default:
			return r
		}
	}
	return nil
}

// Bytes returns the file's bytes from addr to the end of their region, or nil
// if addr is unmapped or zero-filled. Only an Object has relocations applied.
func (img *Image) Bytes(addr uint64) []byte {
	if r := img.RegionAt(addr); r != nil && addr-r.Start < uint64(len(r.Bytes)) {
		return r.Bytes[addr-r.Start:]
	}
	return nil
}

// Mapped reports whether addr is in memory, from the file or zero-filled.
func (img *Image) Mapped(addr uint64) bool { return img.RegionAt(addr) != nil }

// ZeroFilled returns the memory that has no bytes in the file.
func (img *Image) ZeroFilled() []Range {
	var out []Range
	for _, r := range img.regions {
		if start := r.Start + uint64(len(r.Bytes)); start < r.End {
			out = append(out, Range{start, r.End})
		}
	}
	return out
}

// ReadOnly reports whether addr is mapped and cannot change once the loader is done.
func (img *Image) ReadOnly(addr uint64) bool {
	r := img.RegionAt(addr)
	return r != nil && (r.Perm&Write == 0 || covers(img.relro, addr))
}

// Offset returns where in the file the byte at addr is.
func (img *Image) Offset(addr uint64) (uint64, bool) {
	r := img.RegionAt(addr)
	if img.Bytes(addr) == nil || r.Synthetic {
		return 0, false
	}
	return r.Offset + addr - r.Start, true
}

// Address returns the lowest address at which the file's byte at offset is mapped.
func (img *Image) Address(offset uint64) (uint64, bool) {
	for _, r := range img.regions {
		if !r.Synthetic && offset >= r.Offset && offset-r.Offset < uint64(len(r.Bytes)) {
			return r.Start + offset - r.Offset, true
		}
	}
	return 0, false
}

// Section returns the first section with one of the names, or nil.
func (img *Image) Section(names ...string) *Section {
	for i := range img.Sections {
		if slices.Contains(names, img.Sections[i].Name) {
			return &img.Sections[i]
		}
	}
	return nil
}

// SectionAt returns the loaded section that holds addr, or nil.
func (img *Image) SectionAt(addr uint64) *Section {
	for i := range img.Sections {
		if s := &img.Sections[i]; s.Loaded && span(s.Address, s.Size).Contains(addr) {
			return s
		}
	}
	return nil
}

// SectionData returns what the file holds of s, which may be nil.
func (img *Image) SectionData(s *Section) []byte {
	if s == nil {
		return nil
	}
	if img.Kind == Object && s.Loaded {
		return img.at(s.Address).sub(0, s.FileSize).b
	}
	return img.view(img.Data).sub(s.Offset, s.FileSize).b
}

// Code returns the ranges that may hold instructions, sorted and without
// overlaps: executable sections, or segments when sections are absent or false.
func (img *Image) Code() []CodeRange { return img.code }

// CodeAt returns the range of Code that holds addr, or nil.
func (img *Image) CodeAt(addr uint64) *CodeRange {
	i := sort.Search(len(img.code), func(i int) bool { return img.code[i].End > addr })
	if i < len(img.code) && img.code[i].Start <= addr {
		return &img.code[i]
	}
	return nil
}

// IsCode reports whether addr is in Code.
func (img *Image) IsCode(addr uint64) bool { return img.CodeAt(addr) != nil }

// setCode keeps the file-backed part of each range. It falls back on the
// executable segments if that leaves nothing, or leaves out the entry.
func (img *Image) setCode(ranges []CodeRange) {
	slices.SortStableFunc(ranges, func(a, b CodeRange) int { return cmp.Compare(a.Start, b.Start) })
	var end uint64
	for _, c := range ranges {
		c.Start = max(c.Start, end)
		if c.End = min(c.End, c.Start+uint64(len(img.Bytes(c.Start)))); c.Start < c.End {
			img.code, end = append(img.code, c), c.End
		}
	}
	lostEntry := img.HasEntry && img.Bytes(img.Entry) != nil && !img.IsCode(img.Entry)
	if len(img.code) > 0 && !lostEntry || img.Kind == DebugInfo {
		return
	}
	if len(img.code) > 0 {
		img.note("no executable section holds the entry point; whole segments are taken as code")
	}
	img.code = nil
	for _, r := range img.regions {
		if len(r.Bytes) > 0 && (r.Perm&Exec != 0 || lostEntry && r.Contains(img.Entry)) {
			img.code = append(img.code, CodeRange{Range: span(r.Start, uint64(len(r.Bytes))), Inferred: true})
		}
	}
}

// merged sorts ranges, joins those that touch, and drops the empty.
func merged(ranges []Range) []Range {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	out := ranges[:0]
	for _, r := range ranges {
		if n := len(out); n > 0 && r.Start <= out[n-1].End {
			out[n-1].End = max(out[n-1].End, r.End)
		} else if r.Start < r.End {
			out = append(out, r)
		}
	}
	return out
}

// covers reports whether one of the merged ranges holds addr.
func covers(ranges []Range, addr uint64) bool {
	i := sort.Search(len(ranges), func(i int) bool { return ranges[i].End > addr })
	return i < len(ranges) && ranges[i].Start <= addr
}

// DataInCode returns the parts of Code that the file marks as data, sorted.
func (img *Image) DataInCode() []Range {
	return img.inCode.Get(func() []Range { return merged(img.reader.dataInCode()) })
}
