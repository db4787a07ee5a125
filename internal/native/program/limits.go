package program

import (
	"fmt"
	"strings"

	"rea/internal/native/program/jumptable"
)

// limitSet is the set of limits that some work ran into.
type limitSet uint8

const (
	limitInstructions limitSet = 1 << iota
	limitTables
	limitRows
	limitParts
)

func (s *limitSet) add(limit limitSet) { *s |= limit }

// describe words each limit, for the subject that ran into it.
func (s limitSet) describe(subject string) []string {
	var out []string
	for _, l := range []struct {
		limit limitSet
		text  string
	}{
		{limitInstructions, fmt.Sprintf("only the first %d instructions of SUBJECT were read", maxInstructions)},
		{limitTables, "some jump tables of SUBJECT were not read: they have far more rows than the code has bytes"},
		{limitRows, fmt.Sprintf("only the first %d rows of a jump table of SUBJECT were read, so its later cases are missing", jumptable.MaxEntries)},
		{limitParts, fmt.Sprintf("some separate parts of SUBJECT were not followed: there are over %d, or they are far larger than it", maxParts)},
	} {
		if s&l.limit != 0 {
			out = append(out, strings.Replace(l.text, "SUBJECT", subject, 1))
		}
	}
	return out
}
