package decompile

import (
	"os/exec"
	"slices"
	"strings"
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

func TestResultsThatOnlyCallersShow(t *testing.T) {
	const source = `#include <stdlib.h>
#define APART __attribute__((noipa)) static
#define FOUR(x) x; x; x; x;
APART int *prepare(int *p) { *p = rand(); return p; }
APART int counted(void) { int n = rand(); if (n < 0) abort(); return n; }
int second(int *p) { return prepare(p)[1]; }
void drop(void) { FOUR(FOUR(counted())) }
int keep(void) { counted(); return counted() > 9; }
void drop_more(void) { FOUR(FOUR(counted())) }
`
	for _, compiler := range []string{"gcc", "aarch64-linux-gnu-gcc"} {
		p := load(t, compileWith(t, compiler, source, "-O2", "-shared", "-fPIC", "-fno-toplevel-reorder"))
		d := New(p, nil)
		wantAll(t, checked(t, d, entryOf(t, p, "prepare")).Text, "return a1;")
		wantAll(t, checked(t, d, entryOf(t, p, "keep")).Text, "return counted() >")
	}
}

func TestArgumentsAreHandedOnToAVariadicFunction(t *testing.T) {
	const source = `#include <stdarg.h>
#define APART __attribute__((noipa))
APART static long sum(int n, ...) { va_list l; long s = 0; va_start(l, n); while (n--) s += va_arg(l, long); va_end(l); return s; }
long forward(long x, long a, long b) { return sum(2, a, b) + 1; }
double one(int n, ...) { va_list l; va_start(l, n); double d = va_arg(l, double); d += va_arg(l, long); va_end(l); return d; }
`
	p := load(t, compile(t, source, "-O2", "-shared", "-fPIC", "-s"))
	d := New(p, nil)
	text := checked(t, d, entryOf(t, p, "forward")).Source()
	if err := exec.Command(compile(t, text+"int main(void) { return forward(0, 20, 30) != 51; }", "-w")).Run(); err != nil {
		t.Errorf("%v\n%s", err, text)
	}
	if notes := strings.Join(checked(t, d, entryOf(t, p, "one")).Limitations, "\n"); strings.Contains(notes, unset) {
		t.Errorf("the count of floats is taken for an unset value: %s", notes)
	}
}

func TestASecondResultOnWindows(t *testing.T) {
	const source = `__asm__("pair: lea 1(%rcx), %rax\n lea 2(%rcx), %rdx\n ret\n .globl product\n product: sub $40, %rsp\n call pair\n imul %rdx, %rax\n add $40, %rsp\n ret");`
	object := compileWith(t, "clang", source, "--target=x86_64-windows-msvc", "-c")
	testenv.Run(t, "lld-link", "/dll", "/noentry", "/export:product", "/out:"+object+".dll", object)
	p := load(t, object+".dll")
	wantAll(t, checked(t, New(p, nil), entryOf(t, p, "product")).Text, ".first", ".second")
}

func TestSpiltParametersAreNoVariableArguments(t *testing.T) {
	const source = `__asm__(".globl sixth\n sixth: sub $216, %rsp\n mov %r8, 8(%rsp)\n mov %r9, 16(%rsp)\n"
	".irp n,0,1,2,3,4,5,6,7\n movaps %xmm\\n, 80+16*\\n(%rsp)\n .endr\n"
	"lea 224(%rsp), %rax\n mov %rax, (%rdi)\n mov 8(%rsp), %rax\n add 16(%rsp), %rax\n add $216, %rsp\n ret");`
	p := load(t, compile(t, source, "-shared"))
	wantAll(t, checked(t, New(p, nil), entryOf(t, p, "sixth")).Text, "a6, ...)", "a5 + a6")
}

func TestAValueThatNothingSetsIsNamed(t *testing.T) {
	p := load(t, compile(t, `__asm__(".globl lost\n lost: push %rbx\n call rand@plt\n mov (%rsi), %eax\n pop %rbx\n ret");`, "-shared"))
	wantAll(t, strings.Join(checked(t, New(p, nil), entryOf(t, p, "lost")).Limitations, "\n"), unset)
}

func TestSystemCallsAreNamed(t *testing.T) {
	for compiler, call := range map[string]string{
		"gcc":                   `long r; __asm__ volatile("syscall" : "=a"(r) : "a"(SYS_write), "D"(fd), "S"("hello"), "d"(5) : "rcx", "r11"); return r;`,
		"i686-linux-gnu-gcc":    `long r; __asm__ volatile("int $0x80" : "=a"(r) : "a"(SYS_write), "b"(fd), "c"("hello"), "d"(5)); return r;`,
		"aarch64-linux-gnu-gcc": `register long r __asm__("x0") = fd, s __asm__("x1") = (long)"hello", n __asm__("x2") = 5, k __asm__("x8") = SYS_write; __asm__ volatile("svc 0" : "+r"(r) : "r"(s), "r"(n), "r"(k)); return r;`,
	} {
		p := load(t, compileWith(t, compiler, "#include <sys/syscall.h>\nlong greet(long fd) { "+call+" }", "-O2", "-shared", "-fPIC", "-s"))
		r := checked(t, New(p, nil), entryOf(t, p, "greet"))
		if wantAll(t, r.Text, `__sys_write(a1, "hello", 5)`); len(r.Params) != 1 {
			t.Errorf("%s: the idle registers are parameters:\n%s", compiler, r.Text)
		}
		compileWith(t, compiler, r.Source(), "-c")
	}
}
