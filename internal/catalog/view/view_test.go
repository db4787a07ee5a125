package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

func TestTextPagesKeepCharactersWhole(t *testing.T) {
	const whole = "a😀😀b😀"
	result := jsontext.Value(`{"pseudocode":"` + whole + `"}`)
	for limit := 1; limit <= 4; limit++ {
		joined := ""
		for offset := new(0); offset != nil; {
			page, err := general(result, Request{Kind: "native", Facet: "pseudocode", Offset: *offset, Limit: &limit})
			if err != nil {
				t.Fatal(err)
			}
			var part string
			if err := json.Unmarshal(page.Item, &part); err != nil {
				t.Fatal(err)
			}
			joined, offset = joined+part, page.Coverage.NextOffset
		}
		if joined != whole {
			t.Errorf("limit %d: got %q", limit, joined)
		}
	}
}

func TestSummaryIsSmallAndSaysWhatItCut(t *testing.T) {
	long := `"` + strings.Repeat(`\u0001`, 5000) + `"`
	for _, result := range []string{
		`{"rows":[` + strings.Repeat(`{"text":`+long+`},`, 50) + `0]}`,
		strings.Repeat(`{"`+strings.Repeat("k", 9000)+`":`, 20) + "1" + strings.Repeat("}", 20),
		long,
	} {
		payload := Summarize(jsontext.Value(result))
		if len(payload.Summary) > payloadBytes || !payload.Summary.IsValid() || payload.Coverage.Status != "partial" || len(payload.Omitted) == 0 {
			t.Errorf("%.30s: %d bytes, %v", result, len(payload.Summary), payload.Omitted)
		}
	}
}

func TestRowsOfABareList(t *testing.T) {
	page, err := general(jsontext.Value(`[{"address":"0x1","value":"a"},{"address":"0x2","value":"b"}]`), Request{Kind: "native-inventory", Offset: 1, Fields: []string{"value"}})
	if got := fmt.Sprint(page.Rows, err); got != `[{1 {"value":"b"}}] <nil>` {
		t.Error(got)
	}
}
