package calls

import (
	"strings"
	"testing"
)

// FuzzAnswer reads what LLDB prints, some of which the traced program chooses.
func FuzzAnswer(f *testing.F) {
	f.Add("* @thread 1 0x401000 0x7ffc00 0 0 1 2 3 4 5 6|breakpoint 1.1 2.1\n@thread 2|signal SIGSEGV: x")
	f.Add("Process 12 exited with status = 3 (0x00000003)\n0x00 0xff 0x100")
	f.Fuzz(func(t *testing.T, text string) {
		tr, answer := &tracer{abi: abiOf("x86_64"), Observation: new(Observation)}, strings.Split(text, "\n")
		for _, s := range tr.stops(answer) {
			if len(s.arguments) != len(tr.abi.integers) {
				t.Errorf("%+v lacks a register", s)
			}
		}
		if tr.exited(answer) && tr.ExitCode == nil {
			t.Error("it exited with no status")
		}
		if len(parseBytes(text)) > len(strings.Fields(text)) {
			t.Error("it read more bytes than there are words")
		}
	})
}
