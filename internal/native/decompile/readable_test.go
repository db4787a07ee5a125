package decompile

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rea/internal/testenv"
)

const readable = `#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#define APART __attribute__((noipa))
struct box { int *items; int used, size; long total; };
APART void lock(void) { pause(); }
APART int grow(struct box *b) { b->items = realloc(b->items, b->size *= 2); return b->size; }
int retry(int fd) { if (close(fd) == 0) return 0; if (errno == EBADF) return 1; errno = EINVAL; return -1; }
int option(int c) { switch (c) { case 'a': return rand(); case 'c': return pause(); case 'd': return getpid(); case 'h': return dup(3); case 'k': return dup(4); case 'n': return getuid(); } return 0; }
static const struct { short good, lazy, nice, chain; } levels[] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 1, 7, 3}, {4, 4, 8, 2}};
int level(long i) { return levels[i].good + levels[i].nice * levels[i].chain; }
int century(int year) { return year % 100 == 0; }
int odd(unsigned n) { return n % 6 != 0; }
unsigned long check(unsigned long x) { return x / 31; }
double ratio(unsigned long x) { return x * 0.5; }
int magic(const char *p) { return *(const int *)p == 0x46464952; }
int same(const long *a, const long *b) { return !__builtin_memcmp(a, b, 16); }
int blocked(sigset_t *set, int a, int b) { return sigismember(set, a * b) + 1; }
int push(struct box *b, int x) { if (b->used == b->size) lock(); b->items[b->used] = x; lock(); grow(b); return 1; }
int settle(struct box *b) { int rc = 0; lock(); if (b->used > 9) rc = 5; else if (b->size < 0 || grow(b) < 0) rc = 8; else b->used = 0; lock(); return rc; }
void guarded(struct box *b) { if (!b) return; for (int i = 0; i < b->used; i++) { lock(); if (grow(b) > 4) lock(); else b->total++; }
	lock(); b->size = 1; grow(b); b->size = 2; grow(b); b->size = 3; grow(b); b->size = 4; grow(b); b->size = 5; grow(b); b->total = 0; }
int pairs(const int *a, int n, int *out) { for (int i = 0; i < n; i++) for (int j = i + 1; j < n; j++) if (a[i] + a[j] == 7) { out[0] = i; out[1] = j; return 1; } return 0; }
static APART void note(struct box *b) { b->total = b->used * 3L; }
void first(struct box *b) { note(b); b->used = rand(); }
void second(struct box *b) { note(b); b->size = rand(); }
void third(struct box *b) { b->size = 0; note(b); }
int room(struct box *b) { if (b->size <= 0 && !getenv("X")) return 0; b->total = 0; return 1; }
long size_of(const char *path) { struct stat st; return stat(path, &st) || !S_ISREG(st.st_mode) ? -1 : st.st_size; }
int main(void) { return 0; }
`

func TestReadsAsItWasWritten(t *testing.T) {
	p := load(t, compile(t, readable, "-O2"))
	d := New(p, nil)
	for name, parts := range map[string][]string{
		"retry":   {"errno == EBADF", "errno = EINVAL;"},
		"option":  {"case 'h':"},
		"level":   {"].field_4", "].field_6"},
		"century": {"a1 % 100 == 0"},
		"odd":     {"a1 % 6 != 0"},
		"check":   {"return a1 / 31;"},
		"ratio":   {"{\n    return (double)(unsigned long)a1 * 0.5;"},
		"magic":   {`0x46464952 /* "RIFF" */`},
		"same":    {" && "},
		"blocked": {"sigismember(set, a2 * a3)"},
		"push":    {"a1->field_0[a1->field_8] = a2;"},
		"guarded": {"if (!a1)\n        return;"},
		"settle":  {"lock();\n            return 8;"},
		"pairs":   {"return 1;"},
		"room":    {"int room(", "return 0;"},
		"size_of": {"struct stat local;", "local.st_size"},
		"note":    {"void note("},
		"third":   {"void third("},
	} {
		r := checked(t, d, entryOf(t, p, name))
		if wantAll(t, r.Text, parts...); r.Gotos > 0 {
			t.Errorf("a goto in:\n%s", r.Text)
		}
	}
	source := checked(t, d, entryOf(t, p, "retry")).Source()
	if err := exec.Command(compile(t, source+"int main(void) { return retry(99) != 1; }")).Run(); err != nil {
		t.Errorf("%v\n%s", err, source)
	}
}

func TestOperatorsAreSpelt(t *testing.T) {
	for name, want := range map[string]string{
		"Box<int>::operator+=": "Box_operator_plus_assign", "std::operator<< <char>": "std_operator_shl", "Box::operator()": "Box_operator_call",
		"Box::operator<": "Box_operator_lt", "operator new": "operator_new", "cooperator<int>::get": "cooperator_get",
	} {
		if got := Identifier(name); got != want {
			t.Errorf("%s is spelt %s, not %s", name, got, want)
		}
	}
}

func TestGoReadsWithItsTypes(t *testing.T) {
	dir := t.TempDir()
	const source = `package main
import ("fmt"; "os"; "regexp")
var word = regexp.MustCompile("a+")
func main() { if os.Getenv("MODE") == "fast" { fmt.Fprintln(os.Stderr, os.Args[0], word) } }
`
	if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	build := exec.Command(testenv.Program(t, "go"), "build", "-ldflags=-s", "-o", "built", "main.go")
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	p := load(t, filepath.Join(dir, "built"))
	d := New(p, nil)
	wantAll(t, checked(t, d, entryOf(t, p, "main.main")).Text, "void main_main(void)", "struct pair_", `os_Getenv("MODE", 4)`, `/* "fast" */`, "type_string_", "itab_ptr_os_File_as_io_Writer_")
	text := checked(t, d, entryOf(t, p, "main.init")).Text
	if wantAll(t, text, "void main_init(void)", "= regexp_MustCompile("); strings.Contains(text, "struct ") {
		t.Errorf("one result is shown as several:\n%s", text)
	}
}
