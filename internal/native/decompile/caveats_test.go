package decompile

import (
	"os/exec"
	"strings"
	"testing"
)

const inexact = `#include <setjmp.h>
#include <stdarg.h>
struct big { long a, b, c, d; };
jmp_buf back;
long double product(long double a, long double b) { return a * b + 1; }
double through(double a) { return (double)((a + 1e18L) - 1e18L); }
int bump(int *p) { return __atomic_fetch_add(p, 1, __ATOMIC_SEQ_CST); }
int forward(void *p, int a, int b) { return (*(int (**)(void *, int, int))p)(p, a, b); }
int guarded(void (*f)(void *), void *env) { volatile int n = 0; if (_setjmp(env)) return n; n = 5; f(env); return -1; }
long total(int n, ...) { va_list l; long s = 0; va_start(l, n); while (n--) s += va_arg(l, long); va_end(l); return s; }
struct big make(long a) { return (struct big){a, a + 1, a * 3, 4}; }
int show(long double x) { return __builtin_printf("%Lf\n", x) + 1; }
struct row { int at[900]; };;
struct row fill(struct row *from) { return *from; }
int plain(int a) { return a * 3; }
int main(void) { return 0; }
`

func TestInexactCodeHasALimitation(t *testing.T) {
	for compiler, wants := range map[string]map[string]string{
		"gcc": {
			"product": "long double", "through": "long double", "bump": "not atomic", "forward": "may also take arguments",
			"guarded": "returns twice", "show": "long double", "plain": "",
		},
		"aarch64-linux-gnu-gcc": {"product": "128-bit", "total": "variable arguments", "fill": "arrives in x8", "make": "", "plain": ""},
	} {
		t.Run(compiler, func(t *testing.T) {
			p := load(t, compileWith(t, compiler, inexact, "-O2"))
			d := New(p, nil)
			for name, want := range wants {
				r := checked(t, d, entryOf(t, p, name))
				if got := strings.Join(r.Limitations, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
					t.Errorf("%s has the limitations %q, want %q", name, got, want)
				}
				wantAll(t, r.Source(), want)
			}
		})
	}
}

func TestLongjmpSeesLaterValues(t *testing.T) {
	p := load(t, compile(t, inexact, "-O2"))
	source := checked(t, New(p, nil), entryOf(t, p, "guarded")).Source()
	const driver = `void _longjmp(void *, int);
static long env[64];
static void fail(void *p) { _longjmp(env, 1); }
int main(void) { return ((int (*)(void *, void *))guarded)(fail, env) != 5; }
`
	if err := exec.Command(compile(t, source+driver)).Run(); err != nil {
		t.Errorf("%v\n%s", err, source)
	}
}

func TestDWARFOfAFunctionThatIsAlsoInlined(t *testing.T) {
	p := load(t, compile(t, `struct node { struct node *next; int key; };
void fill(struct node *n, int key) { n->key = key * 7; }
struct node first;
int main(int argc, char **argv) { fill(&first, argc); return 0; }
`, "-O2", "-g"))
	wantAll(t, checked(t, New(p, nil), entryOf(t, p, "fill")).Text, "void fill(struct node *n, int key)", "n->key = ")
}

func TestCanaryVanishesAfterALoopWithTwoEntries(t *testing.T) {
	p := load(t, compile(t, `#include <unistd.h>
void drain(int n) { char c; if (n & 1) goto second; for (;;) { read(0, &c, 1); second: write(1, &c, 1); if (!c) break; } }
int main(void) { return 0; }
`, "-O1", "-fstack-protector-all"))
	if r := checked(t, New(p, nil), entryOf(t, p, "drain")); strings.Contains(r.Text, "stack_guard") {
		t.Error(r.Text)
	}
}

func TestTableThatStartsWithZeroIsNoEmptyString(t *testing.T) {
	p := load(t, compile(t, `#include <stdio.h>
static const char steps[8] = {0, 3, 1, 4, 1, 5, 2, 6};
__attribute__((noipa)) int at(const char *table, int i) { return table[i]; }
int step(int i) { return at(steps, i) + 1; }
int plural(int n) { return printf("%d file%s here\n", n, n == 1 ? "" : "s"); }
int main(void) { return 0; }
`, "-O2", "-rdynamic", "-s"))
	d := New(p, nil)
	if text := checked(t, d, entryOf(t, p, "step")).Text; strings.Contains(text, `""`) {
		t.Error(text)
	}
	wantAll(t, checked(t, d, entryOf(t, p, "plural")).Text, `""`)
}

func TestCountedBytesGoPastAZero(t *testing.T) {
	p := load(t, compile(t, `#include <stdio.h>
#include <string.h>
int magic(void *p) { return memcmp(p, "GIF8\0\0011\377xyzzyabcdefghij", 23) + 1; }
int header(FILE *f) { return fwrite("ABCD\0EF", 1, 7, f) + 1; }
int main(void) { return 0; }
`, "-O2"))
	d := New(p, nil)
	const driver = `int main(void) { return ((int (*)(void *))magic)("GIF8\0\0011\377xyzzyabcdefghij") != 1; }`
	source := checked(t, d, entryOf(t, p, "magic")).Source()
	if err := exec.Command(compile(t, source+driver)).Run(); err != nil {
		t.Errorf("%v\n%s", err, source)
	}
	wantAll(t, checked(t, d, entryOf(t, p, "header")).Text, `EF", 1, 7, `)
}

func TestUTF16IsNotCutToItsFirstLetter(t *testing.T) {
	p := load(t, compile(t, `int pass(int (*f)(const void *)) { return f(u"secret") + 1; }
int main(void) { return 0; }
`, "-O2"))
	if text := checked(t, New(p, nil), entryOf(t, p, "pass")).Text; strings.Contains(text, `"s"`) {
		t.Error(text)
	}
}
