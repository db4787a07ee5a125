package program

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rea/internal/native/isa"
)

// Listing returns the instructions of fn: those of the entry's range first,
// then its other parts. Names, which may be nil, overrides the program's own;
// it returns "" for an address that it does not name.
func (p *Program) Listing(fn *Function, names func(addr uint64) string) []Line {
	l := lister{p: p, names: names, cases: caseNotes(fn)}
	lines := make([]Line, 0, fn.Instructions)
	var in isa.Inst
	for _, inEntryRange := range []bool{true, false} {
		for _, b := range fn.Blocks {
			if fn.Ranges[0].Contains(b.Start) != inEntryRange {
				continue
			}
			if b.LandingPad {
				l.cases[b.Start] = "landing pad"
			}
			for addr := b.Start; addr < b.End && p.arch.Decode(p.mem.codeAt(addr), addr, &in); addr += uint64(in.Len) {
				lines = append(lines, l.line(addr, p.mem.codeAt(addr)[:in.Len], refsFrom(fn.Refs, one(addr))))
			}
		}
	}
	return lines
}

// Disassemble returns up to count instructions from addr on, whether or not
// they are in a function. Bytes that are no instruction become lines of ".byte".
func (p *Program) Disassemble(addr uint64, count int, names func(addr uint64) string) []Line {
	if p.arch == nil {
		return nil
	}
	l := lister{p: p, names: names}
	t := tracker{p: p}
	var lines []Line
	var in isa.Inst
	for code := p.img.Bytes(addr); len(code) > 0 && len(lines) < count; {
		var line Line
		if p.arch.Decode(code, addr, &in) {
			line = l.line(addr, code[:in.Len], t.straightRefs(addr, &in))
		} else {
			line = Line{Addr: addr, Bytes: code[:min(len(code), int(p.align))]}
			line.Text = isa.Text{Mnemonic: ".byte", Operands: strings.ReplaceAll(fmt.Sprintf("% #x", line.Bytes), " ", ", ")}
		}
		lines = append(lines, line)
		addr, code = addr+uint64(len(line.Bytes)), code[len(line.Bytes):]
	}
	return lines
}

// straightRefs returns the references of an instruction that is read with no regard to the flow of control.
func (t *tracker) straightRefs(addr uint64, in *isa.Inst) (refs []Ref) {
	f := t.apply(in)
	if f.ok && f.anchored && in.Operand.Use != isa.TakePage && t.p.mem.mapped(f.addr) {
		kind := RefRead
		if in.Operand.Use == isa.TakeAddr {
			kind = RefAddress
		}
		refs = append(refs, Ref{From: addr, To: f.addr, Kind: kind})
	}
	if in.Traits&isa.HasImm != 0 && t.p.absolute && t.p.mayBeAddress(in.Imm) {
		refs = append(refs, Ref{From: addr, To: in.Imm, Kind: RefAddress})
	}
	if in.Flow == isa.Call {
		refs = append(refs, Ref{From: addr, To: in.Target, Kind: RefCall})
	}
	if in.Flow != isa.Next && in.Flow != isa.Branch {
		t.forget(^t.p.preserved)
	}
	return refs
}

// lister formats instructions.
type lister struct {
	p     *Program
	names func(addr uint64) string
	cases map[uint64]string
}

func (l *lister) name(addr uint64, refs []Ref) string {
	if l.names != nil {
		if name := l.names(addr); name != "" {
			return name
		}
	}
	if name := l.p.nameNear(addr); name != "" {
		return name
	}
	if l.p.mem.isCode(addr) && slices.ContainsFunc(refs, func(r Ref) bool { return r.To == addr && r.Kind.IsCall() }) {
		return subName(addr)
	}
	return ""
}

func (l *lister) line(addr uint64, code []byte, refs []Ref) Line {
	var printed []uint64
	text := l.p.arch.Format(code, addr, func(to uint64) string {
		isRef := slices.ContainsFunc(refs, func(r Ref) bool { return r.To == to })
		if !isRef && !l.isTarget(addr, code, to) {
			return "" // a page, or a number that happens to be an address
		}
		printed = append(printed, to)
		return l.name(to, refs)
	})
	var notes []string
	if note := l.cases[addr]; note != "" {
		notes = append(notes, note)
	}
	for _, ref := range refs {
		if note := l.note(ref, refs, slices.Contains(printed, ref.To)); note != "" {
			notes = append(notes, note)
		}
	}
	return Line{Addr: addr, Bytes: code, Text: text, Note: strings.Join(notes, "; ")}
}

// isTarget reports whether the instruction transfers control to, or through, to.
func (l *lister) isTarget(addr uint64, code []byte, to uint64) bool {
	var in isa.Inst
	return l.p.arch.Decode(code, addr, &in) && in.Flow != isa.Next && (in.Target == to || uint64(in.Operand.Disp) == to)
}

// noteLength is the most characters of a string that a note shows.
const noteLength = 160

func (l *lister) note(ref Ref, refs []Ref, printed bool) string {
	if ref.Kind == RefJumpTable {
		return fmt.Sprintf("jump table at %#x", ref.To)
	}
	if s, ok := l.p.StringFor(ref); ok {
		return quote(s)
	}
	if printed || ref.Kind == RefJump {
		return ""
	}
	if name := l.name(ref.To, refs); name != "" {
		return name
	}
	return fmt.Sprintf("%#x", ref.To)
}

func quote(s String) string {
	prefix, text, suffix := "", s.Text, ""
	if s.Encoding == UTF16 {
		prefix = "L"
	}
	if len(text) > noteLength {
		text, suffix = strings.ToValidUTF8(text[:noteLength], ""), "..."
	}
	return prefix + strconv.Quote(text) + suffix
}

// casesShown is the most runs of values that a note lists.
const casesShown = 12

// caseNotes returns, for each target of a switch, the values that lead there.
func caseNotes(fn *Function) map[uint64]string {
	notes := map[uint64]string{}
	for _, sw := range fn.Switches {
		runs := map[uint64][]string{}
		for rest := sw.Cases; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].Target == rest[0].Target && rest[n].Value == rest[0].Value+int64(n) {
				n++
			}
			run := strconv.FormatInt(rest[0].Value, 10)
			if n > 1 {
				run += ".." + strconv.FormatInt(rest[n-1].Value, 10)
			}
			runs[rest[0].Target], rest = append(runs[rest[0].Target], run), rest[n:]
		}
		for target, values := range runs {
			if len(values) > casesShown {
				values = append(values[:casesShown], "...")
			}
			notes[target] = "case " + strings.Join(values, ", ")
		}
		if sw.Default != 0 && (runs[sw.Default] != nil || notes[sw.Default] == "") {
			notes[sw.Default] = "default"
		}
	}
	return notes
}
