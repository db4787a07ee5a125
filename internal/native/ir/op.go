// Package ir is the small language that machine instructions are lifted to.
//
// A value is an unsigned integer of 1, 2, 4 or 8 bytes; floating-point
// operations read those bits as IEEE 754. Nothing is wider: a vector register
// is several 8-byte registers and a vector instruction is lifted lane by lane,
// so every operation has a portable spelling in C. A boolean is one byte that
// holds 0 or 1.
package ir

// Op is an operation. In the comments a, b and c are its arguments and Imm is
// the instruction's immediate. Arguments have the result's size unless noted.
type Op uint8

// The operations.
const (
	Invalid Op = iota

	Const // Imm
	Addr  // Imm, known to be an address because it was formed from the program counter
	Undef // a value that the architecture leaves undefined
	Get   // register Imm
	Set   // register Imm = a, always whole
	Load  // memory at a, little-endian
	Store // memory at a = b; Size is b's

	Add
	Sub
	Mul
	MulHiU // upper half of the unsigned product
	MulHiS // upper half of the signed product
	DivU   // division by zero gives 0, and its remainder is a
	DivS
	RemU
	RemS
	DivWideU // lower half of (a:b) / c
	DivWideS
	RemWideU // (a:b) % c
	RemWideS
	And
	Or
	Xor
	Shl // b, of any size, must be below the width: lifters mask or select
	ShrU
	ShrS
	RotL // b, of any size, is taken modulo the width
	RotR
	Neg
	Not // bitwise; a boolean is inverted with BoolNot
	BoolNot

	ZeroExt // a is smaller than the result
	SignExt // a is smaller than the result
	Extract // Size bytes of a, from byte Imm
	Insert  // a, with the bytes from Imm replaced by the smaller b

	LeadingZeros  // the width when a is 0
	TrailingZeros // the width when a is 0
	PopCount
	ByteSwap
	BitReverse

	Eq // comparisons give a boolean
	Ne
	LtU
	LeU
	LtS
	LeS
	AddOverflow // a+b overflows as signed
	SubOverflow // a-b overflows as signed
	Select      // boolean a ? b : c

	FAdd // floats are 4 or 8 bytes
	FSub
	FMul
	FDiv
	FMulAdd // a*b+c, rounded once
	FNeg
	FAbs
	FSqrt
	FMin // as C's fmin: a NaN loses
	FMax
	FRound // to an integral value, by the Rounding in Imm
	FEq    // false when either is NaN, as are FLt and FLe
	FLt
	FLe
	FUnordered
	FConvert    // float a to the float of the result's size
	IntToFloat  // signed a
	UintToFloat // unsigned a
	FloatToInt  // truncates; out of range, the result is unspecified
	FloatToUint

	MemCopy // c elements of Size bytes from address b to address a, ascending
	MemFill // c copies of b at address a; Size is b's

	// An operation with no meaning here is a run of IntrinsicArg, one
	// Intrinsic, and an IntrinsicResult for each output.
	IntrinsicArg    // a is the next input
	Intrinsic       // Imm indexes Code.Intrinsics
	IntrinsicResult // output number Imm of the Intrinsic a

	// A transfer of control ends its machine instruction.
	Jump   // to a
	Branch // to b if the boolean a holds
	Call   // to a; the return address is not modelled, so the stack pointer is unchanged
	Return // Imm is the number of argument bytes that the callee pops
	Trap   // execution stops

	// NumOps is the number of operations; SSA forms number their own from here.
	NumOps
)

// Rounding is the immediate of FRound.
type Rounding = uint64

// The rounding modes.
const (
	RoundEven Rounding = iota
	RoundDown
	RoundUp
	RoundToZero
	RoundAway
)
