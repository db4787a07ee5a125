package image

import "slices"

// compactEntry starts a run of code with one compact encoding.
type compactEntry struct{ offset, encoding uint64 }

func (m *machoFile) unwind() []Unwind {
	const notFunctionStart, hasLSDA = 1 << 31, 1 << 30
	img := m.img
	var out []Unwind
	// In an object the frames hold symbol differences that only a linker resolves.
	if s := img.Section("__eh_frame"); s != nil && img.Kind != Object {
		out = img.frames(s.Address, s.Size).all()
	}
	entries, lsdas := m.compactEntries(img.view(img.SectionData(img.Section("__unwind_info"))))
	starts := m.functionStarts()
	for i := 0; i+1 < len(entries); i++ {
		e := entries[i]
		u := Unwind{Range: Range{img.Base + e.offset, img.Base + entries[i+1].offset}, Fragment: e.encoding&notFunctionStart != 0, Coarse: true}
		code := img.CodeAt(u.Start)
		if e.encoding == 0 || code == nil {
			continue
		}
		u.End = min(u.End, code.End)
		// The linker folds neighbours that unwind alike into one entry.
		if next, _ := slices.BinarySearch(starts, u.Start+1); next < len(starts) {
			u.End = min(u.End, starts[next])
		}
		if lsda := lsdas[e.offset]; e.encoding&hasLSDA != 0 && lsda != 0 {
			u.handlers = img.Base + lsda
		}
		out = append(out, u) // after the exact entries of __eh_frame, so that those win
	}
	return out
}

// compactEntries flattens the two-level table, and ends it with the sentinel.
func (m *machoFile) compactEntries(v view) (entries []compactEntry, lsdas map[uint64]uint64) {
	const indexSize, regular, compressed = 12, 2, 3
	index := v.sub(v.u32(20), indexSize*v.u32(24))
	if v.u32(0) != 1 || !index.has(0, indexSize) {
		return nil, nil
	}
	common, last := v.sub(v.u32(4), 4*v.u32(8)), index.from(index.len()-indexSize)
	lsdas = map[uint64]uint64{}
	for table := v.sub(index.u32(8), last.u32(8)-index.u32(8)); table.has(0, 8); table = table.from(8) {
		lsdas[table.u32(0)] = table.u32(4)
	}
	for ; index.has(0, 2*indexSize); index = index.from(indexSize) {
		page := v.from(index.u32(4))
		list := page.from(page.u16(4))
		if page.u32(0) != regular && page.u32(0) != compressed || uint64(len(entries))+page.u16(6) > v.len()/4 {
			m.img.note("the compact unwind table is malformed; some of it is left out")
			break
		}
		for i := range page.u16(6) {
			if page.u32(0) == regular {
				entries = append(entries, compactEntry{list.u32(8 * i), list.u32(8*i + 4)})
				continue
			}
			at := 4 * (list.u32(4*i) >> 24)
			e := compactEntry{index.u32(0) + list.u32(4*i)&0xffffff, common.u32(at)}
			if at >= common.len() {
				e.encoding = page.u32(page.u16(8) + at - common.len())
			}
			entries = append(entries, e)
		}
	}
	return append(entries, compactEntry{offset: index.u32(0)}), lsdas
}

func (m *machoFile) landingPads(u Unwind) []LandingPad { return m.img.callSites(u) }
