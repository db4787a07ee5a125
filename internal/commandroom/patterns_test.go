package commandroom

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestMining(t *testing.T) {
	// Each letter is a click, and a space is a long pause.
	for clicks, want := range map[string]string{
		"":                            "",
		"abcdef":                      "",
		"aaaaaa":                      "",
		"abcabcabcabc":                "abc×4",
		"xabcyabczabc":                "abc×3",
		"aabbcxabcc":                  "abc×2",
		"ab cd ab cd":                 "ab×2 cd×2",
		"a b a b":                     "",
		"abcd abcd ab ab ab ab":       "ab×6 abcd×2",
		"abcd abcd abcd bc bc":        "abcd×3 bc×5",
		"abcdefghijkl abcdefghijkl x": "abcdefghijkl×2",
	} {
		var activities []Activity
		now := time.Unix(0, 0)
		for _, letter := range clicks {
			if now = now.Add(time.Second); letter == ' ' {
				now = now.Add(time.Hour)
			} else {
				activities = append(activities, Activity{Time: now, Action: "click", Label: string(letter)})
			}
		}
		var got []string
		for _, p := range mine(activities) {
			name := ""
			for _, step := range p.Steps {
				name += step.Target
			}
			got = append(got, fmt.Sprint(name, "×", p.Count))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q has %q, want %q", clicks, got, want)
		}
	}
}

func TestARoutineIsFoundWhateverItsIDs(t *testing.T) {
	f := newFixture(t)
	for i, id := range []string{"7", "INV-0042", "1234"} {
		start, page := f.clock.Add(-time.Duration(4*i+1)*day), "https://app.example/v2/invoices/"+id
		f.add(Activity{Time: start, URL: page}, Activity{Time: start.Add(time.Duration(10*(i+1)) * time.Second), URL: page, Action: "click", Label: "Approve #" + id})
	}
	all, week := must(f.Patterns(t.Context(), 0)), must(f.Patterns(t.Context(), 7))
	if len(all.Patterns) != 1 || len(week.Patterns) != 1 {
		t.Fatalf("%+v, and in a week %+v", all, week)
	}
	p := all.Patterns[0]
	if got := fmt.Sprint(p.Steps, p.Count, p.MedianSeconds, week.Patterns[0].Count); got != "[{app.example visit /v2/invoices/*} {app.example click Approve *}] 3 20 2" {
		t.Error(got)
	}
}

func TestOnlyTheNewestRecordsAreMined(t *testing.T) {
	f := newFixture(t)
	for i, label := range []string{"a", "b", "a", "b"} {
		f.add(Activity{Time: f.clock.Add(time.Duration(i)*time.Second - time.Hour), Action: "click", Label: label})
	}
	if err := f.write(t.Context(), func(tx *sql.Tx) error {
		_, err := tx.ExecContext(t.Context(), `WITH RECURSIVE n(i) AS (SELECT 5 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)
			INSERT INTO activity (`+activityColumns+`) SELECT i, ?, 'app.example', 'click', 'c', '', '' FROM n`, f.clock.UnixMilli())
		return err
	}); err != nil {
		t.Fatal(err)
	}
	if p := must(f.Patterns(t.Context(), 0)); p.Records != 50_000 || len(p.Patterns) != 1 || len(p.Notes) > 0 {
		t.Errorf("at the limit: %+v", p)
	}
	f.add(Activity{})
	if p := must(f.Patterns(t.Context(), 0)); p.Records != 50_001 || len(p.Patterns) > 0 || !strings.Contains(fmt.Sprint(p.Notes), "only the newest 50000") {
		t.Errorf("past the limit: %+v", p)
	}
}
