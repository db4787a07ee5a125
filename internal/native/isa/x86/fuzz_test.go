package x86

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

var cIdentifier = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// checkAgreement holds Decode, Format and Lift to one another on any bytes.
func checkAgreement(a isa.Arch, code []byte) error {
	const addr = 0x401000
	var inst isa.Inst
	var lifted ir.Code
	valid := a.Decode(code, addr, &inst)
	text := a.Format(code, addr, nil)
	if a.Lift(code, addr, &lifted) != valid || valid == (text.Mnemonic == "(bad)") || !valid && len(lifted.Insts) > 0 {
		return fmt.Errorf("decoding says valid=%v, but not Format or Lift", valid)
	}
	if !valid {
		return nil
	}
	if a.Decode(code[:inst.Len-1], addr, new(isa.Inst)) && code[inst.Len-2] != 0x9b && text.Mnemonic[0] != 'f' {
		return fmt.Errorf("it decodes when truncated")
	}
	for _, info := range lifted.Intrinsics {
		if !cIdentifier.MatchString(info.Name) {
			return fmt.Errorf("intrinsic %q is no identifier", info.Name)
		}
	}
	for i, in := range lifted.Insts {
		if !sizesFit(a.Machine(), &lifted, in) {
			return fmt.Errorf("sizes of operation %d in\n%s", i, &lifted)
		}
		if in.Op == ir.Set && in.Imm <= uint64(R15) && inst.Writes>>in.Imm&1 == 0 && inst.Flow != isa.Call {
			return fmt.Errorf("register %d is set, but missing from Writes", in.Imm)
		}
	}
	return checkFlow(&inst, &lifted)
}

func checkFlow(inst *isa.Inst, lifted *ir.Code) error {
	want := [...]ir.Op{isa.Jump: ir.Jump, isa.Branch: ir.Branch, isa.Call: ir.Call, isa.JumpIndirect: ir.Jump,
		isa.CallIndirect: ir.Call, isa.Return: ir.Return, isa.Trap: ir.Trap}[inst.Flow]
	got := ir.Invalid
	if n := len(lifted.Insts); n > 0 && lifted.Insts[n-1].Op >= ir.Jump {
		got = lifted.Insts[n-1].Op
	}
	if callsNext := inst.Flow == isa.Call && inst.Target == 0x401000+uint64(inst.Len); got != want && !callsNext {
		return fmt.Errorf("flow %d lifts to %v", inst.Flow, got)
	}
	return nil
}

func sizesFit(m *isa.Machine, c *ir.Code, in ir.Inst) bool {
	size := func(v ir.Val) uint8 {
		if v == ir.None {
			return 0
		}
		return c.Size(v)
	}
	n, a, b, third := in.Size, size(in.A), size(in.B), size(in.C)
	switch op := in.Op; {
	case op == ir.Intrinsic, op == ir.Return, op == ir.Trap:
		return true
	case op == ir.Jump, op == ir.Call:
		return a == m.PtrSize
	case op == ir.Branch:
		return a == 1 && b == m.PtrSize
	case n != 1 && n != 2 && n != 4 && n != 8:
		return false
	case op == ir.Get, op == ir.Set:
		return n == m.Registers[in.Imm].Size
	case op == ir.Load, op == ir.Store, op == ir.MemCopy, op == ir.MemFill:
		return a == m.PtrSize
	case op == ir.ZeroExt, op == ir.SignExt:
		return a < n
	case op == ir.Extract:
		return n < a && uint64(n)+in.Imm <= uint64(a)
	case op == ir.Insert:
		return a == n && b < n && uint64(b)+in.Imm <= uint64(n)
	case op == ir.Select:
		return a == 1 && b == n && third == n
	case op >= ir.Shl && op <= ir.ShrS:
		return a == n && (c.Insts[in.B].Op != ir.Const || c.Insts[in.B].Imm < 8*uint64(n))
	case op == ir.RotL, op == ir.RotR:
		return a == n
	case op >= ir.Eq && op <= ir.SubOverflow, op >= ir.FEq && op <= ir.FUnordered:
		return n == 1 && a == b
	case op >= ir.FConvert && op <= ir.FloatToUint, op == ir.IntrinsicResult:
		return true
	}
	return (a == 0 || a == n) && (b == 0 || b == n) && (third == 0 || third == n)
}

func checkBothModes(t *testing.T, code []byte) {
	defer func() {
		if r := recover(); r != nil {
			t.Fatalf("% x: panic: %v", code, r)
		}
	}()
	for _, a := range []isa.Arch{AMD64(), I386()} {
		if err := checkAgreement(a, code); err != nil {
			t.Fatalf("%s: % x (%v): %v", a.Machine().Name, code, a.Format(code, 0, nil), err)
		}
	}
}

// randomInstruction starts random bytes with prefixes and escapes, so that every opcode map is reached.
func randomInstruction(r *rand.Rand) []byte {
	var code []byte
	for r.IntN(3) == 0 {
		code = append(code, []byte{0x66, 0x66, 0xf2, 0xf3, 0x67, 0x64, 0xf0, 0x2e, 0x9b}[r.IntN(9)])
	}
	some := func() byte { return byte(r.Uint32()) }
	if r.IntN(4) == 0 {
		code = append(code, 0x40|some()&15)
	}
	unusedVVVV := byte(r.IntN(2)) * 0x78
	code = append(code, [][]byte{
		{}, {}, {0x0f}, {0x0f, 0x38}, {0x0f, 0x3a}, {0xc5, some() | unusedVVVV},
		{0xc4, some()&0xe3 | 0xc0, some() | unusedVVVV},
		{0x62, some()&0xf3 | 0xc0, some() | unusedVVVV | 4, some() & []byte{0x28, 0xff}[r.IntN(2)]},
	}[r.IntN(8)]...)
	for range 12 {
		code = append(code, some())
	}
	return code
}

func TestRandomBytesAgree(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 400_000 {
		checkBothModes(t, randomInstruction(r))
	}
}

func FuzzInstruction(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 64 {
		f.Add(randomInstruction(r))
	}
	f.Fuzz(checkBothModes)
}
