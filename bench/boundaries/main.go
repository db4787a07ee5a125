// Boundaries compares where our decoders and objdump find instructions, and how fast.
//
//	go run ./bench/boundaries [ELF file...]
package main

import (
	"bufio"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"

	"rea/bench/measure"
	"rea/internal/native/isa"
	"rea/internal/native/isa/arm64"
	"rea/internal/native/isa/x86"
)

// shownFaults bounds the disagreements that are printed for one file.
const shownFaults = 10

// target is an architecture with its two baselines.
type target struct {
	arch    isa.Arch
	objdump []string
	// library decodes with golang.org/x/arch and returns the length, or 0.
	library func(code []byte) int
}

func targetOf(file *elf.File) (target, error) {
	withX86asm := func(bits int) func([]byte) int {
		return func(code []byte) int {
			inst, _ := x86asm.Decode(code, bits)
			return inst.Len
		}
	}
	objdump := []string{"x86_64-linux-gnu-objdump", "--insn-width=16"}
	switch file.Machine {
	case elf.EM_X86_64:
		return target{x86.AMD64(), objdump, withX86asm(64)}, nil
	case elf.EM_386:
		return target{x86.I386(), objdump, withX86asm(32)}, nil
	case elf.EM_AARCH64:
		return target{arm64.New(), []string{"aarch64-linux-gnu-objdump"}, func(code []byte) int {
			_, _ = arm64asm.Decode(code)
			return 4
		}}, nil
	}
	return target{}, fmt.Errorf("no decoder for %v", file.Machine)
}

func defaultFiles() []string {
	cc1 := measure.Must(exec.Command("gcc", "-print-prog-name=cc1").Output())
	return []string{
		"/lib/x86_64-linux-gnu/libc.so.6", "/usr/aarch64-linux-gnu/lib/libc.so.6", "/usr/i686-linux-gnu/lib/libc.so.6",
		measure.Must(exec.LookPath("git")), strings.TrimSpace(string(cc1)), measure.Must(exec.LookPath("node")),
	}
}

func main() {
	files := os.Args[1:]
	if len(files) == 0 {
		files = defaultFiles()
	}
	var faults []string
	measure.Header("File", "Instructions", "Other length than objdump", "Refused by us", "M/s, ours", "M/s, x/arch", "Ratio", "Target: 0 and 0")
	for _, path := range files {
		file := measure.Must(elf.Open(path))
		t, text := measure.Must(targetOf(file)), file.Section(".text")
		if text == nil {
			measure.Must(0, fmt.Errorf("%s has no .text section", path))
		}
		code := measure.Must(text.Data())
		found := measure.Must(compare(t, path, code, text.Addr))
		var inst isa.Inst
		ours := rate(code, func(code []byte) int {
			if !t.arch.Decode(code, 0, &inst) {
				return int(t.arch.Machine().Align)
			}
			return int(inst.Len)
		})
		theirs := rate(code, t.library)
		verdict := measure.Verdict(len(found.faults) == 0)
		if filepath.Base(path) == "node" {
			verdict = "none: it has tables among its code"
		}
		measure.Row(fmt.Sprintf("%s (%s)", filepath.Base(path), t.arch.Machine().Name), strconv.Itoa(found.instructions),
			strconv.Itoa(len(found.faults)-found.refused), strconv.Itoa(found.refused), fmt.Sprintf("%.1f", ours), fmt.Sprintf("%.1f", theirs),
			fmt.Sprintf("%.0fx", ours/theirs), verdict)
		faults = append(faults, found.faults[:min(len(found.faults), shownFaults)]...)
		file.Close()
	}
	fmt.Println("\nAn instruction is a line of `objdump -d` in .text, apart from bytes that it cannot decode and prefixes that it prints alone.")
	for _, fault := range faults {
		fmt.Println("-", fault)
	}
}

type agreement struct {
	instructions int
	refused      int // those among faults that we find invalid
	faults       []string
}

// compare decodes at each address where objdump lists an instruction. When
// every length agrees, so does a sweep of the whole section.
func compare(t target, path string, code []byte, base uint64) (agreement, error) {
	var found agreement
	cmd := exec.Command(t.objdump[0], append(t.objdump[1:], "-d", "-j", ".text", path)...)
	listing, err := cmd.StdoutPipe()
	if err != nil {
		return found, err
	}
	if err := cmd.Start(); err != nil {
		return found, err
	}
	lines := bufio.NewScanner(listing)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		columns := strings.SplitN(lines.Text(), "\t", 3)
		addr, err := strconv.ParseUint(strings.Trim(columns[0], " :"), 16, 64)
		if err != nil || len(columns) < 3 || !isInstruction(columns[2]) {
			continue
		}
		found.instructions++
		length := (len(columns[1]) - strings.Count(columns[1], " ")) / 2
		var inst isa.Inst
		valid := t.arch.Decode(code[addr-base:], addr, &inst)
		if !valid {
			found.refused++
		}
		if !valid || int(inst.Len) != length {
			found.faults = append(found.faults, fmt.Sprintf("%s %#x: `%s` is `%s` to objdump and `%s` to us", filepath.Base(path), addr,
				strings.TrimSpace(columns[1]), columns[2], t.arch.Format(code[addr-base:], addr, nil).Mnemonic))
		}
	}
	if err := lines.Err(); err != nil {
		return found, err
	}
	return found, cmd.Wait()
}

func isInstruction(text string) bool {
	text = strings.TrimSpace(text)
	last := text[strings.LastIndexByte(text, ' ')+1:]
	return text != "" && text[0] != '.' && !strings.Contains(text, "(bad)") && !strings.Contains(text, "{bad}") && !strings.HasPrefix(last, "rex")
}

// rate returns millions of instructions a second, in the best of several sweeps over the start of code.
func rate(code []byte, length func([]byte) int) (best float64) {
	const sweeps, limit = 5, 1 << 20
	for range sweeps {
		start, count := time.Now(), 0
		for at := 0; at < min(len(code), limit); at += max(length(code[at:]), 1) {
			count++
		}
		best = max(best, float64(count)/time.Since(start).Seconds()/1e6)
	}
	return best
}
