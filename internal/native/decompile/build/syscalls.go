package build

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/image"
	"rea/internal/native/ir"
)

const systemCallPrefix = "sys_"

// IsSystemCall reports whether an intrinsic is a system call that is known by name.
func IsSystemCall(v *ssa.Value) bool {
	return strings.HasPrefix(v.Aux.(ir.IntrinsicInfo).Name, systemCallPrefix)
}

//go:embed syscalls.txt
var syscallTable string

type syscallKey struct {
	architecture string
	number       uint64
}

type systemCall struct {
	name      string
	arguments int
}

var systemCalls = sync.OnceValue(func() map[syscallKey]systemCall {
	calls := map[syscallKey]systemCall{}
	for line := range strings.Lines(syscallTable) {
		row := strings.Fields(line)
		for i, architecture := range []string{image.X8664, image.ARM64, image.X86} {
			if number, err := strconv.ParseUint(row[3+i], 10, 32); err == nil && row[0] != "#" {
				arguments, _ := strconv.Atoi(row[1+i/2])
				calls[syscallKey{architecture, number}] = systemCall{row[0], arguments}
			}
		}
	}
	return calls
})

// nameSystemCall gives a Linux system call with a constant number its name, and only the arguments that it takes.
// Any other intrinsic comes back as it is.
func (b *builder) nameSystemCall(info ir.IntrinsicInfo, args []*ssa.Value) (ir.IntrinsicInfo, []*ssa.Value) {
	const vector = 0x80
	registers := args
	switch {
	case b.Image.OS != "linux" && b.Image.OS != "android":
		return info, args
	case info.Name == "interrupt" && b.PtrSize == 4 && args[0].IsConst(vector):
		registers = args[1:]
	case info.Name != "syscall" || b.PtrSize != 8:
		return info, args
	}
	if call, ok := systemCalls()[syscallKey{b.Image.Architecture, registers[0].Imm}]; ok && registers[0].Op == ir.Const {
		// Locks make these two, FUTEX_WAIT and FUTEX_WAKE, and all that calls them would get the idle registers as parameters.
		if op := registers[2]; call.name == "futex" && op.Op == ir.Const && op.Imm&0x7f <= 1 {
			call.arguments = 4 - int(op.Imm&1)
		}
		return ir.IntrinsicInfo{Name: systemCallPrefix + call.name}, registers[1:][:call.arguments]
	}
	return info, args
}
