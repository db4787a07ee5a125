package program

import (
	"cmp"
	"slices"
	"sort"
)

// Lengths, in characters, of the shortest text that counts when nothing refers to it.
const (
	shortestString       = 4
	shortestUnterminated = 12
	shortestWideString   = 5
)

// use is a reference to data that may be text.
type use struct {
	addr   uint64
	length uint32 // of a counted string, or 0
}

func (j *job) findStrings() error {
	p := j.p
	uses := j.textUses()
	var ranges []Range
	for _, r := range p.dataRanges() {
		ranges = append(ranges, j.result.outsideFunctions(r)...)
	}
	tasks := p.batchText(ranges)
	found := make([][]String, len(tasks))
	err := j.each("finding strings", len(tasks), func(_ *walker, i int) {
		s := scanner{p: p}
		for _, r := range tasks[i] {
			s.uses = uses[sort.Search(len(uses), func(i int) bool { return uses[i].addr >= r.Start }):]
			s.scan(r)
		}
		found[i] = s.found
	})
	j.result.Strings = slices.Concat(found...)
	return err
}

// textUses returns, sorted, the addresses outside code that are taken or stored.
func (j *job) textUses() []use {
	var all []use
	for _, batch := range append(j.batches, j.pointers) {
		for _, ref := range batch {
			if ref.Kind != RefAddress && ref.Kind != RefPointer {
				continue
			}
			if r := j.p.mem.codeRegion(ref.To); r == nil || r.inferred {
				all = append(all, use{ref.To, ref.Length})
			}
		}
	}
	var uses []use
	for _, i := range radixOrder(len(all), func(i int) uint64 { return all[i].addr }) {
		if n := len(uses); n > 0 && uses[n-1].addr == all[i].addr {
			uses[n-1].length = max(uses[n-1].length, all[i].length)
		} else {
			uses = append(uses, all[i])
		}
	}
	return uses
}

// outsideFunctions returns what is left of r without the functions in it.
func (a *Analysis) outsideFunctions(r Range) (rest []Range) {
	i := sort.Search(len(a.owners), func(i int) bool { return a.owners[i].End > r.Start })
	for ; i < len(a.owners) && a.owners[i].Start < r.End; i++ {
		if a.owners[i].Start > r.Start {
			rest = append(rest, Range{r.Start, a.owners[i].Start})
		}
		r.Start = max(r.Start, a.owners[i].End)
	}
	if r.Start < r.End {
		rest = append(rest, r)
	}
	return rest
}

// batchText groups ranges into tasks, cutting a long one only where no text can span the cut.
func (p *Program) batchText(ranges []Range) [][]Range {
	const target = 256 << 10
	var parts []Range
	for _, r := range ranges {
		b := p.img.Bytes(r.Start)[:r.End-r.Start]
		for from, at := 0, target; ; at++ {
			if at+2 >= len(b) {
				parts = append(parts, Range{r.Start + uint64(from), r.End})
				break
			}
			if b[at]|b[at-1]|b[at-2]|b[at-3] == 0 || at-from >= 16*target {
				parts = append(parts, Range{r.Start + uint64(from), r.Start + uint64(at)})
				from, at = at, at+target
			}
		}
	}
	return batchRanges(parts, ^uint64(0))
}

// scanner finds the strings of some data.
type scanner struct {
	p     *Program
	uses  []use // from the scan's position on
	found []String
	// judged is the end of the last run of would-be UTF-16 that was turned down.
	judged uint64
}

// nextUse returns the first use at or after addr.
func (s *scanner) nextUse(addr uint64) use {
	for len(s.uses) > 0 && s.uses[0].addr < addr {
		s.uses = s.uses[1:]
	}
	if len(s.uses) == 0 {
		return use{addr: ^uint64(0)}
	}
	return s.uses[0]
}

func (s *scanner) scan(r Range) {
	all := s.p.img.Bytes(r.Start)[:r.End-r.Start]
	for at := 0; at < len(all); {
		if all[at] == 0 {
			at++
			continue
		}
		addr, b := r.Start+uint64(at), all[at:min(len(all), at+maxStringSize)]
		size := textLength(b)
		if size < 3 || s.nextUse(addr).addr == addr {
			if wide := s.wide(addr, b, size); wide > 0 {
				at += wide
				continue
			}
		}
		if size > 0 {
			s.narrow(addr, b, size, at == 0 || all[at-1] == 0)
		}
		at += max(size, 1)
	}
}

// wide takes the UTF-16 string at addr, if there is one, and returns its size.
func (s *scanner) wide(addr uint64, b []byte, narrow int) int {
	if addr%2 != 0 || len(b) < 4 || narrow > 2 {
		return 0
	}
	if s.nextUse(addr).addr == addr && addr >= s.judged {
		if text, ok := s.p.terminatedAt(addr); ok && text.Encoding == UTF16 {
			s.found = append(s.found, text)
			return int(text.Size)
		}
		const worthRemembering = 64
		if size := wideLength(b); size > worthRemembering {
			s.judged = addr + uint64(size)
		}
	}
	size := 0
	for size+1 < len(b) && b[size+1] == 0 && isTextByte(b[size]) {
		size += 2
	}
	if size < 2*shortestWideString {
		return 0
	}
	if whole := wideLength(b[:min(len(b), 4*size)]); endsWide(b, whole) {
		size = whole
	}
	text := wideString(addr, b[:size], endsWide(b, size))
	// Only Windows has much UTF-16. Elsewhere, tables of small numbers far outnumber it.
	sure := s.p.img.OS == "windows" || text.Terminated && hasWord(text.Text)
	if sure && !isWideTable(b[:size]) && readsAsText([]byte(text.Text)) {
		s.found = append(s.found, text)
	}
	return size
}

// hasWord reports whether text has a run of lower-case letters that reads as a word.
func hasWord(text string) bool {
	run, vowels, falls := 0, 0, 0
	for i := range len(text) {
		c := text[i]
		if c < 'a' || c > 'z' {
			run, vowels, falls = 0, 0, 0
			continue
		}
		if run++; c == 'a' || c == 'e' || c == 'i' || c == 'o' || c == 'u' {
			vowels++
		}
		if run > 1 && c+2 < text[i-1] {
			falls++
		}
		if run >= 4 && vowels > 0 && falls > 0 && vowels < run {
			return true
		}
	}
	return false
}

// narrow takes the strings in a run of size bytes of text at the start of b.
func (s *scanner) narrow(addr uint64, b []byte, size int, afterZero bool) {
	end, terminated := addr+uint64(size), size < len(b) && b[size] == 0
	if size < shortestString && s.nextUse(addr).addr >= end {
		return
	}
	text := func(from, to uint64) []byte { return b[from-addr : to-addr] }
	at := addr
	if s.p.language() != dialectC {
		if at = s.cut(addr, end, text); at != addr {
			afterZero = false
		}
	}
	// Bytes that happen to be printable often come just before a string.
	first := s.nextUse(at).addr
	if first > at && first < end && !afterZero && !readsAsText(text(at, first)) {
		at = first
	}
	switch n := int(end - at); {
	case n == 0:
	case terminated && first == at && s.p.language() != dialectGo:
		if found, ok := s.p.terminatedAt(at); ok {
			s.found = append(s.found, found)
		}
	case n < shortestString || n < shortestUnterminated && !terminated || n < 8 && !afterZero:
	case n < 8 && s.isPointer(at):
	case readsAsText(text(at, end)) && (terminated || hasWord(string(text(at, end)))):
		s.add(at, text(at, end), terminated)
	}
}

func (s *scanner) isPointer(addr uint64) bool {
	size := uint64(s.p.ptrSize)
	ptr, ok := s.p.img.Pointer(addr - addr%size)
	return ok && (ptr.Relocated || size == 8 && ptr.Target > 0xffff && s.p.mem.mapped(ptr.Target))
}

func (s *scanner) add(addr uint64, text []byte, terminated bool) {
	s.found = append(s.found, String{Addr: addr, Text: string(text), Size: uint32(len(text)), Terminated: terminated})
}

// cut takes the counted strings of a run, and the text between them, and
// returns where the last one ends.
func (s *scanner) cut(at, end uint64, text func(from, to uint64) []byte) uint64 {
	s.nextUse(at)
	n, _ := slices.BinarySearchFunc(s.uses, end, func(u use, end uint64) int { return cmp.Compare(u.addr, end) })
	uses := s.uses[:n]
	if !slices.ContainsFunc(uses, func(u use) bool { return u.length > 0 }) {
		return at
	}
	for i, u := range uses {
		if u.addr < at {
			continue
		}
		if between := text(at, u.addr); len(between) >= shortestString && readsAsText(between) {
			s.add(at, between, false)
		}
		next := end
		if i+1 < len(uses) {
			next = uses[i+1].addr
		}
		switch at = u.addr; {
		case u.length > 0:
			// Strings do not overlap, so one that is known to start next ends this one.
			if i+1 == len(uses) || uses[i+1].length == 0 {
				next = end
			}
			next = min(next, at+uint64(u.length))
		case next == end:
			return at
		}
		s.add(at, text(at, next), false)
		at = next
	}
	return at
}
