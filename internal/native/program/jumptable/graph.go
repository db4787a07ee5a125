package jumptable

import "rea/internal/native/ir"

// ref indexes graph.nodes.
type ref int32

const none ref = -1

// unknown is the operation of a leaf: a value from before the path, or one
// that the slice does not model.
const unknown = ir.Invalid

// node is an operation on earlier nodes. Equal nodes are stored once, so the
// value that a bounds check compares and the one that indexes the table are
// the same node however they were copied about.
type node struct {
	imm     uint64
	a, b, c ref
	op      ir.Op
	size    uint8
}

// graph is the backward slice of a lifted path. Nodes are made on demand, so
// whatever the jump does not depend on costs nothing.
type graph struct {
	code   ir.Code
	source []ir.Val // for a Get, the value that the register held; a Get that is its own source is a leaf
	stores []ir.Val
	memo   []ref
	nodes  []node
	index  map[node]ref
	// hideConstants makes small constants that are put in registers into
	// leaves, for a path that happens to reach the jump with a fixed index.
	hideConstants bool
}

func (g *graph) forget(hideConstants bool) {
	g.hideConstants = hideConstants
	g.nodes = g.nodes[:0]
	if g.index == nil {
		g.index = map[node]ref{}
	}
	clear(g.index)
	g.memo = g.memo[:0]
	for range g.code.Insts {
		g.memo = append(g.memo, none)
	}
}

func (g *graph) intern(n node) ref {
	r, ok := g.index[n]
	if !ok {
		r = ref(len(g.nodes))
		g.nodes = append(g.nodes, n)
		g.index[n] = r
	}
	return r
}

func (g *graph) constant(size uint8, v uint64) ref {
	return g.intern(node{op: ir.Const, size: size, imm: v & ir.Mask(size), a: none, b: none, c: none})
}

func (g *graph) leaf(v ir.Val) ref {
	return g.intern(node{op: unknown, size: g.code.Size(v), imm: uint64(v), a: none, b: none, c: none})
}

// of returns the node of a lifted value.
func (g *graph) of(v ir.Val) ref {
	if v == ir.None {
		return none
	}
	if g.memo[v] == none {
		g.memo[v] = g.build(v)
	}
	return g.memo[v]
}

// smallestAddress tells an index from an address where constants are hidden.
const smallestAddress = 0x1000

func (g *graph) build(v ir.Val) ref {
	in := &g.code.Insts[v]
	switch {
	case in.Op == ir.Const || in.Op == ir.Addr:
		return g.constant(in.Size, in.Imm)
	case in.Op == ir.Get && g.source[v] != v:
		r := g.of(g.source[v])
		if n := g.nodes[r]; g.hideConstants && n.op == ir.Const && (n.imm < smallestAddress || int32(n.imm) < 0 && int32(n.imm) > -smallestAddress) {
			return g.leaf(g.source[v])
		}
		return r
	case in.Op == ir.Load:
		return g.load(v)
	case in.Op >= ir.Add && in.Op <= ir.Select:
		return g.simplify(node{op: in.Op, size: in.Size, imm: in.Imm, a: g.of(in.A), b: g.of(in.B), c: g.of(in.C)})
	}
	return g.leaf(v)
}

// load forwards the last store to the same address, as unoptimised code
// spills the index. Stores to other addresses are taken not to overlap.
func (g *graph) load(v ir.Val) ref {
	in := &g.code.Insts[v]
	addr := g.of(in.A)
	for i := len(g.stores) - 1; i >= 0; i-- {
		store := &g.code.Insts[g.stores[i]]
		if g.stores[i] > v || g.of(store.A) != addr {
			continue
		}
		if store.Size < in.Size {
			break
		}
		if stored := g.of(store.B); !g.hideConstants || g.nodes[stored].op != ir.Const {
			return g.low(in.Size, stored)
		}
		break
	}
	return g.intern(node{op: ir.Load, size: in.Size, a: addr, b: none, c: none})
}

func (g *graph) isConst(r ref) bool { return r == none || g.nodes[r].op == ir.Const }

func (g *graph) arg(r ref) ir.Arg {
	if r == none {
		return ir.Arg{}
	}
	return ir.Arg{Bits: g.nodes[r].imm, Size: g.nodes[r].size}
}

// simplify brings n to the form that its equals also take.
func (g *graph) simplify(n node) ref {
	if g.isConst(n.a) && g.isConst(n.b) && g.isConst(n.c) {
		if v, ok := ir.Eval(n.op, n.size, n.imm, g.arg(n.a), g.arg(n.b), g.arg(n.c)); ok {
			return g.constant(n.size, v)
		}
	}
	switch n.op {
	case ir.Sub, ir.Xor:
		if n.a == n.b {
			return g.constant(n.size, 0)
		}
		if n.op == ir.Sub && g.isConst(n.b) {
			return g.offset(n.a, -g.nodes[n.b].imm)
		}
	case ir.Add:
		if g.isConst(n.a) {
			return g.offset(n.b, g.nodes[n.a].imm)
		}
		if g.isConst(n.b) {
			return g.offset(n.a, g.nodes[n.b].imm)
		}
	case ir.And:
		if g.isConst(n.b) {
			return g.masked(n)
		}
	case ir.Extract:
		if n.imm == 0 {
			return g.low(n.size, n.a)
		}
	case ir.Insert:
		if n.imm == 0 && g.isConst(n.a) && g.nodes[n.a].imm == 0 {
			return g.extend(n.size, n.b)
		}
	case ir.ZeroExt:
		return g.extend(n.size, n.a)
	}
	return g.intern(n)
}

// masked rewrites a mask of whole bytes as an extension.
func (g *graph) masked(n node) ref {
	for size := uint8(1); size < n.size; size *= 2 {
		if g.nodes[n.b].imm == ir.Mask(size) {
			return g.extend(n.size, g.low(size, n.a))
		}
	}
	return g.intern(n)
}

func (g *graph) extend(size uint8, x ref) ref {
	switch n := g.nodes[x]; n.op {
	case ir.Const:
		return g.constant(size, n.imm)
	case ir.ZeroExt:
		x = n.a
	}
	return g.intern(node{op: ir.ZeroExt, size: size, a: x, b: none, c: none})
}

// offset returns x+k.
func (g *graph) offset(x ref, k uint64) ref {
	n := g.nodes[x]
	if n.op == ir.Const {
		return g.constant(n.size, n.imm+k)
	}
	// The address of a table is kept apart from the bias of its index.
	if small := ir.Signed(k, n.size); n.op == ir.Add && g.isConst(n.b) && small > -smallestAddress && small < smallestAddress {
		x, k = n.a, k+g.nodes[n.b].imm
	}
	if k&ir.Mask(n.size) == 0 {
		return x
	}
	return g.intern(node{op: ir.Add, size: n.size, a: x, b: g.constant(n.size, k), c: none})
}

// low returns the low size bytes of x.
func (g *graph) low(size uint8, x ref) ref {
	n := g.nodes[x]
	switch {
	case n.size == size:
		return x
	case n.op == ir.Const:
		return g.constant(size, n.imm)
	case n.op == ir.ZeroExt || n.op == ir.SignExt:
		if g.nodes[n.a].size >= size {
			return g.low(size, n.a)
		}
		n.size = size
		return g.intern(n)
	case n.op == ir.Extract && n.imm == 0:
		return g.low(size, n.a)
	case n.op == ir.Insert && n.imm == 0 && g.nodes[n.b].size >= size:
		return g.low(size, n.b)
	case n.op == ir.Add && g.isConst(n.b) && n.size == 8:
		return g.offset(g.low(size, n.a), g.nodes[n.b].imm)
	}
	return g.intern(node{op: ir.Extract, size: size, a: x, b: none, c: none})
}

// bare strips the conversions that leave a small value as it is.
func (g *graph) bare(x ref) ref {
	for {
		n := g.nodes[x]
		if n.op != ir.ZeroExt && n.op != ir.SignExt && (n.op != ir.Extract || n.imm != 0) {
			return x
		}
		x = n.a
	}
}
