package x86

import (
	"testing"

	"rea/internal/native/ir"
)

// A comparison with the processor cannot hold this on one that clears CF, as AMD's do.
func TestDoubleShiftPastTheWidthLeavesCarryUndefined(t *testing.T) {
	for name, text := range map[string]string{"shld ax, dx, cl": "660fa5d0", "shrd ax, dx, cl": "660fadd0"} {
		var code ir.Code
		AMD64().Lift(fromHex(t, text), here, &code)
		for count := range uint64(32) {
			var m ir.Machine
			m.Regs[RCX] = count
			if _, err := m.Run(&code); err != nil {
				t.Fatal(err)
			}
			if want := count > 16; m.Unknown[CF] != want {
				t.Errorf("%s by %d: CF undefined is %v, want %v", name, count, m.Unknown[CF], want)
			}
		}
	}
}
