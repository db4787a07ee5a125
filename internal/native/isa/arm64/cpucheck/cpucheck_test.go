package cpucheck

import (
	"strings"
	"testing"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/native/isa/arm64"
	"rea/internal/testenv"
)

func needPrograms(t *testing.T) {
	t.Helper()
	testenv.Program(t, Compiler)
	testenv.Program(t, Emulator)
}

func TestLifterAgreesWithProcessor(t *testing.T) {
	needPrograms(t)
	result, err := Run(t.Context(), 1, 24)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%d forms, %d cases, %d intrinsics, %d skipped", result.Forms, result.Cases, result.Intrinsics, result.Skipped)
	if result.Forms < len(arm64.Forms())*3/4 || result.Skipped > result.Cases/10 {
		t.Error("too few cases ran")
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
	needPrograms(t)
	for from, to := range map[ir.Op]ir.Op{ir.LtU: ir.LeU, ir.FMin: ir.FMax, ir.Store: ir.Undef, ir.Branch: ir.Undef} {
		result, err := run(t.Context(), faulty{arm64.New(), from, to}, 1, 3)
		if err != nil {
			t.Fatal(err)
		}
		if len(result.Mismatches) == 0 {
			t.Errorf("lifting %v as %v went unnoticed", from, to)
		}
	}
}
