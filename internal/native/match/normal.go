package match

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/native/program"
)

// hole stands in an instruction's text for an address, which may move without anything changing.
const hole = "@"

type linkKind uint8

const (
	toImport   linkKind = iota // text is its name
	toString                   // text is the string
	toConstant                 // text is the bytes read
	toFunction
	toVariable // read or written
	toData     // only its address is taken
	toLabel    // in the same function
)

// link is what an instruction refers to.
type link struct {
	kind linkKind
	addr uint64
	text string
}

// instruction is one instruction, apart from where it and its targets lie.
type instruction struct {
	isa.Inst
	addr  uint64
	code  []byte
	links []link
	// relative is set when the bytes hold part of an address as an offset from a register.
	relative bool
}

// instructions lists a function as a listing does, without the padding that aligns its loops.
func (b *build) instructions(fn *program.Function) []instruction {
	img, arch := b.program.Image(), b.program.Arch()
	list := make([]instruction, 0, fn.Instructions)
	for _, inEntryRange := range [...]bool{true, false} {
		for _, block := range fn.Blocks {
			if fn.Ranges[0].Contains(block.Start) != inEntryRange {
				continue
			}
			code := img.Bytes(block.Start)
			for addr := block.Start; addr < block.End; {
				list = append(list, instruction{addr: addr})
				in := &list[len(list)-1]
				if !arch.Decode(code, addr, &in.Inst) {
					list = list[:len(list)-1]
					break
				}
				in.code, code, addr = code[:in.Len], code[in.Len:], addr+uint64(in.Len)
				if in.Traits&isa.Padding != 0 {
					list = list[:len(list)-1]
				} else {
					b.addLinks(fn, in)
				}
			}
		}
	}
	return list
}

func (b *build) addLinks(fn *program.Function, in *instruction) {
	based := in.Operand.Use != isa.NoUse && in.Operand.Base != ir.NoReg
	first, _ := slices.BinarySearchFunc(fn.Refs, in.addr, func(r program.Ref, addr uint64) int { return cmp.Compare(r.From, addr) })
	for _, ref := range fn.Refs[first:] {
		if ref.From != in.addr {
			break
		}
		if in.relative = based; ref.Kind != program.RefJumpTable {
			in.links = append(in.links, b.linkOf(fn, in, ref))
		}
	}
	switch got := b.program.Image().GOTBase(); {
	case in.links == nil && (in.Flow == isa.Jump || in.Flow == isa.Branch || in.Flow == isa.Call):
		in.links = []link{{kind: toLabel, addr: in.Target}}
	case based && got != 0 && in.Operand.Use == isa.TakeAddr && got-uint64(in.Operand.Disp)-in.addr+1 <= 1:
		in.relative = true // 32-bit x86 adds the distance to its table of addresses
	case in.Flow == isa.JumpIndirect:
		if i := slices.IndexFunc(fn.Switches, func(s program.Switch) bool { return s.Jump == in.addr }); i >= 0 {
			for _, c := range fn.Switches[i].Cases {
				in.links = append(in.links, link{kind: toLabel, addr: c.Target})
			}
		}
	}
}

func (b *build) linkOf(fn *program.Function, in *instruction, ref program.Ref) link {
	img := b.program.Image()
	if imported, ok := b.program.ImportAt(ref.To); ok {
		return link{toImport, ref.To, imported.Name}
	}
	if s := b.analysis.FunctionAt(ref.To); s != nil && s.Import != "" {
		return link{toImport, ref.To, s.Import}
	} else if s != nil {
		return link{kind: toFunction, addr: ref.To}
	}
	if fn.Contains(ref.To) {
		return link{kind: toLabel, addr: ref.To}
	}
	l := link{kind: toVariable, addr: ref.To}
	if ref.Kind != program.RefRead && ref.Kind != program.RefWrite || in.Operand.Indexed {
		l.kind = toData
	}
	held, _ := img.Pointer(ref.To)
	isPointer := held.Relocated || !img.PositionIndependent && held.Target != 0 && img.Mapped(held.Target)
	if isPointer || !img.ReadOnly(ref.To) ||
		slices.ContainsFunc(fn.Switches, func(s program.Switch) bool { return s.Table == ref.To }) {
		return l
	}
	if data, size := img.Bytes(ref.To), int(in.Operand.Size); l.kind == toVariable && size > 0 && size <= len(data) {
		return link{toConstant, ref.To, string(data[:size])}
	}
	if s, ok := b.program.StringFor(ref); ok {
		return link{toString, ref.To, s.Text}
	}
	return link{kind: toData, addr: ref.To}
}

// moves reports whether the bytes of the instruction depend on addresses.
func (in *instruction) moves() bool {
	return in.links != nil || in.relative || in.Operand.Use == isa.TakePage || in.Operand.Use != isa.NoUse && in.Operand.Base == ir.NoReg
}

// text returns the assembly with a hole for each address.
func (b *build) text(in *instruction) string {
	t := b.program.Arch().Format(in.code, in.addr, func(addr uint64) string {
		inMemory := in.Operand.Base == ir.NoReg && addr == uint64(in.Operand.Disp) && in.Operand.Use != isa.NoUse && b.program.Image().Mapped(addr)
		if in.Operand.Use == isa.TakePage || inMemory || in.Flow != isa.Next && addr == in.Target ||
			slices.ContainsFunc(in.links, func(l link) bool { return l.addr == addr }) {
			return hole
		}
		return ""
	})
	if (in.relative || in.Operand.Use == isa.TakePage) && !strings.Contains(t.Operands, hole) {
		t.Operands = withoutOffset(t.Operands)
	}
	return strings.TrimSpace(t.Mnemonic + " " + t.Operands)
}

// withoutOffset puts a hole for the number that ends the memory operand, or else the last operand.
func withoutOffset(operands string) string {
	end := strings.IndexByte(operands, ']')
	if end < 0 {
		end = len(operands)
	}
	head := operands[:end]
	if i := strings.LastIndexAny(head, ",+-"); i >= 0 && !strings.HasSuffix(head[:i], "*") {
		if _, err := strconv.ParseUint(strings.TrimLeft(head[i+1:], " #"), 0, 64); err == nil {
			head = strings.TrimRight(head[:i], ", #")
		}
	}
	if end == len(operands) {
		return head + ", " + hole
	}
	return head + "+" + hole + operands[end:]
}

// positions tells which instruction of a list a label leads to.
type positions struct {
	list  []instruction
	order []int32 // indexes of list, by address
}

func positionsOf(list []instruction) positions {
	order := make([]int32, len(list))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(list[a].addr, list[b].addr) })
	return positions{list, order}
}

// of returns the index of the first instruction at or after addr, which may be padding.
func (p positions) of(addr uint64) int {
	i, _ := slices.BinarySearchFunc(p.order, addr, func(i int32, addr uint64) int { return cmp.Compare(p.list[i].addr, addr) })
	if i == len(p.order) {
		return -1
	}
	return int(p.order[i])
}

// identity is equal for two links, one from each build, that lead to the same thing.
func (b *build) identity(l link) uint64 {
	switch l.kind {
	case toVariable:
		return b.variables[l.addr]
	case toFunction:
		f := b.at(l.addr)
		if f.partner != nil {
			return f.pairID
		}
		return f.hash
	}
	return 0
}

// describe words a link for a person.
func (b *build) describe(l link) string {
	const longest = 200
	switch l.kind {
	case toImport:
		return l.text
	case toString:
		if len(l.text) > longest {
			return fmt.Sprintf("%q... (%d bytes)", l.text[:longest], len(l.text))
		}
		return strconv.Quote(l.text)
	case toConstant:
		value := []byte(l.text)
		slices.Reverse(value)
		return fmt.Sprintf("constant %#x", value)
	case toLabel:
		return fmt.Sprintf("%#x", l.addr)
	}
	return cmp.Or(b.program.NameAt(l.addr), fmt.Sprintf("%#x", l.addr))
}
