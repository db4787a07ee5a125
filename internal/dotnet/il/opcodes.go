package il

// Operand is the kind of what follows an opcode.
type Operand uint8

// The kinds of operand. Those from String on are tokens.
const (
	None Operand = iota
	Int8
	Int32
	Int64
	Float32
	Float64
	Arg8
	Arg16
	Local8
	Local16
	Branch8
	Branch32
	Switch
	String
	Signature
	Method
	Field
	Type
	AnyToken
)

var operandSizes = [...]uint8{
	Int8: 1, Int32: 4, Int64: 8, Float32: 4, Float64: 8, Arg8: 1, Arg16: 2, Local8: 1, Local16: 2, Branch8: 1, Branch32: 4,
	Switch: 4, String: 4, Signature: 4, Method: 4, Field: 4, Type: 4, AnyToken: 4,
}

// Opcode is an operation of ECMA-335 III.
type Opcode struct {
	Name    string
	Operand Operand
}

// opcodes has those with the prefix 0xfe from 0x100 on.
var opcodes = [0x200]Opcode{
	0x00: {"nop", None}, 0x01: {"break", None}, 0x02: {"ldarg.0", None}, 0x03: {"ldarg.1", None},
	0x04: {"ldarg.2", None}, 0x05: {"ldarg.3", None}, 0x06: {"ldloc.0", None}, 0x07: {"ldloc.1", None},
	0x08: {"ldloc.2", None}, 0x09: {"ldloc.3", None}, 0x0a: {"stloc.0", None}, 0x0b: {"stloc.1", None},
	0x0c: {"stloc.2", None}, 0x0d: {"stloc.3", None}, 0x0e: {"ldarg.s", Arg8}, 0x0f: {"ldarga.s", Arg8},
	0x10: {"starg.s", Arg8}, 0x11: {"ldloc.s", Local8}, 0x12: {"ldloca.s", Local8}, 0x13: {"stloc.s", Local8},
	0x14: {"ldnull", None}, 0x15: {"ldc.i4.m1", None}, 0x16: {"ldc.i4.0", None}, 0x17: {"ldc.i4.1", None},
	0x18: {"ldc.i4.2", None}, 0x19: {"ldc.i4.3", None}, 0x1a: {"ldc.i4.4", None}, 0x1b: {"ldc.i4.5", None},
	0x1c: {"ldc.i4.6", None}, 0x1d: {"ldc.i4.7", None}, 0x1e: {"ldc.i4.8", None}, 0x1f: {"ldc.i4.s", Int8},
	0x20: {"ldc.i4", Int32}, 0x21: {"ldc.i8", Int64}, 0x22: {"ldc.r4", Float32}, 0x23: {"ldc.r8", Float64},
	0x25: {"dup", None}, 0x26: {"pop", None}, 0x27: {"jmp", Method}, 0x28: {"call", Method},
	0x29: {"calli", Signature}, 0x2a: {"ret", None}, 0x2b: {"br.s", Branch8}, 0x2c: {"brfalse.s", Branch8},
	0x2d: {"brtrue.s", Branch8}, 0x2e: {"beq.s", Branch8}, 0x2f: {"bge.s", Branch8}, 0x30: {"bgt.s", Branch8},
	0x31: {"ble.s", Branch8}, 0x32: {"blt.s", Branch8}, 0x33: {"bne.un.s", Branch8}, 0x34: {"bge.un.s", Branch8},
	0x35: {"bgt.un.s", Branch8}, 0x36: {"ble.un.s", Branch8}, 0x37: {"blt.un.s", Branch8}, 0x38: {"br", Branch32},
	0x39: {"brfalse", Branch32}, 0x3a: {"brtrue", Branch32}, 0x3b: {"beq", Branch32}, 0x3c: {"bge", Branch32},
	0x3d: {"bgt", Branch32}, 0x3e: {"ble", Branch32}, 0x3f: {"blt", Branch32}, 0x40: {"bne.un", Branch32},
	0x41: {"bge.un", Branch32}, 0x42: {"bgt.un", Branch32}, 0x43: {"ble.un", Branch32}, 0x44: {"blt.un", Branch32},
	0x45: {"switch", Switch}, 0x46: {"ldind.i1", None}, 0x47: {"ldind.u1", None}, 0x48: {"ldind.i2", None},
	0x49: {"ldind.u2", None}, 0x4a: {"ldind.i4", None}, 0x4b: {"ldind.u4", None}, 0x4c: {"ldind.i8", None},
	0x4d: {"ldind.i", None}, 0x4e: {"ldind.r4", None}, 0x4f: {"ldind.r8", None}, 0x50: {"ldind.ref", None},
	0x51: {"stind.ref", None}, 0x52: {"stind.i1", None}, 0x53: {"stind.i2", None}, 0x54: {"stind.i4", None},
	0x55: {"stind.i8", None}, 0x56: {"stind.r4", None}, 0x57: {"stind.r8", None}, 0x58: {"add", None},
	0x59: {"sub", None}, 0x5a: {"mul", None}, 0x5b: {"div", None}, 0x5c: {"div.un", None},
	0x5d: {"rem", None}, 0x5e: {"rem.un", None}, 0x5f: {"and", None}, 0x60: {"or", None},
	0x61: {"xor", None}, 0x62: {"shl", None}, 0x63: {"shr", None}, 0x64: {"shr.un", None},
	0x65: {"neg", None}, 0x66: {"not", None}, 0x67: {"conv.i1", None}, 0x68: {"conv.i2", None},
	0x69: {"conv.i4", None}, 0x6a: {"conv.i8", None}, 0x6b: {"conv.r4", None}, 0x6c: {"conv.r8", None},
	0x6d: {"conv.u4", None}, 0x6e: {"conv.u8", None}, 0x6f: {"callvirt", Method}, 0x70: {"cpobj", Type},
	0x71: {"ldobj", Type}, 0x72: {"ldstr", String}, 0x73: {"newobj", Method}, 0x74: {"castclass", Type},
	0x75: {"isinst", Type}, 0x76: {"conv.r.un", None}, 0x79: {"unbox", Type}, 0x7a: {"throw", None},
	0x7b: {"ldfld", Field}, 0x7c: {"ldflda", Field}, 0x7d: {"stfld", Field}, 0x7e: {"ldsfld", Field},
	0x7f: {"ldsflda", Field}, 0x80: {"stsfld", Field}, 0x81: {"stobj", Type}, 0x82: {"conv.ovf.i1.un", None},
	0x83: {"conv.ovf.i2.un", None}, 0x84: {"conv.ovf.i4.un", None}, 0x85: {"conv.ovf.i8.un", None}, 0x86: {"conv.ovf.u1.un", None},
	0x87: {"conv.ovf.u2.un", None}, 0x88: {"conv.ovf.u4.un", None}, 0x89: {"conv.ovf.u8.un", None}, 0x8a: {"conv.ovf.i.un", None},
	0x8b: {"conv.ovf.u.un", None}, 0x8c: {"box", Type}, 0x8d: {"newarr", Type}, 0x8e: {"ldlen", None},
	0x8f: {"ldelema", Type}, 0x90: {"ldelem.i1", None}, 0x91: {"ldelem.u1", None}, 0x92: {"ldelem.i2", None},
	0x93: {"ldelem.u2", None}, 0x94: {"ldelem.i4", None}, 0x95: {"ldelem.u4", None}, 0x96: {"ldelem.i8", None},
	0x97: {"ldelem.i", None}, 0x98: {"ldelem.r4", None}, 0x99: {"ldelem.r8", None}, 0x9a: {"ldelem.ref", None},
	0x9b: {"stelem.i", None}, 0x9c: {"stelem.i1", None}, 0x9d: {"stelem.i2", None}, 0x9e: {"stelem.i4", None},
	0x9f: {"stelem.i8", None}, 0xa0: {"stelem.r4", None}, 0xa1: {"stelem.r8", None}, 0xa2: {"stelem.ref", None},
	0xa3: {"ldelem", Type}, 0xa4: {"stelem", Type}, 0xa5: {"unbox.any", Type}, 0xb3: {"conv.ovf.i1", None},
	0xb4: {"conv.ovf.u1", None}, 0xb5: {"conv.ovf.i2", None}, 0xb6: {"conv.ovf.u2", None}, 0xb7: {"conv.ovf.i4", None},
	0xb8: {"conv.ovf.u4", None}, 0xb9: {"conv.ovf.i8", None}, 0xba: {"conv.ovf.u8", None}, 0xc2: {"refanyval", Type},
	0xc3: {"ckfinite", None}, 0xc6: {"mkrefany", Type}, 0xd0: {"ldtoken", AnyToken}, 0xd1: {"conv.u2", None},
	0xd2: {"conv.u1", None}, 0xd3: {"conv.i", None}, 0xd4: {"conv.ovf.i", None}, 0xd5: {"conv.ovf.u", None},
	0xd6: {"add.ovf", None}, 0xd7: {"add.ovf.un", None}, 0xd8: {"mul.ovf", None}, 0xd9: {"mul.ovf.un", None},
	0xda: {"sub.ovf", None}, 0xdb: {"sub.ovf.un", None}, 0xdc: {"endfinally", None}, 0xdd: {"leave", Branch32},
	0xde: {"leave.s", Branch8}, 0xdf: {"stind.i", None}, 0xe0: {"conv.u", None}, 0x100: {"arglist", None},
	0x101: {"ceq", None}, 0x102: {"cgt", None}, 0x103: {"cgt.un", None}, 0x104: {"clt", None},
	0x105: {"clt.un", None}, 0x106: {"ldftn", Method}, 0x107: {"ldvirtftn", Method}, 0x109: {"ldarg", Arg16},
	0x10a: {"ldarga", Arg16}, 0x10b: {"starg", Arg16}, 0x10c: {"ldloc", Local16}, 0x10d: {"ldloca", Local16},
	0x10e: {"stloc", Local16}, 0x10f: {"localloc", None}, 0x111: {"endfilter", None}, 0x112: {"unaligned.", Int8},
	0x113: {"volatile.", None}, 0x114: {"tail.", None}, 0x115: {"initobj", Type}, 0x116: {"constrained.", Type},
	0x117: {"cpblk", None}, 0x118: {"initblk", None}, 0x119: {"no.", Int8}, 0x11a: {"rethrow", None},
	0x11c: {"sizeof", Type}, 0x11d: {"refanytype", None}, 0x11e: {"readonly.", None},
}
