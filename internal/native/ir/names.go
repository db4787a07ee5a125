package ir

import (
	"fmt"
	"strings"
)

var opNames = [NumOps]string{
	Invalid: "Invalid", Const: "Const", Addr: "Addr", Undef: "Undef", Get: "Get",
	Set: "Set", Load: "Load", Store: "Store", Add: "Add", Sub: "Sub",
	Mul: "Mul", MulHiU: "MulHiU", MulHiS: "MulHiS", DivU: "DivU", DivS: "DivS",
	RemU: "RemU", RemS: "RemS", DivWideU: "DivWideU", DivWideS: "DivWideS", RemWideU: "RemWideU",
	RemWideS: "RemWideS", And: "And", Or: "Or", Xor: "Xor", Shl: "Shl",
	ShrU: "ShrU", ShrS: "ShrS", RotL: "RotL", RotR: "RotR", Neg: "Neg",
	Not: "Not", BoolNot: "BoolNot", ZeroExt: "ZeroExt", SignExt: "SignExt", Extract: "Extract",
	Insert: "Insert", LeadingZeros: "LeadingZeros", TrailingZeros: "TrailingZeros", PopCount: "PopCount", ByteSwap: "ByteSwap",
	BitReverse: "BitReverse", Eq: "Eq", Ne: "Ne", LtU: "LtU", LeU: "LeU",
	LtS: "LtS", LeS: "LeS", AddOverflow: "AddOverflow", SubOverflow: "SubOverflow", Select: "Select",
	FAdd: "FAdd", FSub: "FSub", FMul: "FMul", FDiv: "FDiv", FMulAdd: "FMulAdd",
	FNeg: "FNeg", FAbs: "FAbs", FSqrt: "FSqrt", FMin: "FMin", FMax: "FMax",
	FRound: "FRound", FEq: "FEq", FLt: "FLt", FLe: "FLe", FUnordered: "FUnordered",
	FConvert: "FConvert", IntToFloat: "IntToFloat", UintToFloat: "UintToFloat", FloatToInt: "FloatToInt", FloatToUint: "FloatToUint",
	MemCopy: "MemCopy", MemFill: "MemFill", IntrinsicArg: "IntrinsicArg", Intrinsic: "Intrinsic", IntrinsicResult: "IntrinsicResult",
	Jump: "Jump", Branch: "Branch", Call: "Call", Return: "Return", Trap: "Trap",
}

func (op Op) String() string {
	if op < NumOps {
		return opNames[op]
	}
	return fmt.Sprintf("Op(%d)", uint8(op))
}

// String lists the operations, one to a line.
func (c *Code) String() string {
	var b strings.Builder
	for i, in := range c.Insts {
		fmt.Fprintf(&b, "v%d = %s.%d", i, in.Op, in.Size)
		for _, arg := range [...]Val{in.A, in.B, in.C} {
			if arg != None {
				fmt.Fprintf(&b, " v%d", arg)
			}
		}
		switch in.Op {
		case Intrinsic:
			fmt.Fprintf(&b, " %s", c.Intrinsics[in.Imm].Name)
		case Const, Addr, Get, Set, Extract, Insert, FRound, IntrinsicResult, Return:
			fmt.Fprintf(&b, " [%#x]", in.Imm)
		}
		b.WriteByte('\n')
	}
	return b.String()
}
