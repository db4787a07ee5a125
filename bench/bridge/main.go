//go:build linux

// Command bridge measures what `rea bridge` costs beside mcp-proxy, supergateway
// and a relay with no checks at all. Each carries the same calls to the same
// echo server, and only the relay's own process is counted.
package main

import (
	"fmt"
	"os"
	"time"

	"rea/bench/caller"
	"rea/bench/measure"
)

const (
	rounds                  = 7
	smallSize, smallCalls   = 100, 1000
	largeSize, largeCalls   = 1 << 20, 20
	warmUpCalls             = 3000 // lets Node's compiler do its best
	cpuTarget, memoryTarget = 5, 4
	bareTarget              = 1.3
)

func main() {
	switch {
	case len(os.Args) > 1 && os.Args[1] == "echo":
		caller.Echo(`[{"name":"echo","inputSchema":{"type":"object"}}]`, func(string) {})
	case len(os.Args) > 2 && os.Args[1] == "bare":
		measure.Must(0, serveBare(os.Args[2]))
	default:
		measure.Must(0, run())
	}
}

// figures are one relay's medians. A zero cost is a call that it refused.
type figures struct {
	small, large time.Duration
	residentMiB  float64
}

func run() error {
	relays, err := startRelays()
	defer func() {
		for _, r := range relays {
			r.Stop(5 * time.Second)
		}
	}()
	if err != nil {
		return err
	}
	results := make([]figures, len(relays))
	for _, r := range relays {
		if _, err := r.Cost(smallSize, warmUpCalls); err != nil {
			return fmt.Errorf("%s: %w", r.Name, err)
		}
	}
	for i, cost := range caller.Compare(relays, rounds, smallSize, smallCalls) {
		if cost == 0 {
			return fmt.Errorf("%s failed a small call", relays[i].Name)
		}
		results[i] = figures{small: cost, residentMiB: relays[i].ResidentMiB()}
	}
	for i, cost := range caller.Compare(relays, rounds, largeSize, largeCalls) {
		results[i].large = cost
	}
	report(relays, results)
	return nil
}

func report(relays []*caller.Relay, results []figures) {
	measure.Header("Relay", "CPU per 100-byte call", "CPU per 1 MiB call", "Resident after the small calls", "Resident at the end")
	for i, f := range results {
		large := "refused"
		if f.large > 0 {
			large = fmt.Sprintf("%.2f ms", f.large.Seconds()*1e3)
		}
		measure.Row(relays[i].Name, fmt.Sprintf("%.0f µs", f.small.Seconds()*1e6), large,
			fmt.Sprintf("%.0f MiB", f.residentMiB), fmt.Sprintf("%.0f MiB", relays[i].ResidentMiB()))
	}
	ours, bare, a, b := results[0], results[1], results[2], results[3]
	bestLarge := min(a.large, b.large)
	if bestLarge == 0 {
		bestLarge = max(a.large, b.large)
	}
	measure.Header("Comparison", "Ratio", "Target", "")
	row := func(name string, ratio float64, target string, met bool) {
		measure.Row(name, fmt.Sprintf("%.2f×", ratio), target, measure.Verdict(met))
	}
	ratio := float64(min(a.small, b.small)) / float64(ours.small)
	row("Less CPU than the better peer, small call", ratio, fmt.Sprintf("%d× or more", cpuTarget), ratio >= cpuTarget)
	ratio = min(a.residentMiB, b.residentMiB) / ours.residentMiB
	row("Less memory than the better peer", ratio, fmt.Sprintf("%d× or more", memoryTarget), ratio >= memoryTarget)
	ratio = float64(bestLarge) / float64(ours.large)
	row("Less CPU than the better peer, 1 MiB call", ratio, "over 1×", ours.large > 0 && ratio > 1)
	ratio = float64(ours.small) / float64(bare.small)
	row("CPU against the bare relay, small call", ratio, fmt.Sprintf("%g× or less", bareTarget), ratio <= bareTarget)
	ratio = float64(ours.large) / float64(bare.large)
	row("CPU against the bare relay, 1 MiB call", ratio, fmt.Sprintf("%g× or less", bareTarget), ours.large > 0 && ratio <= bareTarget)
}
