package syntax

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// The parser recurses, and Go cannot recover from a stack overflow, so nesting
// is bounded from the tokens before the parser sees a file.
const (
	// MaxDepth is the deepest tree that Parse accepts.
	MaxDepth = 5000
	// MaxTypedTokens bounds a TypeScript or JSX file. Their tokens cannot be
	// told without parsing, so each is assumed to nest.
	MaxTypedTokens = 120_000
	// MaxCases bounds the labels of one switch, and so many pairs bound those
	// of all a file's switches: the parser compares each label with every earlier one.
	MaxCases = 65_536

	// level is the weight of a token that may cost the parser a call. Binary
	// operators, whose chains it walks in a loop, weigh 1.
	level = 16
	// maxWeight leaves room for the several tokens of one level of the tree.
	maxWeight = 8 * MaxDepth * level
	// maxReadings bounds the ways of reading a file that are followed at once.
	maxReadings = 32
)

func checkDepth(d dialect, source string) *Error {
	if len(source) <= maxWeight/level {
		return nil
	}
	if d != (dialect{}) {
		if countTokens(source) > MaxTypedTokens {
			return &Error{TooDeep: true, Message: fmt.Sprintf("the nesting of TypeScript or JSX of more than %d tokens cannot be bounded", MaxTypedTokens)}
		}
		return nil
	}
	// Whether a slash divides or starts a regular expression can depend on the
	// grammar. Both readings are followed until one fails or they meet again.
	readings := []*reading{{source: source, frames: []frame{{}}}}
	for len(readings) > 0 {
		r := readings[0]
		fork := r.step()
		if r.outer+r.top().weight() > maxWeight || len(readings) > maxReadings {
			return tooDeep()
		}
		if r.pairs > MaxCases*(MaxCases-1)/2 {
			return &Error{TooDeep: true, Message: fmt.Sprintf("it has a switch of more than %d case labels, or several that are nearly as long", MaxCases)}
		}
		if fork != nil {
			readings = append(readings, fork)
		}
		if r.done || len(readings) > 1 {
			readings = settle(readings)
		}
	}
	return nil
}

// countTokens counts words and marks, leaving out the marks that never nest.
func countTokens(source string) int {
	count, inWord := 0, false
	for i := range len(source) {
		c := source[i]
		word := isWordByte(c) && c < utf8.RuneSelf
		if word && !inWord || !word && c > ' ' && c < utf8.RuneSelf && !strings.ContainsRune(`)]},;'"`, rune(c)) {
			count++
		}
		inWord = word
	}
	return count
}

// settle drops ended readings, merges those that agree, and puts the one that
// lags first.
func settle(readings []*reading) []*reading {
	readings = slices.DeleteFunc(readings, func(r *reading) bool { return r.done })
	slices.SortFunc(readings, func(a, b *reading) int { return a.pos - b.pos })
	for i := 1; i < len(readings) && readings[i].pos == readings[0].pos; i++ {
		if readings[0].absorb(readings[i]) {
			return slices.Delete(readings, i, i+1)
		}
	}
	return readings
}
