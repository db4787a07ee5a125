package x86

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// A row of the tables is "opcode names operands attributes". The first row that
// matches an instruction wins.
//
// The opcode is [prefix:][map:]byte, then /n for the ModRM reg field, =xx for a
// whole ModRM byte, +r for a register in the opcode, +cc for a condition, or *n
// for a stride. The prefix "ps" stands for the ps and pd pair, and "ss" for ss
// and sd.
//
// Several names take successive opcodes, reg fields or ModRM bytes; "-" skips
// one. In "movd|q" the W bit chooses the ending, and three whole names are
// chosen by operand size.
//
// An operand is read, unless it starts with = (written) or + (both). Its kind is
//
//	E M R    ModRM r/m: general register or memory, memory only, register only
//	G B Z A  general register in: reg, vvvv, the opcode; the accumulator
//	W U X    r/m: vector register or memory, register only, vector-indexed memory
//	V H L    vector register in: reg, vvvv (the destination before AVX), the immediate
//	Q N P    MMX: r/m, r/m register only, reg
//	k u K h  mask register: r/m, r/m register only, reg, vvvv
//	S T C D  segment in reg or in the opcode, control register, debug register
//	I i J O  immediate, second immediate, relative target, absolute address
//	Y y t    AMX tile in: reg, r/m, vvvv
//	F        x87 register in r/m
//
// and its size is
//
//	b w d q t o u  1, 2, 4, 8, 10, 16 and 32 bytes
//	v z y          the operand size; at most 4; at least 4
//	s              the size of a stack slot; of an immediate, a sign-extended byte
//	x h f e        the vector length, and a half, quarter and eighth of it
//	n m            by the W bit, a scalar of 4 or 8 bytes, and of 1 or 2
//	p              a far pointer
//
// Attributes are listed in row.attribute; <regs and >regs are implicit inputs
// and outputs.
var (
	//go:embed forms/general.txt
	generalRows string
	//go:embed forms/x87.txt
	x87Rows string
	//go:embed forms/vector.txt
	vectorRows string
	//go:embed forms/avx512.txt
	avx512Rows string
)

var conditionNames = [16]string{"o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"}

// row is a line of a table, on its way to becoming forms.
type row struct {
	form
	prefix    string
	opMap     int
	opcode    int
	stride    int
	step      byte // what successive names advance: '/', '=' or '*'
	expand    string
	encodings [3]bool
	mmx       bool
	mode      string
	exactName bool
}

type builder struct {
	*table
	long bool
	last [numSpaces][256]uint16
}

func buildTable(long bool) *table {
	const expectedForms = 3400
	b := &builder{table: &table{forms: make([]form, 1, expectedForms)}, long: long}
	b.forms[0].match = keyImpossible
	b.addRows(generalRows, form{})
	b.addRows(x87Rows, form{x87: true})
	b.addRows(vectorRows, form{vector: true, pure: true})
	b.addRows(avx512Rows, form{vector: true, pure: true})
	b.addUnnamed()
	return b.table
}

func (b *builder) addRows(text string, base form) {
	for line := range strings.Lines(text) {
		columns := strings.Fields(line)
		if len(columns) == 0 || columns[0] == "#" {
			continue
		}
		r := row{form: base}
		r.parseOpcode(columns[0])
		r.parseOperands(columns[2])
		for _, attribute := range columns[3:] {
			r.attribute(attribute)
		}
		if r.mode != "" && (r.mode == "only64") != b.long {
			continue
		}
		for name := range strings.SplitSeq(columns[1], ",") {
			if name != "-" {
				b.addNamed(r, name)
			}
			r.advance()
		}
	}
}

// addUnnamed accepts the remaining opcodes of the maps in which the length of
// an instruction follows from the map alone.
func (b *builder) addUnnamed() {
	for _, m := range []struct {
		space int
		enc   encoding
		name  string
		imm   byte
	}{
		{spaceEVEX + 3, evex, "(evex)", 'b'},
		{spaceEVEX + 5, evex, "(evex)", 0}, {spaceEVEX + 6, evex, "(evex)", 0},
		{spaceXOP + 8, vex, "(xop)", 'b'}, {spaceXOP + 9, vex, "(xop)", 0}, {spaceXOP + 10, vex, "(xop)", 'd'},
	} {
		f := form{name: m.name, stem: "unnamed", enc: m.enc, imm: m.imm, modRM: true, usesVVVV: true, vector: true,
			traits: isa.Unusual, fields: writesReg | writesRM | writesVVVV, id: uint16(len(b.forms))}
		b.forms = append(b.forms, f)
		for opcode := range 256 {
			b.link(m.space, opcode, &f)
		}
	}
}

func number(text string, base int) int {
	n, err := strconv.ParseUint(text, base, 8)
	if err != nil {
		panic("x86: bad number in the table of forms: " + text)
	}
	return int(n)
}

func (r *row) parseOpcode(text string) {
	for {
		part, rest, more := strings.Cut(text, ":")
		if !more {
			break
		}
		text = rest
		if m := slices.Index([]string{1: "0f", "0f38", "0f3a", 8: "xop8", "xop9", "xopa"}, part); m > 0 {
			r.opMap = m
		} else {
			r.prefix = part
		}
	}
	r.opcode, r.step, r.stride = number(text[:2], 16), '*', 1
	if len(text) == 2 {
		return
	}
	switch tail := text[3:]; text[2] {
	case '*':
		r.stride = number(tail, 10)
	case '+':
		r.expand = tail
	case '/':
		r.step, r.modRM = '/', true
		r.require(keyRegField, uint32(number(tail, 10))<<3)
	case '=':
		r.step, r.modRM = '=', true
		r.require(0xff, uint32(number(tail, 16)))
	}
}

func (r *row) advance() {
	switch r.step {
	case '/':
		r.match += 1 << 3
	case '=':
		r.match++
	default:
		r.opcode += r.stride
	}
}

func (r *row) parseOperands(text string) {
	if text == "-" {
		return
	}
	for word := range strings.SplitSeq(text, ",") {
		s := spec{read: word[0] != '=', write: word[0] == '=' || word[0] == '+'}
		word = strings.TrimLeft(word, "=+")
		switch word {
		case "cl":
			s.kind, s.size = 'c', 'b'
		case "dx":
			s.kind, s.size = 'd', 'w'
		case "xmm0":
			s.kind, s.size = '0', 'o'
		default:
			s.kind = word[0]
			if len(word) > 1 {
				s.size = word[1]
			}
		}
		r.forceReg = r.forceReg || s.kind == 'C' || s.kind == 'D'
		r.args[r.nargs] = s
		r.nargs++
	}
}

func (r *row) attribute(word string) {
	flows := []string{isa.Jump: "jump", isa.Branch: "branch", isa.Call: "call", isa.JumpIndirect: "ijump",
		isa.CallIndirect: "icall", isa.Return: "return", isa.Trap: "trap"}
	switch word {
	case "only32", "only64":
		r.mode = word
	case "odd":
		r.traits |= isa.Unusual
	case "padding":
		r.traits |= isa.Padding
	case "landing":
		r.traits |= isa.Landing
	case "lock":
		r.lockable = true
	case "string":
		r.role = roleString
	case "pure":
		r.pure = true
	case "reg":
		r.require(keyIsReg, keyIsReg)
	case "b0":
		r.require(keyRexB, 0)
	case "a0":
		r.require(keyAddrSize, 0)
	case "w0", "w1":
		r.require(keyW, uint32(word[1]-'0')*keyW)
	case "l0", "l1":
		r.require(3<<keyLengthAt, uint32(word[1]-'0')<<keyLengthAt)
	case "sse":
		r.encodings[legacy] = true
	case "vex":
		r.encodings[vex] = true
	case "evex":
		r.encodings[evex] = true
	case "all":
		r.encodings = [3]bool{true, true, true}
	case "mmx":
		r.mmx = true
	case "packsn", "packsm":
		r.packs, r.element = true, word[5]
	case "exact": // the name takes no v
		r.exactName = true
	default:
		if flow := slices.Index(flows, word); flow > 0 {
			r.flow = isa.Flow(flow)
		} else {
			r.parseImplicit(word)
		}
	}
}

func (r *row) parseImplicit(word string) {
	if r.implicit == nil {
		r.implicit = new(implicit)
	}
	list := &r.implicit.reads
	if word[0] == '>' {
		list = &r.implicit.writes
	}
	for name := range strings.SplitSeq(word[1:], ",") {
		switch name {
		case "flags":
			*list = append(*list, CF, PF, ZF, SF, OF)
		case "xmm0":
			*list = append(*list, XMM(0, 0), XMM(0, 1))
		default:
			n := max(slices.Index(generalNames[2][:], name), slices.Index(generalNames[8][:], name))
			if n < 0 {
				panic("x86: bad attribute in the table of forms: " + word)
			}
			*list = append(*list, ir.Reg(n))
			if word[0] == '>' {
				r.writes |= 1 << n
			}
		}
	}
}

// addNamed expands the shorthands that stand for several names.
func (b *builder) addNamed(r row, name string) {
	switch alternatives := strings.Count(name, "|"); {
	case r.prefix == "ps":
		b.addNamed(r.withPrefix("np", 'd'), name+"ps")
		b.addNamed(r.withPrefix("66", 'q'), name+"pd")
	case r.prefix == "ss":
		b.addNamed(r.withPrefix("f3", 'd'), name+"ss")
		b.addNamed(r.withPrefix("f2", 'q'), name+"sd")
	case alternatives == 2:
		names := strings.Split(name, "|")
		b.addNamed(r.requiring(keyW, keyW), names[2])
		b.addNamed(r.requiring(keyOpSize, keyOpSize), names[0])
		b.addNamed(r, names[1])
	case alternatives == 1:
		narrow, ending, _ := strings.Cut(name, "|")
		if b.long || !slices.ContainsFunc(r.args[:], func(s spec) bool { return s.size == 'y' }) {
			b.addNamed(r.requiring(keyW, keyW), narrow[:len(narrow)-len(ending)]+ending)
		}
		b.addNamed(r, narrow)
	case r.expand == "cc":
		for cond, suffix := range conditionNames {
			r.name, r.stem, r.cond = name+suffix, name, uint8(cond)
			b.add(r, legacy)
			r.opcode++
		}
	default:
		r.name, r.stem = name, name
		b.addEncodings(r)
	}
}

func (r row) requiring(mask, match uint32) row {
	r.require(mask, match)
	return r
}

func (r row) withPrefix(prefix string, scalar byte) row {
	r.prefix = prefix
	for i := range r.args {
		if r.args[i].size == 'n' {
			r.args[i].size = scalar
		}
	}
	return r
}

func (r row) asMMX() row {
	r.prefix = "np"
	for i := range r.args {
		if k := strings.IndexByte("VWUH", r.args[i].kind); k >= 0 {
			r.args[i].kind, r.args[i].size = "PQNH"[k], 'q'
		}
	}
	return r
}

func (b *builder) addEncodings(r row) {
	if r.mmx {
		b.add(r.asMMX(), legacy)
	}
	if r.encodings[legacy] || r.encodings == [3]bool{} {
		b.add(r, legacy)
	}
	if (r.vector || r.encodings[legacy]) && !r.exactName {
		r.name = "v" + r.name
	}
	for _, enc := range []encoding{vex, evex} {
		if r.encodings[enc] {
			b.add(r, enc)
		}
	}
}

func (b *builder) add(r row, enc encoding) {
	r.enc, r.id = enc, uint16(len(b.forms))
	if p := slices.Index([]string{"np", "66", "f3", "f2"}, r.prefix); p >= 0 {
		r.require(3<<keyPrefixAt, uint32(p)<<keyPrefixAt)
	}
	r.summarise()
	b.forms = append(b.forms, r.form)
	space := r.opMap + [...]int{legacy: 0, vex: spaceVEX, evex: spaceEVEX}[enc]
	if r.opMap >= 8 {
		space = r.opMap + spaceXOP
	}
	b.link(space, r.opcode, &r.form)
	for n := 1; n < 8 && r.expand == "r"; n++ {
		b.link(space, r.opcode+n, &r.form)
	}
}

// link puts f last among the forms of an opcode.
func (b *builder) link(space, opcode int, f *form) {
	if last := b.last[space][opcode]; last != 0 {
		b.forms[last].next = f.id
	}
	b.last[space][opcode] = f.id
	for reg := range uint32(8) {
		if first := &b.first[space][opcode][reg]; *first == 0 && reg<<3&f.mask == f.match&keyRegField {
			*first = f.id
		}
	}
}
