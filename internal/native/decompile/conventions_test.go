package decompile

import (
	"os/exec"
	"slices"
	"testing"

	"rea/internal/testenv"
)

const conventions = `#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
struct big { long a, b, c; double d; };
struct span { const char *text; unsigned long length; };
static __attribute__((noinline)) struct big make(long a) { return (struct big){a, a + 1, a * 3, a / 4.0}; }
struct big again(long a) { return make(a + 1); }
long parts(long a) { struct big b = make(a); return b.a + b.c; }
struct span skip(struct span s, char c) { while (s.length && *s.text == c) { s.text++; s.length--; } return s; }
double mixed(const char *f, ...) { va_list l; double s = 0; va_start(l, f); for (; *f; f++) s = s * 3 + (*f == 'd' ? va_arg(l, double) : va_arg(l, int)); va_end(l); return s; }
static __attribute__((noinline)) long double scale(long double a, int n, long double b) { return a * n + b; }
long double twice(long double x, int n) { return scale(x, n, 0.5L); }
int show(char *out, const char *text) { long double x = strtold(text, 0); return sprintf(out, "%Lf %f", scale(x, 3, x), (double)x); }
`

// sameOnceRecompiled builds each function's decompilation for the machine that it came from, and runs it.
func sameOnceRecompiled(t *testing.T, compiler, level string, emulator []string, checks map[string]string) {
	t.Helper()
	p := load(t, compileWith(t, compiler, conventions, level, "-shared", "-fPIC", "-s"))
	d := New(p, nil)
	for name, check := range checks {
		source := checked(t, d, entryOf(t, p, name)).Source()
		object := compileWith(t, compiler, source, "-c")
		driver := "#include <string.h>\n#pragma weak " + name + "\n" + conventions + "int main(void) { char out[64]; return !(" + check + "); }"
		argv := append(slices.Clone(emulator), compileWith(t, compiler, driver, "-w", object))
		if err := exec.Command(argv[0], argv[1:]...).Run(); err != nil {
			t.Errorf("%s at %s: %v\n%s", name, level, err, source)
		}
	}
}

func TestArm64ResultsAndVariableArguments(t *testing.T) {
	emulator := []string{testenv.Program(t, "qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu"}
	for _, level := range []string{"-O0", "-O2"} {
		sameOnceRecompiled(t, "aarch64-linux-gnu-gcc", level, emulator, map[string]string{
			"again": "again(5).c == 18 && again(5).d == 1.5",
			"parts": "parts(5) == 20",
			"skip":  `skip((struct span){"aab", 3}, 'a').length == 1`,
			"mixed": `mixed("didididididididid", 1., 0, 0., 0, 0., 0, 0., 0, 0., 0, 0., 0, 0., 0, 0., 2, 5.) == 43046721 + 11`,
		})
	}
}

func TestLongDoubleParametersAndResults(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		sameOnceRecompiled(t, "gcc", level, nil, map[string]string{
			"twice": "twice(1.25L, 4) == 5.5L",
			"show":  `show(out, "2.5") == 18 && !strcmp(out, "10.000000 2.500000")`,
		})
	}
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
