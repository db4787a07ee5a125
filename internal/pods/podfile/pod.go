// Package podfile reads a pod's definition from YAML or JSON, and finds its faults before it runs.
package podfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"rea/internal/tool"
)

// Version is that of the format.
const Version = 1

// The limits of a definition.
const (
	MaxBytes  = 1 << 20
	maxAgents = 64
	maxList   = 256
	maxName   = 64
	maxFaults = 20
)

// Pod is a team of agents.
type Pod struct {
	ID          string `json:"podId"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Config      `json:",embed"`
	Agents      []Agent `json:"agents"`
	Source      string  `json:"source" doc:"The file, to which a fault's line refers."`

	// Origin is what faults call the file.
	Origin string         `json:"-"`
	lines  map[string]int // by path
}

// Config is what a pod has besides its agents. A limit of 0 is the default.
type Config struct {
	Category       string  `json:"category,omitzero" yaml:"category,omitempty" doc:"A word to list it under."`
	Inputs         []Input `json:"inputs,omitzero" yaml:"inputs,omitempty" doc:"What a run is given."`
	MaxParallel    int     `json:"maxParallel,omitzero" yaml:"maxParallel,omitempty" doc:"Most agents at once; 4 unless given."`
	MaxTurns       int     `json:"maxTurns,omitzero" yaml:"maxTurns,omitempty" doc:"Most replies of the model to each agent."`
	TimeoutSeconds int     `json:"timeoutSeconds,omitzero" yaml:"timeoutSeconds,omitempty" doc:"Most time for each agent."`
}

// The types of input.
const (
	Text = "text"
	Path = "path"
)

// Input is a value that a run is given.
type Input struct {
	Name        string `json:"name" yaml:"name"`
	Description string `json:"description,omitzero" yaml:"description,omitempty"`
	Type        string `json:"type,omitzero" yaml:"type,omitempty" enum:"text,path" doc:"Agents may read the files and folders of path inputs, and ask for any other."`
	Required    *bool  `json:"required,omitzero" yaml:"required,omitempty" doc:"True unless it has a default."`
	Default     string `json:"default,omitzero" yaml:"default,omitempty" doc:"For text only."`
}

// Agent is one member of a pod.
type Agent struct {
	Name         string   `json:"name" yaml:"name"`
	Instructions string   `json:"instructions" yaml:"instructions" doc:"Its job. {{NAME}} stands for the input of that name."`
	Tools        []string `json:"tools,omitzero" yaml:"tools,omitempty" doc:"The only tools that it may call: rea's by their bare names, others as server__tool; * matches any text."`
	Needs        []string `json:"needs,omitzero" yaml:"needs,omitempty" doc:"The agents whose output it gets, and so waits for."`
	Open         string   `json:"open,omitzero" yaml:"open,omitempty" doc:"A path input, opened as its target before it begins."`
}

// ID makes an id of a pod's name: its letters and digits in lower case, with hyphens between the words.
func ID(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r != '_' && !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }), "-")
}

// Fault is one reason to refuse a pod.
type Fault struct {
	Line    int    `json:"line"`
	Path    string `json:"path,omitzero"`
	Message string `json:"message"`
}

// Faults are the details of a refusal.
type Faults struct {
	Faults []Fault `json:"faults"`
}

// faults collects them, so that one refusal gives all.
type faults struct {
	pod   *Pod
	found []Fault
}

// at notes a fault in the value at a path, such as agents[1].needs[0].
func (f *faults) at(path, format string, args ...any) {
	line := 0
	for known := path; line == 0; known = known[:max(0, strings.LastIndexAny(known, ".["))] {
		if line = f.pod.lines[known]; known == "" {
			break
		}
	}
	f.on(line, path, format, args...)
}

func (f *faults) on(line int, path, format string, args ...any) {
	if len(f.found) <= maxFaults {
		f.found = append(f.found, Fault{max(line, 1), path, fmt.Sprintf(format, args...)})
	}
}

func (f *faults) refusal(remedy string) error {
	if f.found == nil {
		return nil
	}
	slices.SortStableFunc(f.found, func(a, b Fault) int { return cmp.Compare(a.Line, b.Line) })
	var parts []string
	for _, fault := range f.found[:min(len(f.found), maxFaults)] {
		place := fmt.Sprint("line ", fault.Line)
		if f.pod.Origin == fromParts && fault.Path != "" { // its author has seen no lines
			place += " (" + fault.Path + ")"
		}
		parts = append(parts, place+": "+fault.Message)
	}
	if len(f.found) > maxFaults {
		parts = append(parts, "and more")
	}
	return tool.Errorf(tool.InvalidRequest, remedy, "%s, %s", f.pod.Origin, strings.Join(parts, "; ")).With(Faults{f.found})
}

const mend = "Mend the pod. Nothing has run."

// suggest words the known name that is nearest to a wrong one, or else all of them if they are few.
func suggest(wrong string, known []string) string {
	best, least := "", len(wrong)/3+2
	for _, name := range known {
		if d := distance(strings.ToLower(tool.Shorten(wrong, 2*maxName)), strings.ToLower(name)); d < least {
			best, least = name, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf(" (did you mean %s?)", best)
	case len(known) > 0 && len(known) <= 12:
		return " (there are: " + strings.Join(known, ", ") + ")"
	}
	return ""
}

// distance is Levenshtein's.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
