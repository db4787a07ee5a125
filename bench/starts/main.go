// Starts measures how well functions are found in stripped programs, with
// their unwind tables and without, against the symbols that were stripped.
//
// The truth is each function symbol of the program before stripping, or each
// procedure and thunk in its PDB. A cold part is not a function: reporting one
// is a false start. The stubs of ELF and Mach-O files have no symbols and are
// left out; the import thunks of a PE have, and count. The baseline takes the
// file's own tables at their word.
//
//	go run ./bench/starts [-only NAME] [-errors] [-keep FILE]
package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"rea/bench/measure"
	"rea/internal/native/image"
	"rea/internal/native/program"
)

// The targets, as F1 in percent.
const (
	targetWith    = 99.5
	targetWithout = 97
)

func main() {
	only := flag.String("only", "", "measure only the programs whose name contains this")
	listErrors := flag.Bool("errors", false, "list each false and missed start on standard error")
	keep := flag.String("keep", "", "write the last program measured, without its tables, to this file")
	flag.Parse()
	measure.Header("Program", "Kind", "Held out", "Functions", "Tables alone, F1",
		"With tables, P / R / F1", fmt.Sprintf("F1 ≥ %v", targetWith), "Without, P / R / F1", fmt.Sprintf("F1 ≥ %v", targetWithout))
	for _, s := range subjects() {
		if !strings.Contains(s.name, *only) {
			continue
		}
		stripped, truth, err := s.prepare()
		data := measure.Must(os.ReadFile(measure.Must(stripped, err)))
		img := measure.Must(image.Load(data, image.Options{}))
		row := []string{s.name, s.kind, map[bool]string{true: "yes"}[s.heldOut], fmt.Sprint(len(truth))}
		run := func(img *image.Image, label string, target float64) {
			found := discovered(img)
			score := compare(found, truth)
			row = append(row, score.String(), measure.Verdict(score.f1() >= target))
			if *listErrors {
				printErrors(s.name+" "+label, found, truth)
			}
		}
		if declared := tabulated(img); len(declared) > 0 {
			row = append(row, fmt.Sprintf("%.2f", compare(declared, truth).f1()))
			run(img, "with", targetWith)
		} else {
			row = append(row, "has none", "", "")
		}
		bare := measure.Must(withoutTables(img))
		run(bare, "without", targetWithout)
		if *keep != "" {
			measure.Must(0, os.WriteFile(*keep, bare.Data, 0o600))
		}
		measure.Row(row...)
	}
}

// starts maps the start of each function to its name, or to why it was accepted.
type starts map[uint64]string

func discovered(img *image.Image) starts {
	found := starts{}
	for _, fn := range measure.Must(program.New(img).Analyze(context.Background(), nil)).Functions {
		if !img.CodeAt(fn.Entry).Stub {
			found[fn.Entry] = fn.Provenance.String()
		}
	}
	return found
}

// tabulated returns the starts that the file's unwind and function tables list.
func tabulated(img *image.Image) starts {
	found := starts{}
	for _, u := range img.Unwind() {
		if u.Parent == 0 && !img.CodeAt(u.Start).Stub {
			found[u.Start] = "unwind"
		}
	}
	for _, h := range img.Hints() {
		if h.Source == image.HintFunctionStarts {
			found[h.Address] = "start table"
		}
	}
	if table := img.Go(); table != nil {
		for _, fn := range table.Functions {
			found[fn.Address] = fn.Name
		}
	}
	return found
}

type score struct{ precision, recall float64 }

func compare(found, truth starts) score {
	right := 0.0
	for addr := range found {
		if _, ok := truth[addr]; ok {
			right++
		}
	}
	return score{100 * right / float64(len(found)), 100 * right / float64(len(truth))}
}

func (s score) f1() float64 { return 2 * s.precision * s.recall / (s.precision + s.recall) }

func (s score) String() string {
	return fmt.Sprintf("%.2f / %.2f / %.2f", s.precision, s.recall, s.f1())
}

func printErrors(label string, found, truth starts) {
	all := maps.Clone(found)
	maps.Copy(all, truth)
	var within string
	for _, addr := range slices.Sorted(maps.Keys(all)) {
		name, isTrue := truth[addr]
		reason, isFound := found[addr]
		switch {
		case !isTrue:
			fmt.Fprintf(os.Stderr, "%s: false %x by %s, after %s\n", label, addr, reason, within)
			continue
		case !isFound:
			fmt.Fprintf(os.Stderr, "%s: missed %x %s\n", label, addr, name)
		}
		within = name
	}
}
