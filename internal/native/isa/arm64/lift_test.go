package arm64

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/testenv"
)

// checkSizes reports the first operation whose arguments do not fit it.
func checkSizes(code *ir.Code) error {
	for i, in := range code.Insts {
		var sizes [3]uint8
		for n, v := range [...]ir.Val{in.A, in.B, in.C} {
			if v < ir.None || int(v) >= i {
				return fmt.Errorf("operation %d uses a value that comes later", i)
			}
			if v != ir.None {
				sizes[n] = code.Size(v)
			}
		}
		if !fits(in, sizes) {
			return fmt.Errorf("operation %d, %v of size %d, has arguments of sizes %v", i, in.Op, in.Size, sizes)
		}
	}
	return nil
}

func fits(in ir.Inst, args [3]uint8) bool {
	size, a, b := in.Size, args[0], args[1]
	is := func(x, y, z uint8) bool { return args == [3]uint8{x, y, z} }
	switch in.Op {
	case ir.Jump, ir.Call:
		return is(8, 0, 0)
	case ir.Branch:
		return is(1, 8, 0)
	case ir.Return, ir.Trap, ir.Intrinsic:
		return is(0, 0, 0)
	}
	if !wholeValue(8*uint64(size)) || in.Op >= ir.FAdd && in.Op <= ir.FloatToUint && a < 4 {
		return false
	}
	switch in.Op {
	case ir.Const, ir.Addr, ir.Undef, ir.IntrinsicResult:
		return is(0, 0, 0)
	case ir.Get:
		return size == machine().Registers[in.Imm].Size
	case ir.Set:
		return size == machine().Registers[in.Imm].Size && is(size, 0, 0)
	case ir.Load:
		return is(8, 0, 0)
	case ir.Store:
		return is(8, size, 0)
	case ir.Shl, ir.ShrU, ir.ShrS, ir.RotL, ir.RotR:
		return a == size && b != 0
	case ir.ZeroExt, ir.SignExt:
		return a != 0 && a < size
	case ir.Extract:
		return size < a && in.Imm+uint64(size) <= uint64(a)
	case ir.Insert:
		return a == size && b < size && in.Imm+uint64(b) <= uint64(size)
	case ir.Eq, ir.Ne, ir.LtU, ir.LeU, ir.LtS, ir.LeS, ir.AddOverflow, ir.SubOverflow, ir.FEq, ir.FLt, ir.FLe, ir.FUnordered:
		return size == 1 && a != 0 && is(a, a, 0)
	case ir.Select:
		return is(1, size, size)
	case ir.FMulAdd:
		return is(size, size, size)
	case ir.FConvert, ir.IntToFloat, ir.UintToFloat, ir.FloatToInt, ir.FloatToUint:
		return size >= 4 && is(a, 0, 0)
	case ir.Neg, ir.Not, ir.BoolNot, ir.LeadingZeros, ir.TrailingZeros, ir.PopCount, ir.ByteSwap, ir.BitReverse,
		ir.FNeg, ir.FAbs, ir.FSqrt, ir.FRound, ir.IntrinsicArg:
		return is(size, 0, 0)
	}
	return is(size, size, 0)
}

// checkAgreement reports where lifted code contradicts Decode.
func checkAgreement(code *ir.Code, inst *isa.Inst) error {
	var writes uint32
	last := ir.Inst{A: ir.None}
	for _, last = range code.Insts {
		if last.Op == ir.Set && last.Imm <= uint64(SP) {
			writes |= 1 << last.Imm
		}
	}
	if last.Op == ir.Call {
		writes |= 1 << X30
	}
	if writes != inst.Writes {
		return fmt.Errorf("the IR writes %#x, but Decode says %#x", writes, inst.Writes)
	}
	want := [...]ir.Op{
		isa.Jump: ir.Jump, isa.Branch: ir.Branch, isa.Call: ir.Call, isa.JumpIndirect: ir.Jump,
		isa.CallIndirect: ir.Call, isa.Return: ir.Return, isa.Trap: ir.Trap,
	}[inst.Flow]
	if last.Op >= ir.Jump != (inst.Flow != isa.Next) || inst.Flow != isa.Next && last.Op != want {
		return fmt.Errorf("the IR ends in %v, but the flow is %d", last.Op, inst.Flow)
	}
	if target := pick(last.Op == ir.Branch, last.B, last.A); inst.Target != 0 && code.Insts[target].Imm != inst.Target {
		return fmt.Errorf("the IR goes to %#x, not %#x", code.Insts[target].Imm, inst.Target)
	}
	return nil
}

func checkCode(t *testing.T, bytes []byte, addr uint64, identifier *regexp.Regexp) {
	var inst isa.Inst
	var code ir.Code
	a := New()
	valid, text := a.Decode(bytes, addr, &inst), a.Format(bytes, addr, nil)
	if a.Lift(bytes, addr, &code) != valid || (text.Mnemonic != "(bad)") != valid || !valid && len(code.Insts) > 0 {
		t.Fatalf("%x %v: Decode, Format and Lift disagree on whether it is valid", bytes, text)
	}
	if !valid {
		return
	}
	for _, err := range [...]error{checkSizes(&code), checkAgreement(&code, &inst)} {
		if err != nil {
			t.Fatalf("%x %v: %v\n%v", bytes, text, err, &code)
		}
	}
	if in, _ := loadTable().match(bytes, addr); len(code.Insts) == 0 && in.class != classHint {
		t.Fatalf("%x %v lifts to nothing", bytes, text)
	}
	for _, info := range code.Intrinsics {
		if !identifier.MatchString(info.Name) {
			t.Fatalf("%x %v: %q is no name for C", bytes, text, info.Name)
		}
	}
}

const identifierPattern = `^[a-z][a-z0-9_]*$`

func TestEveryFormLiftsConsistently(t *testing.T) {
	identifier := regexp.MustCompile(identifierPattern)
	for _, w := range sampleWords(40, 100_000) {
		checkCode(t, binary.LittleEndian.AppendUint32(nil, uint32(w)), 0x10000, identifier)
	}
}

func FuzzInstruction(f *testing.F) {
	f.Add([]byte{0xfd, 0x7b, 0xbf, 0xa9}, uint64(0x1000))
	f.Add([]byte{0x00, 0x00, 0x00, 0x94}, ^uint64(0))
	f.Add([]byte{0x1f, 0x20, 0x03}, uint64(0))
	identifier := regexp.MustCompile(identifierPattern)
	f.Fuzz(func(t *testing.T, code []byte, addr uint64) { checkCode(t, code, addr, identifier) })
}

// TestIntrinsics pins what the processor check cannot run or cannot see: the inputs.
func TestIntrinsics(t *testing.T) {
	for _, c := range []struct {
		asm, name    string
		pure         bool
		reads, write []ir.Reg
	}{
		{"svc #0", "syscall", false, []ir.Reg{X8, X0, X1, X2, X3, X4, X5}, []ir.Reg{X0}},
		{"svc #0x80", "syscall", false, []ir.Reg{X16, X0, X1, X2, X3, X4, X5}, []ir.Reg{X0}},
		{"mrs x3, fpcr", "mrs_fpcr", false, nil, []ir.Reg{X3}},
		{"msr fpcr, x3", "msr_fpcr", false, []ir.Reg{X3}, nil},
		{"dc zva, x3", "dc_zva", false, []ir.Reg{X3}, nil},
		{"dmb ish", "dmb", false, nil, nil},
		{"crc32cx w0, w1, x2", "crc32cx", true, []ir.Reg{X1, X2}, []ir.Reg{X0}},
		{"aese v0.16b, v1.16b", "aese", true, []ir.Reg{Low(0), High(0), Low(1), High(1)}, []ir.Reg{Low(0), High(0)}},
		{"fcvt s0, h1", "fcvt_s_h", true, []ir.Reg{Low(1)}, []ir.Reg{Low(0), High(0)}},
		{"fcvtn2 v0.8h, v1.4s", "fcvtn2_8h_4s", true, []ir.Reg{Low(1), High(1)}, []ir.Reg{High(0)}},
		{"fcmp h0, h1", "fcmp_h", true, []ir.Reg{Low(0), Low(1)}, []ir.Reg{FlagN, FlagZ, FlagC, FlagV}},
		{"whilelo p0.b, x1, x2", "sve_whilelo", false, []ir.Reg{X1, X2}, []ir.Reg{FlagN, FlagZ, FlagC, FlagV}},
		{"swpal x0, x1, [x2]", AtomicMark, false, []ir.Reg{X2, X0}, []ir.Reg{X1}},
		{"mrs x0, tpidr_el0", "", false, []ir.Reg{TPIDR}, []ir.Reg{X0}},
		{"paciasp", "", false, nil, nil},
	} {
		var code ir.Code
		New().Lift(assemble(t, c.asm), 0, &code)
		var reads, writes []ir.Reg
		for _, in := range code.Insts {
			switch in.Op {
			case ir.Get:
				reads = append(reads, ir.Reg(in.Imm))
			case ir.Set:
				writes = append(writes, ir.Reg(in.Imm))
			}
		}
		want := pick(c.name == "", nil, []ir.IntrinsicInfo{{Name: c.name, Pure: c.pure}})
		if !slices.Equal(code.Intrinsics, want) || !slices.Equal(reads, c.reads) || !slices.Equal(writes, c.write) {
			t.Errorf("%s lifts to %v\n%v", c.asm, code.Intrinsics, &code)
		}
	}
}

// intrinsicShare counts the instructions of an object that lift to intrinsics, by name.
func intrinsicShare(t *testing.T, path string) (share float64, names map[string]int) {
	t.Helper()
	a, lines, count := New(), objdump(t, "-d", path), 0
	names = map[string]int{}
	var code ir.Code
	for _, l := range lines {
		code.Reset()
		if !a.Lift(l.code(), l.addr, &code) && !strings.HasPrefix(l.text, ".") {
			t.Errorf("%s does not lift", l.text)
		}
		for _, info := range code.Intrinsics {
			names[info.Name]++
			count++
		}
	}
	return float64(count) / float64(len(lines)), names
}

func TestLittleOfLibcIsIntrinsic(t *testing.T) {
	share, names := intrinsicShare(t, testenv.File(t, libcPath))
	if t.Logf("%.3f%%: %v", 100*share, names); share > 0.005 {
		t.Error("too much of libc is only named")
	}
}

func TestVectorisedLoopsNeedNoIntrinsic(t *testing.T) {
	for _, compiler := range [][]string{{"aarch64-linux-gnu-gcc"}, {"clang", "-target", "aarch64-linux-gnu"}} {
		object := filepath.Join(t.TempDir(), "loops.o")
		testenv.Run(t, compiler[0], append(compiler[1:], "-O3", "-fno-math-errno", "-w", "-c", "-o", object, "testdata/loops.c")...)
		if _, names := intrinsicShare(t, object); len(names) > 0 {
			t.Errorf("%s: %v", compiler[0], names)
		}
	}
}
