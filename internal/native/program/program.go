// Package program finds the functions, references, strings and names of a
// loaded image.
//
// Code that the file declares, through unwind tables, sized symbols or a table
// of starts, is cut into extents, and a question about one of them reads that
// one alone. The code left over is carved into pieces, which compete on
// evidence to be functions or parts of functions. Either way one walker then
// follows each function through its ranges, so the answer about a function
// does not depend on whether the whole program was analysed first.
//
// Results are flat sorted tables. Instructions are decoded again when needed.
package program

import (
	"errors"
	"fmt"
	"sync/atomic"

	"rea/internal/native/image"
	"rea/internal/native/isa"
	"rea/internal/native/isa/arm64"
	"rea/internal/native/isa/x86"
	"rea/internal/native/lazy"
)

var (
	// ErrNoDecoder means that the engine cannot read the image's instructions.
	ErrNoDecoder = errors.New("no decoder for this architecture")
	// ErrNoFunction means that an address is in no function.
	ErrNoFunction = errors.New("no function contains the address")
)

// Program answers questions about an image. It is safe for concurrent use.
type Program struct {
	img        *image.Image
	arch       isa.Arch
	machine    *isa.Machine
	convention *isa.Convention
	mem        memory

	ptrSize   uint8
	align     uint64 // of instructions
	addrMask  uint64
	preserved uint32 // the general registers that calls leave alone
	results   uint32 // and those that they return values in
	absolute  bool   // instructions may hold addresses as plain numbers
	objc      bool   // it has selectors or constant string objects

	layout  lazy.Value[*layout]
	main    lazy.Value[mainFunction]
	dialect lazy.Value[dialect]

	running  chan struct{} // holds a token while Analyze runs
	analysis atomic.Pointer[Analysis]
}

// New returns the program in img. It reads nothing yet.
func New(img *image.Image) *Program {
	p := &Program{img: img, running: make(chan struct{}, 1), ptrSize: uint8(img.PointerSize), align: 1, addrMask: ^uint64(0)}
	p.mem.init(img)
	if p.ptrSize < 8 {
		p.addrMask = 1<<32 - 1
	}
	if p.arch = archOf(img); p.arch == nil {
		return p
	}
	p.machine = p.arch.Machine()
	p.align = uint64(p.machine.Align)
	p.absolute = p.align == 1 && (!img.PositionIndependent || p.ptrSize == 4 && img.GOTBase() == 0)
	if p.convention = p.machine.Convention(img.Convention); p.convention == nil {
		p.convention = &p.machine.Conventions[0]
	}
	p.preserved = maskOf(p.convention.Preserved) | 1<<p.machine.SP
	p.objc = img.Section("__objc_selrefs", "__cfstring") != nil
	p.results = maskOf(p.convention.IntResults)
	return p
}

func archOf(img *image.Image) isa.Arch {
	if img.Convention == "" || img.BigEndian {
		return nil
	}
	switch img.Architecture {
	case image.X8664:
		return x86.AMD64()
	case image.X86:
		return x86.I386()
	case image.ARM64:
		return arm64.New()
	}
	return nil
}

// Image returns the image that the program was made from.
func (p *Program) Image() *image.Image { return p.img }

// Arch returns the instruction set, or nil when the engine cannot read the code.
func (p *Program) Arch() isa.Arch { return p.arch }

func (p *Program) noDecoder() error {
	return fmt.Errorf("%w: the code is for %s, and the engine reads x86-64, x86 and arm64", ErrNoDecoder, p.img.Machine)
}
