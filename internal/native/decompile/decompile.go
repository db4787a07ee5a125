// Package decompile turns the functions of a program into C that compiles and does what the
// machine code does. docs/decompiler.md explains the design; passes.go lists the steps.
package decompile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/discover"
	"rea/internal/native/decompile/emit"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/image"
	"rea/internal/native/program"
)

// Annotations is what an analyst has said of a program. It must not change once it is given to New.
type Annotations struct {
	// Names has the names of functions and data, and Comments the comments, by address.
	Names, Comments map[uint64]string
	// Declarations is C text: structs, unions, enums, typedefs, and functions and variables by name.
	Declarations []string
	Functions    map[uint64]FunctionNotes // by entry
}

// FunctionNotes is what an analyst has said of one function.
type FunctionNotes struct {
	Prototype string // in C, as in "int parse(char *text, size_t len)"
	// Variables is keyed by Variable.DefaultName.
	Variables map[string]VariableNote
}

// VariableNote renames or retypes a parameter or a local. Either field may be empty.
type VariableNote struct{ Name, Type string }

// Decompiler decompiles the functions of one program. It is safe for concurrent use,
// and its results do not depend on the order in which they are asked for.
type Decompiler struct {
	program *program.Program
	notes   Annotations
	finder  *discover.Finder
	library *ctype.Library
	scope   *ctype.Scope
	debug   func() *ctype.Debug
	budget  func(instructions int) int
	// faults says which declarations could not be read.
	faults []string
}

// Library returns the declarations of the system that a program is for.
func Library(img *image.Image) *ctype.Library {
	if slices.Contains(img.Libraries, "libc.so.6") && img.PointerSize == 8 && (img.Architecture == image.X8664 || img.Architecture == image.ARM64) {
		return ctype.NewGlibcLibrary(img.Architecture)
	}
	return ctype.NewLibrary(ctype.ModelOf(img.PointerSize, img.Format == image.PE))
}

// New returns a decompiler for p. notes may be nil.
func New(p *program.Program, notes *Annotations) *Decompiler {
	img := p.Image()
	model := ctype.ModelOf(img.PointerSize, img.Format == image.PE)
	d := &Decompiler{program: p, library: Library(img), budget: budget}
	if notes != nil {
		d.notes = *notes
	}
	d.scope = ctype.NewScope(d.library)
	for _, text := range d.notes.Declarations {
		if err := d.scope.Declare(text); err != nil {
			d.faults = append(d.faults, "a declaration is ignored: "+err.Error())
		}
	}
	d.debug = sync.OnceValue(func() *ctype.Debug { return openDebug(img, model) })
	if arch := p.Arch(); arch != nil {
		m := arch.Machine()
		platform := abi.Platform{Machine: m, Convention: m.Convention(img.Convention), Model: model}
		if platform.Convention == nil {
			platform.Convention = &m.Conventions[0]
		}
		d.finder = &discover.Finder{Program: p, Platform: platform, Declared: d.declared, Budget: budget}
	}
	return d
}

// The limits on one function. Work is counted, so that they do not depend on the machine; the clock is a backstop.
const (
	maxInstructions = 200_000
	maxTime         = 2 * time.Minute
)

// budget returns the work that a function may take. An ordinary one takes a twentieth of it.
func budget(instructions int) int { return min(2_000_000+3000*instructions, 120_000_000) }

// ErrTooComplex says that a function could not be decompiled within its budget, even plainly.
var ErrTooComplex = errors.New("the function is too large or tangled to decompile; read its disassembly instead")

// Function decompiles the function that starts at, or contains, addr. A fault in one function is an error for it alone.
func (d *Decompiler) Function(ctx context.Context, addr uint64) (*Result, error) {
	return d.Trace(ctx, addr, Trace{})
}

// Trace shows the decompiler at work.
type Trace struct {
	// Dump, if it is not nil, is given the SSA form after the pass named After, or after each when that is "".
	Dump  io.Writer
	After string
	// Check makes an error of any pass that leaves the SSA form broken.
	Check bool
}

// Trace is Function with its passes shown or checked.
func (d *Decompiler) Trace(ctx context.Context, addr uint64, trace Trace) (*Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, ErrTooComplex)
	defer cancel()
	j, err := d.decompile(ctx, addr, request{trace: trace})
	if err != nil {
		return nil, err
	}
	defer j.ssa.Release()
	defer j.plan.Release()
	return j.result(), nil
}

// request is how a function is to be decompiled.
type request struct {
	// unit has what the other functions of the same file refer to, or is nil.
	unit    *emit.Unit
	trace   Trace
	observe func(emit.Use)
}

func (d *Decompiler) decompile(ctx context.Context, addr uint64, r request) (*job, error) {
	if d.finder == nil {
		return nil, program.ErrNoDecoder
	}
	fn, err := d.finder.Containing(ctx, addr)
	if err != nil {
		return nil, err
	}
	if fn.Instructions > maxInstructions {
		return nil, fmt.Errorf("%w: it has %d instructions, and the limit is %d", ErrTooComplex, fn.Instructions, maxInstructions)
	}
	j, err := d.attempt(ctx, fn, r, false)
	if err == nil || ctx.Err() != nil || r.trace.Check {
		return j, cause(ctx, err)
	}
	reason := err
	if j, err = d.attempt(ctx, fn, r, true); errors.Is(err, ssa.ErrBudget) {
		return nil, ErrTooComplex
	} else if err != nil {
		return nil, cause(ctx, err)
	}
	j.limit("the code is plainer than usual: %v", reason)
	return j, nil
}

func cause(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// attempt runs the passes, and turns a panic into an error.
func (d *Decompiler) attempt(ctx context.Context, fn *program.Function, r request, plain bool) (j *job, err error) {
	j = &job{Decompiler: d, request: r, query: d.finder.Query(ctx), fn: fn, plain: plain}
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case discover.Stopped:
			j, err = nil, fault.Err
		default:
			if e, ok := fault.(error); ok && errors.Is(e, ssa.ErrBudget) {
				err = e
			} else if err = fmt.Errorf("the decompiler failed in its pass %q: %v", j.pass, fault); r.trace.Check {
				err = fmt.Errorf("%w\n%s", err, debug.Stack())
			}
			j = nil
		}
	}()
	return j, j.run()
}

// Prepare reads the function at entry alone, as finding any prototype that
// depends on it would. Before a batch, preparing each function in parallel
// keeps the cores from all reading the same callees. It changes no result.
func (d *Decompiler) Prepare(ctx context.Context, entry uint64) {
	defer func() { _ = recover() }() // the function's own decompilation meets the fault, or the cancellation, again
	d.finder.Query(ctx).Read(entry)
}

// Known returns the function that starts at entry if the decompiler has read it, and otherwise nil.
func (d *Decompiler) Known(entry uint64) *program.Function {
	if d.finder == nil {
		return nil
	}
	return d.finder.Known(entry)
}
