package x86

import (
	"debug/elf"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/testenv"
)

const here = 0x401000

func fromHex(t *testing.T, text string) []byte {
	code, err := hex.DecodeString(text)
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func TestSummaries(t *testing.T) {
	const none = ir.NoReg
	at := func(use isa.Use, base ir.Reg, disp int64, size uint8) isa.Operand {
		return isa.Operand{Use: use, Base: base, Disp: disp, Size: size}
	}
	nowhere := at(isa.NoUse, none, 0, 0)
	for _, c := range []struct {
		arch isa.Arch
		code string
		want isa.Inst
	}{
		{AMD64(), "488d3d10000000", isa.Inst{Operand: at(isa.TakeAddr, none, here+0x17, 0), Dest: RDI, Via: none, Writes: 1 << RDI}},
		{AMD64(), "c7051000000005000000", isa.Inst{Operand: at(isa.Write, none, here+0x1a, 4), Imm: 5, Traits: isa.HasImm, Dest: none, Via: none}},
		{AMD64(), "48a11122334455660000", isa.Inst{Operand: at(isa.Read, none, 0x665544332211, 8), Dest: RAX, Via: none, Writes: 1 << RAX}},
		{AMD64(), "64488b042528000000", isa.Inst{Operand: nowhere, Dest: none, Via: none, Writes: 1 << RAX}},
		{AMD64(), "bf00204000", isa.Inst{Operand: nowhere, Imm: 0x402000, Traits: isa.HasImm, Dest: RDI, Via: none, Writes: 1 << RDI}},
		{AMD64(), "b401", isa.Inst{Operand: nowhere, Dest: none, Via: none, Writes: 1 << RAX}},
		{AMD64(), "3e41ffe3", isa.Inst{Operand: nowhere, Flow: isa.JumpIndirect, Dest: none, Via: R11}},
		{AMD64(), "ff24c500204000", isa.Inst{Flow: isa.JumpIndirect, Dest: none, Via: none,
			Operand: isa.Operand{Use: isa.Read, Base: none, Disp: 0x402000, Size: 8, Indexed: true}}},
		{AMD64(), "74fe", isa.Inst{Operand: nowhere, Flow: isa.Branch, Target: here, Dest: none, Via: none}},
		{AMD64(), "666648e800000000", isa.Inst{Operand: nowhere, Flow: isa.Call, Target: here + 8, Dest: none, Via: none}},
		{AMD64(), "f30f1efa", isa.Inst{Operand: nowhere, Traits: isa.Landing, Dest: none, Via: none}},
		{AMD64(), "662e0f1f840000000000", isa.Inst{Operand: nowhere, Traits: isa.Padding, Dest: none, Via: none}},
		{AMD64(), "cd29", isa.Inst{Operand: nowhere, Flow: isa.Trap, Dest: none, Via: none, Writes: 1 << RAX}},
		{AMD64(), "0000", isa.Inst{Operand: at(isa.ReadWrite, RAX, 0, 1), Traits: isa.Unusual, Dest: none, Via: none}},
		{I386(), "81c300300000", isa.Inst{Operand: at(isa.TakeAddr, RBX, 0x3000, 0), Imm: 0x3000, Traits: isa.HasImm, Dest: RBX, Via: none, Writes: 1 << RBX}},
		{I386(), "8d83f0ffffff", isa.Inst{Operand: at(isa.TakeAddr, RBX, -16, 0), Dest: RAX, Via: none, Writes: 1 << RAX}},
		{I386(), "a1000000c0", isa.Inst{Operand: at(isa.Read, none, 0xc0000000, 4), Dest: RAX, Via: none, Writes: 1 << RAX}},
		{I386(), "89e5", isa.Inst{Operand: at(isa.TakeAddr, RSP, 0, 0), Traits: isa.Prologue, Dest: RBP, Via: none, Writes: 1 << RBP}},
	} {
		var got isa.Inst
		c.want.Len = uint8(len(c.code) / 2)
		c.arch.Decode(fromHex(t, c.code), here, &got)
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.code, diff)
		}
	}
}

func TestRejects(t *testing.T) {
	for code, why := range map[string]string{
		"":                              "nothing",
		"06":                            "32-bit only",
		"ffff":                          "no such member of the group",
		"8dc0":                          "lea of a register",
		"f089c0":                        "lock on a move",
		"66c5f877":                      "a prefix before VEX",
		"c5f0280000":                    "vvvv where it has no use",
		"c4e279":                        "truncated VEX",
		strings.Repeat("66", 15) + "90": "over 15 bytes",
	} {
		if AMD64().Decode(fromHex(t, code), here, new(isa.Inst)) {
			t.Errorf("accepted %s (%s)", code, why)
		}
	}
}

func TestFormat(t *testing.T) {
	name := func(addr uint64) string {
		return map[uint64]string{here + 0x17: "aName", here + 5: "puts", 8: "wrong"}[addr]
	}
	for code, want := range map[string]string{
		"488d3d10000000":     "lea rdi, [aName]",
		"e800000000":         "call puts",
		"bf17104000":         "mov edi, aName",
		"8b048517104000":     "mov eax, [rax*4+aName]",
		"48c745f808000000":   "mov qword ptr [rbp-8], 8",
		"0fb6441810":         "movzx eax, byte ptr [rax+rbx+0x10]",
		"64488b042528000000": "mov rax, fs:[0x28]",
		"4883e4f0":           "and rsp, 0xfffffffffffffff0",
		"83f8ff":             "cmp eax, -1",
		"f348ab":             "rep stosq",
		"f00fb10a":           "lock cmpxchg [rdx], ecx",
		"f20fc2c101":         "cmpltsd xmm0, xmm1",
		"c5f877":             "vzeroupper",
		"9bd938":             "fstcw word ptr [rax]",
		"0f0fc19e":           "pfadd mm0, mm1",
		"62f17cd9584001":     "vaddps zmm0{k1}{z}, zmm0, dword ptr [rax+4]{1to16}",
		"62f57c0858c1":       "(evex) 62f57c0858c1",
	} {
		text := AMD64().Format(fromHex(t, code), here, name)
		if got := strings.TrimSpace(text.Mnemonic + " " + text.Operands); got != want {
			t.Errorf("%s is %q, want %q", code, got, want)
		}
	}
}

// The processor check cannot run these.
func TestLiftsTransfers(t *testing.T) {
	const stack, table, tls = 0x8000, 0x9000, 0xa000
	for _, c := range []struct {
		arch isa.Arch
		code string
		exit ir.Exit
		sp   uint64
	}{
		{AMD64(), "e810000000", ir.Exit{Op: ir.Call, Target: here + 0x15}, stack},
		{AMD64(), "ff5008", ir.Exit{Op: ir.Call, Target: 0x1234}, stack},
		{AMD64(), "ffe0", ir.Exit{Op: ir.Jump, Target: table}, stack},
		{AMD64(), "64ff242510000000", ir.Exit{Op: ir.Jump, Target: 0x5678}, stack},
		{AMD64(), "0f0b", ir.Exit{Op: ir.Trap}, stack},
		{I386(), "c20800", ir.Exit{Op: ir.Return}, stack},
		{I386(), "e8000000005b", ir.Exit{}, stack - 4},
	} {
		m := ir.Machine{Mem: ir.Memory{}}
		m.Regs[RSP], m.Regs[RAX], m.Regs[FSBase] = stack, table, tls
		m.Mem.Store(table+8, 8, 0x1234)
		m.Mem.Store(tls+16, 8, 0x5678)
		var code ir.Code
		c.arch.Lift(fromHex(t, c.code), here, &code)
		if exit, err := m.Run(&code); err != nil || exit != c.exit || m.Regs[RSP] != c.sp {
			t.Errorf("%s: %v, %v, with the stack at %#x:\n%s", c.code, exit, err, m.Regs[RSP], &code)
		}
	}
}

func TestIdiomsDoNotReadTheirRegister(t *testing.T) {
	for _, text := range []string{"31c0", "29c0", "19c0", "83c8ff", "660fefc0", "660f76c0", "c5f857c0"} {
		var code ir.Code
		AMD64().Lift(fromHex(t, text), here, &code)
		for _, in := range code.Insts {
			if in.Op == ir.Get && in.Imm != uint64(CF) {
				t.Errorf("%s reads a register:\n%s", text, &code)
			}
		}
	}
}

func TestDecodeDoesNotAllocate(t *testing.T) {
	a, code, inst := AMD64(), fromHex(t, "488d3d10000000"), new(isa.Inst)
	if n := testing.AllocsPerRun(10, func() { a.Decode(code, here, inst) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// sweep measures visit on each instruction of the system's libc.
func sweep(b *testing.B, visit func(a isa.Arch, code []byte)) {
	file, err := elf.Open(testenv.File(b, "/lib/x86_64-linux-gnu/libc.so.6"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	text, err := file.Section(".text").Data()
	if err != nil {
		b.Fatal(err)
	}
	a, at, inst := AMD64(), 0, new(isa.Inst)
	for b.Loop() {
		a.Decode(text[at:], here, inst)
		if visit != nil {
			visit(a, text[at:])
		}
		if at += int(inst.Len); at >= len(text) {
			at = 0
		}
	}
}

func BenchmarkDecode(b *testing.B) { sweep(b, nil) }

func BenchmarkFormat(b *testing.B) {
	sweep(b, func(a isa.Arch, code []byte) { a.Format(code, here, nil) })
}

func BenchmarkLift(b *testing.B) {
	var out ir.Code
	sweep(b, func(a isa.Arch, code []byte) {
		out.Reset()
		a.Lift(code, here, &out)
	})
}

func BenchmarkBuildTable(b *testing.B) {
	for b.Loop() {
		buildTable(true)
	}
}
