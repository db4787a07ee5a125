package discover

import (
	"strings"

	"rea/internal/native/decompile/build"
	"rea/internal/native/image"
	"rea/internal/native/ir"
	"rea/internal/native/program"
)

func roleOf(name string) build.Role {
	switch name = strings.TrimLeft(name, "_"); {
	case name == "stack_chk_fail", name == "stack_chk_fail_local", strings.HasPrefix(name, "runtime.morestack"),
		strings.HasPrefix(name, "runtime.gcWriteBarrier"), strings.HasPrefix(name, "gcWriteBarrier"), name == "runtime.wbMove", name == "runtime.wbZero":
		return build.Handler
	case name == "security_check_cookie", name == "chkstk_darwin", name == "chkstk_ms", name == "RTC_CheckEsp", name == "RTC_CheckStackVars":
		return build.Invisible
	}
	return build.Ordinary
}

// helperRole recognises, in a program with no names, the function that reads its own
// return address and the one that checks the stack cookie.
func (q Query) helperRole(fn *program.Function, code *build.Code) (build.Role, ir.Reg) {
	img := q.Program.Image()
	if role := guardBehind(img, fn); role != build.Ordinary {
		return role, 0
	}
	if len(fn.Refs) > 0 && fn.Refs[0].From == fn.Entry && fn.Refs[0].Kind == program.RefRead && fn.Instructions < 16 {
		if s := img.SymbolAt(fn.Refs[0].To); s != nil && strings.HasSuffix(s.Name, "security_cookie") {
			return build.Invisible, 0
		}
	}
	if fn.Instructions != 2 || q.Platform.PtrSize != 4 {
		return build.Ordinary, 0
	}
	for _, in := range code.Insts {
		if in.Op == ir.Set && code.Insts[in.A].Op == ir.Load {
			if from := code.Insts[code.Insts[in.A].A]; from.Op == ir.Get && ir.Reg(from.Imm) == q.Platform.SP {
				return build.OwnAddress, ir.Reg(in.Imm)
			}
		}
	}
	return build.Ordinary, 0
}

// guardBehind returns the role of a stub that only jumps through a pointer of Control Flow Guard.
func guardBehind(img *image.Image, fn *program.Function) build.Role {
	if fn.Instructions <= 3 && len(fn.Blocks) == 1 && fn.Blocks[0].Exit != program.ExitReturn {
		for _, r := range fn.Refs {
			if role := build.GuardRole(img, r.To); role != build.Ordinary {
				return role
			}
		}
	}
	return build.Ordinary
}

// cookieMove returns what __security_push_cookie or __security_pop_cookie adds to the stack pointer, or 0 for another function.
// No other changes it just once on the way to its first return.
func (q Query) cookieMove(code *build.Code) (moved int64) {
	const cookieSpace, longest = 16, 24
	if !q.Platform.Model.Windows || q.Platform.Link == ir.NoReg || code.Function.Instructions > longest {
		return 0
	}
	for _, in := range code.Insts {
		switch {
		case in.Op == ir.Return:
			return moved
		case in.Op == ir.Call, in.Op == ir.Jump:
			return 0
		case in.Op == ir.Set && ir.Reg(in.Imm) == q.Platform.SP:
			change := code.Insts[in.A]
			if moved != 0 || change.Op != ir.Add && change.Op != ir.Sub || code.Insts[change.B].Op != ir.Const || code.Insts[change.B].Imm != cookieSpace {
				return 0
			}
			if moved = cookieSpace; change.Op == ir.Sub {
				moved = -cookieSpace
			}
		}
	}
	return 0
}
