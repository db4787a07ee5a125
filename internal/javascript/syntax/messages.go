package syntax

import (
	"sync"

	"github.com/ije/esbuild-internal/logger"
)

// messageBudget stops a parse that spends its time on messages. The parser
// walks the text from the place of one to the next, so thousands of duplicate
// case labels, each with a note at the first, cost the square of their number.
type messageBudget struct {
	lineStarts func() []int
	at, left   int
}

func newMessageBudget(source string) *messageBudget {
	const allowance, passes = 100 << 20, 32
	return &messageBudget{left: allowance + passes*min(len(source), 32<<20), lineStarts: sync.OnceValue(func() []int {
		starts := []int{0}
		for i, r := range source {
			if r == '\n' || r == '\u2028' || r == '\u2029' || r == '\r' && (i+1 == len(source) || source[i+1] != '\n') {
				starts = append(starts, i+1)
			}
		}
		return starts
	})}
}

// spend panics with an *Error, which catch recovers, when the budget is gone.
func (b *messageBudget) spend(m logger.Msg) {
	b.walkTo(m.Data.Location)
	for _, note := range m.Notes {
		b.walkTo(note.Location)
	}
	if b.left < 0 {
		panic(&Error{Message: "it has too many faults, such as duplicate case labels, to be parsed in reasonable time"})
	}
}

func (b *messageBudget) walkTo(place *logger.MsgLocation) {
	if place == nil {
		return
	}
	starts := b.lineStarts()
	to := starts[max(0, min(place.Line, len(starts))-1)] + place.Column
	b.left -= max(to-b.at, b.at-to)
	b.at = to
}
