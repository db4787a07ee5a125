package graph

import (
	"errors"
	"strconv"
	"strings"
)

// A Function is written as one line of text, which takes a third of the room
// of an object. Its columns are separated by "|":
//
//	fingerprint | line,column,parent,unresolved | calls | callbacks | may_call |
//	literals | uses | reads | writes | emits | listens | name
//
// Each number of a list, or of a list of tuples, is the difference from the one before it.
const rowColumns = 12

// MarshalText writes the row.
func (f Function) MarshalText() ([]byte, error) {
	b := append(make([]byte, 0, 128), f.Fingerprint...)
	b = appendTuples(b, [][4]int32{{f.At[0], f.At[1], f.Parent, f.Unresolved}})
	for _, list := range [...][]FunctionID{f.Calls, f.Callbacks, f.MayCall} {
		b = appendList(b, list)
	}
	b = appendTuples(appendTuples(b, f.Literals), f.Uses)
	for _, list := range [...][]int32{f.Reads, f.Writes, f.Emits, f.Listens} {
		b = appendList(b, list)
	}
	return append(append(b, '|'), f.Name...), nil
}

func appendNumber(b []byte, n int32) []byte {
	if b[len(b)-1] != '|' {
		b = append(b, ',')
	}
	return strconv.AppendInt(b, int64(n), 10)
}

func appendList[T ~int32](b []byte, list []T) []byte {
	b = append(b, '|')
	last := T(0)
	for _, n := range list {
		b, last = appendNumber(b, int32(n-last)), n
	}
	return b
}

type tuple interface {
	~[2]int32 | ~[3]int32 | ~[4]int32
}

func appendTuples[T tuple](b []byte, list []T) []byte {
	b = append(b, '|')
	var last T
	for _, t := range list {
		for i := 0; i < len(t); i++ {
			b = appendNumber(b, t[i]-last[i])
		}
		last = t
	}
	return b
}

var errRow = errors.New("a row of the semantic graph is malformed")

// UnmarshalText reads what MarshalText writes.
func (f *Function) UnmarshalText(text []byte) error {
	columns := strings.SplitN(string(text), "|", rowColumns)
	if len(columns) != rowColumns {
		return errRow
	}
	ok := true
	head := parseTuples[[4]int32](columns[1], &ok)
	if len(head) != 1 {
		return errRow
	}
	*f = Function{
		Fingerprint: columns[0], At: [2]int32{head[0][0], head[0][1]}, Parent: head[0][2], Unresolved: head[0][3],
		Calls: parseList[FunctionID](columns[2], &ok), Callbacks: parseList[FunctionID](columns[3], &ok), MayCall: parseList[FunctionID](columns[4], &ok),
		Literals: parseTuples[Literal](columns[5], &ok), Uses: parseTuples[LiteralRef](columns[6], &ok),
		Reads: parseList[int32](columns[7], &ok), Writes: parseList[int32](columns[8], &ok),
		Emits: parseList[int32](columns[9], &ok), Listens: parseList[int32](columns[10], &ok), Name: columns[11],
	}
	if !ok {
		return errRow
	}
	return nil
}

// nextNumber takes the first number off a column.
func nextNumber(column *string, ok *bool) int32 {
	var digits string
	digits, *column, _ = strings.Cut(*column, ",")
	n, err := strconv.ParseInt(digits, 10, 32)
	*ok = *ok && err == nil
	return int32(n)
}

func parseList[T ~int32](column string, ok *bool) (list []T) {
	for last := T(0); column != ""; list = append(list, last) {
		last += T(nextNumber(&column, ok))
	}
	return list
}

func parseTuples[T tuple](column string, ok *bool) (list []T) {
	var last T
	for ; column != ""; list = append(list, last) {
		for i := 0; i < len(last); i++ {
			last[i] += nextNumber(&column, ok)
		}
	}
	return list
}
