// Package properties checks what must hold of any input, on inputs drawn at
// random. Each test logs its seed, and REA_TEST_SEED repeats it.
package properties

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/evidence"
	"rea/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func shuffled[T any](r *rand.Rand, items []T) []T {
	items = slices.Clone(items)
	r.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

// text draws from the characters that encoders, databases and file systems treat specially.
func text(r *rand.Rand) (s string) {
	for range r.IntN(6) {
		s += pick(r, "a", "A", "é", "e\u0301", "😀", "\uffff", "\u2028", `"`, `\`, "/", "<", "'", "%", " ", ".", "\n", "\x7f")
	}
	return s
}

// value draws a JSON value, as a function that spells it differently each time.
func value(r *rand.Rand, depth int) func() string {
	quote := func(s string) string {
		if r.IntN(2) == 0 {
			quoted, _ := jsontext.AppendQuote(nil, s)
			return string(quoted)
		}
		var escaped strings.Builder
		for _, unit := range utf16.Encode([]rune(s)) {
			fmt.Fprintf(&escaped, `\u%04X`, unit)
		}
		return `"` + escaped.String() + `"`
	}
	switch kind := r.IntN(3 + 2*min(depth, 1)); kind {
	case 0:
		literal := pick(r, "null", "true", "false")
		return func() string { return literal }
	case 1:
		n := 1 + r.Int64N(1<<r.IntN(53))
		return func() string { return fmt.Sprintf(pick(r, "%d", "%d.0", "%d0e-1"), n) }
	case 2:
		s := text(r)
		return func() string { return quote(s) }
	default:
		names, members := make([]string, r.IntN(5)), []func() string{}
		for i := range names {
			names[i], members = text(r)+fmt.Sprint("#", i), append(members, value(r, depth-1))
		}
		return func() string {
			var parts []string
			for i, member := range members {
				if parts = append(parts, member()); kind == 4 {
					parts[i] = quote(names[i]) + ":" + parts[i]
				}
			}
			if comma := pick(r, ",", " ,\r\n\t"); kind == 4 {
				return "{" + strings.Join(shuffled(r, parts), comma) + "}"
			}
			return "[ " + strings.Join(parts, ",") + "]"
		}
	}
}

func sealed(t *testing.T, result string) *evidence.Record {
	record := &evidence.Record{
		Operation: "test", PredicateType: evidence.Analysis, Provider: evidence.Provider{ID: "p", Name: "P"},
		Confidence: evidence.Observed, Authority: evidence.ShippedArtifact,
	}
	check(t, record.Seal(struct{}{}, jsontext.Value(result)))
	return record
}

func TestAnIDDependsOnTheValueAndNotItsSpelling(t *testing.T) {
	r := testenv.Random(t)
	for range 2000 {
		spell := value(r, 3)
		one, other := spell(), spell()
		record := sealed(t, one)
		if sealed(t, other).ID != record.ID {
			t.Fatalf("%s and %s have different ids", one, other)
		}
		data, err := record.JSON()
		check(t, err)
		if parsed, err := evidence.Parse(data); err != nil || parsed.ID != record.ID {
			t.Fatalf("%s does not verify: %v", data, err)
		}
		altered := slices.Clone(data)
		altered[r.IntN(len(altered))] ^= 1 << r.IntN(7)
		if _, err := evidence.Parse(altered); err == nil {
			if canonical, _ := evidence.Canonical(altered); !bytes.Equal(canonical, data) {
				t.Fatalf("%s was altered to %s, and still verifies", data, altered)
			}
		}
	}
}

func TestABundleDependsOnItsRecordsAndNotTheirWay(t *testing.T) {
	r := testenv.Random(t)
	written := func(l *evidence.Ledger) []byte {
		var out bytes.Buffer
		_, _, err := l.WriteBundle(&out)
		check(t, err)
		return out.Bytes()
	}
	add := func(l *evidence.Ledger, record *evidence.Record) {
		_, err := l.Add(record)
		check(t, err)
	}
	for range 100 {
		var direct, merged evidence.Ledger
		var parts [3]evidence.Ledger
		records := make([]*evidence.Record, r.IntN(20))
		for i := range records {
			records[i] = sealed(t, value(r, 2)())
			add(&direct, records[i])
		}
		for _, record := range shuffled(r, append(records, records[:len(records)/2]...)) {
			add(&parts[r.IntN(len(parts))], record)
		}
		for i := range parts {
			var read evidence.Ledger
			check(t, read.ReadBundle(t.Context(), jsontext.NewDecoder(bytes.NewReader(written(&parts[i])))))
			_, _, err := merged.Merge(&read)
			check(t, err)
		}
		if want, got := written(&direct), written(&merged); !bytes.Equal(want, got) {
			t.Fatalf("added in order: %s\nsplit, saved and merged: %s", want, got)
		}
	}
}
