package program

import (
	"bytes"
	"encoding/binary"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// maxStringSize is the most bytes in one string. Longer text is cut into several.
const maxStringSize = 64 << 10

// StringAt returns the terminated string that starts at addr, which may be in
// the middle of a longer one. It is lenient, as suits an address that code uses.
func (p *Program) StringAt(addr uint64) (String, bool) {
	if a := p.Analysis(); a != nil {
		if s := a.StringContaining(addr); s != nil && s.Addr == addr {
			return *s, true
		}
	}
	return p.terminatedAt(addr)
}

// StringFor returns the string that a reference is to, if it is to one.
func (p *Program) StringFor(ref Ref) (String, bool) {
	if ref.Kind != RefAddress && ref.Kind != RefPointer {
		return String{}, false
	}
	if s, ok := p.countedAt(ref.To, uint64(ref.Length)); ok || p.language() == dialectGo {
		return s, ok
	}
	return p.terminatedAt(ref.To)
}

// mayHoldText rules out the code that the file declares, and tables of pointers.
func (p *Program) mayHoldText(addr uint64) bool {
	if r := p.mem.codeRegion(addr); r != nil && (!r.inferred || p.extentAt(addr) != nil) {
		return false
	}
	return addr != p.img.Base && p.img.RelocationAt(addr) == nil
}

func (p *Program) terminatedAt(addr uint64) (String, bool) {
	b := p.img.Bytes(addr)
	b = b[:min(len(b), maxStringSize)]
	narrow, wide := textLength(b), 0
	// Short strings packed together can read as ideographs.
	packed := narrow == 2 && len(b) > 2 && b[2] == 0
	if addr%2 == 0 && narrow < 3 && !packed {
		wide = wideLength(b)
	}
	shortestWide := 6
	if p.img.OS == "windows" {
		shortestWide = 4
	}
	switch {
	case wide >= shortestWide && endsWide(b, wide) && !isWideTable(b[:wide]) && p.mayHoldText(addr):
		return wideString(addr, b[:wide], true), true
	case narrow == 0 || narrow == len(b) || b[narrow] != 0:
		return String{}, false
	case narrow < 4 && !p.mayBeShortString(addr, b, narrow) || !p.mayHoldText(addr):
		return String{}, false
	}
	return String{Addr: addr, Text: string(b[:narrow]), Size: uint32(narrow), Terminated: true}, true
}

// mayBeShortString tells "r" or "%s" from a small number in a variable or a table.
func (p *Program) mayBeShortString(addr uint64, b []byte, size int) bool {
	if !p.img.ReadOnly(addr) {
		return false
	}
	if addr%4 != 0 || len(b) < 8 || p.img.OS == "windows" && size > 1 {
		return true
	}
	// A number is padded with zeros, and another number follows it.
	first, second := binary.LittleEndian.Uint32(b), binary.LittleEndian.Uint32(b[4:])
	return first>>(8*size) != 0 || p.img.OS == "windows" && (second == 0 || textLength(b[4:8]) > 0) || textLength(b[4:8]) > 2
}

func isTextByte(c byte) bool {
	return c >= ' ' && c < 0x7f || c >= '\t' && c <= '\r' || c == 0x1b
}

// textLength returns how many bytes at the start of b are printable UTF-8.
func textLength(b []byte) int {
	i := 0
	for i < len(b) {
		if isTextByte(b[i]) {
			i++
			continue
		}
		if b[i] < 0xc2 {
			break
		}
		r, size := utf8.DecodeRune(b[i:])
		if size == 1 || !unicode.IsGraphic(r) && !unicode.Is(unicode.Cf, r) {
			break
		}
		i += size
	}
	return i
}

// wideLength returns how many bytes at the start of b are UTF-16 text in
// ASCII and at most one other script. Nearly any two bytes are some character,
// so one script is all that can be told from noise.
func wideLength(b []byte) int {
	var script *unicode.RangeTable
	i := 0
	for ; i+1 < len(b); i += 2 {
		r := rune(binary.LittleEndian.Uint16(b[i:]))
		if r < 0x80 {
			if !isTextByte(byte(r)) {
				break
			}
			continue
		}
		if i > 0 && (r == '©' || r == '®' || r == '°' || r >= '‐' && r <= '…' || r >= '、' && r <= '』' || r >= '！' && r <= '？') {
			continue
		}
		if utf16.IsSurrogate(r) && i > 0 && i+3 < len(b) && unicode.IsGraphic(utf16.DecodeRune(r, rune(binary.LittleEndian.Uint16(b[i+2:])))) {
			i += 2
			continue
		}
		of := scriptOf(r)
		if of == nil || script != nil && of != script {
			break
		}
		script = of
	}
	return i
}

func scriptOf(r rune) *unicode.RangeTable {
	switch {
	case r >= 0xc0 && r < 0x180:
		return unicode.Latin
	case r >= 0x386 && r < 0x3cf:
		return unicode.Greek
	case r >= 0x400 && r < 0x460:
		return unicode.Cyrillic
	case r >= 0x5d0 && r < 0x5eb:
		return unicode.Hebrew
	case r >= 0x621 && r < 0x653:
		return unicode.Arabic
	case r >= 0x3041 && r < 0x30ff, r >= 0x4e00 && r < 0x9fa6:
		return unicode.Han
	case r >= 0xac00 && r < 0xd7a4:
		return unicode.Hangul
	}
	return nil
}

func endsWide(b []byte, size int) bool { return size+1 < len(b) && b[size] == 0 && b[size+1] == 0 }

// isWideTable reports whether would-be UTF-16 is more like a table of 16-bit
// numbers: it keeps rising, repeats itself, or has few letters.
func isWideTable(b []byte) bool {
	n := len(b) / 2
	if n < 4 && b[1] >= 0x30 && b[len(b)-1] == 0 {
		return true // a pointer or a float, whose bytes make ideographs
	}
	rising, letters, same, last := 0, 0, 0, rune(0)
	for i := range n {
		r := rune(binary.LittleEndian.Uint16(b[2*i:]))
		if r > last && r-last < 8 {
			rising++
		} else if r == last {
			same++
		}
		if unicode.IsLetter(r) || r == '%' || r == '\\' || r == ' ' {
			letters++
		}
		last = r
	}
	return n >= 4 && ((rising+same)*4 >= n*3 && n < 10 || same*2 > n || letters == 0)
}

func wideString(addr uint64, b []byte, terminated bool) String {
	units := make([]uint16, len(b)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(b[2*i:])
	}
	return String{Addr: addr, Text: string(utf16.Decode(units)), Size: uint32(len(b)), Encoding: UTF16, Terminated: terminated}
}

// readsAsText judges bytes that nothing refers to. Words keep to one kind of
// character for a while; the bytes of numbers and code do not.
func readsAsText(b []byte) bool {
	const (
		lower = iota
		upper
		digit
		space
		common
		rare
	)
	kindOf := func(c byte) int {
		switch {
		case c >= 'a' && c <= 'z' || c >= 0x80:
			return lower
		case c >= 'A' && c <= 'Z':
			return upper
		case c >= '0' && c <= '9':
			return digit
		case c == ' ' || c == '\n':
			return space
		case bytes.IndexByte([]byte("_-./:%,'()\\=\""), c) >= 0:
			return common
		}
		return rare
	}
	letters, odd, steps, foreign, last := 0, 0, 0, 0, space
	for i, c := range b {
		kind := kindOf(c)
		switch {
		case kind == rare, kind == upper && last == lower, kind == lower && last == digit, kind == upper && last == digit:
			odd++
		case kind <= upper:
			letters++
		}
		if c >= 0x80 {
			foreign++
		}
		if i > 0 && c-b[i-1]+1 <= 2 {
			steps++
		}
		last = kind
	}
	switch n := len(b); {
	case n >= 32:
		return steps*10 < n*7 || bytes.Contains(b, []byte("abcdef")) || bytes.Contains(b, []byte("ABCDEF"))
	case n >= 12:
		return steps*10 < n*6 && odd*2 < n && letters > 1
	default:
		return steps*2 < n && odd*6 <= n && letters*2 >= n && (foreign == 0 || n > 8)
	}
}
