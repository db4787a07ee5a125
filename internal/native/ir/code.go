package ir

// Reg numbers a register within its architecture. Registers never overlap.
type Reg uint8

// NoReg stands where there is no register.
const NoReg Reg = 0xff

// Val names the result of an earlier Inst by its index in Code.Insts.
type Val int32

// None stands where there is no argument.
const None Val = -1

// Inst is one operation.
type Inst struct {
	Op      Op
	Size    uint8 // of the result, in bytes
	A, B, C Val
	Imm     uint64
}

// IntrinsicInfo describes an operation that the IR only names.
type IntrinsicInfo struct {
	Name string // a C identifier, such as "cpuid"
	Pure bool   // it has no effect beyond its results, so it may be dropped when they are unused
}

// Code is a run of operations in which each value is assigned once. Lifters
// append to it, and callers reuse it through Reset.
type Code struct {
	Insts      []Inst
	Intrinsics []IntrinsicInfo
}

// Reset empties c and keeps its memory.
func (c *Code) Reset() {
	c.Insts = c.Insts[:0]
	c.Intrinsics = c.Intrinsics[:0]
}

// Emit appends one operation and returns its value.
func (c *Code) Emit(op Op, size uint8, x, y, z Val, imm uint64) Val {
	c.Insts = append(c.Insts, Inst{Op: op, Size: size, A: x, B: y, C: z, Imm: imm})
	return Val(len(c.Insts) - 1)
}

// Size returns the size of v in bytes.
func (c *Code) Size(v Val) uint8 { return c.Insts[v].Size }

// Mask returns the bits that a value of size bytes can hold.
func Mask(size uint8) uint64 { return ^uint64(0) >> (64 - 8*uint(size)) }

// Signed reads the low size bytes of v as a signed number.
func Signed(v uint64, size uint8) int64 {
	shift := 64 - 8*uint(size)
	return int64(v<<shift) >> shift
}

// Const appends the constant v, cut to size.
func (c *Code) Const(size uint8, v uint64) Val {
	return c.Emit(Const, size, None, None, None, v&Mask(size))
}

// Addr appends a constant that is known to be an address.
func (c *Code) Addr(size uint8, v uint64) Val {
	return c.Emit(Addr, size, None, None, None, v&Mask(size))
}

// Undef appends an undefined value.
func (c *Code) Undef(size uint8) Val { return c.Emit(Undef, size, None, None, None, 0) }

// Get reads the whole of r, which is size bytes wide.
func (c *Code) Get(r Reg, size uint8) Val { return c.Emit(Get, size, None, None, None, uint64(r)) }

// Set writes the whole of r.
func (c *Code) Set(r Reg, v Val) { c.Emit(Set, c.Size(v), v, None, None, uint64(r)) }

// Load reads size bytes of memory.
func (c *Code) Load(size uint8, addr Val) Val { return c.Emit(Load, size, addr, None, None, 0) }

// Store writes v to memory.
func (c *Code) Store(addr, v Val) { c.Emit(Store, c.Size(v), addr, v, None, 0) }

// Unary appends an operation whose result has the size of x.
func (c *Code) Unary(op Op, x Val) Val { return c.Emit(op, c.Size(x), x, None, None, 0) }

// Binary appends an operation whose result has the size of x.
func (c *Code) Binary(op Op, x, y Val) Val { return c.Emit(op, c.Size(x), x, y, None, 0) }

// Compare appends an operation whose result is a boolean.
func (c *Code) Compare(op Op, x, y Val) Val { return c.Emit(op, 1, x, y, None, 0) }

// Select appends cond ? x : y.
func (c *Code) Select(cond, x, y Val) Val { return c.Emit(Select, c.Size(x), cond, x, y, 0) }

// Convert appends a conversion of x to size bytes. Extending x to its own
// size gives x.
func (c *Code) Convert(op Op, size uint8, x Val) Val {
	if (op == ZeroExt || op == SignExt) && size == c.Size(x) {
		return x
	}
	return c.Emit(op, size, x, None, None, 0)
}

// Extract returns size bytes of x, starting at byte offset.
func (c *Code) Extract(size uint8, x Val, offset uint8) Val {
	if size == c.Size(x) {
		return x
	}
	return c.Emit(Extract, size, x, None, None, uint64(offset))
}

// Insert returns x with the bytes at offset replaced by part.
func (c *Code) Insert(x, part Val, offset uint8) Val {
	if c.Size(part) == c.Size(x) {
		return part
	}
	return c.Emit(Insert, c.Size(x), x, part, None, uint64(offset))
}

// Intrinsic appends a named operation. Its outputs are read with Result.
func (c *Code) Intrinsic(info IntrinsicInfo, args ...Val) Val {
	for _, arg := range args {
		c.Emit(IntrinsicArg, c.Size(arg), arg, None, None, 0)
	}
	c.Intrinsics = append(c.Intrinsics, info)
	return c.Emit(Intrinsic, 0, None, None, None, uint64(len(c.Intrinsics)-1))
}

// Result reads output n of an intrinsic.
func (c *Code) Result(size uint8, intrinsic Val, n int) Val {
	return c.Emit(IntrinsicResult, size, intrinsic, None, None, uint64(n))
}
