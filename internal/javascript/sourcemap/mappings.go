package sourcemap

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// Segment maps a generated position to an original one. All count from 0.
type Segment struct {
	Line, Column int32
	// Source indexes the map's sources; -1 marks code that has no original.
	Source                       int32
	OriginalLine, OriginalColumn int32
}

// Segments are in order of generated position.
type Segments []Segment

// Segments decodes the mappings of all sections.
func (m *Map) Segments() Segments {
	var all Segments
	for _, s := range m.sections {
		for _, seg := range Decode(s.mappings) {
			if seg.Line == 0 {
				seg.Column += int32(s.column)
			}
			seg.Line += int32(s.line)
			if seg.Source < 0 || int(seg.Source) >= s.count || seg.OriginalLine < 0 || seg.OriginalColumn < 0 {
				seg.Source = -1
			} else {
				seg.Source += int32(s.first)
			}
			all = append(all, seg)
		}
	}
	slices.SortStableFunc(all, func(a, b Segment) int { return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column)) })
	return all
}

// Decode reads mappings, and passes over any segment that is malformed.
func Decode(mappings string) Segments {
	var out Segments
	var state Segment
	for line := range strings.SplitSeq(mappings, ";") {
		state.Column = 0
		for text := range strings.SplitSeq(line, ",") {
			fields, n := decodeFields(text)
			if n == 0 {
				continue
			}
			state.Column += fields[0]
			if n < 4 {
				out = append(out, Segment{Line: state.Line, Column: state.Column, Source: -1})
				continue
			}
			state.Source += fields[1]
			state.OriginalLine += fields[2]
			state.OriginalColumn += fields[3]
			out = append(out, state)
		}
		state.Line++
	}
	return out
}

// decodeFields reads the base64 VLQs of one segment.
func decodeFields(text string) (fields [5]int32, n int) {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	value, shift := int64(0), 0
	for i := 0; i < len(text) && n < len(fields); i++ {
		digit := strings.IndexByte(alphabet, text[i])
		if digit < 0 || shift > 35 {
			return fields, 0
		}
		value |= int64(digit&31) << shift
		if shift += 5; digit&32 != 0 {
			continue
		}
		if fields[n] = int32(value >> 1); value&1 != 0 {
			fields[n] = -fields[n]
		}
		n, value, shift = n+1, 0, 0
	}
	return fields, n
}

// Find returns the segment that covers a generated position, if it has an original.
func (s Segments) Find(line, column int) (Segment, bool) {
	i := sort.Search(len(s), func(i int) bool {
		return int(s[i].Line) > line || int(s[i].Line) == line && int(s[i].Column) > column
	}) - 1
	if i < 0 || int(s[i].Line) != line || s[i].Source < 0 {
		return Segment{}, false
	}
	return s[i], true
}
