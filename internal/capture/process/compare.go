package process

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
)

// The statuses of a comparison.
const (
	Unchanged = "unchanged"
	Changed   = "changed"
	Unknown   = "unknown"
)

// Options are the choices in a comparison.
type Options struct {
	Normalization       *Normalization `json:"normalization,omitzero" doc:"Default: that of the left capture."`
	EquivalentArguments bool           `json:"equivalent_arguments,omitzero" doc:"The arguments differ only in how the program is started, such as a script's name."`
}

// Comparison says how two captures differ.
type Comparison struct {
	Status          string         `json:"status" enum:"unchanged,changed,unknown"`
	FirstDifference *Difference    `json:"first_difference"`
	Dimensions      []Dimension    `json:"dimensions"`
	Normalized      []Substitution `json:"normalized" doc:"The first differences that did not count."`
	LeftSHA256      string         `json:"left_subject_sha256"`
	RightSHA256     string         `json:"right_subject_sha256"`
	Pairing         string         `json:"pairing" doc:"Equal for comparisons of the same programs, scenario, files and options."`
	Limitations     []string       `json:"limitations"`
}

// Dimension is one respect in which runs are compared.
type Dimension struct {
	Name       string      `json:"dimension" enum:"scenario,output,screens,exit,filesystem,processes"`
	Status     string      `json:"status" enum:"unchanged,changed,unknown"`
	Difference *Difference `json:"difference,omitzero"`
	Reason     string      `json:"reason,omitzero"`
}

// Difference is the first place where a dimension differs. A side that has nothing there is null.
type Difference struct {
	Dimension string   `json:"dimension"`
	Where     string   `json:"where"`
	Before    []string `json:"context,omitzero" doc:"The lines before it."`
	Left      *string  `json:"left"`
	Right     *string  `json:"right"`
}

type comparer struct {
	*normalizer
	left, right *Capture
}

// Compare never calls a dimension unchanged unless both captures saw all of it.
func Compare(left, right *Capture, options Options) (*Comparison, error) {
	settings := *cmp.Or(options.Normalization, &left.Manifest.Scenario.Normalization)
	n, err := newNormalizer(settings, left, right)
	if err != nil {
		return nil, err
	}
	c := comparer{n, left, right}
	output := c.output()
	result := &Comparison{
		Status: Unchanged, LeftSHA256: left.Manifest.ExecutableSHA256, RightSHA256: right.Manifest.ExecutableSHA256,
		Dimensions: []Dimension{c.scenario(options), output, c.screens(output), c.exit(), c.processes()},
		Pairing:    digestOf([]any{left.identity(), right.identity(), settings}),
	}
	if left.Filesystem == nil && right.Filesystem == nil {
		result.Limitations = append(result.Limitations, "no paths were observed, so files were not compared")
	} else if result.Dimensions = slices.Insert(result.Dimensions, 4, c.files()); left.startingFiles() != right.startingFiles() {
		result.Limitations = append(result.Limitations, "the runs started from different files under the observed paths")
	}
	for _, d := range result.Dimensions {
		if d.Status == Changed && result.Status != Changed {
			result.Status, result.FirstDifference = Changed, d.Difference
		} else if d.Status == Unknown && result.Status == Unchanged {
			result.Status = Unknown
		}
	}
	for i, capture := range []*Capture{left, right} {
		if capture.Coverage.Status != "complete" && result.Status == Unchanged {
			result.Status = Unknown
		}
		for _, text := range capture.Coverage.Limitations {
			result.Limitations = append(result.Limitations, []string{"left: ", "right: "}[i]+text)
		}
	}
	result.Normalized = n.substitutions
	return result, nil
}

func digestOf(v any) string {
	sum := sha256.New()
	if err := json.MarshalWrite(sum, v, json.Deterministic(true)); err != nil {
		fmt.Fprint(sum, v) // text that is not UTF-8
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// ScenarioDigest is equal for captures that did the same things, to any program.
func (c *Capture) ScenarioDigest() string {
	s := &c.Manifest.Scenario
	return digestOf([]any{s.Arguments, s.Environment, s.InheritEnvironment, s.Terminal, s.Events, len(s.ObservedPaths)})
}

func (c *Capture) identity() []any {
	return []any{c.ScenarioDigest(), c.Manifest.ExecutableSHA256, c.Manifest.ArgumentFiles, c.startingFiles()}
}

func (c *Capture) startingFiles() string { return cmp.Or(c.Filesystem, &Filesystem{}).BeforeDigest }

// finished reports whether the program and its descendants ended by themselves.
func (c *Capture) finished() bool { return c.Exit.Reason == Exited && c.Settlement == "quiesced" }

func (c *Capture) hasAllOutput() bool {
	return c.finished() && (!c.Truncated || len(c.Output()) < c.Manifest.Scenario.Limits.OutputBytes)
}

// verdict is changed if there is a difference, and otherwise depends on whether all was seen.
func verdict(name string, difference *Difference, whole bool) Dimension {
	switch {
	case difference != nil:
		difference.Dimension = name
		return Dimension{Name: name, Status: Changed, Difference: difference}
	case whole:
		return Dimension{Name: name, Status: Unchanged}
	}
	return Dimension{Name: name, Status: Unknown, Reason: "a capture is partial, and what both saw does not differ"}
}

// scenario is never changed: different inputs say nothing about whether the programs differ.
func (c comparer) scenario(options Options) Dimension {
	l, r := &c.left.Manifest.Scenario, &c.right.Manifest.Scenario
	var differing []string
	check := func(name string, same bool) {
		if !same {
			differing = append(differing, name)
		}
	}
	check("arguments", options.EquivalentArguments || slices.EqualFunc(l.Arguments, r.Arguments, c.same))
	check("environment", maps.EqualFunc(l.Environment, r.Environment, c.same) && l.InheritEnvironment == r.InheritEnvironment)
	check("terminal", l.Terminal.Columns == r.Terminal.Columns && l.Terminal.Rows == r.Terminal.Rows)
	check("events", slices.EqualFunc(l.Events, r.Events, func(a, b Event) bool {
		a.AtMS, a.WaitFor = b.AtMS, b.WaitFor
		return a == b
	}))
	check("filesystem_observation_paths", len(l.ObservedPaths) == len(r.ObservedPaths))
	if differing == nil {
		return verdict("scenario", nil, true)
	}
	return Dimension{Name: "scenario", Status: Unknown, Reason: "the runs were given different " + strings.Join(differing, ", ")}
}

// lines finds the first line that differs. A side that is not whole may go on, so its last line is only a start.
func (c comparer) lines(where string, left, right []string, leftWhole, rightWhole bool) *Difference {
	const context = 3
	for i := range max(len(left), len(right)) {
		if !leftWhole && i >= len(left)-1 || !rightWhole && i >= len(right)-1 {
			return nil
		}
		if i < len(left) && i < len(right) && c.same(left[i], right[i]) {
			continue
		}
		d := &Difference{Where: fmt.Sprintf("%sline %d", where, i+1)}
		at := 0
		for i < min(len(left), len(right)) && at < min(len(left[i]), len(right[i])) && left[i][at] == right[i][at] {
			at++
		}
		if i < len(left) {
			d.Left = new(excerpt(left[i], at))
		}
		if i < len(right) {
			d.Right = new(excerpt(right[i], at))
		}
		if d.Left != nil && d.Right != nil && *d.Left == *d.Right { // only their ends differ
			d.Left, d.Right = new(strconv.Quote(left[i][max(0, at-80):])), new(strconv.Quote(right[i][max(0, at-80):]))
		}
		for _, line := range left[max(0, i-context):i] {
			d.Before = append(d.Before, excerpt(line, 0))
		}
		return d
	}
	return nil
}

// excerpt returns the part of a line around an offset, without its ending.
func excerpt(line string, at int) string {
	const reach = 150
	line = strings.TrimRight(line, "\r\n")
	start, end := max(0, min(at, len(line))-reach), min(len(line), at+reach)
	for start > 0 && start < end && !utf8.RuneStart(line[start]) {
		start++
	}
	for end < len(line) && end > start && !utf8.RuneStart(line[end]) {
		end--
	}
	text := line[start:end]
	if !utf8.ValidString(text) {
		text = strconv.Quote(text)
	}
	if start > 0 {
		text = "…" + text
	}
	if end < len(line) {
		text += "…"
	}
	return text
}

func splitLines(text string) []string { return slices.Collect(strings.Lines(text)) }

func (c comparer) output() Dimension {
	lines := func(capture *Capture) []string {
		text := capture.Output()
		if capture.hasAllOutput() {
			return splitLines(text)
		}
		return strings.SplitAfter(text, "\n") // the last is the line in progress, even if empty
	}
	l, r := c.left.hasAllOutput(), c.right.hasAllOutput()
	return verdict("output", c.lines("", lines(c.left), lines(c.right), l, r), l && r)
}

// screens compares what was shown before each event and at the end. It matters
// when two programs draw the same things with different control sequences.
func (c comparer) screens(output Dimension) Dimension {
	if output.Status != Changed {
		// The same bytes draw the same screens. Any difference is in when they were looked at.
		return verdict("screens", nil, output.Status == Unchanged)
	}
	whole := c.left.hasAllOutput() && c.right.hasAllOutput()
	checkpoints := func(capture *Capture) []Screen {
		return slices.DeleteFunc(slices.Clone(capture.Screens), func(s Screen) bool { return s.Cause == "pause" || s.Cause == "end" && !whole })
	}
	left, right := checkpoints(c.left), checkpoints(c.right)
	for i := range min(len(left), len(right)) {
		l, r, where := left[i], right[i], "the last screen, "
		if l.Event != nil {
			where = fmt.Sprintf("the screen before event %d, ", *l.Event)
		}
		if l.Cause != r.Cause {
			return verdict("screens", &Difference{Where: "screen " + strconv.Itoa(i+1), Left: &l.Cause, Right: &r.Cause}, whole)
		}
		if d := c.lines(where, slices.Concat(l.Scrollback, l.Lines), slices.Concat(r.Scrollback, r.Lines), true, true); d != nil {
			return verdict("screens", d, whole)
		}
	}
	return verdict("screens", nil, whole && c.left.keptAllLines() && c.right.keptAllLines())
}

// keptAllLines reports whether the last screen exists and nothing scrolled out of its history.
func (c *Capture) keptAllLines() bool {
	n, room := len(c.Screens), c.Manifest.Scenario.Terminal.Scrollback
	return n > 0 && c.Screens[n-1].Cause == "end" && room != nil && len(c.Screens[n-1].Scrollback) < *room
}

func (c comparer) exit() Dimension {
	l, r := c.left.Exit, c.right.Exit
	// A program that outlasts the whole of the other's run by far did not exit as the other did.
	hung := func(a, b *Capture) bool {
		return (a.Exit.Reason == TimedOut || a.Exit.Reason == Idle) && b.Exit.Reason == Exited && a.Manifest.DurationMS > 2*b.Manifest.DurationMS
	}
	both := l.Reason == Exited && r.Reason == Exited
	if both && l.String() != r.String() || hung(c.left, c.right) || hung(c.right, c.left) {
		return verdict("exit", &Difference{Where: "the end", Left: new(l.String()), Right: new(r.String())}, true)
	}
	return verdict("exit", nil, both)
}

// processes compares only what is left running. The tree is sampled, so it differs by chance.
func (c comparer) processes() Dimension {
	if c.left.Exit.Reason == Exited && c.right.Exit.Reason == Exited && c.left.Settlement != c.right.Settlement {
		left := func(capture *Capture) *string {
			return new(fmt.Sprint(capture.Cleanup.ProcessesEnded, " left running"))
		}
		return verdict("processes", &Difference{Where: "after the exit", Left: left(c.left), Right: left(c.right)}, true)
	}
	return verdict("processes", nil, c.left.finished() && c.right.finished())
}

// files compares what each run left behind, so that creating a file and overwriting it are alike.
func (c comparer) files() Dimension {
	seen := func(capture *Capture) bool {
		return capture.finished() && capture.Filesystem != nil && capture.Filesystem.Complete
	}
	if !seen(c.left) || !seen(c.right) {
		return Dimension{Name: "filesystem", Status: Unknown, Reason: "a capture is partial, or did not read all of the paths"}
	}
	rest := slices.Clone(c.right.Effects)
	for _, l := range c.left.Effects {
		i := slices.IndexFunc(rest, func(r FileEffect) bool { return l.Root == r.Root && l.Path == r.Path })
		if i < 0 {
			i = slices.IndexFunc(rest, func(r FileEffect) bool { return l.Root == r.Root && c.same(l.Path, r.Path) })
		}
		if i < 0 {
			return verdict("filesystem", &Difference{Where: c.left.PathOf(l), Left: new(l.Status)}, true)
		}
		if d := c.file(c.left.PathOf(l), l.After, rest[i].After); d != nil {
			return verdict("filesystem", d, true)
		}
		rest[i] = rest[0]
		rest = rest[1:]
	}
	if len(rest) > 0 {
		return verdict("filesystem", &Difference{Where: c.right.PathOf(rest[0]), Right: new(rest[0].Status)}, true)
	}
	return verdict("filesystem", nil, true)
}

// PathOf words the path of an effect as the scenario named it.
func (c *Capture) PathOf(e FileEffect) string {
	if roots := c.Manifest.Scenario.ObservedPaths; e.Root >= 0 && e.Root < len(roots) {
		return filepath.Join(roots[e.Root], e.Path)
	}
	return e.Path
}

func (c comparer) file(path string, l, r *FileState) *Difference {
	if l != nil && r != nil && l.Mode == r.Mode {
		if l.Text != nil && r.Text != nil {
			return c.lines(path+", ", splitLines(*l.Text), splitLines(*r.Text), true, true)
		}
		if l.SHA256 == r.SHA256 && c.same(l.Target, r.Target) {
			return nil
		}
	}
	if l == nil && r == nil {
		return nil
	}
	describe := func(s *FileState) *string {
		if s == nil {
			return new("deleted")
		}
		return new(strings.TrimSpace(fmt.Sprintf("%s %d bytes %s%s", s.Mode, s.Size, s.SHA256, s.Target)))
	}
	return &Difference{Where: path, Left: describe(l), Right: describe(r)}
}
