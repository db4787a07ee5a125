package decompile

import (
	"strings"
	"testing"

	"rea/internal/testenv"
)

const unset = "nothing is seen to set"

// everything decompiles a whole program, and returns its text with the limitations.
func everything(t *testing.T, path string) string {
	t.Helper()
	p := load(t, path)
	a, err := p.Analyze(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	d := New(p, nil)
	for _, f := range a.Functions {
		r := checked(t, d, f.Entry)
		text.WriteString(strings.Join(append(r.Limitations, r.Text), "\n"))
	}
	return text.String()
}

func TestCallsGoThroughControlFlowGuard(t *testing.T) {
	for _, arch := range []string{"x64", "arm64"} {
		text := everything(t, testenv.NPM(t, "native", "node-pty/prebuilds/win32-"+arch+"/conpty.node"))
		// Only the guards' own definitions, and the code that tests them, still name one.
		if guards, virtual := strings.Count(text, "icall"), strings.Count(text, "->field_0->field_"); guards > 5 || virtual < 40 {
			t.Errorf("%s: %d mentions of a guard, and %d uses of a table of methods", arch, guards, virtual)
		}
		if n := strings.Count(text, unset); n > 5 {
			t.Errorf("%s: %d functions use a value that %s", arch, n, unset)
		}
	}
}

func TestWindowsArm64CookiesLeaveTheFrameInPlace(t *testing.T) {
	const source = `
__asm__("push_cookie: sub sp, sp, #16\n str x17, [sp, #8]\n ret\n pop_cookie: ldr x16, [sp, #8]\n add sp, sp, #16\n ret\n"
	".globl ninth\n ninth: stp x29, x30, [sp, #-16]!\n bl push_cookie\n ldr x0, [sp, #32]\n bl pop_cookie\n ldp x29, x30, [sp], #16\n ret");`
	object := compileWith(t, "clang", source, "--target=aarch64-windows-msvc", "-c")
	testenv.Run(t, "lld-link", "/dll", "/noentry", "/export:ninth", "/out:"+object+".dll", object)
	p := load(t, object+".dll")
	if r := checked(t, New(p, nil), entryOf(t, p, "ninth")); len(r.Params) != 9 || !strings.Contains(r.Text, "{\n    return a9;\n}") {
		t.Errorf("it does not just return its ninth parameter:\n%s", r.Text)
	}
}

func TestAClearedCanaryIsNoResult(t *testing.T) {
	const source = `int fill(char *); int first(int n) { char text[32]; fill(text); return text[n]; }`
	p := load(t, compileWith(t, "aarch64-linux-gnu-gcc", source, "-O2", "-fstack-protector-all", "-shared", "-fPIC", "-s"))
	wantAll(t, checked(t, New(p, nil), entryOf(t, p, "first")).Text, "int first(int a1)", "fill(buf);")
}

func TestWipedRegistersHoldNoResults(t *testing.T) {
	const source = `#include <stdlib.h>
struct two { long a, b; };
int is_zero(const int *p, int n) { return p[n] * n == p[1]; }
long quotient(long a, long b) { return a / b; }
int rest(void) { return 1000 % rand(); }
double scaled(double x, int n) { return x * n + rand(); }
int rounded(double x, int *p) { return *p = x * 1.5; }
struct two both(long a, long b, long c) { return (struct two){a * c, b + c}; }
`
	for _, compiler := range []string{"gcc", "aarch64-linux-gnu-gcc"} {
		for _, mode := range []string{"used-gpr", "used", "all"} {
			p := load(t, compileWith(t, compiler, source, "-O2", "-fzero-call-used-regs="+mode, "-shared", "-fPIC", "-s"))
			d := New(p, nil)
			for name, want := range map[string]string{
				"is_zero": "int", "quotient": "long", "rest": "int", "scaled": "double", "rounded": "int", "both": "struct pair_i64_i64",
			} {
				if r := checked(t, d, entryOf(t, p, name)); r.Returns.String() != want || len(r.Limitations) > 0 {
					t.Errorf("%s with %s does not plainly give %s: %q\n%s", compiler, mode, want, r.Limitations, r.Text)
				}
			}
		}
	}
}
