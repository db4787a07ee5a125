package arm64

import (
	_ "embed"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"

	"rea/internal/native/isa"
)

// The files of the forms folder follow the encoding tables of Arm's manual.
// One or more headers give the bits that a group shares, from bit 31 down:
//
//	@ class pattern options | operands
//
// In a pattern, a dot is any bit, as are the bits left off the end. Each row
// below the headers fills in their question marks, and may override the rest:
//
//	bits mnemonic options | operands
//
// The first row that matches a word wins, so aliases come first; the mnemonic
// "-" marks unallocated encodings. The options are:
//
//	22=1, 23:22=3, d=31  further fixed bits; a row that contradicts its header is left out
//	bhsd/d               valid element sizes, and those of the scalar twin; 4 is 4s and 1 is 1d
//	e=field              where the element size is encoded
//	if=rule              a condition that bits alone cannot state
//	is=class, at=mode, regs=count, out=count
//	~=text               what replaces ~ in the mnemonics
//	scalar, signed, tests, updates, rare, padding, landing, prologue
var (
	//go:embed forms/integer.txt
	integerForms string
	//go:embed forms/control.txt
	controlForms string
	//go:embed forms/memory.txt
	memoryForms string
	//go:embed forms/float.txt
	floatForms string
	//go:embed forms/vector.txt
	vectorForms string
	//go:embed forms/sve.txt
	sveForms string
)

const (
	keyShift  = 21 // the bits above it select the forms to try
	numKeys   = 1 << (32 - keyShift)
	allShapes = 1<<(2*noElement) - 1
	// scalarTwin turns the encoding of a vector instruction into that of its scalar version.
	scalarTwin = 1<<30 | 1<<28
)

// table holds the forms, and for each key the run of entries that may match.
type table struct {
	forms   []form
	entries []entry
	starts  [numKeys + 1]uint32
}

type entry struct {
	mask, value uint32
	form        uint16
}

var loadTable = sync.OnceValue(func() *table {
	t := &table{forms: make([]form, 0, 1536)}
	for _, text := range [...]string{integerForms, controlForms, memoryForms, floatForms, vectorForms, sveForms} {
		t.parse(text)
	}
	t.index()
	return t
})

func (t *table) index() {
	eachKey := func(f *form, visit func(key uint32)) {
		free := ^f.mask >> keyShift
		for sub := free; ; sub = (sub - 1) & free {
			visit(f.value>>keyShift | sub)
			if sub == 0 {
				return
			}
		}
	}
	for i := range t.forms {
		eachKey(&t.forms[i], func(key uint32) { t.starts[key+1]++ })
	}
	for key := range numKeys {
		t.starts[key+1] += t.starts[key]
	}
	t.entries = make([]entry, t.starts[numKeys])
	next := t.starts
	for i := range t.forms {
		f := &t.forms[i]
		eachKey(f, func(key uint32) {
			t.entries[next[key]] = entry{f.mask, f.value, uint16(i)}
			next[key]++
		})
	}
}

// draft is a form while its header and row are being read.
type draft struct {
	form
	open         uint32 // the bits that rows fill in
	infix        string
	twinShapes   uint16
	out          int // how many leading operands are written, or -1 to go by the class
	contradicted bool
}

// parse adds the forms of one file. The files are part of the program, so a
// mistake in one panics, and any test finds it.
func (t *table) parse(text string) {
	var headers []draft
	inRows := false
	for line := range strings.Lines(text) {
		left, right, _ := strings.Cut(line, "|")
		words, operands := strings.Fields(left), parseOperands(right)
		switch {
		case len(words) == 0 || words[0] == "#":
		case words[0] == "@":
			if inRows {
				headers, inRows = headers[:0], false
			}
			headers = append(headers, parseHeader(words[1:], operands))
		default:
			inRows = true
			for _, header := range headers {
				t.addRow(header, words, operands)
			}
		}
	}
}

func parseHeader(words []string, operands []operand) draft {
	d := draft{out: -1, form: form{shapes: allShapes, regs: 1, operands: operands}}
	d.class = class(lookUp(classNames[:], words[0]))
	for i, c := range words[1] {
		switch bit := uint32(1) << (31 - i); c {
		case '?':
			d.open |= bit
		case '0', '1':
			d.fix(bit, bit*uint32(c-'0'))
		}
	}
	for _, option := range words[2:] {
		d.apply(option)
	}
	return d
}

func (t *table) addRow(d draft, words []string, operands []operand) {
	filling := strings.TrimPrefix(words[0], "-")
	if len(filling) != bits.OnesCount32(d.open) {
		panic(fmt.Sprintf("arm64: row %q does not fit its header", words))
	}
	for _, c := range filling {
		bit := uint32(1) << (bits.Len32(d.open) - 1)
		d.open &^= bit
		if c != '.' {
			d.fix(bit, bit*uint32(c-'0'))
		}
	}
	if d.name = strings.Replace(words[1], "~", d.infix, 1); d.name == "-" {
		d.class = classReserved
	}
	for _, option := range words[2:] {
		d.apply(option)
	}
	if d.contradicted {
		return
	}
	if operands != nil {
		d.operands = operands
	}
	d.outputs = d.written()
	if d.shapes != 0 {
		t.forms = append(t.forms, d.form)
	}
	if d.twinShapes != 0 {
		d.mask, d.value = d.mask|scalarTwin, d.value|scalarTwin
		d.shapes, d.scalar = d.twinShapes, true
		t.forms = append(t.forms, d.form)
	}
}

func (d *draft) fix(mask, value uint32) {
	d.contradicted = d.contradicted || (d.value^value)&d.mask&mask != 0
	d.mask, d.value = d.mask|mask, d.value|value
}

// written picks the operands that the form writes.
func (d *draft) written() []operand {
	switch {
	case d.out >= 0:
		return d.operands[:d.out]
	case d.class == classLoad:
		return d.operands[:d.regs]
	case d.class == classExclusive, d.class == classSwap:
		return d.operands[:1]
	case d.class == classAtomic:
		return d.operands[1 : len(d.operands)-1]
	case d.class == classStore, d.class == classBranch, d.class == classHint, len(d.operands) == 0:
		return nil
	case d.operands[0].kind != 0 && d.operands[0].field == fieldD:
		return d.operands[:1]
	}
	return nil
}

func (d *draft) apply(option string) {
	key, value, _ := strings.Cut(option, "=")
	switch key {
	case "is":
		d.class = class(lookUp(classNames[:], value))
	case "e":
		d.element = elementField(lookUp(elementNames[:], value))
	case "at":
		d.mode = addressMode(lookUp(modeNames[:], value))
	case "if":
		d.rules = [2]rule{rule(lookUp(ruleNames[:], value)), d.rules[0]}
	case "regs":
		d.regs = uint8(number(value))
	case "out":
		d.out = number(value)
	case "~":
		d.infix = value
	case "scalar":
		d.scalar = true
	case "signed":
		d.signed = true
	case "tests":
		d.tests = true
	case "updates":
		d.updates = true
	case "rare":
		d.traits |= isa.Unusual
	case "padding":
		d.traits |= isa.Padding
	case "landing":
		d.traits |= isa.Landing
	case "prologue":
		d.traits |= isa.Prologue
	default:
		if value == "" {
			vector, twin, _ := strings.Cut(key, "/")
			d.shapes, d.twinShapes = parseShapes(vector), parseShapes(twin)
			return
		}
		high, low := parseRange(key)
		d.fix((1<<(high-low+1)-1)<<low, uint32(number(value))<<low)
	}
}

func parseRange(text string) (high, low int) {
	if field, ok := parseField(text[0]); ok {
		return int(field) + 4, int(field)
	}
	first, last, found := strings.Cut(text, ":")
	if !found {
		last = first
	}
	return number(first), number(last)
}

func parseShapes(text string) (shapes uint16) {
	for _, c := range text {
		shapes |= [...]uint16{0x03, 0x0c, 0x30, 0x80, 0x20, 0x40}[strings.IndexRune("bhsd41", c)]
	}
	return shapes
}

func parseField(letter byte) (uint8, bool) {
	if i := strings.IndexByte("dnam", letter); i >= 0 {
		return [...]uint8{fieldD, fieldN, fieldA, fieldM}[i], true
	}
	return 0, false
}

func parseOperands(text string) []operand {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	operands := make([]operand, 0, strings.Count(text, ",")+1)
	for name := range strings.SplitSeq(text, ", ") {
		o := operand{name: name}
		if field, ok := parseField(name[1]); ok && (len(name) == 2 || name[2] == '.') {
			o.kind, o.field = name[0], field
		}
		operands = append(operands, o)
	}
	return operands
}

func lookUp(names []string, name string) int {
	i := slices.Index(names, name)
	if i < 0 {
		panic("arm64: the table of forms names the unknown " + name)
	}
	return i
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		panic("arm64: in the table of forms: " + err.Error())
	}
	return n
}
