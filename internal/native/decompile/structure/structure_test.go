package structure

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/syntax"
	"rea/internal/testenv"
)

func number(n int) *syntax.Expr {
	return &syntax.Expr{Kind: syntax.Number, Text: strconv.Itoa(n), Int: int64(n), Type: ctype.LP64().Int(4, true)}
}

func call(name string, n int) *syntax.Expr {
	t := number(0).Type
	return syntax.New(syntax.Call, "", t, &syntax.Expr{Kind: syntax.Function, Text: name, Type: t}, number(n))
}

// randomGraph has edges that mostly go a little forward, and some that go anywhere.
func randomGraph(r *rand.Rand) []Node {
	nodes := make([]Node, 4+r.IntN(14))
	for i := range nodes {
		n := &nodes[i]
		for range r.IntN(3) {
			n.Stmts = append(n.Stmts, &syntax.Stmt{Kind: syntax.Do, X: call("step", r.IntN(4))})
		}
		ways := []int{0, 1, 1, 2, 2, 2, 2, 2, 4}[r.IntN(9)]
		if i == len(nodes)-1 {
			ways = 0
		}
		for seen := map[int]bool{}; ways > 0; ways-- {
			to := min(len(nodes)-1, i+1+r.IntN(4))
			if r.IntN(6) == 0 {
				to = 1 + r.IntN(len(nodes)-1)
			}
			if !seen[to] {
				seen[to], n.Succs = true, append(n.Succs, to)
			}
		}
		switch len(n.Succs) {
		case 0:
			n.Stmts = append(n.Stmts, &syntax.Stmt{Kind: syntax.Return, X: number(r.IntN(3))})
		case 1:
			if n.Succs[0] <= i {
				n.Stmts = append(n.Stmts, &syntax.Stmt{Kind: syntax.Do, X: call("step", i)})
			}
		case 2:
			n.X = call("flip", i)
		default:
			n.X = call("pick", len(n.Succs))
			for j := range n.Succs {
				n.Arms = append(n.Arms, Arm{Values: []*syntax.Expr{number(j)}, Least: int64(j), IsDefault: j == len(n.Succs)-1})
			}
		}
	}
	return nodes
}

// randomStairs has a row of checks that each may go, with or without a step, to one cleanup, which may loop.
func randomStairs(r *rand.Rand) []Node {
	steps := func(n int) (list []*syntax.Stmt) {
		for range n {
			list = append(list, &syntax.Stmt{Kind: syntax.Do, X: call("step", r.IntN(40))})
		}
		return list
	}
	checks := 3 + r.IntN(8)
	cleanup, nodes := 2*checks+2, []Node{{Succs: []int{1}}}
	for range checks {
		succs := []int{len(nodes) + 2, len(nodes) + 1}
		r.Shuffle(2, func(i, j int) { succs[i], succs[j] = succs[j], succs[i] })
		nodes = append(nodes, Node{Stmts: steps(2), X: call("flip", len(nodes)), Succs: succs}, Node{Stmts: steps(r.IntN(2)), Succs: []int{cleanup}})
	}
	nodes = append(nodes, Node{Stmts: steps(4), Succs: []int{cleanup}}, Node{Stmts: steps(7 * r.IntN(2)), Succs: []int{cleanup + 1}})
	if r.IntN(2) == 0 {
		nodes[cleanup].X, nodes[cleanup].Succs = call("flip", 0), []int{1, cleanup + 1}
	}
	return append(nodes, Node{Stmts: []*syntax.Stmt{{Kind: syntax.Return, X: number(1)}}})
}

func TestARowOfChecksIsNotNested(t *testing.T) {
	for seed := range 200 {
		def := syntax.Definition{Name: "f", Result: number(0).Type, Body: Structure(randomStairs(rand.New(rand.NewPCG(uint64(seed), 2))), 10000)}
		for _, line := range def.Lines() {
			if strings.HasPrefix(line.Text, strings.Repeat("    ", 3+stairsForGoto)) {
				t.Fatalf("seed %d has the line %q", seed, line.Text)
			}
		}
	}
}

func withGotos(name string, nodes []Node) string {
	text := "int " + name + "(void) {\n"
	for i, n := range nodes {
		text += fmt.Sprintf("n%d:;", i)
		for _, s := range n.Stmts {
			text += map[bool]string{true: "return "}[s.Kind == syntax.Return] + s.X.String() + ";"
		}
		if n.isIf() {
			text += fmt.Sprintf("if (%s) goto n%d; goto n%d;\n", n.X, n.Succs[0], n.Succs[1])
			continue
		} else if n.X != nil {
			text += fmt.Sprintf("choice = %s;", n.X)
		}
		for j, s := range n.Succs {
			text += fmt.Sprintf("if (%v || choice == %d) goto n%d;\n", len(n.Succs)/(j+1) == 1 && j+1 == len(n.Succs), j, s)
		}
	}
	return text + "}\n"
}

const driver = `#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>
static unsigned state, steps, choice;
static jmp_buf enough;
static unsigned step(int n) { if (++steps == 200) longjmp(enough, 1); return (state = state * 1103515245 + 12345 + n) >> 16; }
static int flip(int n) { return step(n) & 1; }
static int pick(int n) { return step(n) % n; }
static unsigned trace(int (*f)(void), unsigned seed) { state = seed; steps = 0; if (!setjmp(enough)) { int r = f(); state += r; } return state; }
static void compare(int n, int (*f)(void), int (*g)(void)) { for (int s = 0; s < 64; s++) if (trace(f, s) != trace(g, s)) { printf("%d ", n); return; } }
`

func TestAnyGraphKeepsItsPaths(t *testing.T) {
	testenv.Program(t, "gcc")
	var source, calls strings.Builder
	source.WriteString(driver)
	for seed := range 1200 {
		graph := randomGraph
		if seed%8 == 0 {
			graph = randomStairs
		}
		nodes := graph(rand.New(rand.NewPCG(uint64(seed), 2)))
		source.WriteString(withGotos(fmt.Sprint("plain", seed), nodes))
		def := syntax.Definition{Name: fmt.Sprint("structured", seed), Result: number(0).Type, Body: Structure(nodes, 10000)}
		for _, line := range def.Lines() {
			source.WriteString(line.Text + "\n")
		}
		fmt.Fprintf(&calls, "compare(%d, plain%[1]d, structured%[1]d);\n", seed)
	}
	path := filepath.Join(t.TempDir(), "graphs")
	if err := os.WriteFile(path+".c", []byte(source.String()+"int main(void) {\n"+calls.String()+"}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("gcc", "-w", "-o", path, path+".c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%.2000s", err, out)
	}
	if out, err := exec.Command(path).CombinedOutput(); err != nil || len(out) > 0 {
		t.Fatalf("these graphs take other paths once structured: %s %v", out, err)
	}
}
