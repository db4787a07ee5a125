package main

import (
	"runtime"
	"strings"
	"testing"

	"rea/internal/testenv"
)

func testWorkshop(t *testing.T) *workshop {
	t.Helper()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("skipped: the round trip needs an x86-64 Linux host")
	}
	testenv.Program(t, "gcc")
	return &workshop{dir: t.TempDir()}
}

func TestAThirdIsHeldOutByName(t *testing.T) {
	total := 0
	for _, set := range []string{tuningSet, heldOutSet} {
		for _, c := range writtenCases(set) {
			if total++; setOf(c.name) != set {
				t.Errorf("%s belongs in corpus/%s", c.name, setOf(c.name))
			}
		}
	}
	if total < 180 {
		t.Errorf("only %d cases were read", total)
	}
}

func TestCasesHaveNoUndefinedBehaviour(t *testing.T) {
	w := testWorkshop(t)
	cases := append(append(writtenCases(tuningSet), writtenCases(heldOutSet)...), randomCases(1, 20)...)
	library, err := w.compile(librarySource(cases), "gcc", "-w", "-shared", "-fPIC", "-fsanitize=undefined,float-cast-overflow", "-fno-sanitize-recover=all")
	if err != nil {
		t.Fatal(err)
	}
	argv, err := w.driver(host(), cases)
	if err != nil {
		t.Fatal(err)
	}
	argv = append(argv, library)
	for _, c := range cases {
		argv = append(argv, c.name)
	}
	if output, err := w.run("", argv...); err != nil || strings.Count(output, "\n//// ") != len(cases) {
		t.Fatalf("not every case ran: %v", err)
	}
}

func TestVerdicts(t *testing.T) {
	c := testCase{name: "twice", function: "int twice(int x) {\n    return 2 * x;\n}\n",
		driver: "static void drive_twice(void) { each_small (x) show(twice(x)); }\n"}
	trial := plan(testWorkshop(t), []build{{host(), "gcc", "O2"}}, tuningSet, []testCase{c})[0]
	for source, want := range map[string]string{
		"int twice(int a) { return a + a; }":                        same,
		"int twice(int a) { return a == 255 ? 0 : a + a; }":         differs,
		"int twice(int a) { return b; }":                            notCompile,
		"int other(int a) { return a + a; }":                        notCompile,
		"int g(void); int twice(int a) { return a ? a + a : g(); }": notCompile,
		"int twice(int a) { return *(int *)0; }":                    crashes,
		"int twice(int a) { for (;;); }":                            crashes,
	} {
		trial.source = source
		if err := trial.judge(); err != nil || trial.verdict != want {
			t.Errorf("%s: got %s (%v), want %s", source, trial, err, want)
		}
	}
}
