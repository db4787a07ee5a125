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

	"rea/internal/proc"
)

// The programs that a check needs.
const (
	Compiler = "aarch64-linux-gnu-gcc"
	Emulator = "qemu-aarch64"
)

//go:embed harness.S
var harness []byte

// Where the harness is linked, and its layout.
const (
	slotsAddr   = 0x400000
	recordsAddr = 0x10000000
	slotSize    = 36
	// landing is how far past the instruction every branch and literal points.
	landing = 8

	flagsOffset   = 8 * numRegs
	outcomeOffset = flagsOffset + 8
	windowOffset  = outcomeOffset + 8
	recordSize    = windowOffset + windowSize

	numRegs    = 96 // the general registers and the vector halves, numbered as ir.Reg
	windowSize = 128
)

// literal is what lies at the landing. Its first word is a jump over the rest.
var literal = [4]uint32{0x14000004, 0x89abcdef, 0xfedcba98, 0x01234567}

// How an instruction ended.
const (
	wentOn = iota
	branched
	faulted
)

// record is the state of the processor before or after one instruction.
type record struct {
	regs    [numRegs]uint64
	flags   uint64 // as in the nzcv register
	outcome uint64
	window  [windowSize]byte // the memory that the instruction may touch
}

func (r *record) appendTo(b []byte) []byte {
	for _, v := range r.regs {
		b = binary.LittleEndian.AppendUint64(b, v)
	}
	b = binary.LittleEndian.AppendUint64(b, r.flags)
	b = binary.LittleEndian.AppendUint64(b, r.outcome)
	return append(b, r.window[:]...)
}

func readRecord(b []byte) (r record) {
	for i := range r.regs {
		r.regs[i] = binary.LittleEndian.Uint64(b[8*i:])
	}
	r.flags = binary.LittleEndian.Uint64(b[flagsOffset:])
	r.outcome = binary.LittleEndian.Uint64(b[outcomeOffset:])
	copy(r.window[:], b[windowOffset:])
	return r
}

// execute runs the trials, each built for its position, and returns the states that they leave.
func execute(ctx context.Context, trials []trial) ([]record, error) {
	dir, err := os.MkdirTemp("", "rea-cpucheck-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	var slots, records []byte
	for i := range trials {
		slots = fmt.Appendf(slots, "ldp x16, x17, [x16, #128]; .inst %#x, %#x; b next; .inst %#x, %#x, %#x, %#x; b taken\n",
			trials[i].prelude(), trials[i].word, literal[0], literal[1], literal[2], literal[3])
		records = trials[i].before.appendTo(records)
	}
	for name, data := range map[string][]byte{"harness.S": harness, "slots.s": slots, "records": records} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return nil, err
		}
	}
	args := []string{"-nostdlib", "-static", "-Wl,--build-id=none", "-o", "harness", "harness.S",
		fmt.Sprintf("-Wl,-Ttext=%#x,-Tdata=%#x", slotsAddr, recordsAddr)}
	for name, value := range map[string]int{
		"SLOT": slotSize, "RECORD": recordSize, "FLAGS": flagsOffset, "OUTCOME": outcomeOffset,
		"NEXT": wentOn, "TAKEN": branched, "FAULT": faulted,
	} {
		args = append(args, fmt.Sprintf("-D%s=%d", name, value))
	}
	if _, err := output(ctx, dir, Compiler, args...); err != nil {
		return nil, err
	}
	// The IR leaves pointers unsigned, as a processor without pointer authentication does.
	out, err := output(ctx, dir, Emulator, "-cpu", "max,pauth=off", "./harness")
	if err != nil {
		return nil, err
	}
	if len(out) != len(records) {
		return nil, fmt.Errorf("the harness wrote %d bytes, not %d", len(out), len(records))
	}
	after := make([]record, len(trials))
	for i := range after {
		after[i] = readRecord(out[i*recordSize:])
	}
	return after, nil
}

func output(ctx context.Context, dir, program string, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	if err := proc.Run(ctx, cmd); err != nil {
		return nil, fmt.Errorf("%s: %w\n%.2000s", program, err, &stderr)
	}
	return stdout.Bytes(), nil
}
