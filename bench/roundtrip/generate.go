package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// generator writes a random function with no undefined behaviour: arithmetic
// that may overflow is unsigned, divisors are positive, shifts and indexes are
// masked, loops are counted, and no expression has a side effect.
type generator struct {
	*rand.Rand
	text      strings.Builder
	variables []string // that may be assigned
	counters  []string // of the loops around this point
	indent    int
}

func randomCases(seed uint64, count int) []testCase {
	cases := make([]testCase, count)
	for i := range cases {
		g := generator{Rand: rand.New(rand.NewPCG(seed, uint64(i)))}
		cases[i] = g.testCase(fmt.Sprintf("random_%d_%d", seed, i))
	}
	return cases
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) integerType() string {
	return g.pick("int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "int32_t", "uint32_t", "uint32_t", "int64_t", "uint64_t")
}

func (g *generator) line(format string, args ...any) {
	fmt.Fprintf(&g.text, strings.Repeat("    ", g.indent)+format+"\n", args...)
}

func (g *generator) testCase(name string) testCase {
	element := g.integerType()
	parameters, arguments := element+" *data", "data"
	for i := range 1 + g.IntN(7) {
		g.variables = append(g.variables, fmt.Sprintf("p%d", i))
		parameters += fmt.Sprintf(", %s p%d", g.integerType(), i)
		arguments += ", " + g.pick("x", "y", "x ^ y", "x >> 7", "y & 15", "~x")
	}
	g.line("%s %s(%s) {", g.integerType(), name, parameters)
	g.indent++
	for i := range 1 + g.IntN(4) {
		g.line("%s v%d = %s;", g.integerType(), i, g.expression(1))
		g.variables = append(g.variables, fmt.Sprintf("v%d", i))
	}
	for range 3 + g.IntN(4) {
		g.statement(2)
	}
	g.line("return %s;", strings.Join(g.variables, " ^ "))
	driver := fmt.Sprintf(`static void drive_%s(void) {
    each_wide (x)
        each_small (y) {
            %s data[8];
            for (int i = 0; i < 8; i++)
                data[i] = wides[next_random() %% COUNT(wides)] ^ i;
            show(%[1]s(%[3]s));
            show_array(data, 8);
        }
}
`, name, element, arguments)
	return testCase{name: name, function: g.text.String() + "}\n", driver: driver}
}

func (g *generator) block(depth int, last string) {
	g.indent++
	for range 1 + g.IntN(2) {
		g.statement(depth - 1)
	}
	if last != "" {
		g.line("%s", last)
	}
	g.indent--
}

func (g *generator) statement(depth int) {
	choice := g.IntN(12)
	if depth == 0 {
		choice = g.IntN(6)
	}
	switch choice {
	case 0, 1, 2, 3:
		g.line("%s %s %s;", g.pick(g.variables...), g.pick("=", "=", "^=", "|="), g.expression(2))
	case 4, 5:
		g.line("data[%s & 7] = %s;", g.variable(), g.expression(2))
	case 6, 7:
		g.line("if (%s) {", g.condition(1))
		if g.block(depth, ""); g.IntN(2) == 0 {
			g.line("} else {")
			g.block(depth, "")
		}
		g.line("}")
	case 8, 9:
		i := fmt.Sprintf("i%d", len(g.counters))
		g.line("for (int %s = 0, n%[1]s = %s & 15; %[1]s < n%[1]s; %[1]s++) {", i, g.variable())
		g.counters = append(g.counters, i)
		g.block(depth, "")
		g.counters = g.counters[:len(g.counters)-1]
		g.line("}")
	case 10:
		g.line("switch (%s & 7) {", g.variable())
		for _, value := range g.Perm(8)[:2+g.IntN(5)] {
			g.line("case %d:", value)
			g.block(1, g.pick("break;", "break;", "break;", ""))
		}
		g.line("}")
	default:
		leave := "return " + g.expression(1)
		if len(g.counters) > 0 {
			leave = g.pick(leave, "break", "continue")
		}
		g.line("if (%s && %s)", g.condition(0), g.condition(0))
		g.line("    %s;", leave)
	}
}

func (g *generator) variable() string {
	if len(g.counters) > 0 && g.IntN(4) == 0 {
		return g.pick(g.counters...)
	}
	return g.pick(g.variables...)
}

func (g *generator) constant() string {
	return fmt.Sprint(1 + g.Int64N(1<<[...]int{2, 4, 4, 8, 16, 30}[g.IntN(6)]))
}

func (g *generator) condition(depth int) string {
	if depth > 0 && g.IntN(3) == 0 {
		return fmt.Sprintf("(%s %s %s)", g.condition(depth-1), g.pick("&&", "||"), g.condition(depth-1))
	}
	return fmt.Sprintf("%s %s %s", g.expression(depth), g.pick("<", "<=", ">", ">=", "==", "!="), g.expression(0))
}

func (g *generator) expression(depth int) string {
	if depth == 0 {
		return g.pick(g.variable(), g.variable(), g.variable(), g.constant(), "data["+g.variable()+" & 7]")
	}
	a, b := g.expression(depth-1), g.expression(g.IntN(depth))
	unsigned := g.pick("uint32_t", "uint32_t", "uint64_t")
	switch g.IntN(11) {
	case 0, 1, 2:
		return fmt.Sprintf("((%s)%s %s (%[1]s)%[4]s)", unsigned, a, g.pick("+", "+", "-", "*"), b)
	case 3, 4:
		return fmt.Sprintf("(%s %s %s)", a, g.pick("&", "|", "^"), b)
	case 5:
		return fmt.Sprintf("((%s)%s << %s)", unsigned, a, g.pick(fmt.Sprint(g.IntN(32)), "("+b+" & 31)"))
	case 6:
		return fmt.Sprintf("(%s >> %s)", a, g.pick(fmt.Sprint(g.IntN(32)), "("+b+" & 31)"))
	case 7:
		return fmt.Sprintf("(%s %s %s)", a, g.pick("/", "%"), g.pick(g.constant(), g.constant(), "(("+b+" & 255) + 1)"))
	case 8:
		return fmt.Sprintf("(%s ? %s : %s)", g.condition(0), a, b)
	case 9:
		return fmt.Sprintf("(%s)%s", g.integerType(), a)
	}
	return g.pick("~"+a, "("+g.condition(0)+")")
}
