package arm64

import (
	"math/bits"

	"rea/internal/native/ir"
)

// AtomicMark names the intrinsic, with no inputs or results, that says that the
// plain accesses of its instruction happen as one.
const AtomicMark = "atomic"

func (l lifter) memory() {
	if l.class == classExclusive || l.class == classSwap || l.class == classAtomic {
		l.Intrinsic(ir.IntrinsicInfo{Name: AtomicMark})
	}
	addr, moved := l.effectiveAddress()
	switch l.class {
	case classLoad:
		l.load(addr)
	case classStore:
		l.store(addr, l.operands[:l.regs], l.size)
	case classExclusive:
		l.store(addr, l.operands[1:1+l.regs], l.size)
		l.result(l.Const(4, 0))
	case classSwap:
		l.compareAndSwap(addr)
	case classAtomic:
		l.atomic(addr)
	case classPrefetch:
		l.Intrinsic(ir.IntrinsicInfo{Name: "prefetch", Pure: true}, addr)
	case classTag:
		l.tag(addr)
	case classStructure:
		l.structures(addr)
	default:
		l.oneStructure(addr)
	}
	if moved != ir.None {
		l.Set(ir.Reg(l.reg(fieldN)), moved)
	}
}

// effectiveAddress also returns the new value of the base register, or ir.None.
func (l lifter) effectiveAddress() (addr, moved ir.Val) {
	if l.mode == modeLiteral {
		return l.Addr(8, l.target()), ir.None
	}
	base := l.Get(ir.Reg(l.reg(fieldN)), 8)
	switch {
	case l.mode == modeIndex:
		scale := uint64(l.bit(12)) * uint64(bits.TrailingZeros8(l.size))
		return l.Binary(ir.Add, base, l.shift(ir.Shl, l.extendedM(8), scale)), ir.None
	case l.stepsByRegister():
		return base, l.Binary(ir.Add, base, l.general(l.reg(fieldM), 8))
	}
	addr = l.offset(base, l.displacement())
	if l.mode.after() {
		return base, addr
	}
	return addr, pick(l.mode.before(), addr, ir.None)
}

func (l lifter) load(addr ir.Val) {
	for i, o := range l.outputs {
		at := int64(i) * int64(l.size)
		if l.size == 16 {
			l.setHalves(l.number(o), l.Load(8, l.offset(addr, at)), l.Load(8, l.offset(addr, at+8)))
			continue
		}
		v := l.Load(l.size, l.offset(addr, at))
		if l.signed {
			v = l.extend(v, l.width(o), true)
		}
		l.write(o, v)
	}
}

func (l lifter) store(addr ir.Val, sources []operand, size uint8) {
	for i, o := range sources {
		at, n := int64(i)*int64(size), l.number(o)
		switch {
		case o.isGeneral():
			l.Store(l.offset(addr, at), l.general(n, size))
		case size == 16:
			l.Store(l.offset(addr, at), l.Get(Low(n), 8))
			l.Store(l.offset(addr, at+8), l.Get(High(n), 8))
		default:
			l.Store(l.offset(addr, at), l.read(o))
		}
	}
}

func (l lifter) compareAndSwap(addr ir.Val) {
	expected, fresh := l.reg(fieldM), l.reg(fieldD)
	var at, old [2]ir.Val
	same := ir.None
	for i := range int(l.regs) {
		at[i] = l.offset(addr, int64(i)*int64(l.size))
		old[i] = l.Load(l.size, at[i])
		same = l.accumulate(ir.And, same, l.Compare(ir.Eq, old[i], l.general(expected+i, l.size)))
	}
	for i := range int(l.regs) {
		l.Store(at[i], l.Select(same, l.general(fresh+i, l.size), old[i]))
	}
	for i := range int(l.regs) {
		l.setGeneral(expected+i, old[i])
	}
}

// accumulate combines v with a running total, which starts as ir.None.
func (l lifter) accumulate(op ir.Op, total, v ir.Val) ir.Val {
	if total == ir.None {
		return v
	}
	return l.Binary(op, total, v)
}

func (l lifter) atomic(addr ir.Val) {
	old, v := l.Load(l.size, addr), l.general(l.reg(fieldM), l.size)
	switch op := l.bits(15, 12); op {
	case 0, 2, 3:
		v = l.Binary([...]ir.Op{0: ir.Add, 2: ir.Xor, 3: ir.Or}[op], old, v)
	case 1:
		v = l.Binary(ir.And, old, l.Unary(ir.Not, v))
	case 4, 5, 6, 7:
		v = l.extreme(old, v, op&1 == 0, op < 6)
	}
	l.Store(addr, v)
	l.result(old)
}

// tag lifts the accesses to memory tags, some of which write data too.
func (l lifter) tag(addr ir.Val) {
	switch l.name {
	case "stgp":
		l.store(addr, l.operands[:2], 8)
	case "stzg", "stz2g":
		for at := int64(0); at < int64(l.accessed()); at += 8 {
			l.Store(l.offset(addr, at), l.Const(8, 0))
		}
	}
	call := l.Intrinsic(ir.IntrinsicInfo{Name: l.name}, l.source(0), addr)
	if len(l.outputs) > 0 {
		l.result(l.Result(8, call, 0))
	}
}

// structures lifts ld1 to ld4 and st1 to st4 of whole registers.
func (l lifter) structures(addr ir.Val) {
	length, regs, size := 8<<l.bit(30), int(l.regs), l.size
	interleaved := l.name[2] != '1'
	if !interleaved {
		size = 8
	}
	count := length / int(size)
	for r := range regs {
		n := (l.reg(fieldD) + r) % 32
		source := l.vector(n, size)
		var loaded lanes
		for i := range count {
			at := l.offset(addr, int64(pick(interleaved, i*regs+r, r*count+i)*int(size)))
			if l.is(22) {
				loaded[i] = l.Load(size, at)
			} else {
				l.Store(at, source.lane(i))
			}
		}
		if l.is(22) {
			l.setVector(n, loaded[:count])
		}
	}
}

// oneStructure lifts the loads and stores of one element for each register.
func (l lifter) oneStructure(addr ir.Val) {
	for r := range int(l.regs) {
		n, at := (l.reg(fieldD)+r)%32, l.offset(addr, int64(r)*int64(l.size))
		switch {
		case l.class == classReplicate:
			l.fill(n, l.Load(l.size, at))
		case l.is(22):
			l.setLane(n, l.listLane(), l.Load(l.size, at))
		default:
			source := l.vector(n, l.size)
			l.Store(at, source.lane(l.listLane()))
		}
	}
}
