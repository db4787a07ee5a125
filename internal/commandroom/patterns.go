package commandroom

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
)

const (
	// DefaultDays is the period that an analysis covers.
	DefaultDays = 7
	// idleGap is the pause that no sequence spans.
	idleGap     = 15 * time.Minute
	maxSteps    = 20
	maxPatterns = 20
	maxMined    = 50_000
)

// Step is an action, without what varies from one time to the next.
type Step struct {
	App    string `json:"app"`
	Action string `json:"action"`
	// Target is the path of a visit, or the label of a control, with * for each number or id.
	Target string `json:"target"`
}

// Pattern is a sequence of steps that was repeated.
type Pattern struct {
	Steps []Step `json:"steps"`
	// Count is the number of times, which do not overlap.
	Count         int       `json:"count"`
	First         time.Time `json:"first"`
	Last          time.Time `json:"last"`
	MedianSeconds int       `json:"median_seconds"`
}

// Patterns are the repeated sequences of a period, with those that cover the most actions first.
type Patterns struct {
	Patterns []Pattern  `json:"patterns"`
	Days     int        `json:"days"`
	Records  int        `json:"records"`
	Apps     []AppCount `json:"apps"`
	Notes    []string   `json:"notes,omitzero"`
}

// Patterns finds the sequences that were repeated in the last days. 0 means all that is kept.
func (r *Room) Patterns(ctx context.Context, days int) (p Patterns, err error) {
	settings, err := r.Settings(ctx)
	if err != nil {
		return p, err
	}
	p.Days = cmp.Or(days, settings.RetentionDays)
	if err := checkDays(p.Days); err != nil {
		return p, err
	}
	v, err := r.view(ctx, Filter{})
	if err != nil {
		return p, err
	}
	v.where = v.where.and("time >= ?", Settings{RetentionDays: p.Days}.cutoff(r.now()))
	activities, total, err := v.newest(ctx, maxMined)
	if err != nil {
		return p, err
	}
	slices.Reverse(activities)
	p.Records, p.Notes, p.Patterns = total, v.notes, mine(activities)
	if p.Days > settings.RetentionDays {
		p.Notes = append(p.Notes, fmt.Sprintf("records are kept for %d days only", settings.RetentionDays))
	}
	if total > maxMined {
		p.Notes = append(p.Notes, fmt.Sprintf("only the newest %d records were searched for patterns", maxMined))
	}
	if len(p.Patterns) > maxPatterns {
		p.Notes = append(p.Notes, fmt.Sprintf("%d lesser patterns are left out", len(p.Patterns)-maxPatterns))
		p.Patterns = p.Patterns[:maxPatterns]
	}
	p.Apps, err = v.apps(ctx, v.where)
	return p, err
}

func stepOf(a Activity) Step {
	target, separator := a.Label, " "
	if a.Action == "visit" || target == "" {
		_, path, _ := strings.Cut(a.URL, a.App)
		if plain, err := url.PathUnescape(path); err == nil {
			path = plain
		}
		target, separator = cmp.Or(strings.TrimSuffix(path, "/"), "/"), "/"
	}
	parts := strings.Split(target, separator)
	for i, part := range parts {
		if isID(part) {
			parts[i] = "*"
		}
	}
	return Step{a.App, a.Action, strings.Join(parts, separator)}
}

// isID takes 42, #7 and INV-0042 for ids, but not v2 or oauth2.
func isID(part string) bool {
	var digits, letters int
	for _, r := range part {
		if unicode.IsDigit(r) {
			digits++
		} else if unicode.IsLetter(r) {
			letters++
		}
	}
	return digits > 1 || digits == 1 && (letters == 0 || strings.ContainsAny(part, "-#"))
}

// trail is activity as numbers: equal steps have the same, and a pause has one of its own.
type trail struct {
	symbols []int
	times   []time.Time
	steps   []Step // by symbol
}

func trailOf(activities []Activity) (t trail) {
	known := map[Step]int{}
	for i, a := range activities {
		if i > 0 && a.Time.Sub(activities[i-1].Time) > idleGap {
			t.symbols, t.times = append(t.symbols, -i), append(t.times, a.Time)
		}
		step := stepOf(a)
		symbol, ok := known[step]
		if !ok {
			symbol, known[step], t.steps = len(t.steps), len(t.steps), append(t.steps, step)
		}
		if i == 0 || t.symbols[len(t.symbols)-1] != symbol { // a reload or a double click is one step
			t.symbols, t.times = append(t.symbols, symbol), append(t.times, a.Time)
		}
	}
	return t
}

// repeat is a sequence of some length, and the places where it starts, in order.
type repeat struct {
	length int
	starts []int
}

// apart drops the places that overlap an earlier one.
func (r repeat) apart() repeat {
	kept := repeat{length: r.length}
	for _, start := range r.starts {
		if n := len(kept.starts); n == 0 || start >= kept.starts[n-1]+r.length {
			kept.starts = append(kept.starts, start)
		}
	}
	return kept
}

// repeats appends each longer sequence that begins with r and occurs twice.
func (t trail) repeats(found []repeat, r repeat) []repeat {
	next := map[int][]int{}
	for _, start := range r.starts {
		if end := start + r.length; end < len(t.symbols) {
			next[t.symbols[end]] = append(next[t.symbols[end]], start)
		}
	}
	for _, starts := range next {
		longer := repeat{r.length + 1, starts}
		apart := longer.apart()
		if len(apart.starts) < 2 {
			continue
		}
		if longer.length > 1 && !isLoop(t.symbols[starts[0]:][:longer.length]) {
			found = append(found, apart)
		}
		if longer.length < maxSteps {
			found = t.repeats(found, longer)
		}
	}
	return found
}

// isLoop reports whether a sequence is only a shorter one, twice or more.
func isLoop(symbols []int) bool {
	for period := 1; period <= len(symbols)/2; period++ {
		if slices.Equal(symbols[period:], symbols[:len(symbols)-period]) {
			return true
		}
	}
	return false
}

// mine takes activities in order of time. Every part and rotation of a routine repeats as the routine
// does, so a sequence is reported only if, twice, a third of it is not covered by those before it.
func mine(activities []Activity) []Pattern {
	t := trailOf(activities)
	everywhere := repeat{starts: make([]int, len(t.symbols))}
	for i := range everywhere.starts {
		everywhere.starts[i] = i
	}
	found := t.repeats(nil, everywhere)
	slices.SortFunc(found, func(a, b repeat) int {
		return cmp.Or(b.length*len(b.starts)-a.length*len(a.starts), b.length-a.length, a.starts[0]-b.starts[0])
	})
	patterns, covered := []Pattern{}, make([]bool, len(t.symbols))
	for _, r := range found {
		if r.novel(covered) < 2 {
			continue
		}
		for _, start := range r.starts {
			for i := range r.length {
				covered[start+i] = true
			}
		}
		patterns = append(patterns, t.pattern(r))
	}
	return patterns
}

// novel counts the places where a third of the steps, or more, are not covered.
func (r repeat) novel(covered []bool) (places int) {
	for _, start := range r.starts {
		fresh := 0
		for _, taken := range covered[start:][:r.length] {
			if !taken {
				fresh++
			}
		}
		if 3*fresh >= r.length {
			places++
		}
	}
	return places
}

func (t trail) pattern(r repeat) Pattern {
	p := Pattern{Count: len(r.starts), First: t.times[r.starts[0]], Last: t.times[r.starts[len(r.starts)-1]]}
	for _, symbol := range t.symbols[r.starts[0]:][:r.length] {
		p.Steps = append(p.Steps, t.steps[symbol])
	}
	durations := make([]time.Duration, len(r.starts))
	for i, start := range r.starts {
		durations[i] = t.times[start+r.length-1].Sub(t.times[start])
	}
	slices.Sort(durations)
	median := (durations[(len(durations)-1)/2] + durations[len(durations)/2]) / 2
	p.MedianSeconds = int(median.Round(time.Second).Seconds())
	return p
}
