package compare

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"rea/internal/capture/browser"
)

func TestALongComparisonStaysSmall(t *testing.T) {
	capture := func(word string) *browser.Capture {
		c := new(browser.Capture)
		for i := range 201 {
			text := browser.Text(strings.Repeat(`"`+word+`"`+"\n", 500))
			c.Steps = append(c.Steps, browser.Step{
				StepID: fmt.Sprint("step-", i), Status: browser.Completed, URL: browser.Text(word),
				DOM: &browser.Outline{Outline: text}, Accessibility: &browser.Outline{Outline: text},
			})
		}
		return c
	}
	result, err := Scenarios(t.Context(), capture("before"), capture("after"), Normalization{})
	if err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(result)
	if last := result.Steps[200]; err != nil || len(data) > 40<<10 || last.Status != Changed || last.LeftOut != 3 {
		t.Errorf("%d bytes, %v; the last step is %+v", len(data), err, last)
	}
}
