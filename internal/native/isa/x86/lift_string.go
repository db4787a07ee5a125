package x86

import "rea/internal/native/ir"

func (l *lifter) liftString() bool {
	size := l.opSize
	if l.opcode&1 == 0 {
		size = 1
	}
	repeated := l.prefixes&(hasRep|hasRepNE) != 0
	switch kind := l.stem[:4]; {
	case kind != "movs" && kind != "stos" && kind != "cmps" && kind != "scas" && (kind != "lods" || repeated):
		return false
	case repeated:
		l.repeatString(kind, size)
	default:
		l.stepString(kind, size)
	}
	return true
}

func (l *lifter) source() ir.Val { return l.inSegment(l.get(RSI, l.addrSize)) }

func (l *lifter) destination() ir.Val { return l.resize(ir.ZeroExt, l.ptrSize, l.get(RDI, l.addrSize)) }

// advance moves the pointers that the instruction uses.
func (l *lifter) advance(bytes ir.Val) {
	for r := RSI; r <= RDI; r++ {
		if l.writes>>r&1 != 0 {
			l.set(r, l.c.Binary(ir.Add, l.get(r, l.addrSize), bytes))
		}
	}
}

func (l *lifter) stepString(kind string, size uint8) {
	switch kind {
	case "movs":
		l.c.Store(l.destination(), l.c.Load(size, l.source()))
	case "stos":
		l.c.Store(l.destination(), l.get(RAX, size))
	case "lods":
		l.set(RAX, l.c.Load(size, l.source()))
	case "cmps":
		l.subtract(l.c.Load(size, l.source()), l.c.Load(size, l.destination()))
	case "scas":
		l.subtract(l.get(RAX, size), l.c.Load(size, l.destination()))
	}
	l.advance(l.c.Const(l.addrSize, uint64(size)))
}

func (l *lifter) repeatString(kind string, size uint8) {
	done := l.get(RCX, l.addrSize)
	count, left := l.resize(ir.ZeroExt, l.ptrSize, done), l.like(done, 0)
	switch kind {
	case "movs":
		l.c.Emit(ir.MemCopy, size, l.destination(), l.source(), count, 0)
	case "stos":
		l.c.Emit(ir.MemFill, size, l.destination(), l.get(RAX, size), count, 0)
	default:
		compared := l.c.Extract(l.addrSize, l.search(kind, size, count), 0)
		done, left = compared, l.c.Binary(ir.Sub, done, compared)
	}
	if size > 1 {
		done = l.with(ir.Mul, done, uint64(size))
	}
	l.advance(done)
	l.set(RCX, left)
}

// search lifts a repeated comparison to one of the intrinsics
//
//	repe_cmpsb(p, q, n)      repne_cmpsb(p, q, n)
//	repe_scasb(value, q, n)  repne_scasb(value, q, n)
//
// or their w, d and q forms. Each compares at most n pairs of elements, and
// stops after the first that is unequal (repe) or equal (repne). Its result is
// the number of pairs that it compared, and the flags are those of the last.
func (l *lifter) search(kind string, size uint8, count ir.Val) ir.Val {
	name := "repe_" + l.stem
	if l.prefixes&hasRepNE != 0 {
		name = "repne_" + l.stem
	}
	first, second := l.get(RAX, size), l.destination()
	if kind == "cmps" {
		first = l.source()
	}
	done := l.c.Result(l.ptrSize, l.c.Intrinsic(ir.IntrinsicInfo{Name: name}, first, second, count), 0)
	last := l.with(ir.Sub, done, 1)
	if size > 1 {
		last = l.with(ir.Mul, last, uint64(size))
	}
	if kind == "cmps" {
		first = l.c.Load(size, l.c.Binary(ir.Add, first, last))
	}
	before := l.allFlags()
	l.subtract(first, l.c.Load(size, l.c.Binary(ir.Add, second, last)))
	l.keepFlagsIf(l.is(ir.Eq, count, 0), before)
	return done
}

func (l *lifter) allFlags() (flags [5]ir.Val) {
	for i := range flags {
		flags[i] = l.flag(CF + ir.Reg(i))
	}
	return flags
}

// keepFlagsIf puts back the flags as they were before when cond holds.
func (l *lifter) keepFlagsIf(cond ir.Val, before [5]ir.Val) {
	for i, old := range before {
		l.c.Set(CF+ir.Reg(i), l.c.Select(cond, old, l.flag(CF+ir.Reg(i))))
	}
}
