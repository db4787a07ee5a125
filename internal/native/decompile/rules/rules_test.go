package rules

import (
	"math/bits"
	"math/rand/v2"
	"testing"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

func newMaker() *Maker { return &Maker{Func: ssa.NewFunc(1 << 40)} }

func run(v value, params []uint64) uint64 {
	if v.Op == ssa.Param {
		return params[v.Imm] & ir.Mask(v.Size)
	}
	c, _ := evaluate(v.Op, v.Size, v.Imm, v.Args, func(a value) uint64 { return run(a, params) })
	return c
}

// pair is one expression as it was written and as the rules left it.
type pair struct{ plain, simple value }

// generator builds random expressions twice, reusing parts as machine code does.
type generator struct {
	*rand.Rand
	m    *Maker
	made []pair
}

func (g *generator) edgy() uint64 {
	switch g.IntN(4) {
	case 0:
		return uint64(g.IntN(5) - 2)
	case 1:
		return 1<<g.IntN(64) - uint64(g.IntN(2))
	case 2:
		return 1<<(8<<g.IntN(4)-1) - uint64(g.IntN(3)-1)
	}
	return g.Uint64() >> g.IntN(64)
}

func (g *generator) make(op ir.Op, size uint8, imm uint64, args ...pair) pair {
	var plain, simple []value
	for _, a := range args {
		plain, simple = append(plain, a.plain), append(simple, a.simple)
	}
	p := pair{&ssa.Value{Op: op, Size: size, Imm: imm, Args: plain}, g.m.Make(op, size, imm, simple...)}
	g.made = append(g.made, p)
	return p
}

func (g *generator) leaf(v value) pair { return pair{v, v} }

func (g *generator) boolean(depth int) pair {
	size := uint8(1) << g.IntN(4)
	x, y := g.number(size, depth-1), g.number(size, depth-1)
	compare := func() pair { return g.make(ir.Eq+ir.Op(g.IntN(8)), 1, 0, x, y) }
	switch g.IntN(7) {
	case 0:
		return g.make(ir.BoolNot, 1, 0, g.boolean(depth-1))
	case 1:
		return g.make(ir.And+ir.Op(g.IntN(3)), 1, 0, compare(), compare())
	case 2: // less, from the flags
		sign := g.make(ir.LtS, 1, 0, g.make(ir.Sub, size, 0, x, y), g.leaf(g.m.Const(size, 0)))
		return g.make(ir.Or, 1, 0, g.make(ir.Eq, 1, 0, x, y), g.make(ir.Ne, 1, 0, sign, g.make(ir.SubOverflow, 1, 0, x, y)))
	case 3: // a conditional compare
		guard := g.boolean(depth - 1)
		flag := func() pair { return g.make(ir.Select, 1, 0, guard, compare(), g.leaf(g.m.boolean(g.IntN(2) == 0))) }
		return g.make([]ir.Op{ir.And, ir.Or, ir.Eq, ir.Ne}[g.IntN(4)], 1, 0, flag(), flag())
	}
	return compare()
}

func (g *generator) number(size uint8, depth int) pair {
	if len(g.made) > 0 {
		if p := g.made[g.IntN(len(g.made))]; p.plain.Size == size && g.IntN(2) == 0 {
			return p
		}
	}
	if depth <= 0 || g.IntN(6) == 0 {
		if g.IntN(2) == 0 {
			return g.leaf(g.m.Const(size, g.edgy()))
		}
		return g.leaf(g.m.Intern(ssa.Param, size, uint64(g.IntN(2))))
	}
	x, other := g.number(size, depth-1), uint8(1)<<g.IntN(4)
	switch kind := g.IntN(9); {
	case kind == 0:
		return g.make(ir.Shl+ir.Op(g.IntN(5)), size, 0, x, g.leaf(g.m.Const(1, uint64(g.IntN(8*int(size)))&^uint64(7*g.IntN(2)))))
	case kind == 1:
		return g.make(ir.Neg+ir.Op(g.IntN(2)), size, 0, x)
	case kind == 2:
		return g.make(ir.Select, size, 0, g.boolean(depth-1), x, g.number(size, depth-1))
	case kind == 3 && size > 1:
		return g.make(ir.ZeroExt, size, 0, g.boolean(depth-1))
	case kind <= 5 && other > size:
		return g.make(ir.Extract, size, uint64(g.IntN(int(other/size))*int(size)), g.number(other, depth-1))
	case kind == 4 && other < size:
		return g.make(ir.ZeroExt+ir.Op(g.IntN(2)), size, 0, g.number(other, depth-1))
	case kind == 5 && other < size:
		return g.make(ir.Insert, size, uint64(g.IntN(int(size/other))*int(other)), x, g.number(other, depth-1))
	}
	ops := []ir.Op{ir.Add, ir.Add, ir.Sub, ir.Sub, ir.Mul, ir.And, ir.And, ir.Or, ir.Xor, ir.MulHiU, ir.MulHiS, ir.DivU, ir.DivS, ir.RemU, ir.RemS}
	return g.make(ops[g.IntN(len(ops))], size, 0, x, g.number(size, depth-1))
}

func TestRulesKeepTheMeaning(t *testing.T) {
	for seed := range uint64(30000) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), m: newMaker()}
		g.number(1<<g.IntN(4), 4)
		for range 6 {
			params := []uint64{g.edgy(), g.edgy()}
			for _, p := range g.made[max(0, len(g.made)-24):] {
				want, got := run(p.plain, params), run(p.simple, params)
				if got != want || got&p.simple.Zero != 0 || p.simple.Size != p.plain.Size {
					t.Fatalf("seed %d: %s.%d of %v gives %#x for %#x, but its simpler form %s gives %#x", seed, p.plain.Op, p.plain.Size, p.plain.Args, want, params, p.simple.Op, got)
				}
			}
		}
		g.m.Release()
	}
}

// unsignedDivision is the sequence of Granlund and Montgomery, with the multiplier off by fault.
func unsignedDivision(m *Maker, x value, d, fault uint64) value {
	l := uint64(bits.Len64(d - 1))
	high := m.WithConst(ir.MulHiU, x, (1<<l-d)<<32/d+1+fault)
	return m.WithConst(ir.ShrU, m.Binary(ir.Add, m.WithConst(ir.ShrU, m.Binary(ir.Sub, x, high), 1), high), l-1)
}

func TestDivisionsAreRecognised(t *testing.T) {
	for _, d := range []uint64{3, 7, 10, 19, 641, 86400, 1000000007} {
		m := newMaker()
		x := m.Intern(ssa.Param, 4, 0)
		q := unsignedDivision(m, x, d, 0)
		if q != m.WithConst(ir.DivU, x, d) {
			t.Errorf("x / %d became %s", d, q.Op)
		}
		if r := m.Binary(ir.Sub, x, m.WithConst(ir.Mul, q, d)); r != m.WithConst(ir.RemU, x, d) {
			t.Errorf("x %% %d became %s", d, r.Op)
		}
		if near := unsignedDivision(m, x, d, ^uint64(0)); near.Op == ir.DivU && near.Args[1].Imm == d {
			t.Errorf("a multiplier that is one too small was taken for x / %d", d)
		}
	}
}

func TestFlagsBecomeComparisons(t *testing.T) {
	m := newMaker()
	x, y := m.Intern(ssa.Param, 4, 0), m.Intern(ssa.Param, 4, 1)
	less := m.Binary(ir.Ne, m.WithConst(ir.LtS, m.Binary(ir.Sub, x, y), 0), m.Binary(ir.SubOverflow, x, y))
	if greater := m.Unary(ir.BoolNot, m.Binary(ir.Or, m.Binary(ir.Eq, x, y), less)); greater != m.Binary(ir.LtS, y, x) {
		t.Errorf("jg became %s", greater.Op)
	}
	carry, zero := m.Unary(ir.BoolNot, m.Binary(ir.FLe, y, x)), m.Binary(ir.Or, m.Binary(ir.FEq, x, y), m.Binary(ir.FUnordered, x, y))
	if above := m.Unary(ir.BoolNot, m.Binary(ir.Or, carry, zero)); above != m.Binary(ir.FLt, y, x) {
		t.Errorf("ja after ucomiss became %s", above.Op)
	}
}

func TestDivisibilityIsExact(t *testing.T) {
	m, found := newMaker(), 0
	x := m.Intern(ssa.Param, 1, 0)
	for inverse := uint64(1); inverse < 256; inverse += 2 {
		for twos := range uint64(3) {
			for bias := range uint64(48) {
				v := m.WithConst(ir.RotR, m.WithConst(ir.Add, m.WithConst(ir.Mul, x, inverse), bias), twos)
				for limit := range uint64(90) {
					test := m.divisibility(v, limit)
					if test == nil {
						continue
					}
					found++
					for n := range uint64(256) {
						at := func(v value) uint64 { return m.Substitute(v, map[value]value{x: m.Const(1, n)}).Imm }
						if (at(v) <= limit) != (at(test) == 1) {
							t.Fatalf("rotr(%d * %d + %d, %d) <= %d is not a test of divisibility", n, inverse, bias, twos, limit)
						}
					}
				}
			}
		}
	}
	if found < 100 {
		t.Errorf("only %d tests were recognised", found)
	}
}
