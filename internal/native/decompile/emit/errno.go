package emit

import (
	"strings"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/decompile/syntax"
)

// errno returns the address of errno, and defines it as the C library does.
func (e *emitter) errno(v *ssa.Value) *expr {
	e.define("errno", "#define errno (*"+e.Function(v.Imm).Name+"())")
	t := e.types.Int(4, true)
	return syntax.New(syntax.Unary, "&", e.Model.PointerTo(t), &expr{Kind: syntax.Global, Text: "errno", Type: t})
}

// errorNames has the codes from 1 on that Linux, macOS and Windows share; - stands where they differ.
const errorNames = "EPERM ENOENT ESRCH EINTR EIO ENXIO E2BIG ENOEXEC EBADF ECHILD - ENOMEM EACCES EFAULT - EBUSY EEXIST " +
	"EXDEV ENODEV ENOTDIR EISDIR EINVAL ENFILE EMFILE ENOTTY - EFBIG ENOSPC ESPIPE EROFS EMLINK EPIPE EDOM ERANGE"

// errorCode returns the name of a number that is stored at addr, or compared with what is there, if that is errno.
func (e *emitter) errorCode(addr *ssa.Value, x *expr) *expr {
	if addr.Op != ssa.Errno || x.Kind != syntax.Number || x.Int < 1 {
		return x
	}
	names := strings.Fields(errorNames)
	if strings.Contains(e.Function(addr.Imm).Name, "errno_location") {
		names[10] = "EAGAIN"
	}
	if x.Int > int64(len(names)) || names[x.Int-1] == "-" || e.byName[names[x.Int-1]] != nil {
		return x
	}
	name := names[x.Int-1]
	e.define(name, "#define "+name+" "+x.Text)
	return &expr{Kind: syntax.Word, Text: name, Type: x.Type}
}
