package process

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Normalization says which differences between two runs do not count. Each kind is on unless set to false.
type Normalization struct {
	Times    *bool     `json:"times,omitzero" doc:"Clock times and dates of the run, and durations that fit within it. Default true."`
	PIDs     *bool     `json:"pids,omitzero" doc:"The run's process ids. Default true."`
	Paths    *bool     `json:"paths,omitzero" doc:"Temporary paths, the working directory and the executable. Default true."`
	Patterns []Pattern `json:"patterns,omitzero"`
}

// Pattern is more text that does not count.
type Pattern struct {
	Pattern     string `json:"pattern" min:"1" doc:"A regular expression (RE2), matched within a line."`
	Replacement string `json:"replacement,omitzero"`
}

func (n Normalization) compile() ([]*regexp.Regexp, error) {
	var compiled []*regexp.Regexp
	for _, p := range n.Patterns {
		re, err := regexp.Compile(p.Pattern)
		if err != nil {
			return nil, Refuse("normalization", "Write the pattern in RE2 syntax.", "%v", err)
		}
		compiled = append(compiled, re)
	}
	return compiled, nil
}

func on(setting *bool) bool { return setting == nil || *setting }

// Substitution is a difference that normalisation let pass.
type Substitution struct {
	Kind  string `json:"kind" enum:"time,pid,path,pattern"`
	Left  string `json:"left"`
	Right string `json:"right"`
}

const maxSubstitutions = 20

// normalizer decides whether two lines say the same. It replaces nothing
// blindly: a piece may differ only if, on each side, it is what that run would
// have printed for its own time, process or folder. A wrong date in a calendar
// or a wrong sum stays a difference.
type normalizer struct {
	Normalization
	patterns      []*regexp.Regexp
	sides         [2]side
	substitutions []Substitution
}

type side struct {
	*Manifest
	pids   map[int]bool
	pieces *regexp.Regexp
	paths  []string // in the same order on both sides
}

const (
	escapePiece   = `\x1b\[[0-9;?]*[A-Za-z]` // so that its digits are not taken for numbers
	tempPiece     = `(?:/private)?(?:/var)?/tmp/[\w.+-]+`
	datePiece     = `\d{4}[-/]\d\d[-/]\d\d|\d\d/\d\d/\d{4}|(?:[A-Z][a-z]{2},? )?(?:[A-Z][a-z]{2} [ \d]?\d\b|\d\d? [A-Z][a-z]{2}\b)`
	clockPiece    = `\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: [AP]M)?`
	durationPiece = `(?:\d+m)?\d+(?:\.\d+)? ?(?:[nuµm]?s|secs?|seconds?|milliseconds?)\b`
	numberPiece   = `\d+(?:\.\d+)?`
)

var (
	aboutTime = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)took|elapsed|time|duration|real|user|sys|(done|finished|completed|passed|ready|ran|built)\b.* in `)
	})
	aboutProcess = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)pid|process|child|^\[\d+\]`) })
)

func newNormalizer(settings Normalization, left, right *Capture) (*normalizer, error) {
	patterns, err := settings.compile()
	if err != nil {
		return nil, err
	}
	n := &normalizer{Normalization: settings, patterns: patterns}
	l, r := ownPaths(&left.Manifest), ownPaths(&right.Manifest)
	for i, c := range []*Capture{left, right} {
		s := side{Manifest: &c.Manifest, pids: map[int]bool{c.Manifest.ParentPID: true}}
		for _, p := range c.Processes {
			s.pids[p.PID] = true
		}
		var forms []string
		for j, path := range ownPaths(&c.Manifest) {
			if s.paths = append(s.paths, path); l[j] != r[j] && len(path) > 1 && strings.Contains(path, "/") {
				forms = append(forms, regexp.QuoteMeta(path))
			}
		}
		forms = append(forms, escapePiece, regexp.QuoteMeta(s.TemporaryDirectory)+`(?:/[\w.+-]+)?`, tempPiece, datePiece, clockPiece, durationPiece, numberPiece)
		if s.pieces, err = regexp.Compile(strings.Join(forms, "|")); err != nil {
			return nil, err
		}
		s.pieces.Longest()
		n.sides[i] = s
	}
	return n, nil
}

func ownPaths(m *Manifest) []string {
	return []string{m.Executable, m.Scenario.Executable, m.WorkingDirectory}
}

func (n *normalizer) same(left, right string) bool {
	if left == right {
		return true
	}
	var found []Substitution
	l, r := left, right
	for i, re := range n.patterns {
		l, r = re.ReplaceAllLiteralString(l, n.Patterns[i].Replacement), re.ReplaceAllLiteralString(r, n.Patterns[i].Replacement)
	}
	if l != left || r != right {
		found = append(found, Substitution{"pattern", excerpt(left, 0), excerpt(right, 0)})
	}
	for l != r {
		a, b := n.sides[0].pieces.FindStringIndex(l), n.sides[1].pieces.FindStringIndex(r)
		if a == nil || b == nil || l[:a[0]] != r[:b[0]] {
			return false
		}
		if x, y := l[a[0]:a[1]], r[b[0]:b[1]]; x != y {
			kind := n.excuse(x, y, left)
			if kind == "" {
				return false
			}
			found = append(found, Substitution{kind, x, y})
		}
		l, r = l[a[1]:], r[b[1]:]
	}
	for _, s := range found {
		if len(n.substitutions) < maxSubstitutions && !slices.Contains(n.substitutions, s) {
			n.substitutions = append(n.substitutions, s)
		}
	}
	return true
}

// excuse returns why two pieces of a line may differ, or "".
func (n *normalizer) excuse(x, y, line string) string {
	l, r := &n.sides[0], &n.sides[1]
	line = line[:min(len(line), 512)]
	switch {
	case on(n.Paths) && (samePlace(l, r, x, y) || sameTemporary(l, r, x, y)):
		return "path"
	case on(n.PIDs) && l.isPID(x, line) && r.isPID(y, line):
		return "pid"
	case on(n.Times):
		if form := l.timeForm(x, line); form != "" && form == r.timeForm(y, line) {
			return "time"
		}
	}
	return ""
}

func samePlace(l, r *side, x, y string) bool {
	for i, path := range l.paths {
		if x == path && y == r.paths[i] {
			return true
		}
	}
	return false
}

// sameTemporary allows the runs' own folders, and names within a temporary folder that look made up in the same way.
func sameTemporary(l, r *side, x, y string) bool {
	a, own := strings.CutPrefix(x, l.TemporaryDirectory)
	b, ownToo := strings.CutPrefix(y, r.TemporaryDirectory)
	if own != ownToo || !own && (!strings.Contains(x, "/tmp/") || !strings.Contains(y, "/tmp/")) {
		return false
	}
	const shortestRandom = 4 // of the six letters of mkstemp, the first or last may agree by chance
	withoutDigits := func(name string) string { return strings.Join(strings.FieldsFunc(name, isDigit), "0") }
	if len(a) != len(b) || a == b || withoutDigits(a) == withoutDigits(b) {
		return withoutDigits(a) == withoutDigits(b)
	}
	for a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) >= shortestRandom && (a+b != strings.ToLower(a+b) || strings.ContainsFunc(a+b, isDigit))
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// isPID accepts a process that was seen, or an ID given out during the run, for one too short-lived to be seen.
func (s *side) isPID(text, line string) bool {
	const unlikelyByChance, highestPID = 1000, 1 << 22
	pid, err := strconv.Atoi(text)
	during := s.PID < pid && pid <= s.NewestPID
	if s.NewestPID != 0 && s.NewestPID < s.PID { // the IDs wrapped around
		during = s.PID < pid && pid <= highestPID || 1 < pid && pid <= s.NewestPID
	}
	return err == nil && (s.pids[pid] || during && (pid >= unlikelyByChance || aboutProcess().MatchString(line)))
}

// timeForm names the way in which text tells the time of this run, or is "".
func (s *side) timeForm(text, line string) string {
	const slack = 2 // seconds
	first, last := s.StartedAtMS/1000-slack, (s.StartedAtMS+int64(s.DurationMS))/1000+slack
	if clock, err := time.Parse("15:04:05", strings.TrimRight(text, " APM")); err == nil {
		const zoneStep = 15 * 60 // every time zone is a multiple of this from UTC
		if since := ((int64(clock.Minute()*60+clock.Second())-first)%zoneStep + zoneStep) % zoneStep; since <= last-first {
			return "clock"
		}
		return ""
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		for i, perSecond := range []float64{1, 1e3, 1e6, 1e9} {
			if seconds := int64(number / perSecond); first <= seconds && seconds <= last {
				return "epoch" + strconv.Itoa(i)
			}
		}
		return ""
	}
	units := strings.NewReplacer("milliseconds", "ms", "millisecond", "ms", "seconds", "s", "second", "s", "secs", "s", "sec", "s", " ", "")
	if d, err := time.ParseDuration(units.Replace(text)); err == nil {
		if d <= millis(s.DurationMS+1) && aboutTime().MatchString(line) {
			return "duration"
		}
		return ""
	}
	return s.dateForm(text)
}

func (s *side) dateForm(text string) string {
	start := time.UnixMilli(s.StartedAtMS)
	end := start.Add(millis(s.DurationMS))
	for _, layout := range []string{"2006-01-02", "2006/01/02", "01/02/2006", "02/01/2006", "Mon Jan _2", "Mon Jan 02", "Jan _2", "Jan 02", "Jan 2", "Mon, 02 Jan", "Mon 02 Jan", "02 Jan", "2 Jan"} {
		if slices.ContainsFunc([]time.Time{start, end, start.UTC(), end.UTC()}, func(t time.Time) bool { return t.Format(layout) == text }) {
			return "date"
		}
	}
	return ""
}
