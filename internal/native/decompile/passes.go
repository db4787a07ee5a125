package decompile

import (
	"fmt"
	"slices"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/build"
	"rea/internal/native/decompile/discover"
	"rea/internal/native/decompile/emit"
	"rea/internal/native/decompile/frame"
	"rea/internal/native/decompile/infer"
	"rea/internal/native/decompile/schedule"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
	"rea/internal/native/program"
)

// pass is one step. An optional one only makes the C better to read, and is left out of plain code.
type pass struct {
	name     string
	run      func(*job)
	optional bool
}

func passes() []pass {
	return []pass{
		{name: "prototype", run: (*job).findPrototype},
		{name: "registers", run: (*job).buildSSA},
		{name: "stack", run: (*job).promoteStack},
		{name: "longs", run: func(j *job) { j.ssa.FoldLongs() }},
		{name: "arguments", run: func(j *job) { j.ssa.SizeGuesses() }},
		{name: "unsigned", run: func(j *job) { j.ssa.ConvertUnsigned() }, optional: true},
		{name: "nulls", run: func(j *job) { j.ssa.NullsToZero() }, optional: true},
		{name: "thread", run: func(j *job) { j.ssa.ThreadBranches() }, optional: true},
		{name: "twins", run: func(j *job) { j.ssa.MergeTwins() }, optional: true},
		{name: "switches", run: func(j *job) { j.ssa.RecoverSwitches() }, optional: true},
		{name: "tests", run: func(j *job) { j.ssa.MergeTests() }, optional: true},
		{name: "counters", run: func(j *job) { j.ssa.NarrowCounters() }, optional: true},
		{name: "loops", run: func(j *job) { j.ssa.UnrotateLoops() }, optional: true},
		{name: "recount", run: func(j *job) { j.ssa.NarrowCounters() }, optional: true},
		{name: "rebase", run: func(j *job) { j.ssa.RebaseCounters() }, optional: true},
		{name: "loads", run: func(j *job) { j.ssa.SinkLoads() }, optional: true},
		{name: "reloads", run: func(j *job) { j.ssa.Reload() }, optional: true},
		{name: "returns", run: func(j *job) { j.ssa.SplitReturns() }, optional: true},
		{name: "moves", run: func(j *job) { j.ssa.GatherMoves(j.frame.Layout.Within) }, optional: true},
		{name: "objects", run: func(j *job) { j.frame.Settle(j.ssa.Func) }},
		{name: "stores", run: func(j *job) { j.ssa.DropStores() }, optional: true},
		{name: "undefined", run: (*job).checkUndefined},
		{name: "variables", run: func(j *job) { j.plan = schedule.New(j.ssa.Maker, emit.SingleResult) }},
		{name: "write", run: (*job).write},
	}
}

// job is the decompilation of one function.
type job struct {
	*Decompiler
	request
	query discover.Query
	fn    *program.Function
	plain bool
	pass  string

	platform abi.Platform
	own      *abi.Proto
	input    *build.Input
	ssa      *build.Function
	frame    frame.Frame
	source   *sourceInfo
	plan     *schedule.Plan
	out      *emit.Function
	// defaults has the name that each variable would have without the analyst's notes.
	defaults    map[*emit.Local]string
	limitations []string
}

func (j *job) run() error {
	for _, p := range passes() {
		if j.query.Check(); j.plain && p.optional {
			continue
		}
		j.pass = p.name
		if p.run(j); j.ssa == nil {
			continue
		}
		if j.trace.Dump != nil && (j.trace.After == "" || j.trace.After == p.name) {
			fmt.Fprintf(j.trace.Dump, "after %s:\n%v\n", p.name, j.ssa.Func)
		}
		if j.trace.Check {
			if err := j.ssa.Check(); err != nil {
				return fmt.Errorf("after the pass %q: %w", p.name, err)
			}
		}
	}
	return nil
}

func (j *job) limit(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(j.limitations, text) {
		j.limitations = append(j.limitations, text)
	}
}

func (j *job) findPrototype() {
	j.platform = j.finder.PlatformOf(j.fn.Entry)
	if j.own = j.query.Proto(j.fn.Entry); j.own == nil {
		j.limit("the parameters and the result could not be worked out")
		j.own = &abi.Proto{Convention: j.platform.Convention}
	}
	j.platform = j.platform.With(j.own.Convention)
	if r := j.own.Convention.IndirectResult; r != ir.NoReg && slices.ContainsFunc(j.own.Params, func(s abi.Slot) bool { return s.Reg == r && s.Holds == nil }) {
		j.limit("the pointer to its result arrives in %s and is shown as a parameter, which a caller compiled for arm64 does not pass", j.platform.Registers[r].Name)
	}
	j.checkNotes()
}

func (j *job) buildSSA() {
	img := j.program.Image()
	j.input = &build.Input{Platform: j.platform, Image: img, Callee: j.query.Callee, Own: j.own, Budget: j.budget(j.fn.Instructions)}
	j.ssa = build.Build(build.Lift(img, j.program.Arch(), j.fn), j.input)
	j.ssa.Tidy()
}

// promoteStack goes round more than once, as a promoted slot may have held the address of another.
func (j *job) promoteStack() {
	const rounds = 3
	m := j.ssa.Maker
	j.source = j.sourceInfo()
	j.frame = frame.Frame{Platform: j.platform, Bottom: j.ssa.Bottom, Declared: j.source.objects(), ReturnsTwice: j.ssa.ReturnsTwice}
	if t := abi.LargeResult(j.own.Params); t != nil {
		at := j.platform.LargeResultAt(j.own)
		j.frame.Declared = append(j.frame.Declared, frame.Object{Start: at, End: at + t.Size(), Name: "result", Type: t})
	}
	var area *frame.SaveArea
	if j.own.Variadic {
		if area = frame.FindSaveArea(m.Func, j.platform); area != nil {
			j.frame.SaveArguments(m, area)
		}
	}
	for round := 0; j.frame.Promote(m) && round < rounds; round++ {
		m.Tidy()
	}
	m.Tidy()
	if area != nil && j.frame.StartArguments(m, area) {
		j.frame.Promote(m)
	}
	m.Simplify()
	for round := 0; round < rounds && j.input.FoldLoads(m); round++ {
		m.Simplify()
	}
}

// write infers the types and writes the C. The analyst's notes go by the names that variables
// have without them, so a function with notes is written twice.
func (j *job) write() {
	declared := j.source.types(j.plan.Live)
	notes := j.notes.Functions[j.fn.Entry].Variables
	if j.unit == nil {
		j.unit = j.newUnit()
	}
	if len(notes) == 0 {
		j.out = j.emit(j.unit, declared, j.observe)
		return
	}
	first := j.emit(j.newUnit(), declared, nil)
	j.retype(first, notes, declared)
	j.out = j.emit(j.unit, declared, j.observe)
	j.rename(first, notes)
}

func (j *job) newUnit() *emit.Unit { return emit.NewUnit(world{j.Decompiler, j.query}) }

// gotoEffort bounds the search for a form with fewer gotos, in nodes laid out.
const gotoEffort = 40_000

func (j *job) emit(unit *emit.Unit, declared map[*ssa.Value]*ctype.Type, observe func(emit.Use)) *emit.Function {
	types := infer.Infer(infer.Input{
		Platform: j.platform, Func: j.ssa.Func, Live: j.plan.Live, Own: j.own, Layout: j.frame.Layout,
		Named: j.plan.Named, Declared: declared, NewTag: unit.NewTag,
		Global: func(v *ssa.Value) (uint64, *ctype.Type) {
			start, t := unit.Variable(v.Imm)
			if imp := unit.ImportAt(start); imp != nil && !imp.Copy && v.Op != ssa.Import {
				return start, nil
			}
			if s := unit.Known(start); s != nil && s.Settled {
				t = s.Type
			}
			return start, t
		},
	})
	defer types.Release()
	in := emit.Input{Entry: j.fn.Entry, Plan: j.plan, Types: types, SourceName: j.source.name, Counted: j.countedStrings(), Observe: observe}
	if !j.plain {
		in.Effort = gotoEffort
	}
	return unit.Emit(in)
}
