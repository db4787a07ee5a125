// Lifters checks the x86 and arm64 lifters against a processor at length, and
// counts the instructions of real programs that lift only to a name.
package main

import (
	"cmp"
	"context"
	"debug/elf"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"rea/bench/measure"
	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/native/isa/arm64"
	armcheck "rea/internal/native/isa/arm64/cpucheck"
	"rea/internal/native/isa/x86"
	x86check "rea/internal/native/isa/x86/cpucheck"
)

// shownMismatches bounds the mismatches that are printed for one lifter.
const shownMismatches = 20

func main() {
	seed := flag.Uint64("seed", 1, "seed of the random cases")
	cases := flag.Int("cases", 100, "cases for each instruction form")
	flag.Parse()

	intel := measure.Must(x86check.Run(context.Background(), *seed, *cases))
	arm := measure.Must(armcheck.Run(context.Background(), *seed, *cases))
	measure.Header("Lifter against processor", "Forms", "Cases", "Of those, intrinsics", "Faulted, not compared", "Mismatches", "Target: 0")
	checkRow("x86-64 and x86", intel.Forms, intel.Cases, intel.Intrinsics, intel.Skipped, len(intel.Mismatches))
	checkRow("arm64, under qemu", arm.Forms, arm.Cases, arm.Intrinsics, arm.Skipped, len(arm.Mismatches))
	fmt.Println("\nx86 instructions that this processor never ran:", strings.Join(intel.NeverRan, ", "))
	list(intel.Mismatches)
	list(arm.Mismatches)

	measure.Header("File", "Instructions", "Lifted to an intrinsic", "Most frequent")
	intrinsicRow("/lib/x86_64-linux-gnu/libc.so.6", x86.AMD64())
	intrinsicRow(measure.Must(exec.LookPath("git")), x86.AMD64())
	intrinsicRow("/usr/i686-linux-gnu/lib/libc.so.6", x86.I386())
	intrinsicRow("/usr/aarch64-linux-gnu/lib/libc.so.6", arm64.New())
	if len(intel.Mismatches)+len(arm.Mismatches) > 0 {
		os.Exit(1)
	}
}

func checkRow(name string, forms, cases, intrinsics, skipped, mismatches int) {
	measure.Row(name, strconv.Itoa(forms), strconv.Itoa(cases), strconv.Itoa(intrinsics), strconv.Itoa(skipped),
		strconv.Itoa(mismatches), measure.Verdict(mismatches == 0 && cases > 0))
}

func list[T fmt.Stringer](mismatches []T) {
	for _, m := range mismatches[:min(len(mismatches), shownMismatches)] {
		fmt.Println("-", m)
	}
}

func intrinsicRow(path string, arch isa.Arch) {
	file := measure.Must(elf.Open(path))
	defer file.Close()
	total, counts := countIntrinsics(arch, measure.Must(file.Section(".text").Data()))
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	named := 0
	for i, name := range names {
		named += counts[name]
		names[i] = fmt.Sprintf("%s %d", name, counts[name])
	}
	measure.Row(fmt.Sprintf("%s (%s)", filepath.Base(path), arch.Machine().Name), strconv.Itoa(total),
		fmt.Sprintf("%d (%.3f%%)", named, 100*float64(named)/float64(total)), strings.Join(names[:min(len(names), 5)], ", "))
}

// countIntrinsics leaves out the marker of atomic instructions, whose meaning is lifted in full.
func countIntrinsics(arch isa.Arch, code []byte) (total int, counts map[string]int) {
	counts = map[string]int{}
	var lifted ir.Code
	var inst isa.Inst
	for at := 0; at < len(code); at += int(inst.Len) {
		if !arch.Decode(code[at:], 0, &inst) {
			inst.Len = arch.Machine().Align
			continue
		}
		total++
		lifted.Reset()
		arch.Lift(code[at:], 0, &lifted)
		if i := slices.IndexFunc(lifted.Intrinsics, func(info ir.IntrinsicInfo) bool { return info.Name != "atomic" }); i >= 0 {
			counts[lifted.Intrinsics[i].Name]++
		}
	}
	return total, counts
}
