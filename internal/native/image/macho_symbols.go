package image

import (
	"fmt"
	"strings"
)

// machoSymbol is an nlist entry.
type machoSymbol struct {
	name                       string
	flags, section, desc, addr uint64
}

func (s machoSymbol) external() bool { return s.flags&0xe1 == 0x01 }
func (s machoSymbol) defined() bool  { return s.flags&0xee == 0x0e }
func (s machoSymbol) undefined() bool {
	return s.flags&0xe0 == 0 && (s.flags&0x0e == 0 || s.flags&0x0e == 0x0c)
}
func (s machoSymbol) weakRef() bool { return s.desc&0x40 != 0 }
func (s machoSymbol) weakDef() bool { return s.desc&0x80 != 0 }

// cName drops the underscore that Mach-O puts before each name of the source.
func cName(raw string) string {
	if len(raw) > 1 && raw[0] == '_' {
		return raw[1:]
	}
	return raw
}

func (m *machoFile) symbolCount() uint64 {
	c := m.commands[lcSymtab]
	return min(c.u32(12), m.file.from(c.u32(8)).len()/(8+m.file.wordSize()))
}

func (m *machoFile) symbol(index uint64) machoSymbol {
	if index >= m.symbolCount() {
		return machoSymbol{}
	}
	e := m.file.from(m.commands[lcSymtab].u32(8) + index*(8+m.file.wordSize()))
	s := machoSymbol{m.blob(lcSymtab, 16).str(e.u32(0)), e.u8(4), e.u8(5), e.u16(6), e.word(8)}
	if m.img.Kind == Object && s.defined() {
		s.addr += objectBase
	}
	return s
}

func (m *machoFile) symbols() []Symbol {
	const alternateEntry = 0x200
	if m.symbolCount() < m.commands[lcSymtab].u32(12) {
		m.img.note("the symbol table is truncated")
	}
	out := append(m.object.symbols(), m.objcSymbols()...)
	for i := range m.symbolCount() {
		e := m.symbol(i)
		if !e.defined() || e.name == "" || strings.HasPrefix(e.name, "ltmp") || e.name == "<redacted>" || !m.img.Mapped(e.addr) {
			continue
		}
		s := Symbol{Name: cName(e.name), RawName: e.name, Address: e.addr, Kind: m.kindOf(e), Binding: Local, Source: FromSymtab}
		if s.Kind == Function && (e.desc&alternateEntry != 0 || e.name[0] == 'L') {
			s.Kind = Label
		}
		if e.external() {
			if s.Binding = Global; e.weakDef() {
				s.Binding = Weak
			}
		}
		out = append(out, s)
	}
	for _, e := range m.img.Exports() {
		if e.Forward == "" && e.Name != "" && m.img.Mapped(e.Address) {
			out = append(out, Symbol{Name: e.Name, RawName: e.RawName, Address: e.Address, Kind: min(e.Kind, Data), Source: FromExport})
		}
	}
	return out
}

func (m *machoFile) kindOf(s machoSymbol) SymbolKind {
	if i := s.section - 1; i < uint64(len(m.sections)) && m.img.Kind == DebugInfo && m.img.Sections[i].Perm&Exec != 0 {
		return Function
	}
	return m.img.kindAt(s.addr)
}

// library names the file that a library ordinal stands for; "" means any.
func (m *machoFile) library(ordinal uint64) string {
	if ordinal-1 < uint64(len(m.img.Libraries)) {
		return m.img.Libraries[ordinal-1]
	}
	return ""
}

func (m *machoFile) exports() []Export {
	trie := m.blob(lcExportsTrie, 8)
	if trie.len() == 0 {
		trie = m.blob(lcDyldInfo, 40)
	}
	if trie.len() > 0 {
		return m.readTrie(trie)
	}
	const privateExternal = 0x10
	var out []Export
	for i := range m.symbolCount() {
		if s := m.symbol(i); s.defined() && s.external() && s.flags&privateExternal == 0 {
			out = append(out, Export{Name: cName(s.name), RawName: s.name, Address: s.addr, Kind: m.kindOf(s), Weak: s.weakDef()})
		}
	}
	return out
}

// readTrie walks the export trie, in which each edge adds to the name.
func (m *machoFile) readTrie(trie view) []Export {
	type edge struct {
		node, depth uint64
		label       string
	}
	var out []Export
	var name []byte
	seen := make([]bool, trie.len())
	budget := 64 * trie.len() // bytes of names, and of edges read
	for stack := []edge{{}}; len(stack) > 0; {
		e := stack[len(stack)-1]
		stack, name = stack[:len(stack)-1], append(name[:e.depth], e.label...)
		if e.node >= trie.len() || seen[e.node] || len(name) > maxName || budget == 0 {
			m.img.note("the export trie is malformed; some exports are left out")
			break
		}
		seen[e.node] = true
		c := cursor{view: trie, pos: e.node}
		if size := c.uleb(); size > 0 {
			out = append(out, m.export(string(name), cursor{view: c.sub(c.skip(size), size)}))
			budget -= min(budget, uint64(len(name)))
		}
		for range c.next8() {
			label := c.nextString()
			stack = append(stack, edge{c.uleb(), uint64(len(name)), label})
			budget -= min(budget, uint64(len(label))+32)
		}
	}
	return out
}

func (m *machoFile) export(raw string, c cursor) Export {
	const threadLocal, absolute, weak, reexport = 1, 2, 4, 8
	flags := c.uleb()
	e := Export{Name: cName(raw), RawName: raw, Kind: Label, Weak: flags&weak != 0}
	switch {
	case flags&reexport != 0:
		library, other := m.library(c.uleb()), c.nextString()
		if other == "" {
			other = raw
		}
		e.Forward = fmt.Sprintf("%.256s:%s", library, cName(other))
	case flags&3 == absolute:
		e.Address = c.uleb()
	case flags&3 == threadLocal:
		e.Address, e.Kind = m.img.Base+c.uleb(), TLS
	default:
		e.Address = m.img.Base + c.uleb()
		if e.Kind = m.img.kindAt(e.Address); e.Kind == Function {
			e.Address = m.code(e.Address)
		}
	}
	return e
}
