package decompile

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"rea/internal/native/fixture"
	"rea/internal/testenv"
)

// TestSourceBehavesTheSame covers what the round-trip benchmark's libraries do not: programs that
// are hardened, not position-independent or built for size, and recompiling at several levels.
func TestSourceBehavesTheSame(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("it runs x86-64 Linux programs")
	}
	source := string(fixture.Read(t, "testdata/behaviour.c"))
	names := regexp.MustCompile(`case_\w+`).FindAllString(source, -1)
	driver := "int printf(const char *, ...);\nint main(void) {\n"
	for _, name := range names {
		driver += fmt.Sprintf("int %[1]s(int); printf(\"\\n%[1]s\"); for (int i = 1; i < 20; i += 3) printf(\" %%d\", %[1]s(i));\n", name)
	}
	driver += "}\n"
	want := string(testenv.Run(t, compile(t, source+driver)))
	for i, build := range []string{
		"gcc -O0 -fstack-protector-strong",
		"gcc -O2 -no-pie -fno-pie -fstack-protector-strong -fstack-clash-protection -D_FORTIFY_SOURCE=2",
		"gcc -Os",
		"clang -O2",
		"aarch64-linux-gnu-gcc -O2 -fstack-protector-strong",
	} {
		t.Run(build, func(t *testing.T) {
			words := strings.Fields(build)
			p := load(t, compileWith(t, words[0], source+"int main(void) {}", append(words[1:], "-s", "-rdynamic")...))
			d := New(p, nil)
			var objects []string
			for _, name := range names {
				r := checked(t, d, entryOf(t, p, name))
				text := r.Source()
				if !strings.HasSuffix(text, r.Text) {
					t.Errorf("the file does not end with the pseudocode:\n%s", text)
				}
				objects = append(objects, compile(t, text, "-c", fmt.Sprint("-O", (i+2)%4)))
			}
			if got := string(testenv.Run(t, compile(t, driver, objects...))); got != want {
				t.Errorf("got%s\nwant%s", got, want)
			}
		})
	}
}
