package main

import (
	"fmt"
	"slices"
	"strings"

	"rea/bench/measure"
)

// Ghidra's figures on such functions, and our goals.
const (
	ghidraSame               = "about 66%"
	ghidraGotos, ghidraLines = 0.48, 2.6
	goalGotos, goalLines     = 0.45, 2.5
)

func where(trials []*trial, keep func(*trial) bool) []*trial {
	return slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return !keep(t) })
}

func shareSame(trials []*trial) float64 {
	return float64(len(where(trials, func(t *trial) bool { return t.verdict == same }))) / float64(len(trials))
}

func percent(trials []*trial) string {
	if len(trials) == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*shareSame(trials))
}

// eachGroup calls row for the trials of each set on each target.
func eachGroup(trials []*trial, row func(set string, on target, group []*trial)) {
	for _, set := range []string{tuningSet, heldOutSet, randomSet} {
		for _, on := range targets() {
			if group := where(trials, func(t *trial) bool { return t.original.set == set && t.original.target.name == on.name }); len(group) > 0 {
				row(set, on, group)
			}
		}
	}
}

func reportBehaviour(trials []*trial) {
	measure.Header("Set", "Target", "Trials", "Same", "gcc", "clang", "-O0", "-O1", "-O2", "-O3", "Goal")
	eachGroup(trials, func(set string, on target, group []*trial) {
		cells := []string{set, on.name, fmt.Sprint(len(group)), percent(group)}
		for _, name := range []string{"gcc", "clang", "O0", "O1", "O2", "O3"} {
			cells = append(cells, percent(where(group, func(t *trial) bool { return t.original.compiler == name || t.original.level == name })))
		}
		goal := "none"
		if on.goal > 0 {
			goal = fmt.Sprintf("%.0f%%: %s", 100*on.goal, measure.Verdict(shareSame(group) >= on.goal))
		}
		measure.Row(append(cells, goal)...)
	})
	fmt.Printf("\nGhidra, not run here, reaches %s on such functions.\n", ghidraSame)
}

// reportReadability counts lines only where the source has no helper, which a compiler may or may not inline.
func reportReadability(trials []*trial) {
	trials = where(trials, func(t *trial) bool {
		return t.original.level == "O2" && t.original.set != randomSet && t.verdict != notDecompile
	})
	if len(trials) == 0 {
		return
	}
	measure.Header("Set at -O2", "Target", "Functions", fmt.Sprintf("Gotos a function (goal %v, Ghidra %v)", goalGotos, ghidraGotos),
		fmt.Sprintf("Lines over the source's (goal %v, Ghidra %v)", goalLines, ghidraLines))
	eachGroup(trials, func(set string, on target, group []*trial) {
		var gotos, lines, sourceLines int
		for _, t := range group {
			if gotos += t.gotos; !t.hasHelpers() {
				_, own := t.definition()
				lines, sourceLines = lines+countLines(t.text), sourceLines+countLines(own)
			}
		}
		each, ratio := float64(gotos)/float64(len(group)), float64(lines)/float64(sourceLines)
		measure.Row(set, on.name, fmt.Sprint(len(group)),
			fmt.Sprintf("%.2f: %s", each, measure.Verdict(each <= goalGotos)), fmt.Sprintf("%.2f: %s", ratio, measure.Verdict(ratio <= goalLines)))
	})
}

func (t *trial) String() string {
	detail, _, _ := strings.Cut(t.detail, "\n")
	return strings.TrimSuffix(fmt.Sprintf("%s, %s: %s: %.140s", t.name, t.original.build, t.verdict, detail), ": ")
}

func (t *trial) show() {
	p, _ := t.original.prepare()
	fmt.Printf("==== %s, %s (%s)\n%s%s---- decompiled\n%s---- %s\n%s\n", t.name, t.original.build, p.path, t.types, t.function, t.source, t.verdict, t.detail)
}
