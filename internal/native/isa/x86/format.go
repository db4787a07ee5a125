package x86

import (
	"encoding/hex"
	"strconv"
	"strings"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// lowestAddress is the least plain number that is looked up as an address:
// smaller ones are nearly always sizes and offsets.
const lowestAddress = 0x10000

var segmentNames = [8]string{"es", "cs", "ss", "ds", "fs", "gs"}

var sizeNames = [65]string{1: "byte", 2: "word", 4: "dword", 8: "qword", 10: "tbyte", 16: "xmmword", 32: "ymmword", 64: "zmmword"}

type printer struct {
	inst
	name func(uint64) string
	text []byte
}

// Format implements isa.Arch, in Intel syntax. An instruction whose length is
// known but not its name prints as "(evex)" or "(xop)" with its bytes.
func (a *arch) Format(code []byte, addr uint64, name func(uint64) string) isa.Text {
	p := printer{name: name, text: make([]byte, 0, 64)}
	if !a.decode(code, addr, &p.inst) {
		return isa.Text{Mnemonic: "(bad)"}
	}
	if p.stem == "unnamed" {
		return isa.Text{Mnemonic: p.form.name, Operands: hex.EncodeToString(code[:p.length])}
	}
	mnemonic, count := p.mnemonic()
	for i := range count {
		if !p.hidden(i) {
			p.operandText(i)
		}
	}
	if p.broadcast && !p.memory {
		p.add(", ", p.roundingText())
	}
	return isa.Text{Mnemonic: p.prefixText() + mnemonic, Operands: string(p.text)}
}

var floatPredicates = [32]string{
	"eq", "lt", "le", "unord", "neq", "nlt", "nle", "ord", "eq_uq", "nge", "ngt", "false", "neq_oq", "ge", "gt", "true",
	"eq_os", "lt_oq", "le_oq", "unord_s", "neq_us", "nlt_uq", "nle_uq", "ord_s",
	"eq_us", "nge_uq", "ngt_uq", "false_os", "neq_os", "ge_oq", "gt_oq", "true_us",
}

var intPredicates = [8]string{"eq", "lt", "le", "", "neq", "nlt", "nle", ""}

// names3DNow is indexed by the last byte of the instruction.
var names3DNow = [256]string{
	0x0c: "pi2fw", 0x0d: "pi2fd", 0x1c: "pf2iw", 0x1d: "pf2id", 0x8a: "pfnacc", 0x8e: "pfpnacc", 0x90: "pfcmpge", 0x94: "pfmin",
	0x96: "pfrcp", 0x97: "pfrsqrt", 0x9a: "pfsub", 0x9e: "pfadd", 0xa0: "pfcmpgt", 0xa4: "pfmax", 0xa6: "pfrcpit1", 0xa7: "pfrsqit1",
	0xaa: "pfsubr", 0xae: "pfacc", 0xb0: "pfcmpeq", 0xb4: "pfmul", 0xb6: "pfrcpit2", 0xb7: "pmulhrw", 0xbb: "pswapd", 0xbf: "pavgusb",
}

// mnemonic returns the name, into which a comparison takes its predicate, and
// the number of operands that are left to print.
func (d *inst) mnemonic() (string, int) {
	name, count := d.name, int(d.nargs)
	if d.prefixes&hasWait != 0 && strings.HasPrefix(name, "fn") && name != "fnop" {
		return "f" + name[2:], count
	}
	if known := names3DNow[uint8(d.value)]; name == "amd3dnow" && known != "" {
		return known, count - 1
	}
	if !d.vector || d.imm == 0 {
		return name, count
	}
	before, after, found := strings.Cut(name, "cmp")
	predicate := ""
	switch n := uint8(d.value); {
	case !found:
	case d.opcode == 0xc2 && (n < 8 || n < 32 && d.enc != legacy):
		predicate = floatPredicates[n]
	case d.enc == evex && d.opcode != 0xc2 && n < 8:
		predicate = intPredicates[n]
	}
	if predicate == "" {
		return name, count
	}
	return before + "cmp" + predicate + after, count - 1
}

func (d *inst) prefixText() string {
	switch {
	case d.prefixes&hasLock != 0:
		return "lock "
	case d.role == roleString:
		return d.repeatText()
	case d.role == roleIndirect && d.segment == prefixDS:
		return "notrack "
	case d.flow != isa.Next && d.traits&isa.Unusual == 0 && d.prefixes&hasRepNE != 0:
		return "bnd "
	}
	return ""
}

func (d *inst) repeatText() string {
	text := ""
	if d.threadLocal() {
		text = segmentNames[4+d.segment-prefixFS] + " "
	}
	switch {
	case d.prefixes&hasRepNE != 0:
		return text + "repne "
	case d.prefixes&hasRep == 0:
		return text
	case strings.HasPrefix(d.name, "cmps") || strings.HasPrefix(d.name, "scas"):
		return text + "repe "
	}
	return text + "rep "
}

func (d *inst) roundingText() string {
	for _, exact := range []string{"cvtt", "min", "max", "cmp", "comi", "ucomi", "get", "rndscale", "range", "reduce", "fixup", "exp2", "rcp28", "rsqrt28", "cvtps2pd", "cvtss2sd", "cvtph", "cvtps2ph"} {
		if strings.HasPrefix(d.stem, exact) {
			return "{sae}"
		}
	}
	return [4]string{"{rn-sae}", "{rd-sae}", "{ru-sae}", "{rz-sae}"}[d.rounding]
}

func (p *printer) add(parts ...string) {
	for _, part := range parts {
		p.text = append(p.text, part...)
	}
}

func (p *printer) number(v uint64) {
	if v > 9 {
		p.add("0x")
	}
	p.text = strconv.AppendUint(p.text, v, 16)
}

// named prints the name of addr, if it has one.
func (p *printer) named(addr uint64) bool {
	if p.name == nil {
		return false
	}
	name := p.name(addr)
	p.add(name)
	return name != ""
}

func (p *printer) operandText(i int) {
	if len(p.text) > 0 {
		p.add(", ")
	}
	switch o := p.operand(i); o.class {
	case memory:
		p.memoryText(i, o)
	case immediate:
		p.immediateText(o)
	case target:
		if !p.named(o.value) {
			p.number(o.value)
		}
	default:
		p.add(o.registerName())
	}
	if i == 0 && p.opmask != 0 {
		p.add("{k", strconv.Itoa(int(p.opmask)), "}")
		if p.zeroing {
			p.add("{z}")
		}
	}
}

func (o operand) registerName() string {
	switch o.class {
	case general:
		return generalName(o.n, o.size)
	case highByte:
		return [4]string{"ah", "ch", "dh", "bh"}[o.n]
	case segment:
		return segmentNames[o.n]
	case vector:
		return [3]string{"xmm", "ymm", "zmm"}[o.size/32] + strconv.Itoa(int(o.n))
	}
	return [...]string{mmx: "mm", opmask: "k", fpu: "st", control: "cr", debug: "dr", tile: "tmm"}[o.class] + strconv.Itoa(int(o.n))
}

func (p *printer) immediateText(o operand) {
	if p.imm == 'p' {
		p.number(uint64(p.value2))
		p.add(":")
	}
	holdsAddress := p.role == roleMov || p.role == rolePush || p.role == roleCmp || p.role == roleAdd
	if holdsAddress && o.value >= lowestAddress && p.named(o.value) {
		return
	}
	// Small negative numbers read better with a sign, except as masks.
	signed := ir.Signed(o.value, o.size)
	isMask := p.stem == "and" || p.stem == "or" || p.stem == "xor" || p.stem == "test"
	if signed < 0 && o.size >= 4 && (signed == -1 || !isMask && signed > -lowestAddress) {
		p.add("-")
		o.value = uint64(-signed)
	}
	p.number(o.value)
}

// sizeIsPlain reports whether another operand already shows the size of the memory operand.
func (p *printer) sizeIsPlain(size uint8) bool {
	for i := range int(p.nargs) {
		if o := p.operand(i); o.isRegister() && o.size == size && p.args[i].kind != 'c' {
			return true
		}
	}
	return p.role == roleIndirect
}

func (p *printer) memoryText(i int, o operand) {
	if o.size != 0 && !p.sizeIsPlain(o.size) {
		p.add(sizeNames[o.size], " ptr ")
	}
	if p.threadLocal() {
		p.add(segmentNames[4+p.segment-prefixFS], ":")
	}
	p.add("[")
	start := len(p.text)
	if p.base != noReg {
		p.add(generalName(p.base, p.addrSize))
	}
	if p.index != noReg {
		if p.base != noReg {
			p.add("+")
		}
		if p.vsib {
			p.add(operand{class: vector, n: p.index, size: p.size(p.args[i].size)}.registerName())
		} else {
			p.add(generalName(p.index, p.addrSize))
		}
		p.add([4]string{"", "*2", "*4", "*8"}[p.scale])
	}
	p.displacementText(len(p.text) == start)
	p.add("]")
	if p.broadcast {
		p.add("{1to", strconv.Itoa(int(p.size(p.memSize)/o.size)), "}")
	}
}

func (p *printer) displacementText(alone bool) {
	addr, signed := uint64(p.disp)&sizeMask(p.addrSize), ir.Signed(uint64(p.disp), p.addrSize)
	if !alone && addr == 0 {
		return
	}
	start := len(p.text)
	if !alone {
		p.add("+")
	}
	if !p.threadLocal() && (alone || addr >= lowestAddress) && p.named(addr) {
		return
	}
	if signed < 0 && (!alone || p.threadLocal()) {
		p.text = append(p.text[:start], '-')
		addr = uint64(-signed)
	}
	p.number(addr)
}
