// Package cpucheck checks the x86 lifter against the processor. It runs random
// instructions on random and edge operands, in 64-bit and 32-bit mode, and
// compares registers, defined flags and memory with what the IR computes.
//
// Calls, returns, indirect jumps and instructions with effects outside the
// process's registers and data are not run. x87 runs at double precision,
// and its subnormal results may differ in the last bit. All NaNs count as equal.
package cpucheck

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"rea/internal/native/isa"
	"rea/internal/native/isa/x86"
)

// The compilers that build the harness.
const (
	Compiler64 = "x86_64-linux-gnu-gcc"
	Compiler32 = "i686-linux-gnu-gcc"
)

// batchSize bounds the cases of one run of the harness, and so the memory in use.
const batchSize = 5000

//go:embed harness/harness.c
var harnessSource []byte

// Result counts the cases of a check.
type Result struct {
	Forms      int // forms of which at least one case ran
	Cases      int // cases that ran and were compared
	Intrinsics int // those among Cases that lift to an intrinsic, whose results are not compared
	Skipped    int // cases that faulted: an extension the processor lacks, a misaligned access, a division overflow
	Mismatches []Mismatch
	// NeverRan names the instructions of which every case faulted.
	NeverRan []string
}

// Mismatch is a case in which the lifter and the processor disagree.
type Mismatch struct {
	Machine string
	Code    []byte
	Text    string
	Detail  string
}

func (m Mismatch) String() string {
	return fmt.Sprintf("%s %x %s: %s", m.Machine, m.Code, m.Text, m.Detail)
}

// Run checks casesPerForm cases of each form in both modes. The same seed gives the same cases.
func Run(ctx context.Context, seed uint64, casesPerForm int) (Result, error) {
	var result Result
	for _, arch := range []isa.Arch{x86.AMD64(), x86.I386()} {
		if err := result.check(ctx, arch, findForms(arch), seed, casesPerForm); err != nil {
			return result, err
		}
	}
	return result, nil
}

// trial is one case, waiting for the processor.
type trial struct {
	form   int
	before state
	*prediction
}

func (r *Result) check(ctx context.Context, arch isa.Arch, forms []form, seed uint64, casesPerForm int) error {
	dir, err := os.MkdirTemp("", "cpucheck")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	harness, err := buildHarness(ctx, dir, arch.Machine().PtrSize)
	if err != nil {
		return err
	}
	g, ran := newGenerator(arch, seed), make([]bool, len(forms))
	var trials []trial
	for n, f := range forms {
		for range casesPerForm {
			if s, ok := g.trial(f); ok {
				if p, ok := predict(arch, &s); ok {
					trials = append(trials, trial{n, s, p})
				}
			}
		}
		if len(trials) < batchSize && n < len(forms)-1 {
			continue
		}
		after, err := execute(ctx, harness, trials)
		if err != nil {
			return err
		}
		for i := range trials {
			ran[trials[i].form] = r.judge(arch, &trials[i], &after[i]) || ran[trials[i].form]
		}
		trials = trials[:0]
	}
	r.countForms(forms, ran)
	return nil
}

// judge reports whether the case ran.
func (r *Result) judge(arch isa.Arch, t *trial, after *state) bool {
	if after.Signal != 0 {
		r.Skipped++
		return false
	}
	r.Cases++
	if t.opaque() {
		r.Intrinsics++
	}
	code := bytes.Clone(t.before.instruction())
	text := arch.Format(code, codeAt, nil)
	if detail := t.difference(arch.Machine(), text.Mnemonic, after); detail != "" {
		r.Mismatches = append(r.Mismatches, Mismatch{arch.Machine().Name, code, text.Mnemonic + " " + text.Operands, detail})
	}
	return true
}

func (r *Result) countForms(forms []form, ran []bool) {
	seen := map[string]bool{}
	for n, f := range forms {
		if ran[n] {
			r.Forms++
			seen[f.name] = true
		}
	}
	for _, name := range r.NeverRan {
		seen[name] = true
	}
	for _, f := range forms {
		if !seen[f.name] {
			seen[f.name] = true
			r.NeverRan = append(r.NeverRan, f.name)
		}
	}
}

// buildHarness returns the command that runs the harness: natively where that works, and otherwise under qemu.
func buildHarness(ctx context.Context, dir string, ptrSize uint8) ([]string, error) {
	compiler, emulator := Compiler64, "qemu-x86_64"
	if ptrSize == 4 {
		compiler, emulator = Compiler32, "qemu-i386"
	}
	path := filepath.Join(dir, "harness")
	pages := fmt.Sprintf("-Wl,--section-start=.code_page=%#x,--section-start=.data_page=%#x", codeAt, dataAt)
	build := exec.CommandContext(ctx, compiler, "-O1", "-static", "-fno-pie", "-no-pie", pages, "-x", "c", "-", "-o", path)
	build.Stdin = bytes.NewReader(harnessSource)
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the harness with %s: %w\n%s", compiler, err, out)
	}
	if runtime.GOARCH == "amd64" && exec.CommandContext(ctx, path).Run() == nil {
		return []string{path}, nil
	}
	return []string{emulator, "-cpu", "max", path}, nil
}

func execute(ctx context.Context, harness []string, trials []trial) ([]state, error) {
	states := make([]state, len(trials))
	for i := range trials {
		states[i] = trials[i].before
	}
	input, err := binary.Append(nil, binary.LittleEndian, states)
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, harness[0], harness[1:]...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	output, err := cmd.Output()
	if err == nil {
		_, err = binary.Decode(output, binary.LittleEndian, states)
	}
	if err != nil {
		return nil, fmt.Errorf("running the harness: %w\n%s", err, &stderr)
	}
	return states, nil
}
