package ctype

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func scope() *Scope { return NewScope(NewLibrary(LP64())) }

func TestDeclarationsPrintAsTyped(t *testing.T) {
	for _, text := range []string{
		"int x", "const char *const *argv", "char *(*table)[4]", "unsigned long grid[2][3]",
		"void (*signal(int sig, void (*handler)(int)))(int)", "int printf(const char *format, ...)",
		"struct node *next", "size_t f(void)", "int (*)(const void *, const void *)", "char[16]", "DWORD *p",
	} {
		name, typ, err := scope().ParseDeclaration(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := typ.Declare(name); got != text {
			t.Errorf("%s prints as %s", text, got)
		}
	}
}

func TestPrototype(t *testing.T) {
	name, f, err := scope().ParsePrototype("\ufeff__declspec(noreturn) long int WINAPI die(char fmt[], /* why */ ...); // fatal\r\n")
	if err != nil || name != "die" || !f.NoReturn || f.Convention != Stdcall || f.Format != (Format{Printf, 0}) || f.String() != "long (char *fmt, ...)" {
		t.Errorf("%s %+v %v", name, f, err)
	}
}

const records = `
enum colour { RED, GREEN = 1 << 4, BLUE, LAST = 'z' };
typedef struct node node_t;
struct node { char tag; node_t *next; short n[BLUE - 14]; double d; enum colour c; };
struct bits { unsigned a : 3, b : 30; char c; unsigned short d : 9, e : 9; int : 0; char f; long long g : 40; char h; };
struct __attribute__((packed)) wire { char kind; int len; short crc; };
typedef struct { union { int i; char b[7]; } u; struct wire w[2]; bool ok; int (*f)(node_t *); char rest[]; } outer;
`

// The compiler lays out the text that was typed, and then what we print of it.
func TestLayoutAgreesWithCompilers(t *testing.T) {
	for compiler, model := range map[string]Model{"gcc": LP64(), "i686-linux-gnu-gcc": ILP32(), "x86_64-w64-mingw32-gcc": LLP64()} {
		s := NewScope(NewLibrary(model))
		if err := s.Declare(records); err != nil {
			t.Fatal(err)
		}
		var checks string
		for _, name := range []string{"node_t", "struct bits", "struct wire", "outer"} {
			typ, err := s.ParseType(name)
			if err != nil {
				t.Fatal(err)
			}
			checks += layoutChecks(typ)
		}
		typed := ""
		for line := range strings.Lines(checks) {
			if !strings.Contains(line, "anon") {
				typed += line
			}
		}
		compile(t, compiler, "#include <stdbool.h>\n"+records+typed)
		if model.Pointer == 8 {
			compile(t, "gcc", Definitions(s.Types()...)+typed)
		}
	}
}

func TestRecoveredStructsKeepTheirOffsets(t *testing.T) {
	m := LP64()
	sparse := StructOf("sparse", 64, []Field{{Name: "a", Type: m.Int(4, true), Offset: 12}, {Name: "b", Type: FloatType(8), Offset: 32}})
	odd := StructOf("odd", 0, []Field{{Name: "a", Type: m.Int(8, true), Offset: 3}, {Name: "s", Type: sparse, Offset: 13}})
	short := StructOf("tail", 0, []Field{{Name: "a", Type: m.Int(8, true)}, {Name: "b", Type: CharType(), Offset: 8}})
	compile(t, "gcc", Definitions(m.PointerTo(odd), short)+layoutChecks(sparse)+layoutChecks(odd)+layoutChecks(short))
}

func TestKnownMembersWinAName(t *testing.T) {
	s := scope()
	if err := s.Declare("typedef union { long words[4]; } sem_t; struct job { sem_t ready; };"); err != nil {
		t.Fatal(err)
	}
	job, _ := s.ParseType("job")
	compile(t, "gcc", Definitions(NewLibrary(LP64()).Function("sem_wait"), job)+layoutChecks(job))
}

func TestDeclareAgain(t *testing.T) {
	s := scope()
	for _, text := range []string{"struct a { int x; }; struct b { struct a in; char c; }", "struct a { long x, y; }"} {
		if err := s.Declare(text); err != nil {
			t.Fatal(err)
		}
	}
	if err := s.Declare("typedef int kept; struct a { struct b loop; };"); err == nil {
		t.Error("a struct may hold itself")
	}
	if b, _ := s.ParseType("b"); b.Size() != 24 || b.Fields[1].Offset != 16 || len(b.Fields[0].Type.Fields) != 2 {
		t.Error(Definitions(b))
	}
	if _, err := s.ParseType("kept"); err == nil {
		t.Error("a failed declaration left a name behind")
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"struct s {\n  foo_t x;\n};":       `line 2, column 3: unknown type "foo_t"; declare it first`,
		"struct s { int a int b; };":       `column 18: unexpected "int"; add ";"`,
		"struct s { int a;":                "ends too soon",
		"struct s { struct s in; };":       "make the member a pointer",
		"struct s { int a, a; };":          "two members",
		"struct s { char a : 9; };":        "no room for 9 bits",
		"#define N 4":                      "no preprocessor",
		"int a[1 << 60];":                  "too large",
		"int a[1 / 0];":                    "division by zero",
		"/* open":                          "never closed",
		"short long x;":                    "is not a type",
		"":                                 "no declaration",
		"int " + strings.Repeat("(", 9999): "nests more than",
	} {
		var syntax *SyntaxError
		if err := scope().Declare(text); !errors.As(err, &syntax) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestFormatArguments(t *testing.T) {
	for _, c := range []struct {
		style        FormatStyle
		format, want string
	}{
		{Printf, "%d%% %-8s %lu %hhx %c %m", "[int const char * unsigned long unsigned int int] true"},
		{Printf, "%*.*f %p %zd", "[int int double void * long] true"},
		{Printf, "%2$s %1$d", "[int const char *] true"},
		{Printf, "%d %y %d", "[int] false"},
		{Printf, "%2$d", "[] false"},
		{Printf, "100%", "[] false"},
		{Scanf, "%hd %*d %f %lf %9[^]%] %ms", "[short * float * double * char * char **] true"},
	} {
		if got := fmt.Sprint(LP64().FormatArguments(c.style, c.format)); got != c.want {
			t.Errorf("%q: got %s, want %s", c.format, got, c.want)
		}
	}
}

func FuzzDeclare(f *testing.F) {
	f.Add(records)
	f.Add("struct a { int x; }; struct b { a v[2]; }; struct a { char c; }; int __stdcall f(b *, ...);")
	library := NewLibrary(LP64())
	f.Fuzz(func(t *testing.T, text string) {
		LP64().FormatArguments(FormatStyle(len(text)%2+1), text)
		s := NewScope(library)
		_, _, _ = s.ParsePrototype(text)
		if s.Declare(text) == nil {
			Definitions(s.Types()...)
		} else if len(s.Types()) != 0 {
			t.Error("a failed declaration left types behind")
		}
	})
}
