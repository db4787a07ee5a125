// Roundtrip measures whether decompiled C does what the machine code did. It
// builds C functions into stripped libraries, decompiles each function,
// recompiles it, and compares what a driver prints with what it printed for the
// original. It needs an x86-64 Linux host.
//
//	go run ./bench/roundtrip -all                                   # every figure
//	go run ./bench/roundtrip -sample 200 -list                      # a quick look
//	go run ./bench/roundtrip -case text_length -cc gcc -O 2 -arch arm64 -show 1
//
// Originals and verdicts are kept in the user's cache folder, so a second run
// recompiles only the functions whose decompilation changed.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"rea/bench/measure"
)

type options struct {
	sets, archs, compilers, levels []string
	cases                          *regexp.Regexp
	sample, show, randomCount      int
	seed, randomSeed               uint64
	list, print                    bool
}

// choice declares a flag whose value is some of the words allowed.
func choice(value *[]string, name, usual, allowed string) {
	*value = strings.Split(usual, ",")
	flag.Func(name, fmt.Sprintf("some of %s (default %s)", allowed, usual), func(text string) error {
		*value = strings.Split(text, ",")
		for _, word := range *value {
			if !slices.Contains(strings.Split(allowed, ","), word) {
				return fmt.Errorf("choose from %s", allowed)
			}
		}
		return nil
	})
}

func parseOptions() (o options) {
	const allSets, allArchs = "tuning,heldout,random", "x86-64,arm64,x86,win64"
	choice(&o.sets, "set", tuningSet, allSets)
	choice(&o.archs, "arch", "x86-64,arm64", allArchs)
	choice(&o.compilers, "cc", "gcc,clang", "gcc,clang")
	choice(&o.levels, "O", "0,1,2,3", "0,1,2,3")
	all := flag.Bool("all", false, "every set on every architecture")
	pattern := flag.String("case", ".*", "the cases whose whole name matches this `regexp`; never a held-out one")
	flag.IntVar(&o.sample, "sample", 0, "run only this many trials, chosen by -seed")
	flag.Uint64Var(&o.seed, "seed", 1, "chooses the sample")
	flag.IntVar(&o.randomCount, "random", 60, "how many functions the random set has")
	flag.Uint64Var(&o.randomSeed, "random-seed", 1, "generates the random set")
	flag.BoolVar(&o.list, "list", false, "list the failures, one on a line")
	flag.IntVar(&o.show, "show", 0, "show this many failures in full, the shortest first")
	flag.BoolVar(&o.print, "print", false, "print each function's source and pseudocode")
	flag.Parse()
	if *all {
		o.sets, o.archs = strings.Split(allSets, ","), strings.Split(allArchs, ",")
	}
	if *pattern != ".*" {
		o.sets = slices.DeleteFunc(o.sets, func(set string) bool { return set == heldOutSet })
	}
	for i := range o.levels {
		o.levels[i] = "O" + o.levels[i]
	}
	o.cases = measure.Must(regexp.Compile("^(" + *pattern + ")$"))
	return o
}

func (o options) trials(w *workshop) (trials []*trial, err error) {
	for _, set := range o.sets {
		cases := writtenCases(set)
		if set == randomSet {
			cases = randomCases(o.randomSeed, max(0, o.randomCount))
		}
		trials = append(trials, plan(w, builds(o.archs, o.compilers, o.levels), set, cases)...)
	}
	trials = where(trials, func(t *trial) bool { return o.cases.MatchString(t.name) })
	if len(trials) == 0 {
		return nil, errors.New("no case is left; loosen -case, -set, -arch or -cc")
	}
	return sample(trials, o.sample, o.seed), nil
}

// sample returns n of the items, in their order, or all when n is 0.
func sample[T any](items []T, n int, seed uint64) (chosen []T) {
	if n <= 0 || n >= len(items) {
		return items
	}
	for _, i := range slices.Sorted(slices.Values(rand.New(rand.NewPCG(seed, 0)).Perm(len(items))[:n])) {
		chosen = append(chosen, items[i])
	}
	return chosen
}

func (o options) describe(trials []*trial) {
	trials = where(trials, func(t *trial) bool { return t.original.set != heldOutSet })
	slices.SortStableFunc(trials, func(a, b *trial) int { return strings.Compare(a.name, b.name) })
	for _, t := range trials {
		if o.print {
			fmt.Printf("==== %s\n%s----\n%s\n", t, t.function, t.text)
		} else if o.list && t.verdict != same {
			fmt.Println(t)
		}
	}
	failed := where(trials, func(t *trial) bool { return t.verdict != same })
	slices.SortStableFunc(failed, func(a, b *trial) int { return len(a.source) - len(b.source) })
	failed = slices.CompactFunc(failed, func(a, b *trial) bool { return a.name == b.name })
	for _, t := range failed[:min(len(failed), max(0, o.show))] {
		t.show()
	}
}

func main() {
	o := parseOptions()
	w := &workshop{dir: filepath.Join(measure.Must(os.UserCacheDir()), "rea-bench", "roundtrip")}
	measure.Must(0, os.MkdirAll(w.dir, 0o700))
	trials := measure.Must(o.trials(w))
	measure.Must(0, runTrials(trials))
	o.describe(trials)
	reportBehaviour(trials)
	reportReadability(trials)
}
