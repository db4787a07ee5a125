package arm64

import "rea/internal/native/ir"

// bitwise lifts the vector instructions that work on whole halves.
func (l lifter) bitwise() {
	halves := [2]ir.Val{ir.None, ir.None}
	for h := range l.length(l.operands[0]) / 8 {
		get := func(field uint8) ir.Val { return l.Get(Low(l.reg(field))+ir.Reg(h), 8) }
		if l.operands[1].name == "expanded" {
			halves[h] = l.immediateHalf(get)
		} else {
			halves[h] = l.bitwiseHalf(get)
		}
	}
	l.setHalves(l.reg(fieldD), halves[0], halves[1])
}

func (l lifter) immediateHalf(get func(field uint8) ir.Val) ir.Val {
	imm := repeat(l.expanded(), 8*uint32(l.size))
	switch l.name {
	case "orr":
		return l.with(ir.Or, get(fieldD), imm)
	case "bic":
		return l.with(ir.And, get(fieldD), ^imm)
	case "mvni":
		imm = ^imm
	}
	return l.Const(8, imm)
}

func (l lifter) bitwiseHalf(get func(field uint8) ir.Val) ir.Val {
	a := get(fieldN)
	switch l.name {
	case "mov":
		return a
	case "mvn":
		return l.Unary(ir.Not, a)
	}
	b := get(fieldM)
	switch l.name {
	case "and":
		return l.Binary(ir.And, a, b)
	case "orr":
		return l.Binary(ir.Or, a, b)
	case "eor":
		return l.Binary(ir.Xor, a, b)
	case "bic":
		return l.andNot(a, b)
	case "orn":
		return l.Binary(ir.Or, a, l.Unary(ir.Not, b))
	case "bsl":
		return l.blend(get(fieldD), a, b)
	case "bit":
		return l.blend(b, a, get(fieldD))
	case "bif":
		return l.blend(b, get(fieldD), a)
	case "eor3":
		return l.Binary(ir.Xor, l.Binary(ir.Xor, a, b), get(fieldA))
	case "bcax":
		return l.Binary(ir.Xor, a, l.andNot(b, get(fieldA)))
	case "rax1":
		return l.Binary(ir.Xor, a, l.shift(ir.RotL, b, 1))
	}
	return l.shift(ir.RotR, l.Binary(ir.Xor, a, b), l.immediate("%imms")) // xar
}

func (l lifter) andNot(a, b ir.Val) ir.Val { return l.Binary(ir.And, a, l.Unary(ir.Not, b)) }

// blend takes the bits of a where mask is set, and those of b elsewhere.
func (l lifter) blend(mask, a, b ir.Val) ir.Val {
	return l.Binary(ir.Or, l.Binary(ir.And, a, mask), l.andNot(b, mask))
}

// copyElement lifts dup, ins, smov and umov.
func (l lifter) copyElement() {
	dest, v := l.operands[0], l.Extract(l.size, l.source(1), 0)
	switch l.name {
	case "dup":
		l.fill(l.number(dest), v)
	case "smov":
		l.write(dest, l.extend(v, l.width(dest), true))
	default:
		l.write(dest, v)
	}
}

func (l lifter) permute() {
	switch l.name {
	case "ext":
		l.window()
	case "tbl", "tbx":
		l.lookUp()
	default:
		count := l.laneCount()
		sources := [2]vector{l.vector(l.reg(fieldN), l.size), l.vector(l.reg(fieldM), l.size)}
		var result lanes
		for i := range count {
			from := l.origin(i, count)
			result[i] = sources[from/count].lane(from % count)
		}
		l.setVector(l.reg(fieldD), result[:count])
	}
}

// origin returns where lane i of the result comes from, counting through both sources.
func (in inst) origin(i, count int) int {
	part := int(in.bit(14))
	switch in.name {
	case "uzp1", "uzp2":
		return 2*i + part
	case "zip1", "zip2":
		return i%2*count + part*count/2 + i/2
	case "trn1", "trn2":
		return i%2*count + i&^1 + part
	case "rev16":
		return i ^ 1
	case "rev32":
		return i ^ (4/int(in.size) - 1)
	}
	return i ^ (8/int(in.size) - 1)
}

// window lifts ext, which takes consecutive bytes from two joined registers.
func (l lifter) window() {
	position, count := int(l.immediate("%position")), 1+int(l.bit(30))
	sources := [2]vector{l.vector(l.reg(fieldN), 8), l.vector(l.reg(fieldM), 8)}
	half := func(i int) ir.Val { return sources[i/count].half(i % count) }
	var result [2]ir.Val
	for h := range count {
		i, skip := position/8+h, uint64(position%8)
		switch skip {
		case 0:
			result[h] = half(i)
		case 4: // keeps words recognisable as lanes
			result[h] = l.pack([]ir.Val{l.Extract(4, half(i), 4), l.Extract(4, half(i+1), 0)})
		default:
			result[h] = l.Binary(ir.Or, l.shift(ir.ShrU, half(i), 8*skip), l.shift(ir.Shl, half(i+1), 64-8*skip))
		}
	}
	l.setVector(l.reg(fieldD), result[:count])
}

// lookUp lifts tbl and tbx. With constant indices, which is how compilers use
// them, each lane folds to one byte of the table.
func (l lifter) lookUp() {
	var table [8]ir.Val
	halves := 2 * (int(l.bits(14, 13)) + 1)
	for h := range halves {
		table[h] = l.Get(Low((l.reg(fieldN)+h/2)%32)+ir.Reg(h%2), 8)
	}
	dest, indices := l.vector(l.reg(fieldD), 1), l.vector(l.reg(fieldM), 1)
	var result lanes
	for i := range l.laneCount() {
		index, half := indices.lane(i), table[halves-1]
		below := func(h int) ir.Val { return l.Compare(ir.LtU, index, l.Const(1, uint64(8*h))) }
		for h := halves - 2; h >= 0; h-- {
			half = l.Select(below(h+1), table[h], half)
		}
		found := l.Extract(1, l.Binary(ir.ShrU, half, l.with(ir.Shl, l.with(ir.And, index, 7), 3)), 0)
		if l.name == "tbx" {
			result[i] = l.Select(below(halves), found, dest.lane(i))
		} else {
			result[i] = l.Select(below(halves), found, l.Const(1, 0))
		}
	}
	l.setVector(dest.reg, result[:l.laneCount()])
}
