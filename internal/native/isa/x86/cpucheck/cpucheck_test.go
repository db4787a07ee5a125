package cpucheck

import (
	"slices"
	"strings"
	"testing"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/native/isa/x86"
	"rea/internal/testenv"
)

func TestLifterAgreesWithProcessor(t *testing.T) {
	testenv.Program(t, Compiler64)
	testenv.Program(t, Compiler32)
	result, err := Run(t.Context(), 1, 4)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%d forms, %d cases, %d intrinsics, %d skipped; never ran: %v",
		result.Forms, result.Cases, result.Intrinsics, result.Skipped, result.NeverRan)
	for _, name := range []string{"add", "idiv", "pop", "jle", "rep movsb", "repe cmpsb", "fistp", "pshufb", "vaddps"} {
		if result.Forms == 0 || slices.Contains(result.NeverRan, name) {
			t.Errorf("%s never ran", name)
		}
	}
	seen := map[string]bool{}
	for _, m := range result.Mismatches {
		if mnemonic := strings.Fields(m.Text)[0]; !seen[mnemonic] {
			seen[mnemonic] = true
			t.Error(m)
		}
	}
}

// faulty lifts one operation as another.
type faulty struct {
	isa.Arch
	from, to ir.Op
}

func (f faulty) Lift(code []byte, addr uint64, out *ir.Code) bool {
	ok := f.Arch.Lift(code, addr, out)
	for i := range out.Insts {
		if out.Insts[i].Op == f.from {
			out.Insts[i].Op = f.to
		}
	}
	return ok
}

func TestFindsPlantedFaults(t *testing.T) {
	testenv.Program(t, Compiler64)
	forms := slices.DeleteFunc(findForms(x86.AMD64()), func(f form) bool {
		return !slices.Contains([]string{"cmp", "mov", "je", "addps", "fmulp"}, f.name)
	})
	for from, to := range map[ir.Op]ir.Op{ir.LtU: ir.LeU, ir.FAdd: ir.FSub, ir.FMul: ir.FDiv, ir.Store: ir.Undef, ir.Branch: ir.Undef} {
		var result Result
		if err := result.check(t.Context(), faulty{x86.AMD64(), from, to}, forms, 1, 10); err != nil {
			t.Fatal(err)
		}
		if len(result.Mismatches) == 0 {
			t.Errorf("lifting %v as %v went unnoticed", from, to)
		}
	}
}
