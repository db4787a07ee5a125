package reconstruction

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/evidence"
)

// The shapes of results that other tools, and the original REA, give.
func TestVerdictOfEachShape(t *testing.T) {
	for result, want := range map[string]string{
		`{"overall_status":"unchanged","dimensions":[{"name":"dom","status":"unchanged"}]}`: Pass,
		`{"overall_status":"unchanged","dimensions":{"dom":{"status":"unchanged"}}}`:        Pass,
		`{"overall_status":"changed","first_difference":"step 2","dimensions":[]}`:          Fail,
		`{"overall_status":"unknown","dimensions":[{"name":"dom","status":"unchanged"}]}`:   Undecided,
		`{"overall_status":"unchanged","dimensions":[{"name":"dom","status":"unknown"}]}`:   Undecided,
		`{"overall_status":"unchanged","completeness":{"status":"partial"}}`:                Undecided,
		`{"status":"contradiction","summary":{"unchanged":3,"contradiction":1}}`:            Undecided,
		`{"status":"unchanged","summary":{"unchanged":3,"unknown":1}}`:                      Undecided,
		`{"summary":{"unchanged":3,"changed":0},"coverage":{"status":"complete"}}`:          Pass,
		`{"summary":{"unchanged":3,"changed":0},"coverage":{"status":"partial"}}`:           Undecided,
		`{"summary":{"unchanged":3,"modified":1}}`:                                          Fail,
		`{"summary":{"unchanged":0}}`:                                                       Undecided,
		`null`:                                                                              Undecided,
	} {
		var ledger evidence.Ledger
		record := &evidence.Record{Operation: "compare_things", Authority: evidence.ControlledReplay, Confidence: evidence.Derived}
		if err := record.Seal(struct{}{}, jsontext.Value(result)); err != nil {
			t.Fatal(err)
		}
		if _, err := ledger.Add(record); err != nil {
			t.Fatal(err)
		}
		judge, err := NewJudge(t.Context(), &ledger)
		if err != nil {
			t.Fatal(err)
		}
		if got := judge.Verdict(record.ID, nil); got.Status != want {
			t.Errorf("%s gives %+v, want %s", result, got, want)
		}
		ledger.Clear()
	}
}
