package arm64

import (
	"debug/elf"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/testenv"
)

func textSection(t testing.TB, path string) []byte {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	code, err := file.Section(".text").Data()
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func assemble(t *testing.T, source string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "code")
	if err := os.WriteFile(path+".s", []byte(source+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, "aarch64-linux-gnu-as", "-march=armv8.5-a+sve+crypto+fp16", "-o", path+".o", path+".s")
	return textSection(t, path+".o")
}

func TestDecode(t *testing.T) {
	const at, no = 0x10ffc, ir.NoReg
	none := isa.Operand{Base: no}
	for _, c := range []struct {
		asm  string
		want isa.Inst
	}{
		{".inst 0xb0000001 // adrp x1, the next page", isa.Inst{Operand: isa.Operand{Use: isa.TakePage, Base: no, Disp: 0x11000}, Writes: 1 << X1, Dest: X1, Via: no}},
		{"adr x1, .-5", isa.Inst{Operand: isa.Operand{Use: isa.TakeAddr, Base: no, Disp: at - 5}, Writes: 1 << X1, Dest: X1, Via: no}},
		{"add x0, x1, #0x123", isa.Inst{Operand: isa.Operand{Use: isa.TakeAddr, Base: X1, Disp: 0x123}, Writes: 1 << X0, Dest: X0, Via: no}},
		{"add w0, w1, #1", isa.Inst{Operand: none, Writes: 1 << X0, Dest: no, Via: no}},
		{"mov x2, x19", isa.Inst{Operand: isa.Operand{Use: isa.TakeAddr, Base: X19}, Writes: 1 << X2, Dest: X2, Via: no}},
		{"mov w2, #-2", isa.Inst{Operand: none, Imm: 0xfffffffe, Traits: isa.HasImm, Writes: 1 << X2, Dest: X2, Via: no}},
		{"sub sp, sp, #1, lsl #12", isa.Inst{Operand: isa.Operand{Use: isa.TakeAddr, Base: SP, Disp: -4096}, Traits: isa.Prologue, Writes: 1 << SP, Dest: SP, Via: no}},
		{"ldr x17, [x16, #24]", isa.Inst{Operand: isa.Operand{Use: isa.Read, Base: X16, Disp: 24, Size: 8}, Writes: 1 << X17, Dest: X17, Via: no}},
		{"ldr q0, .+32", isa.Inst{Operand: isa.Operand{Use: isa.Read, Base: no, Disp: at + 32, Size: 16}, Dest: no, Via: no}},
		{"ldrsw x0, [x1, x2, lsl #2]", isa.Inst{Operand: isa.Operand{Use: isa.Read, Base: X1, Size: 4, Indexed: true}, Writes: 1 << X0, Dest: no, Via: no}},
		{"strb w0, [x1], #1", isa.Inst{Operand: isa.Operand{Use: isa.Write, Base: X1, Size: 1}, Writes: 1 << X1, Dest: no, Via: no}},
		{"stp x29, x30, [sp, #-32]!", isa.Inst{Operand: isa.Operand{Use: isa.Write, Base: SP, Disp: -32, Size: 16}, Traits: isa.Prologue, Writes: 1 << SP, Dest: no, Via: no}},
		{"ldaddal w0, w2, [x1]", isa.Inst{Operand: isa.Operand{Use: isa.ReadWrite, Base: X1, Size: 4}, Writes: 1 << X2, Dest: no, Via: no}},
		{"bl .-8", isa.Inst{Operand: none, Flow: isa.Call, Target: at - 8, Writes: 1 << X30, Dest: no, Via: no}},
		{"tbz x0, #40, .+12", isa.Inst{Operand: none, Flow: isa.Branch, Target: at + 12, Dest: no, Via: no}},
		{"braa x17, x16", isa.Inst{Operand: none, Flow: isa.JumpIndirect, Dest: no, Via: X17}},
		{"retab", isa.Inst{Operand: none, Flow: isa.Return, Dest: no, Via: no}},
		{"paciasp", isa.Inst{Operand: none, Traits: isa.Landing | isa.Prologue, Dest: no, Via: no}},
		{"udf #0", isa.Inst{Operand: none, Flow: isa.Trap, Traits: isa.Padding, Dest: no, Via: no}},
		{"udf #7", isa.Inst{Operand: none, Flow: isa.Trap, Traits: isa.Unusual, Dest: no, Via: no}},
	} {
		var got isa.Inst
		New().Decode(assemble(t, c.asm), at, &got)
		c.want.Len = 4
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.asm, diff)
		}
	}
}

func TestFormatNamesAddresses(t *testing.T) {
	name := func(addr uint64) string { return map[uint64]string{0x1000: "start", 0x1010: "helper"}[addr] }
	for asm, want := range map[string]string{
		"bl .+16":                     "helper",
		"cbz w0, .+20":                "w0, 0x1014",
		"ldr x0, .+16":                "x0, helper",
		".inst 0x90000000 // adrp x0": "x0, 0x1000",
	} {
		if got := New().Format(assemble(t, asm), 0x1000, name).Operands; got != want {
			t.Errorf("%s: got %q, want %q", asm, got, want)
		}
	}
}

func TestDecodeDoesNotAllocate(t *testing.T) {
	a, code := New(), textSection(t, testenv.File(t, libcPath))
	var inst isa.Inst
	allocations := testing.AllocsPerRun(1, func() {
		for at := 0; at < len(code); at += 4 {
			a.Decode(code[at:], uint64(at), &inst)
		}
	})
	if allocations != 0 {
		t.Errorf("decoding libc allocates %v times", allocations)
	}
}

func BenchmarkLibc(b *testing.B) {
	a, code := New(), textSection(b, testenv.File(b, libcPath))
	var inst isa.Inst
	var lifted ir.Code
	for name, step := range map[string]func(code []byte){
		"Decode": func(code []byte) { a.Decode(code, 0, &inst) },
		"Format": func(code []byte) { a.Format(code, 0, nil) },
		"Lift":   func(code []byte) { lifted.Reset(); a.Lift(code, 0, &lifted) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for at := 0; b.Loop(); at += 4 {
				if at == len(code) {
					at = 0
				}
				step(code[at:])
			}
		})
	}
}
