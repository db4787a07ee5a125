// Package cpucheck compares the arm64 lifter with a processor. It runs random
// encodings of every instruction form on random and edge operands under
// qemu-aarch64, and runs their IR in the interpreter.
//
// Registers, flags, memory and whether a branch is taken must all agree, except
// for which NaN an operation produces and what the IR calls unspecified. Of an
// intrinsic, it checks that nothing changes apart from the declared outputs.
package cpucheck

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/native/isa/arm64"
)

// Result counts the cases of a check.
type Result struct {
	Forms      int // forms of which at least one case ran
	Cases      int // cases that ran and were compared
	Intrinsics int // those among Cases that lift to an intrinsic
	Skipped    int // cases that the emulator refused: an extension it lacks, or a misaligned access
	Mismatches []Mismatch
}

// Mismatch is a case in which the lifter and the processor disagree.
type Mismatch struct {
	Word   uint32
	Text   string
	Detail string
}

func (m Mismatch) String() string { return fmt.Sprintf("%08x %s: %s", m.Word, m.Text, m.Detail) }

// batchSize bounds the cases of one run of the emulator, and so the memory in use.
const batchSize = 20_000

// Run checks casesPerForm cases of each form. The same seed gives the same cases.
func Run(ctx context.Context, seed uint64, casesPerForm int) (Result, error) {
	return run(ctx, arm64.New(), seed, casesPerForm)
}

func run(ctx context.Context, arch isa.Arch, seed uint64, casesPerForm int) (Result, error) {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0)), arch: arch}
	c := checker{arch: arch, ran: map[int]bool{}}
	for n, form := range arm64.Forms() {
		for range casesPerForm {
			t, ok := g.trial(form, len(c.trials))
			if !ok {
				continue
			}
			c.trials, c.forms = append(c.trials, t), append(c.forms, n)
			if len(c.trials) < batchSize {
				continue
			}
			if err := c.flush(ctx); err != nil {
				return c.Result, err
			}
		}
	}
	err := c.flush(ctx)
	return c.Result, err
}

type checker struct {
	Result
	arch   isa.Arch
	code   ir.Code
	trials []trial
	forms  []int // of each trial
	ran    map[int]bool
}

func (c *checker) flush(ctx context.Context) error {
	after, err := execute(ctx, c.trials)
	if err != nil {
		return err
	}
	for i := range c.trials {
		t := &c.trials[i]
		if after[i].outcome == faulted {
			c.Skipped++
			continue
		}
		c.code.Reset()
		c.arch.Lift(t.code(), t.addr, &c.code)
		c.Cases++
		if len(c.code.Intrinsics) > 0 && c.code.Intrinsics[0].Name != arm64.AtomicMark {
			c.Intrinsics++
		}
		c.ran[c.forms[i]] = true
		if detail := c.compare(t, &after[i]); detail != "" {
			text := c.arch.Format(t.code(), t.addr, nil)
			c.Mismatches = append(c.Mismatches, Mismatch{t.word, text.Mnemonic + " " + text.Operands, detail})
		}
	}
	c.Forms, c.trials, c.forms = len(c.ran), c.trials[:0], c.forms[:0]
	return nil
}

func (t *trial) machine() *ir.Machine {
	m := &ir.Machine{Mem: ir.Memory{}}
	copy(m.Regs[:], t.before.regs[:])
	for i := range arm64.FlagV - arm64.FlagN + 1 {
		m.Regs[arm64.FlagN+i] = t.before.flags >> (31 - i) & 1
	}
	if t.inst.Operand.Use >= isa.Read {
		for i, b := range t.before.window {
			m.Mem[t.window+uint64(i)] = b
		}
		for i, w := range literal {
			m.Mem.Store(t.addr+landing+4*uint64(i), 4, uint64(w))
		}
	}
	return m
}

// compare describes the first difference between the lifted code and the processor, or returns "".
func (c *checker) compare(t *trial, cpu *record) string {
	m := t.machine()
	mapped := len(m.Mem)
	exit, err := m.Run(&c.code)
	switch {
	case err != nil:
		return err.Error()
	case (exit.Op != ir.Invalid) != (cpu.outcome == branched), exit.Op != ir.Invalid && exit.Target != t.addr+landing:
		return fmt.Sprintf("the IR leaves by %v to %#x; the processor branched: %t", exit.Op, exit.Target, cpu.outcome == branched)
	case len(m.Mem) != mapped:
		return "the IR writes outside the window"
	case exit.Op == ir.Call:
		m.Regs[arm64.X30] = t.addr + 4
	}
	for i, b := range cpu.window {
		if got, ok := m.Mem[t.window+uint64(i)]; ok && got != b || !ok && b != t.before.window[i] {
			return fmt.Sprintf("byte %d of memory is %#x in the IR and %#x on the processor", i, got, b)
		}
	}
	return c.compareRegisters(t, m, cpu)
}

func (c *checker) compareRegisters(t *trial, m *ir.Machine, cpu *record) string {
	mayBeUnknown := slices.ContainsFunc(c.code.Insts, func(in ir.Inst) bool {
		return in.Op == ir.IntrinsicResult || in.Op == ir.FloatToInt || in.Op == ir.FloatToUint
	})
	for r, reg := range c.arch.Machine().Registers[:arm64.TPIDR] {
		var want uint64
		if r < numRegs {
			want = cpu.regs[r]
		} else {
			want = cpu.flags >> (31 - (r - numRegs)) & 1
		}
		if reg.Class == isa.General && want != t.before.regs[r] && t.inst.Writes>>r&1 == 0 {
			return reg.Name + " changes, but Decode does not say so"
		}
		if m.Unknown[r] && !mayBeUnknown {
			return reg.Name + " is unspecified in the IR"
		}
		if got := m.Regs[r]; got != want && !m.Unknown[r] && (reg.Class != isa.Vector || !c.sameFloats(got, want)) {
			return fmt.Sprintf("%s is %#x in the IR and %#x on the processor", reg.Name, got, want)
		}
	}
	return ""
}

// sameFloats reports whether two halves differ only in which NaNs the code produced.
func (c *checker) sameFloats(a, b uint64) bool {
	i := slices.IndexFunc(c.code.Insts, func(in ir.Inst) bool {
		return in.Op >= ir.FAdd && in.Op <= ir.FRound && in.Op != ir.FNeg && in.Op != ir.FAbs || in.Op == ir.FConvert
	})
	if i < 0 {
		return false
	}
	size := c.code.Insts[i].Size
	for at := uint8(0); at < 64; at += 8 * size {
		x, y := a>>at&ir.Mask(size), b>>at&ir.Mask(size)
		if x != y && (!isNaN(x, size) || !isNaN(y, size)) {
			return false
		}
	}
	return true
}
