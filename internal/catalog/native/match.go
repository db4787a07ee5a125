package native

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/native/decompile"
	"rea/internal/native/decompile/syntax"
	"rea/internal/native/match"
	"rea/internal/provider/builtin"
	"rea/internal/textdiff"
	"rea/internal/tool"
)

// MatchArguments are the arguments of match_native_functions.
type MatchArguments struct {
	LeftPath     string   `json:"left_path" min:"1" example:"libfoo-1.0.so" doc:"The older build."`
	RightPath    string   `json:"right_path" min:"1" example:"libfoo-1.1.so" doc:"The newer build."`
	Architecture string   `json:"architecture,omitzero" doc:"Picks the slice of universal Mach-O files."`
	Procedure    string   `json:"procedure,omitzero" doc:"Give only this function, with its diff: a name or address in the newer build, or else in the older."`
	Statuses     []string `json:"statuses,omitzero" enum:"changed,added,removed,unchanged" default:"[\"changed\",\"added\",\"removed\"]" doc:"Which functions to list."`
	Diff         string   `json:"diff,omitzero" enum:"none,pseudocode,assembly" doc:"How to show each changed function. Default: pseudocode with procedure, and none without."`
	tool.Paging
	define.Detail
}

// Matching is the result of match_native_functions.
type Matching struct {
	Left    Artifact   `json:"left"`
	Right   Artifact   `json:"right"`
	Summary MatchTally `json:"summary"`
	tool.Page[Pairing]
}

// MatchTally counts all functions by their status.
type MatchTally struct {
	Unchanged int `json:"unchanged"`
	Changed   int `json:"changed"`
	Added     int `json:"added"`
	Removed   int `json:"removed"`
}

// Pairing is one function in either build, or in both.
type Pairing struct {
	Status     string  `json:"status" enum:"changed,added,removed,unchanged"`
	Left       *Sized  `json:"left"`
	Right      *Sized  `json:"right"`
	Method     string  `json:"method,omitzero" doc:"Why the two were paired."`
	Similarity float64 `json:"similarity"`
	DiffOf     string  `json:"diff_of,omitzero" enum:"pseudocode,assembly"`
	Diff       string  `json:"diff,omitzero"`

	pair *match.Pair
}

// Sized is a function and its size in bytes.
type Sized struct {
	Named
	Size uint64 `json:"size"`
}

// builds is two binaries with their functions paired.
type builds struct {
	left, right *binary
	*match.Result
}

func matchNativeFunctions() *define.Tool {
	return define.Evidence(tool.Spec{
		Name:        "match_native_functions",
		Description: "Pair the functions of two builds of one program, stripped or not, and say which changed, appeared or went, the most changed first. Neither needs to be open.",
	}, func(ctx context.Context, call *define.Call, in MatchArguments) (result *Matching, err error) {
		err = withFile(ctx, call, in.LeftPath, in.Architecture, func(left *binary) error {
			return withFile(ctx, call, in.RightPath, in.Architecture, func(right *binary) error {
				paired, err := match.Functions(ctx, left.Engine.(*builtin.Engine).Program, right.Engine.(*builtin.Engine).Program, tool.Counter(ctx))
				if errors.Is(err, match.ErrNoDecoder) {
					return tool.Errorf(tool.UnsupportedTarget, "Compare their symbols with inspect_binary_layout.", "%v", err)
				}
				if err != nil {
					return err
				}
				call.About(right.Target)
				call.Limits(paired.Limitations...)
				for _, text := range left.oddities() {
					call.Limit("the older build: %s", text)
				}
				for _, text := range right.oddities() {
					call.Limit("the newer build: %s", text)
				}
				call.Record.Confidence = evidence.Inferred
				result, err = builds{left, right, paired}.report(in)
				return err
			})
		})
		return result, err
	})
}

func (b *binary) sized(fn match.Function) *Sized {
	return &Sized{Named{tool.Address(fn.Entry), tool.Shorten(b.procedureName(fn.Entry), listedText)}, fn.Size}
}

func (m builds) pairings() (all []Pairing, tally MatchTally) {
	for i, pair := range m.Pairs {
		p := Pairing{Status: "unchanged", Left: m.left.sized(pair.Old), Right: m.right.sized(pair.New), Method: string(pair.Method), pair: &m.Pairs[i]}
		if p.Similarity = math.Floor(pair.Similarity*1000) / 1000; pair.Changed {
			p.Status = "changed"
			tally.Changed++
		}
		all = append(all, p)
	}
	slices.SortStableFunc(all, func(a, b Pairing) int { return cmp.Compare(a.Similarity, b.Similarity) })
	var single []Pairing
	for _, fn := range m.Added {
		single = append(single, Pairing{Status: "added", Right: m.right.sized(fn)})
	}
	for _, fn := range m.Removed {
		single = append(single, Pairing{Status: "removed", Left: m.left.sized(fn)})
	}
	tally.Unchanged, tally.Added, tally.Removed = len(m.Pairs)-tally.Changed, len(m.Added), len(m.Removed)
	return slices.Insert(all, tally.Changed, single...), tally
}

func (m builds) report(in MatchArguments) (result *Matching, err error) {
	all, tally := m.pairings()
	wanted := func(p Pairing) bool { return slices.Contains(in.Statuses, p.Status) }
	if in.Procedure != "" {
		if wanted, err = m.only(in.Procedure); err != nil {
			return nil, err
		}
		in.Diff = cmp.Or(in.Diff, "pseudocode")
	}
	all = slices.DeleteFunc(all, func(p Pairing) bool { return !wanted(p) })
	page := tool.Paginate(m.right.call.Paging(in.Paging), len(all), func(i int) Pairing {
		p := all[i]
		if p.Status == "changed" && in.Diff != "" && in.Diff != "none" && err == nil {
			tool.Report(m.right.ctx, "comparing functions: %d of %d", i, tally.Changed)
			if p.DiffOf, p.Diff, err = m.diff(*p.pair, in.Diff); in.Limit == nil && len(p.Diff) > defaultDiffBytes {
				p.Diff = tool.Shorten(p.Diff, defaultDiffBytes)
				m.right.call.Limit("a long diff is cut short; set a limit to get it whole")
			}
		}
		return p
	})
	return &Matching{m.left.artifact(), m.right.artifact(), tally, page}, err
}

// defaultDiffBytes lets one diff, with its escapes, fit a default page.
const defaultDiffBytes = 24 << 10

func (b *binary) artifact() Artifact { return Artifact{b.SHA256, len(b.Image.Data)} }

// only selects the pairing of one function.
func (m builds) only(procedure string) (func(Pairing) bool, error) {
	fn, err := m.right.function("procedure", procedure)
	if err == nil {
		return func(p Pairing) bool { return p.Right != nil && uint64(p.Right.Address) == fn.Entry }, nil
	}
	if fn, _ = m.left.function("procedure", procedure); fn == nil {
		return nil, err
	}
	return func(p Pairing) bool { return p.Left != nil && uint64(p.Left.Address) == fn.Entry }, nil
}

// diff shows a pair in the wanted form, or as assembly when its pseudocode shows no difference.
func (m builds) diff(pair match.Pair, wanted string) (form, diff string, err error) {
	if wanted == "pseudocode" {
		if diff, err = m.pseudocodeDiff(pair); diff != "" || err != nil {
			return wanted, diff, err
		}
	}
	lines, err := m.Diff(m.right.ctx, pair)
	hunks := each(match.Hunks(lines, textdiff.Context), func(hunk []match.Line) string {
		return strings.Join(each(hunk, func(line match.Line) string {
			return string(line.Op) + tool.Address(cmp.Or(line.New, line.Old)).String() + ": " + oneLine(line.Text) + "\n"
		}), "")
	})
	return "assembly", strings.Join(hunks, textdiff.Gap+"\n"), err
}

func (m builds) pseudocodeDiff(pair match.Pair) (string, error) {
	before, err := m.left.pseudocodeLines(pair.Old.Entry, func(entry uint64) (uint64, bool) {
		p, ok := m.PairOfOld(entry)
		return p.New.Entry, ok
	})
	if before == nil {
		return "", err
	}
	after, err := m.right.pseudocodeLines(pair.New.Entry, func(entry uint64) (uint64, bool) {
		_, ok := m.PairOfNew(entry)
		return entry, ok
	})
	if after == nil {
		return "", err
	}
	return textdiff.Unified(before, after), nil
}

// pseudocodeLines keys each line so that only real changes show: an unnamed
// function stands for its counterpart, and the decompiler's numbering of
// addresses and variables is dropped. It is nil if there is no pseudocode.
func (b *binary) pseudocodeLines(entry uint64, counterpart func(entry uint64) (uint64, bool)) ([]textdiff.Line, error) {
	code, err := b.translate(entry)
	if err != nil {
		return nil, b.ctx.Err()
	}
	return each(code.Lines, func(line decompile.Line) textdiff.Line {
		var key strings.Builder
		at := 0
		for _, token := range line.Tokens {
			word := line.Text[token.Start:token.End]
			switch paired, ok := counterpart(token.Target); {
			case token.Kind == syntax.FunctionToken && ok:
				word = tool.Address(paired).String()
			case token.Kind == syntax.VariableToken || token.Kind == syntax.LabelToken || token.Kind == syntax.TypeToken && strings.Contains(word, "_"):
				word = withoutMadeUpNames(strings.TrimRight(word, "0123456789"))
			case token.Kind == syntax.GlobalToken:
				word = withoutMadeUpNames(word)
			}
			key.WriteString(line.Text[at:token.Start] + word)
			at = token.End
		}
		return textdiff.Line{Text: line.Text, Key: key.String() + line.Text[at:]}
	}), nil
}
