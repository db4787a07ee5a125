// Package rules simplifies SSA form. Every floating value is made through
// Maker, which applies small rules as it goes, so a value is always in its
// simplest known form. The passes in this package do the same for phis and blocks.
package rules

import (
	"slices"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

type value = *ssa.Value

// maxDepth bounds the rules that one value may set off, one inside another.
const maxDepth = 48

// Maker makes the floating values of a function.
type Maker struct {
	*ssa.Func
	depth   int
	phiList []value
}

// Make returns the simplest value that equals op applied to args.
func (m *Maker) Make(op ir.Op, size uint8, imm uint64, args ...*ssa.Value) *ssa.Value {
	m.Spend(1)
	var a [3]value
	known := copy(a[:], args) > 0
	for _, arg := range args {
		known = known && arg.Op == ir.Const
	}
	if known {
		if c, ok := evaluate(op, size, imm, args, func(v value) uint64 { return v.Imm }); ok {
			return m.Const(size, c)
		}
	}
	if ssa.Commutes(op) && a[0].IsFixed() && (!a[1].IsFixed() || a[0].Op == ir.Const) {
		a[0], a[1] = a[1], a[0]
	}
	if m.depth < maxDepth {
		m.depth++
		v := m.apply(op, size, imm, a[0], a[1], a[2])
		m.depth--
		if v != nil {
			return v
		}
	}
	v := m.Intern(op, size, imm, a[:len(args)]...)
	if ^v.Zero == 0 {
		return m.Const(size, 0)
	}
	if m.depth < maxDepth {
		m.depth++
		w := m.recogniseDivision(v)
		m.depth--
		v.Simple, v = w == v, w
	}
	return v
}

func evaluate(op ir.Op, size uint8, imm uint64, args []value, bits func(value) uint64) (uint64, bool) {
	var known [3]ir.Arg
	for i, a := range args {
		known[i] = ir.Arg{Bits: bits(a), Size: a.Size}
	}
	return ir.Eval(op, size, imm, known[0], known[1], known[2])
}

// apply returns a simpler value, or nil when no rule fits.
func (m *Maker) apply(op ir.Op, size uint8, imm uint64, x, y, z value) value {
	if v := m.intoChoice(op, size, imm, x, y, z); v != nil {
		return v
	}
	switch op {
	case ir.Add:
		return m.add(x, y)
	case ir.Sub:
		return m.sub(x, y)
	case ir.Neg:
		return m.neg(x)
	case ir.Mul:
		return m.mul(x, y)
	case ir.DivU, ir.DivS, ir.RemU, ir.RemS:
		return m.divide(op, imm, x, y)
	case ir.DivWideU, ir.DivWideS, ir.RemWideU, ir.RemWideS:
		return m.divideWide(op, imm, x, y, z)
	case ir.And, ir.Or, ir.Xor:
		return m.bitwise(op, x, y)
	case ir.Not:
		return m.not(x)
	case ir.Shl, ir.ShrU, ir.ShrS, ir.RotL, ir.RotR:
		return m.shift(op, x, y)
	case ir.BoolNot:
		return m.boolNot(x)
	case ir.ZeroExt, ir.SignExt:
		return m.extend(op, size, x)
	case ir.Extract:
		return m.extract(size, x, uint8(imm))
	case ir.Insert:
		return m.insert(x, y, uint8(imm))
	case ir.Eq, ir.Ne:
		return m.equality(op, x, y)
	case ir.LtU, ir.LeU, ir.LtS, ir.LeS:
		return m.order(op, x, y)
	case ir.AddOverflow, ir.SubOverflow:
		return m.overflow(op, x, y)
	case ir.Select:
		return m.choose(x, y, z)
	case ir.FNeg, ir.FUnordered, ir.IntToFloat, ir.UintToFloat:
		return m.float(op, size, x, y)
	}
	return nil
}

// Binary makes an operation whose result has the size of x, or a comparison.
func (m *Maker) Binary(op ir.Op, x, y *ssa.Value) *ssa.Value {
	if ssa.IsComparison(op) {
		return m.Make(op, 1, 0, x, y)
	}
	return m.Make(op, x.Size, 0, x, y)
}

// WithConst is Binary with a constant on the right.
func (m *Maker) WithConst(op ir.Op, x *ssa.Value, c uint64) *ssa.Value {
	return m.Binary(op, x, m.Const(x.Size, c))
}

// Unary makes an operation whose result has the size of x.
func (m *Maker) Unary(op ir.Op, x *ssa.Value) *ssa.Value { return m.Make(op, x.Size, 0, x) }

// Select makes cond ? x : y.
func (m *Maker) Select(cond, x, y *ssa.Value) *ssa.Value {
	return m.Make(ir.Select, x.Size, 0, cond, x, y)
}

// Extract makes size bytes of x, from byte offset.
func (m *Maker) Extract(size uint8, x *ssa.Value, offset uint8) *ssa.Value {
	if size == x.Size {
		return x
	}
	if size > x.Size {
		return m.Make(ir.ZeroExt, size, 0, x)
	}
	return m.Make(ir.Extract, size, uint64(offset), x)
}

// Insert makes x with the bytes at offset replaced by part.
func (m *Maker) Insert(x, part *ssa.Value, offset uint8) *ssa.Value {
	if part.Size == x.Size {
		return part
	}
	return m.Make(ir.Insert, x.Size, uint64(offset), x, part)
}

// Resize truncates x, or extends it with ext.
func (m *Maker) Resize(ext ir.Op, size uint8, x *ssa.Value) *ssa.Value {
	if size <= x.Size {
		return m.Extract(size, x, 0)
	}
	return m.Make(ext, size, 0, x)
}

// Undef makes a value that the program must not depend on.
func (m *Maker) Undef(size uint8) *ssa.Value { return m.Intern(ir.Undef, size, 0) }

// Substitute makes v again with other values in place of those in with, which it adds to.
func (m *Maker) Substitute(v *ssa.Value, with map[*ssa.Value]*ssa.Value) *ssa.Value {
	if w := with[v]; w != nil {
		return w
	}
	if v.Block != nil || len(v.Args) == 0 {
		return v
	}
	var args [3]value
	for i, a := range v.Args {
		args[i] = m.Substitute(a, with)
	}
	m.At = v.Addr
	w := m.Make(v.Op, v.Size, v.Imm, args[:len(v.Args)]...)
	with[v] = w
	return w
}

// Refresh carries out replacements, and applies the rules to the values that they touch.
func (m *Maker) Refresh() {
	if !m.Fresh {
		m.Rewrite(m.remake)
		m.Fresh = true
	}
}

func (m *Maker) remake(v value, args []value) value {
	if v.Simple && slices.Equal(v.Args, args) {
		return v
	}
	return m.Make(v.Op, v.Size, v.Imm, args...)
}

// Reconsider applies the rules to every value again, as more is known of the bits of some phis.
func (m *Maker) Reconsider() {
	m.Rewrite(func(v value, args []value) value { return m.Make(v.Op, v.Size, v.Imm, args...) })
}

// byConst matches op(x, constant).
func byConst(v value, op ir.Op) (x value, c uint64, ok bool) {
	if v.Op == op && v.Args[1].Op == ir.Const {
		return v.Args[0], v.Args[1].Imm, true
	}
	return nil, 0, false
}

func isExtension(v value) bool { return v.Op == ir.ZeroExt || v.Op == ir.SignExt }

func (m *Maker) boolean(b bool) value {
	if b {
		return m.Const(1, 1)
	}
	return m.Const(1, 0)
}

func (m *Maker) float(op ir.Op, size uint8, x, y value) value {
	switch {
	case op == ir.FNeg && x.Op == ir.FNeg:
		return x.Args[0]
	case op == ir.UintToFloat && x.Op == ir.ZeroExt, op == ir.IntToFloat && x.Op == ir.SignExt:
		return m.Make(op, size, 0, x.Args[0])
	case op == ir.IntToFloat && x.Op == ir.ZeroExt:
		return m.Make(ir.UintToFloat, size, 0, x.Args[0])
	case op == ir.FUnordered && x == y:
		return m.Unary(ir.BoolNot, m.Binary(ir.FEq, x, x))
	}
	return nil
}
