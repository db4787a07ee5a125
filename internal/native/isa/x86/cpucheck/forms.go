package cpucheck

import (
	"slices"
	"strings"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

type encoding uint8

const (
	legacy encoding = iota
	vex
	evex
)

// template is an instruction apart from its choice of registers and immediates.
type template struct {
	encoding
	opMap, opcode byte
	prefix        byte // none, 66, f3 or f2
	narrow        bool // a further 66
	w, l          byte
	modRM         byte
	hasModRM      bool
}

func (t template) memory() bool { return t.hasModRM && t.modRM < 0xc0 }

func (t template) x87() bool { return t.encoding == legacy && t.opMap == 0 && t.opcode&0xf8 == 0xd8 }

// form is the templates that are one instruction at one size.
type form struct {
	name      string
	templates []template
}

// fields are the register numbers that a prefix extends or holds.
type fields struct {
	r, x, b, vvvv byte
	rex           bool // emit REX even when it is empty
}

// head encodes up to and including the opcode.
func (t template) head(f fields) []byte {
	inverted := ^(f.r<<7 | f.x<<6 | f.b<<5) & 0xe0
	last := t.w<<7 | ^f.vvvv&15<<3 | t.prefix
	switch {
	case t.encoding == evex:
		return []byte{0x62, inverted | 0x10 | t.opMap, last | 4, t.l<<5 | 8, t.opcode}
	case t.encoding == vex && t.opMap == 1 && t.w|f.x|f.b == 0:
		return []byte{0xc5, inverted&0x80 | last | t.l<<2, t.opcode}
	case t.encoding == vex:
		return []byte{0xc4, inverted | t.opMap, last | t.l<<2, t.opcode}
	}
	var code []byte
	if t.narrow {
		code = append(code, 0x66)
	}
	if t.prefix != 0 {
		code = append(code, [4]byte{1: 0x66, 0xf3, 0xf2}[t.prefix])
	}
	if rex := t.w<<3 | f.r<<2 | f.x<<1 | f.b; rex != 0 || f.rex {
		code = append(code, 0x40|rex)
	}
	return append(append(code, [][]byte{{}, {0x0f}, {0x0f, 0x38}, {0x0f, 0x3a}}[t.opMap]...), t.opcode)
}

// findForms asks the decoder about every opcode, so that the check shares no table with it.
func findForms(arch isa.Arch) []form {
	type key struct {
		template
		name string
	}
	var forms []form
	index := map[key]int{}
	for _, t := range opcodes(arch.Machine().PtrSize == 8) {
		for _, t := range withModRM(arch, t) {
			code := append(t.head(fields{}), t.modRM, 0, 0, 0, 0, 0, 0, 0, 0)
			if !runnable(arch, t, code) {
				continue
			}
			k := key{t, arch.Format(code, codeAt, nil).Mnemonic}
			k.modRM &= 0xc0
			if _, ok := index[k]; !ok {
				index[k] = len(forms)
				forms = append(forms, form{name: k.name})
			}
			forms[index[k]].templates = append(forms[index[k]].templates, t)
		}
	}
	return forms
}

func opcodes(long bool) (all []template) {
	escapes := []byte{0x0f, 0x26, 0x2e, 0x36, 0x3e, 0x62, 0x64, 0x65, 0x66, 0x67, 0x9b, 0xc4, 0xc5, 0xf0, 0xf2, 0xf3}
	for n := range 3 << 14 {
		t := template{encoding: encoding(n >> 14), opMap: byte(n >> 12 & 3), opcode: byte(n >> 4),
			prefix: byte(n >> 2 & 3), w: byte(n >> 1 & 1), l: byte(n & 1)}
		if t.encoding == legacy {
			t.narrow, t.l = t.l == 1, 0
			escape := t.opMap == 0 && (slices.Contains(escapes, t.opcode) || long && t.opcode&0xf0 == 0x40) ||
				t.opMap == 1 && t.opcode&^2 == 0x38
			if escape || t.narrow && t.prefix < 2 || t.w == 1 && !long {
				continue
			}
		}
		all = append(all, t)
	}
	return all
}

// withModRM returns the variants of t, which has a ModRM byte if that byte can change its length.
func withModRM(arch isa.Arch, t template) (variants []template) {
	length := func(modRM byte) uint8 {
		var inst isa.Inst
		if !arch.Decode(append(t.head(fields{}), modRM, 0, 0, 0, 0, 0, 0, 0, 0), codeAt, &inst) {
			return 0
		}
		return inst.Len
	}
	if n := length(0); n != 0 && n == length(0x40) {
		return []template{t}
	}
	t.hasModRM = true
	for n := range 256 {
		// The harness leaves st6 and st7 empty, so that a push has room.
		if n&0xc7 == 0 || n&0xc7 == 0xc0 || t.x87() && n > 0xc0 && (n&7 < 6 || t.opcode == 0xd9 && n >= 0xe0) {
			if t.modRM = byte(n); length(t.modRM) != 0 {
				variants = append(variants, t)
			}
		}
	}
	return variants
}

// runnable reports whether the instruction touches nothing but the state that
// the harness owns, and means the same on every processor.
func runnable(arch isa.Arch, t template, code []byte) bool {
	var inst isa.Inst
	var lifted ir.Code
	if !arch.Decode(code, codeAt, &inst) || inst.Flow > isa.Branch {
		return false
	}
	name := arch.Format(code, codeAt, nil).Mnemonic
	sized := t.prefix == 1 && !t.x87() && t.encoding == legacy
	if sized && (inst.Flow != isa.Next || name == "bswap" || name == "enter" || name == "leave") ||
		strings.HasSuffix(name, "fsbase") || name == "wrgsbase" || name == "nop" && t.opcode != 0x1f && t.opcode != 0x90 {
		return false
	}
	if t.encoding == legacy && t.prefix >= 2 && !strings.HasPrefix(name, "rep") {
		plain := t
		plain.prefix = 0
		if arch.Format(append(plain.head(fields{}), code[len(t.head(fields{})):]...), codeAt, nil).Mnemonic == strings.TrimPrefix(name, "bnd ") {
			return false // the prefix is idle
		}
	}
	arch.Lift(code, codeAt, &lifted)
	return !slices.ContainsFunc(lifted.Intrinsics, func(info ir.IntrinsicInfo) bool {
		return !info.Pure && info.Name != "atomic" && !isSearch(info)
	})
}

func isSearch(info ir.IntrinsicInfo) bool {
	return strings.HasPrefix(info.Name, "repe_") || strings.HasPrefix(info.Name, "repne_")
}
