// Package match pairs the functions of two builds of one program, stripped or
// not, and shows how a pair differs.
//
// Sure pairs come first: the same name, or the same code found once on each
// side. Each pair is then a clue to its callers, callees and neighbours, and
// rounds of weighing clues pair the rest, the most convincing first.
package match

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"rea/internal/native/program"
)

// Method is the reason that two functions were paired.
type Method string

// The methods, from the surest down.
const (
	ByName         Method = "name"          // the files give both the same name
	ByCode         Method = "code"          // the same instructions, wherever they and their targets lie
	ByReferences   Method = "references"    // rare strings, constants or imports
	ByCallGraph    Method = "call_graph"    // paired callers and callees
	ByAddressOrder Method = "address_order" // paired neighbours
	ByStructure    Method = "structure"     // like instructions, and nothing else
)

// Function is one side of a pair, or a function with no counterpart.
type Function struct {
	Entry        uint64
	Name         string
	Size         uint64
	Instructions int
}

// Pair is one function in both builds.
type Pair struct {
	Old, New Function
	Method   Method
	// Changed is false when only addresses moved. Another instruction, constant,
	// string, callee or global variable is a change.
	Changed bool
	// OffsetsOnly marks a change to nothing but the offsets of fields, as when a structure has grown.
	OffsetsOnly bool
	// Similarity runs from 0 to 1, and is 1 only when nothing changed.
	Similarity float64
}

// Result is the whole comparison. Its lists are in address order, Pairs by the old address.
// The stubs of imports are not in them.
type Result struct {
	Pairs          []Pair
	Removed, Added []Function
	// Limitations says what the comparison cannot see.
	Limitations []string

	old, new *build
	shifts   map[int64]shift // by distance
}

// ErrNoDecoder says that one of the programs has code that the engine cannot read.
var ErrNoDecoder = errors.New("functions can be matched only in x86-64, x86 and arm64 code")

// Functions compares two builds, analysing them first if need be. The result is
// the same on any number of cores. Progress may be nil.
func Functions(ctx context.Context, before, after *program.Program, progress func(phase string, done, total int)) (*Result, error) {
	const steps = 3
	if before.Arch() == nil || after.Arch() == nil {
		return nil, ErrNoDecoder
	}
	if progress == nil {
		progress = func(string, int, int) {}
	}
	r := &Result{}
	var err error
	progress("reading the old build", 0, steps)
	if r.old, err = readBuild(ctx, before); err != nil {
		return nil, err
	}
	progress("reading the new build", 1, steps)
	if r.new, err = readBuild(ctx, after); err != nil {
		return nil, err
	}
	progress("pairing functions", 2, steps)
	m := matcher{old: r.old, new: r.new}
	if err := m.run(ctx); err != nil {
		return nil, err
	}
	r.pairVariables()
	r.collect()
	return r, r.findShifts(ctx)
}

// PairOfOld returns the pair whose old function starts at entry.
func (r *Result) PairOfOld(entry uint64) (Pair, bool) {
	i, ok := slices.BinarySearchFunc(r.Pairs, entry, func(p Pair, entry uint64) int { return cmp.Compare(p.Old.Entry, entry) })
	if !ok {
		return Pair{}, false
	}
	return r.Pairs[i], true
}

// PairOfNew returns the pair whose new function starts at entry.
func (r *Result) PairOfNew(entry uint64) (Pair, bool) {
	if f := r.new.at(entry); f != nil && f.partner != nil {
		return r.PairOfOld(f.partner.Entry)
	}
	return Pair{}, false
}

func (r *Result) collect() {
	for _, f := range r.old.functions {
		if f.partner == nil {
			r.Removed = append(r.Removed, f.Function)
			continue
		}
		p := Pair{Old: f.Function, New: f.partner.Function, Method: f.method, Similarity: 1}
		if p.Changed = r.changed(f, f.partner); p.Changed {
			p.Similarity = min(0.99, float64(int(100*likeness(f.body, f.partner.body)))/100)
		}
		r.Pairs = append(r.Pairs, p)
	}
	for _, f := range r.new.functions {
		if f.partner == nil {
			r.Added = append(r.Added, f.Function)
		}
	}
	r.Limitations = []string{"The contents of tables and of writable data are not compared: a function that uses a changed table is unchanged."}
	if a, b := r.old.program.Image().Architecture, r.new.program.Image().Architecture; a != b {
		r.Limitations = append(r.Limitations, fmt.Sprintf("One build is %v and the other %v, so every pair counts as changed.", a, b))
	}
	for _, text := range r.old.analysis.Limitations {
		r.Limitations = append(r.Limitations, "Old build: "+text)
	}
	for _, text := range r.new.analysis.Limitations {
		r.Limitations = append(r.Limitations, "New build: "+text)
	}
}

func (r *Result) changed(a, b *function) bool {
	return a.hash != b.hash || !slices.EqualFunc(a.links, b.links, func(x, y link) bool { return r.old.identity(x) == r.new.identity(y) })
}

// pairVariables finds where each global variable went, by a vote among the pairs with the same code.
func (r *Result) pairVariables() {
	votes := map[[2]uint64]int{}
	for _, f := range r.old.functions {
		if f.partner == nil || f.hash != f.partner.hash || len(f.links) != len(f.partner.links) {
			continue
		}
		for i, l := range f.links {
			if l.kind == toVariable {
				votes[[2]uint64{l.addr, f.partner.links[i].addr}]++
			}
		}
	}
	best := map[uint64]choice[uint64]{}
	for move, n := range votes {
		best[move[0]] = best[move[0]].with(move[1], float64(n))
	}
	r.old.variables, r.new.variables = map[uint64]uint64{}, map[uint64]uint64{}
	for from, to := range best {
		if to.score > to.second {
			r.old.variables[from], r.new.variables[to.item] = to.item, to.item
		}
	}
}

// parallel calls work for each index below n, on every core.
func parallel(ctx context.Context, n int, work func(i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() (err error) {
			defer func() {
				if r := recover(); r != nil {
					err = fmt.Errorf("matching functions failed: %v", r)
				}
			}()
			for err = ctx.Err(); err == nil; err = cmp.Or(err, ctx.Err()) {
				i := int(next.Add(1)) - 1
				if i >= n {
					break
				}
				err = work(i)
			}
			return err
		})
	}
	return group.Wait()
}
