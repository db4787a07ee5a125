package frame

import (
	"slices"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/rules"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// The intrinsics that stand for a variadic function reaching its own arguments.
const (
	// StartArguments has the address of a va_list.
	StartArguments = "va_start"
	// SaveArguments has where the integers go and how many, and the same for the floats and for the rest.
	SaveArguments = "save_arguments"
)

// restSlots is how many variable arguments beyond the registers are copied.
const restSlots = 24

// SaveArea is where a variadic function puts its variable arguments.
type SaveArea struct {
	// Ints and Floats count the registers of the fixed parameters.
	Ints, Floats int
	// IntsAt and FloatsAt are where the first of the others is saved, and RestAt is the first on the stack.
	IntsAt, FloatsAt, RestAt int64
	savesInts, savesFloats   bool
}

// FindSaveArea recognises a variadic function, before its stack is promoted: it takes the address
// of its stack arguments, and saves the last argument registers in a row. It returns nil for any other.
func FindSaveArea(f *ssa.Func, p abi.Platform) *SaveArea {
	conv := p.Convention
	first := conv.StackArgs
	if conv.SharedSlots || len(conv.IntArgs) == 0 {
		first = 2 * int64(p.PtrSize)
	}
	area := &SaveArea{RestAt: -1}
	saved, loaded := map[ir.Reg][]int64{}, map[int64]bool{}
	for _, v := range f.Live() {
		for i, a := range v.Args {
			switch at := int64(a.Imm); {
			case a.Op != ssa.Frame:
			case i == 0 && v.Op == ir.Load:
				loaded[at] = true
			case i == 0 && v.Op == ir.Store:
				if x := v.Args[1]; x.Op == ssa.Entry {
					saved[ir.Reg(x.Imm)] = append(saved[ir.Reg(x.Imm)], at)
				}
			case at >= first && (area.RestAt < 0 || at < area.RestAt):
				area.RestAt = at
			}
		}
	}
	if area.RestAt < 0 || p.IsGo() {
		return nil
	}
	if conv.VariadicOnStack {
		if area.Ints, area.Floats = len(conv.IntArgs), len(conv.FloatArgs); loaded[area.RestAt] {
			return nil
		}
		return area
	}
	area.Ints, area.IntsAt = savedRun(conv.IntArgs, 8, saved)
	area.Floats, area.FloatsAt = savedRun(conv.FloatArgs, 16, saved)
	// System V has the integers right below the floats. Two that are elsewhere are fixed parameters, spilt side by side.
	if conv.FloatCount != ir.NoReg && area.Floats < len(conv.FloatArgs) && area.IntsAt+int64(8*(len(conv.IntArgs)-area.Ints)+16*area.Floats) != area.FloatsAt {
		area.Ints = len(conv.IntArgs)
	}
	area.savesInts, area.savesFloats = area.Ints < len(conv.IntArgs), area.Floats < len(conv.FloatArgs)
	if conv.SharedSlots {
		area.Ints, area.savesInts, area.savesFloats = min(len(conv.IntArgs), int(area.RestAt/8-1)), false, false
		area.Floats = area.Ints
		if loaded[area.RestAt] || area.RestAt < conv.StackArgs && !slices.Contains(saved[conv.IntArgs[3]], 32) {
			return nil
		}
	} else if area.Ints == 0 || !area.savesInts && !area.savesFloats || area.savesInts && loaded[area.IntsAt] && area.Ints+1 >= len(conv.IntArgs) {
		return nil
	}
	return area
}

// savedRun returns the first of the registers from which on all are stored a stride apart, and where.
func savedRun(regs []ir.Reg, stride int64, saved map[ir.Reg][]int64) (first int, at int64) {
	first = len(regs)
	if first == 0 || len(saved[regs[first-1]]) == 0 {
		return first, 0
	}
	for at = saved[regs[first-1]][0] + stride; first > 0 && slices.Contains(saved[regs[first-1]], at-stride); first-- {
		at -= stride
	}
	return first, at
}

// SaveArguments replaces the stores of the variable arguments by one intrinsic that reads them through a va_list.
func (fr *Frame) SaveArguments(m *rules.Maker, area *SaveArea) {
	for _, b := range m.Blocks {
		b.Effects = slices.DeleteFunc(b.Effects, func(v *ssa.Value) bool {
			if v.Op != ir.Store || !isDirect(v) || v.Args[1].Op != ssa.Entry {
				return false
			}
			r := ir.Reg(v.Args[1].Imm)
			fixed := slices.Contains(fr.Convention.IntArgs[:area.Ints], r) || slices.Contains(fr.Convention.FloatArgs[:area.Floats], r)
			return !fixed && r != ir.NoReg && !slices.Contains(fr.Convention.Preserved, r) && r != fr.Link
		})
	}
	var args []*ssa.Value
	add := func(saves bool, at int64, before, count int, stride int64) {
		if !saves {
			args = append(args, m.Const(fr.PtrSize, 0), m.Const(4, 0))
			return
		}
		args = append(args, m.Intern(ssa.Frame, fr.PtrSize, uint64(at)), m.Const(4, uint64(count)))
		fr.Declared = append(fr.Declared, Object{Start: at - int64(before)*stride, End: at + int64(count)*stride, Name: "saved"})
	}
	conv, ints, floats := fr.Convention, 0, 0
	if conv.FloatCount != ir.NoReg { // System V counts from the first register, saved or not
		ints, floats = area.Ints, area.Floats+3
	}
	add(area.savesInts, area.IntsAt, ints, len(conv.IntArgs)-area.Ints, 8)
	add(area.savesFloats, area.FloatsAt, floats, len(conv.FloatArgs)-area.Floats, 16)
	add(true, area.RestAt, 0, restSlots, int64(fr.PtrSize))
	for i, o := range fr.Declared { // arm64 counts down from the end of an area, so that address must be a part of it
		if o.Name == "saved" && (conv.FloatCount == ir.NoReg && o.Start < area.RestAt || slices.ContainsFunc(fr.Declared, func(next Object) bool { return next.Start == o.End && next.Name == "saved" })) {
			fr.Declared[i].End++
		}
	}
	entry := m.Blocks[0]
	m.At = entry.Start
	save := m.NewEffect(entry, ir.Intrinsic, 0, 0, args...)
	save.Aux, entry.Effects = ir.IntrinsicInfo{Name: SaveArguments}, slices.Insert(entry.Effects, 0, save)
}

// StartArguments spells a va_list that is only handed to other functions as va_start, and drops
// the copying that SaveArguments added. It reports whether it did.
func (fr *Frame) StartArguments(m *rules.Maker, area *SaveArea) bool {
	forwardPointers(m)
	live := m.Sweep()
	save := m.Blocks[0].Effects[slices.IndexFunc(m.Blocks[0].Effects, func(v *ssa.Value) bool { return v.Op == ir.Intrinsic })]
	size, member := int64(32), int64(0)
	if fr.Convention.FloatCount != ir.NoReg {
		size, member = 24, 8
	}
	isPointer := fr.Convention.VariadicOnStack || fr.Convention.SharedSlots
	var starts, originals []*ssa.Value // arm64 passes a copy of the list
	passed := func(at int64) bool {
		return slices.ContainsFunc(live, func(v *ssa.Value) bool {
			return v.Op == ir.Call && slices.Contains(v.Args, m.Intern(ssa.Frame, fr.PtrSize, uint64(at)))
		})
	}
	for _, v := range live {
		at := slices.IndexFunc(v.Args, func(a *ssa.Value) bool { return a.Op == ssa.Frame && int64(a.Imm) == area.RestAt })
		switch {
		case at < 0 || v == save || isPointer && v.Op == ir.Call:
		case isPointer || v.Op != ir.Store || !isDirect(v):
			return false
		case passed(int64(v.Args[0].Imm) - member):
			starts = append(starts, v)
		case member == 0 && !slices.ContainsFunc(live, func(w *ssa.Value) bool { return neighbour(w, v, area.RestAt) }):
			originals = append(originals, v)
		}
	}
	list := ctype.Named("va_list", ctype.ArrayOf(ctype.CharType(), size))
	declared := slices.DeleteFunc(slices.Clone(fr.Declared), func(o Object) bool { return o.Name == "saved" || o.Type == nil || o.Type.Name == "va_list" })
	if isPointer {
		save.Aux, save.Args = ir.IntrinsicInfo{Name: StartArguments}, save.Args[4:5]
		fr.Declared, fr.Layout.Objects = append(declared, Object{Start: area.RestAt, End: area.RestAt + size, Name: "args", Type: list}), nil
		return true
	}
	within := func(v *ssa.Value, lists []*ssa.Value) bool {
		return isDirect(v) && slices.ContainsFunc(lists, func(s *ssa.Value) bool {
			at := int64(v.Args[0].Imm) - int64(s.Args[0].Imm) + member
			return at >= 0 && at < size
		})
	}
	if len(starts) == 0 || slices.ContainsFunc(live, func(v *ssa.Value) bool { return v.Op == ir.Load && within(v, starts) }) {
		return false
	}
	for _, b := range m.Blocks {
		b.Effects = slices.DeleteFunc(b.Effects, func(v *ssa.Value) bool {
			return v == save || v.Op == ir.Store && (within(v, starts) || within(v, originals)) && !slices.Contains(starts, v)
		})
	}
	for _, v := range starts {
		at := int64(v.Args[0].Imm) - member
		v.Op, v.Size, v.Aux, v.Args = ir.Intrinsic, 0, ir.IntrinsicInfo{Name: StartArguments}, []*ssa.Value{m.Intern(ssa.Frame, fr.PtrSize, uint64(at))}
		declared = append(declared, Object{Start: at, End: at + size, Name: "args", Type: list})
	}
	fr.Declared = declared
	return true
}

// forwardPointers replaces the loads of addresses in the frame that were stored just before.
func forwardPointers(m *rules.Maker) {
	for _, b := range m.Blocks {
		held := map[*ssa.Value]*ssa.Value{}
		for _, v := range b.Effects {
			switch {
			case v.Op == ir.Load:
				if known := held[v.Args[0]]; known != nil && known.Size == v.Size {
					v.ReplaceWith(known)
				}
			case isDirect(v) && v.Args[1].Current().Op == ssa.Frame:
				held[v.Args[0]] = v.Args[1].Current()
			case isDirect(v):
				delete(held, v.Args[0])
			default:
				clear(held)
			}
		}
	}
	m.Refresh()
}

// neighbour reports whether w stores the same address in the word before v, which makes v the second member of a list.
func neighbour(w, v *ssa.Value, rest int64) bool {
	return w.Op == ir.Store && isDirect(w) && w.Args[0].Imm+8 == v.Args[0].Imm && w.Args[1].Op == ssa.Frame && int64(w.Args[1].Imm) == rest
}
