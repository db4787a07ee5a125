package program

import (
	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// look is how the code at an address would do as the start of a function.
type look uint8

const (
	// lookBroken code needs a state that no caller provides: it reads a
	// register or a flag that holds nothing, or pops what it never pushed.
	lookBroken look = iota
	// lookDoubtful code breaks a rule that compilers sometimes break for local functions.
	lookDoubtful
	lookNeutral
	// lookPrologue code saves its caller's registers or makes a frame.
	lookPrologue
)

// probeLength is how many instructions a probe follows.
const probeLength = 48

// origin is a value in terms of the registers at the start of a probe.
type origin struct {
	offset int64
	reg    ir.Reg // the value is what this register held, plus offset; or ir.NoReg
}

var computed = origin{reg: ir.NoReg}

// prober runs the start of some code against the calling convention.
type prober struct {
	p        *Program
	code     *ir.Code
	regs     [256]origin
	values   []origin
	incoming [256]bool // registers that a caller may have set
	saved    [256]bool
	keep     [256]bool // registers that a callee must preserve
	called   bool
	look     look
	framed   bool
}

func (p *Program) newProber(code *ir.Code) *prober {
	pr := &prober{p: p, code: code}
	for i, r := range p.machine.Registers {
		pr.incoming[i] = r.Class == isa.Vector || r.Class == isa.Special
	}
	conventions := []isa.Convention{*p.convention}
	if p.ptrSize == 4 {
		conventions = p.machine.Conventions // they are mixed within one program
	}
	for _, c := range conventions {
		if c.Name == "go" {
			continue
		}
		for _, r := range append([]ir.Reg{c.IndirectResult, c.FloatCount, p.machine.SP, p.machine.Link}, c.IntArgs...) {
			pr.incoming[r] = true
		}
	}
	for _, r := range p.convention.Preserved {
		pr.keep[r] = p.machine.Registers[r].Class == isa.General
	}
	if p.ptrSize == 4 {
		pr.incoming[0] = true // eax, in which compilers pass an argument to local functions
	}
	return pr
}

// probe judges addr as the start of a function, by following one path from it.
func (w *walker) probe(addr uint64) look {
	if w.prober == nil {
		w.prober = w.p.newProber(&w.lifted)
	}
	pr := w.prober
	for i := range pr.p.machine.Registers {
		pr.regs[i], pr.saved[i] = origin{reg: ir.Reg(i)}, false
	}
	pr.look, pr.called, pr.framed = lookNeutral, false, false
	var in isa.Inst
	for n := 0; n < probeLength && pr.look != lookBroken; n++ {
		code := pr.p.mem.codeAt(addr)
		pr.code.Reset()
		if !pr.p.arch.Decode(code, addr, &in) || !pr.p.arch.Lift(code, addr, pr.code) {
			return lookBroken
		}
		addr += uint64(in.Len)
		if reg, ok := pr.learnsPC(&in); ok {
			pr.set(reg, computed)
			continue
		}
		pr.run()
		if link := pr.p.machine.Link; link != ir.NoReg && pr.saved[link] && n < 4 {
			break // whatever follows, it was called: exception funclets go on to use their parent's registers
		}
		if in.Flow == isa.Jump && pr.regs[pr.p.machine.SP].offset != 0 {
			addr = in.Target
		} else if in.Flow != isa.Next && in.Flow != isa.Branch && !pr.passesCall(w, &in) {
			break
		}
	}
	if pr.look == lookNeutral && pr.framed {
		return lookPrologue
	}
	return pr.look
}

func (pr *prober) learnsPC(in *isa.Inst) (ir.Reg, bool) {
	if in.Flow != isa.Call || pr.p.ptrSize != 4 {
		return 0, false
	}
	return pr.p.pcThunk(in.Target)
}

// passesCall reports whether the path goes on after a call.
func (pr *prober) passesCall(w *walker, in *isa.Inst) bool {
	if in.Flow != isa.Call && in.Flow != isa.CallIndirect || pr.framed {
		return false // past a prologue and a call, a probe could only run into the next function
	}
	if pr.p.ptrSize == 4 && pr.p.img.OS == "windows" {
		return false // the callee may pop its arguments, or build the caller's frame
	}
	return in.Flow == isa.CallIndirect || w.returns.mayReturn(in.Target)
}

func (pr *prober) lower(to look) { pr.look = min(pr.look, to) }

// use checks a value that the code computes with.
func (pr *prober) use(v ir.Val) {
	if v == ir.None {
		return
	}
	if r := pr.values[v].reg; r != ir.NoReg && !pr.incoming[r] {
		pr.lower(lookBroken)
	}
}

func (pr *prober) run() {
	pr.values = pr.values[:0]
	for i := range pr.code.Insts {
		pr.values = append(pr.values, pr.operation(&pr.code.Insts[i]))
	}
}

func (pr *prober) operation(in *ir.Inst) origin {
	switch in.Op {
	case ir.Get:
		return pr.regs[in.Imm]
	case ir.Set:
		pr.set(ir.Reg(in.Imm), pr.values[in.A])
	case ir.Store:
		pr.use(in.A)
		if v := pr.values[in.B]; v.reg != ir.NoReg && v.offset == 0 {
			pr.saved[v.reg] = true
			// Where arguments are pushed too, a push is a save only once the register is changed.
			pr.framed = pr.framed || !pr.called && pr.p.ptrSize == 8 && (pr.keep[v.reg] || v.reg == pr.p.machine.Link)
		}
	case ir.Add, ir.Sub:
		if k := &pr.code.Insts[in.B]; k.Op == ir.Const {
			v, delta := pr.values[in.A], ir.Signed(k.Imm, k.Size)
			if in.Op == ir.Sub {
				delta = -delta
			}
			return origin{v.offset + delta, v.reg}
		}
		fallthrough
	case ir.Xor, ir.LtU, ir.SubOverflow:
		if pr.values[in.A] != pr.values[in.B] {
			pr.use(in.A)
			pr.use(in.B)
		}
	case ir.Extract, ir.ZeroExt, ir.SignExt:
		return pr.values[in.A]
	case ir.Insert:
		pr.use(in.B)
	case ir.Or, ir.And, ir.Select, ir.IntrinsicArg:
		// These also set a register to a constant, or leave flags as they were.
	case ir.Call:
		pr.use(in.A)
		pr.call()
	case ir.Return:
		if sp := pr.regs[pr.p.machine.SP]; sp.reg == pr.p.machine.SP && sp.offset < 0 {
			pr.lower(lookDoubtful)
		}
	default:
		pr.use(in.A)
		pr.use(in.B)
	}
	return computed
}

func (pr *prober) set(reg ir.Reg, v origin) {
	m := pr.p.machine
	switch {
	case reg == m.SP && v.reg == m.SP && v.offset > 0:
		pr.lower(lookBroken)
	case reg == m.SP && v.reg == m.SP:
		pr.framed = pr.framed || v.offset < 0 && !pr.called && pr.p.ptrSize == 8
	case pr.p.ptrSize == 4 && v.reg != ir.NoReg && pr.keep[v.reg] && v.offset == 0 && !pr.keep[reg] && reg != m.SP:
		pr.saved[v.reg] = true // in a scratch register, as around a system call
	case v.reg != ir.NoReg && v.reg != reg && !pr.incoming[v.reg] && m.Registers[reg].Class == isa.General:
		pr.lower(lookBroken)
	case v.reg != ir.NoReg && v.reg == m.Conventions[0].FloatCount && v.reg != reg && pr.keep[reg]:
		pr.lower(lookBroken) // a landing pad, keeping the exception
	case pr.keep[reg] && !pr.saved[reg] && v != origin{reg: reg}:
		pr.lower(lookDoubtful)
	case pr.keep[reg] && !pr.called:
		pr.framed = pr.framed || pr.saved[reg]
	}
	pr.regs[reg] = v
}

func (pr *prober) call() {
	m := pr.p.machine
	sp := pr.regs[m.SP]
	switch {
	case m.Link != ir.NoReg && !pr.saved[m.Link]:
		pr.lower(lookBroken)
	case m.Link == ir.NoReg && pr.p.ptrSize == 8 && sp == origin{reg: m.SP}:
		pr.lower(lookDoubtful) // the stack is not aligned for a call
	}
	pr.called = true
	for i := range m.Registers {
		if !pr.keep[i] && ir.Reg(i) != m.SP {
			pr.regs[i] = computed
		}
	}
}
