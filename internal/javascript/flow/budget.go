package flow

import "slices"

// A step is the evaluation of one node. The first evaluation of any code is
// free; these bound all others.
const (
	// grant is what a call or a loop may spend on code that was seen before.
	grant = 1500
	// reward is added each time that such code reaches an API of interest.
	reward = 1500
	// Overall, a program may take baseSteps and stepsPerNode for each node seen.
	baseSteps    = 3_000_000
	stepsPerNode = 24

	// A function of up to smallFunction nodes is evaluated again for any
	// telling argument; a larger one until it has wasted maxWaste steps.
	smallFunction = 48
	maxWaste      = 400
	maxRepeatSize = 600

	// maxNesting bounds evaluation's own recursion at calls; modules, which
	// cannot be put off as well, have more room.
	maxNesting       = 1500
	maxModuleNesting = 40_000
)

type budget struct {
	steps     int
	fresh     int // steps that saw a node for the first time
	limit     int // the step at which the current repetition must stop
	repeating int // how many repetitions are under way
	effects   int
	nextCheck int // the step at which to look for cancellation
}

func (b *budget) solvent() bool { return b.steps < baseSteps+stepsPerNode*b.fresh }

func (b *budget) hasFuel() bool { return (b.repeating == 0 || b.steps < b.limit) && b.solvent() }

func (b *budget) beginRepeat() {
	if b.repeating == 0 {
		b.limit = b.steps + grant
	}
	b.repeating++
}

func (b *budget) endRepeat() { b.repeating-- }

// pause suspends the accounts while code is seen for the first time.
func (b *budget) pause() (repeating, left int) {
	repeating, left = b.repeating, b.limit-b.steps
	b.repeating = 0
	return repeating, left
}

func (b *budget) resume(repeating, left int) { b.repeating, b.limit = repeating, b.steps+left }

// Found tells the machine that the code under way led to a new finding, which
// earns it more of the budget.
func (m *Machine) Found() {
	m.effects++
	m.limit = max(m.limit, m.steps+reward)
}

// Reached tells the machine that the call under way gives v to an API of
// interest. The functions that passed v along, or that may have if it is not
// wholly known, are wrappers: they are followed for every caller.
func (m *Machine) Reached(v Value) {
	const maxWrappers = 6
	s, isString := v.(*String)
	unknown := v == nil || isString && s.Partial
	f := m.frame
	if !f.topLevel {
		f.function.touches = true
	}
	for range maxWrappers {
		if f.topLevel || !unknown && !holds(f.args, v, 2) && !f.captured(v) {
			break
		}
		if f.function.reaches = true; len(f.args) == 0 && f.callee.code.env.frame.topLevel {
			break
		}
		if maker := f.callee.code.env.frame; !maker.topLevel && len(maker.args) > 0 {
			maker.function.reaches = true
		}
		f = f.caller
	}
}

// worthRepeating decides whether to evaluate a function that was seen before.
func (m *Machine) worthRepeating(c *code, args []Value) bool {
	f := c.function
	switch {
	case f.active > 2 || f.active > 0 && f.size > 2*smallFunction:
		return false
	case f.reaches && f.wasted < 10*maxWaste && (!f.ranForCaller || !c.ran || telling(args) || f.size <= 2*smallFunction):
		if !m.hasFuel() && m.repeating <= 2 && slices.ContainsFunc(args, isWholeString) {
			m.Starved++
		}
		return m.hasFuel()
	case !m.hasFuel():
		return false
	case f.size <= 4*smallFunction && len(args) > 1 && slices.ContainsFunc(args, isUnseenFunction):
		return true // it may give the callback its arguments
	case f.size <= maxRepeatSize && f.wasted < 10*maxWaste && hasExternal(args):
		return true
	case f.mayNameChunk(args):
		return f.wasted < 10*maxWaste
	case f.size <= smallFunction:
		return f.wasted < maxWaste || telling(args) && f.wasted < 4*maxWaste || !c.ran && f.wasted < 20*maxWaste
	}
	return f.size <= maxRepeatSize && f.wasted < maxWaste && (telling(args) || !c.ran)
}

func telling(args []Value) bool {
	for _, v := range args {
		switch v.(type) {
		case *String, *Object, *External, *Union, anyKey:
			return true
		}
	}
	return false
}

func hasExternal(args []Value) bool {
	for _, v := range args {
		if e, ok := v.(*External); ok && e.Module != "" && e.depth <= 2 {
			return true
		}
	}
	return false
}

func isWholeString(v Value) bool {
	s, ok := v.(*String)
	return ok && !s.Partial
}

func isUnseenFunction(v Value) bool {
	o, ok := v.(*Object)
	return ok && o.code != nil && o.code.function != nil && !o.code.function.ran
}

// mayNameChunk reports a function of webpack's runtime that is given a number.
func (f *function) mayNameChunk(args []Value) bool {
	u := f.unit
	return u.Layout.Require != 0 && len(args) == 1 && TypeOf(args[0]) == "number" && u.Layout.At(u.Nodes[u.Funcs[f.index].Node].Pos) < 0
}
