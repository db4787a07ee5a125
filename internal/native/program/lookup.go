package program

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"rea/internal/native/image"
)

// Lookup returns the addresses that have a name, the likeliest first. The name
// may be raw or demangled, with or without its parameters or a leading
// underscore, or one that NameAt makes up. More than one address means
// overloads, or local functions of different files. An import gives its stub,
// or its slot if it has none.
func (p *Program) Lookup(name string) []uint64 {
	name = strings.TrimSpace(name)
	if name == "" {
		return nil
	}
	exact := func(want string) func(name, raw string) bool {
		return func(name, raw string) bool { return name == want || raw == want }
	}
	ways := []func() []uint64{
		func() []uint64 { return p.matching(exact(name)) },
		func() []uint64 { return p.lookupMadeUp(name) },
		func() []uint64 { return p.matching(demangledAs(name, lastIdentifier(name))) },
		func() []uint64 { return p.matching(exact("_" + name)) },
		func() []uint64 { return p.matching(exact(strings.TrimPrefix(name, "_"))) },
	}
	for _, way := range ways {
		if found := way(); len(found) > 0 {
			return found
		}
	}
	return nil
}

// matching returns the symbols that match or, if there is none, the imports.
func (p *Program) matching(match func(name, raw string) bool) []uint64 {
	var found []uint64
	symbols := p.img.Symbols()
	for i := range symbols {
		if s := &symbols[i]; match(s.Name, s.RawName) {
			found = append(found, s.Address)
		}
	}
	if len(found) > 0 {
		return slices.Compact(found)
	}
	imports := p.img.Imports()
	for i := range imports {
		if imp := &imports[i]; match(imp.Name, imp.RawName) {
			if addr := p.addressOfImport(imp); addr != 0 {
				found = append(found, addr)
			}
		}
	}
	return found
}

func (p *Program) addressOfImport(imp *image.Import) uint64 {
	for i := range p.mem.code {
		region := &p.mem.code[i]
		if !region.stubs {
			continue
		}
		l := p.declared()
		for _, e := range l.extents[lastAtOrBefore(l.starts, region.Start-1)+1 : lastAtOrBefore(l.starts, region.End-1)+1] {
			if other, _ := p.ImportAt(e.Start); other == imp {
				return e.Start
			}
		}
	}
	return imp.Slot
}

func (p *Program) lookupMadeUp(name string) []uint64 {
	if hex, ok := strings.CutPrefix(name, "sub_"); ok {
		if addr, err := strconv.ParseUint(hex, 16, 64); err == nil && p.mem.isCode(addr) {
			return []uint64{addr}
		}
	}
	if name == "entry" && p.img.HasEntry {
		return []uint64{p.img.Entry}
	}
	if name == "main" {
		if addr, ok := p.Main(); ok {
			return []uint64{addr}
		}
	}
	if strings.HasSuffix(name, "@got") || strings.HasSuffix(name, "@plt") {
		return p.lookupLinkage(name)
	}
	return p.lookupSelector(name)
}

// lookupLinkage finds the slots named name@got and the stubs named name@plt.
func (p *Program) lookupLinkage(name string) (found []uint64) {
	for _, r := range p.img.Relocations() {
		if r.Kind == image.RelocImport && p.mem.inGOT(r.Address) && p.NameAt(r.Address) == name {
			found = append(found, r.Address)
		}
	}
	for _, e := range p.declared().extents {
		if e.provenance != FromImportStub {
			continue
		}
		if stub := p.NameAt(e.Start); stub == name || stub+"@plt" == name {
			found = append(found, e.Start)
		}
	}
	return found
}

// demangledAs matches the mangled names that read as want. Only those that
// contain the identifier are demangled.
func demangledAs(want, identifier string) func(name, raw string) bool {
	spaceless := strings.ReplaceAll(want, " ", "")
	same := func(text string) bool {
		text = strings.ReplaceAll(text, " ", "")
		return text == spaceless || text == spaceless+"const"
	}
	return func(name, _ string) bool {
		if strings.HasPrefix(name, "$s") { // Swift spells a word only once
			return strings.Contains(want, ".") && same(image.Demangle(name))
		}
		mangled := strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "_R") || strings.HasPrefix(name, "?")
		if !mangled || !strings.Contains(name, identifier) || isColdName(name) {
			return false
		}
		return same(image.DemangleShort(name)) || same(image.Demangle(name))
	}
}

// lastIdentifier returns a word of a demangled name that its mangled form must
// contain: the last one outside brackets that manglers do not abbreviate.
func lastIdentifier(name string) string {
	if at := strings.Index(name, "operator"); at >= 0 {
		name = name[:at]
	}
	depth := 0
	words := strings.FieldsFunc(strings.Map(func(r rune) rune {
		switch r {
		case '(', '<', '[', '{':
			depth++
		case ')', '>', ']', '}':
			depth--
		}
		if depth > 0 {
			return ' '
		}
		return r
	}, name), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for _, word := range slices.Backward(words) {
		switch word {
		case "std", "string", "allocator", "istream", "ostream", "iostream", "const", "volatile", "vtable", "typeinfo", "for", "name":
		default:
			if !strings.HasPrefix(word, "basic_") {
				return word
			}
		}
	}
	return ""
}
