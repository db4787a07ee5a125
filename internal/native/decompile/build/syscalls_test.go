package build

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"rea/internal/native/image"
	"rea/internal/testenv"
)

func TestSystemCallNumbersAgreeWithTheKernelsHeaders(t *testing.T) {
	for architecture, compiler := range map[string]string{image.X8664: "gcc", image.ARM64: "aarch64-linux-gnu-gcc", image.X86: "i686-linux-gnu-gcc"} {
		source, n := "#include <asm/unistd.h>\n", 0
		for key, call := range systemCalls() {
			if key.architecture == architecture {
				source += fmt.Sprintf("_Static_assert(__NR_%s == %d && %d <= 6, %[1]q);\n", call.name, key.number, call.arguments)
				n++
			}
		}
		path := filepath.Join(t.TempDir(), "numbers.c")
		if err := os.WriteFile(path, []byte(source), 0o600); err != nil || n < 300 {
			t.Fatalf("%s has %d calls: %v", architecture, n, err)
		}
		testenv.Run(t, compiler, "-fsyntax-only", path)
	}
}
