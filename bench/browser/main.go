// Command browser checks that captures of web pages repeat exactly, and that cancelled ones leave nothing behind. It needs Linux.
package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"rea/bench/measure"
	"rea/internal/capture/browser/devtools"
	"rea/internal/testenv"
	"rea/test/browser/rig"
)

func main() {
	pairs := flag.Int("pairs", 20, "pairs of captures to compare")
	cancels := flag.Int("cancel", 100, "captures to cancel")
	seed := flag.Uint64("seed", 1, "chooses the moments")
	flag.Parse()
	if !run(context.Background(), *pairs, *cancels, rand.New(rand.NewPCG(*seed, 0))) {
		os.Exit(1)
	}
}

func run(ctx context.Context, pairs, cancels int, random *rand.Rand) bool {
	bench := measure.Must(rig.NewBench(measure.Must(testenv.BuildRea()), measure.Must(devtools.Find(""))))
	defer bench.Close()
	site := rig.NewSite(12)
	defer site.Close()
	var times []time.Duration
	capture := func(name string) {
		start := time.Now()
		measure.Must(0, bench.Capture(ctx, site, name))
		times = append(times, time.Since(start))
	}
	capture("a.json") // to warm the caches, and to know how long one takes
	same := 0
	for range pairs {
		capture("a.json")
		capture("b.json")
		if verdict := measure.Must(bench.Compare(ctx, "a.json", "b.json")); verdict == "unchanged" {
			same++
		} else {
			fmt.Fprintln(os.Stderr, verdict)
		}
	}
	slices.Sort(times)
	median, clean := times[len(times)/2], 0
	for done := 0; done < cancels; { // a capture that ends before its signal does not count
		if !measure.Must(bench.Cancel(ctx, site, random, median)) {
			continue
		}
		if done++; len(bench.Leftovers()) == 0 {
			clean++
		} else {
			fmt.Fprintln(os.Stderr, bench.Leftovers())
		}
	}
	measure.Header("Check", "Result", "Target", "Verdict")
	measure.Row("Pairs that compare as unchanged", fmt.Sprintf("%d of %d", same, pairs), "all", measure.Verdict(same == pairs))
	measure.Row("Cancelled captures that leave no process or folder", fmt.Sprintf("%d of %d", clean, cancels), "all", measure.Verdict(clean == cancels))
	fmt.Printf("\nA capture of five steps takes %v (median), with the browser's start.\n", median.Round(time.Millisecond))
	return same == pairs && clean == cancels
}
