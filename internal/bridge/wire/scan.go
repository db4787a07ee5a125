package wire

import (
	"encoding/binary"
	"math/bits"
)

// maxDepth bounds nesting, and so the scanner's stack.
const maxDepth = 10000

// scanner checks JSON and notes where a message's routing fields lie, in one
// pass that allocates nothing. A general decoder would cost more than the rest
// of a relayed call. Each method takes the offset of a value and returns the
// offset after it, or bad.
type scanner struct {
	data  []byte
	msg   *Message
	depth int
}

const bad = -1

func (s *scanner) space(i int) int {
	for ; i < len(s.data); i++ {
		if c := s.data[i]; c == '\n' || c == '\r' {
			s.msg.multiline = true
		} else if c != ' ' && c != '\t' {
			break
		}
	}
	return i
}

// at returns the byte at i, or 0 past the end.
func (s *scanner) at(i int) byte {
	if i < len(s.data) {
		return s.data[i]
	}
	return 0
}

func (s *scanner) value(i int, in place) int {
	switch s.at(i) {
	case '"':
		return s.text(i)
	case '{':
		return s.list(i, '}', in)
	case '[':
		return s.list(i, ']', elsewhere)
	case 't':
		return s.word(i, "true")
	case 'f':
		return s.word(i, "false")
	case 'n':
		return s.word(i, "null")
	}
	return s.number(i)
}

// list scans an object or an array.
func (s *scanner) list(i int, closer byte, in place) int {
	if i = s.space(i + 1); s.at(i) == closer {
		return i + 1
	}
	if s.depth++; s.depth > maxDepth {
		return bad
	}
	for {
		if closer == '}' {
			i = s.member(i, in)
		} else {
			i = s.value(i, elsewhere)
		}
		if i == bad {
			return bad
		}
		switch i = s.space(i); s.at(i) {
		case ',':
			i = s.space(i + 1)
		case closer:
			s.depth--
			return i + 1
		default:
			return bad
		}
	}
}

func (s *scanner) member(i int, in place) int {
	if s.at(i) != '"' {
		return bad
	}
	keyEnd := s.text(i)
	if keyEnd == bad {
		return bad
	}
	colon := s.space(keyEnd)
	if s.at(colon) != ':' {
		return bad
	}
	start := s.space(colon + 1)
	if in == elsewhere {
		return s.value(start, elsewhere)
	}
	field, inner := s.msg.field(in, unquote(s.data[i:keyEnd]))
	end := s.value(start, inner)
	if field != nil && end != bad {
		s.msg.ambiguous = s.msg.ambiguous || field.Present()
		*field = Span{start, end}
	}
	return end
}

func (s *scanner) text(i int) int {
	for i++; ; {
		i = skipPlain(s.data, i)
		switch c := s.at(i); {
		case c == '"':
			return i + 1
		case c < ' ':
			return bad
		case c != '\\':
			i++
		default:
			if i = s.escape(i + 1); i == bad {
				return bad
			}
		}
	}
}

// skipPlain passes, eight bytes at a time, over ordinary text and the commonest
// escapes. It stops before anything else, and may stop early near the end.
func skipPlain(data []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+9 <= len(data); i += 8 {
		chunk := data[i : i+9]
		w := binary.LittleEndian.Uint64(chunk)
		// Flipping one bit puts the quote just above the control characters. A
		// borrow may mark a later byte wrongly, which only makes the scan stop there.
		found := ((w ^ ones*0x02 - ones*0x21) | (w ^ ones*'\\' - ones)) &^ w & highs
		for found != 0 {
			at := bits.TrailingZeros64(found) >> 3 & 7
			if next := chunk[at+1]; chunk[at] != '\\' || next != '"' && next != 'n' && next != '\\' && next != 't' {
				return i + at
			}
			if found &^= 0xffff << (at * 8); at == 7 {
				i++
			}
		}
	}
	return i
}

func (s *scanner) escape(i int) int {
	switch s.at(i) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 1
	case 'u':
		for k := i + 1; k <= i+4; k++ {
			if c := s.at(k); c-'0' > 9 && c|0x20-'a' > 5 {
				return bad
			}
		}
		return i + 5
	}
	return bad
}

func (s *scanner) word(i int, word string) int {
	if end := i + len(word); end <= len(s.data) && string(s.data[i:end]) == word {
		return end
	}
	return bad
}

func (s *scanner) number(i int) int {
	if s.at(i) == '-' {
		i++
	}
	if s.at(i) == '0' {
		i++
	} else if i = s.digits(i); i == bad {
		return bad
	}
	if s.at(i) == '.' {
		if i = s.digits(i + 1); i == bad {
			return bad
		}
	}
	if s.at(i)|0x20 != 'e' {
		return i
	}
	if i++; s.at(i) == '+' || s.at(i) == '-' {
		i++
	}
	return s.digits(i)
}

func (s *scanner) digits(i int) int {
	start := i
	for s.at(i)-'0' <= 9 {
		i++
	}
	if i == start {
		return bad
	}
	return i
}
