package decompile

import (
	"slices"
	"strconv"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/frame"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/image"
	"rea/internal/native/ir"
)

func openDebug(img *image.Image, model ctype.Model) *ctype.Debug {
	if img.Go() != nil {
		return nil // its types are not C's
	}
	data, err := img.DWARF()
	if err != nil {
		return nil
	}
	sections := ctype.DebugSections{Loc: img.DebugSection("loc"), LocLists: img.DebugSection("loclists"), Addr: img.DebugSection("addr")}
	if sections.Loc != nil && sections.LocLists != nil {
		sections.Info = img.DebugSection("info")
	}
	return ctype.NewDebug(data, model, sections)
}

// sourceInfo is where DWARF says that the variables of a function are.
type sourceInfo struct{ homes map[ssa.Home][]stay }

// stay is a variable's time in one place.
type stay struct {
	*ctype.Variable
	start, end uint64
}

func (j *job) sourceInfo() *sourceInfo {
	info := &sourceInfo{}
	fn := j.debug().Function(j.fn.Entry)
	if fn == nil {
		return info
	}
	info.homes = map[ssa.Home][]stay{}
	for i := range fn.Variables {
		v := &fn.Variables[i]
		for _, at := range v.Locations {
			if home, ok := j.home(at); ok && v.Type != nil && v.Name != "" {
				info.homes[home] = append(info.homes[home], stay{v, at.Start, at.End})
			}
		}
	}
	return info
}

func (j *job) home(at ctype.Location) (ssa.Home, bool) {
	reg, known := dwarfRegister(j.platform, int(at.Register))
	offset := at.Offset
	switch {
	case at.Kind == ctype.InRegister:
		return ssa.Home{Reg: reg, InRegister: true}, known
	case at.Kind == ctype.AtCFA:
		offset += j.platform.ReturnAddress()
	case at.Kind == ctype.AtRegister && known && reg == j.platform.FP:
		offset += j.ssa.FramePointer
	case at.Kind == ctype.AtRegister && known && reg == j.platform.SP:
		offset += j.ssa.StackPointer
	default:
		return ssa.Home{}, false
	}
	return ssa.Home{Offset: int32(offset), OnStack: true}, true
}

// dwarfRegister returns the register that DWARF gives a number.
func dwarfRegister(p abi.Platform, n int) (ir.Reg, bool) {
	switch wide := p.Name == image.X8664; {
	case p.Name == image.ARM64 && n < 32, p.Name == image.X86 && n < 8, wide && n >= 8 && n < 16:
		return ir.Reg(n), true
	case p.Name == image.ARM64 && n >= 64 && n < 96:
		return p.Convention.FloatArgs[0] + ir.Reg(2*(n-64)), true
	case wide && n < 8:
		return [...]ir.Reg{0, 2, 1, 3, 6, 7, 5, 4}[n], true
	case wide:
		for r, reg := range p.Registers {
			if reg.Name == "xmm"+strconv.Itoa(n-17) {
				return ir.Reg(r), true
			}
		}
	}
	return 0, false
}

// objects returns the variables that are on the stack, but for those that share their place.
func (s *sourceInfo) objects() (list []frame.Object) {
	for home, stays := range s.homes {
		if v := stays[0]; home.OnStack && v.Type.Size() > 0 {
			start := int64(home.Offset)
			list = append(list, frame.Object{Start: start, End: start + v.Type.Size(), Name: v.Name, Type: v.Type.Unqualified()})
		}
	}
	slices.SortFunc(list, func(a, b frame.Object) int { return int(a.Start - b.Start) })
	return list
}

// variable returns the variable that v is a value of, or nil.
func (s *sourceInfo) variable(v *ssa.Value) *ctype.Variable {
	// A variable arrives in its register at the end of the instruction that sets it, or a move later.
	const longestWait = 12
	var best *stay
	stays := s.homes[v.Home]
	for i := range stays {
		st := &stays[i]
		here := st.start > v.Addr && st.start <= v.Addr+longestWait
		if v.Home.OnStack || v.Op == ssa.Phi {
			here = st.start <= v.Addr && v.Addr < st.end || v.Home.OnStack && len(stays) == 1
		}
		if here && st.Type.Size() == int64(v.Size) && abi.IsScalar(st.Type) && (best == nil || best.Inlined && !st.Inlined) {
			best = st
		}
	}
	if best == nil {
		return nil
	}
	return best.Variable
}

func (s *sourceInfo) name(v *ssa.Value) string {
	if variable := s.variable(v); variable != nil {
		return variable.Name
	}
	return ""
}

func (s *sourceInfo) types(live []*ssa.Value) map[*ssa.Value]*ctype.Type {
	declared := map[*ssa.Value]*ctype.Type{}
	if s.homes == nil {
		return declared
	}
	for _, v := range live {
		if variable := s.variable(v); variable != nil && v.Op != ssa.Param {
			declared[v] = variable.Type.Unqualified()
		}
	}
	return declared
}
