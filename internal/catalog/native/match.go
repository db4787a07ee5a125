package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/native/match"
	"rea/internal/provider/builtin"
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
	Unchanged   int `json:"unchanged"`
	Changed     int `json:"changed"`
	Added       int `json:"added"`
	Removed     int `json:"removed"`
	OffsetsOnly int `json:"offsets_only" doc:"How many of the changed ones are marked so."`
}

// Pairing is one function in either build, or in both.
type Pairing struct {
	Status       string   `json:"status" enum:"changed,added,removed,unchanged"`
	Left         *Sized   `json:"left"`
	Right        *Sized   `json:"right"`
	Method       string   `json:"method,omitzero" doc:"Why the two were paired."`
	Similarity   float64  `json:"similarity"`
	OffsetsOnly  bool     `json:"offsets_only,omitzero" doc:"Nothing changed but the offsets of fields, as when a structure has grown."`
	NowUses      []string `json:"now_uses,omitempty" doc:"The strings, imports and functions that only the newer one uses."`
	NoLongerUses []string `json:"no_longer_uses,omitempty"`
	DiffOf       string   `json:"diff_of,omitzero" enum:"pseudocode,assembly"`
	Diff         string   `json:"diff,omitzero"`

	pair          *match.Pair
	before, after *match.Function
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
		Description: "Pair the functions of two builds of one program, stripped or not, and say which changed, appeared or went, the most changed first, with the strings and calls that each gained or lost. Neither needs to be open.",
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
		p.before, p.after = &p.pair.Old, &p.pair.New
		if p.OffsetsOnly = pair.OffsetsOnly; p.OffsetsOnly {
			tally.OffsetsOnly++
		}
		if p.Similarity = math.Floor(pair.Similarity*1000) / 1000; pair.Changed {
			p.Status = "changed"
			tally.Changed++
		}
		all = append(all, p)
	}
	for _, fn := range m.Added {
		all = append(all, Pairing{Status: "added", Right: m.right.sized(fn), after: &fn})
	}
	for _, fn := range m.Removed {
		all = append(all, Pairing{Status: "removed", Left: m.left.sized(fn), before: &fn})
	}
	slices.SortStableFunc(all, func(a, b Pairing) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.differing(), a.differing()))
	})
	tally.Unchanged, tally.Added, tally.Removed = len(m.Pairs)-tally.Changed, len(m.Added), len(m.Removed)
	return all, tally
}

// rank puts what is worth reading first.
func (p Pairing) rank() int {
	status := p.Status
	if p.OffsetsOnly {
		status = "offsets"
	}
	return slices.Index([]string{"changed", "added", "removed", "offsets", "unchanged"}, status)
}

// differing estimates how many instructions differ.
func (p Pairing) differing() float64 {
	instructions := 0
	for _, side := range []*match.Function{p.before, p.after} {
		if side != nil {
			instructions += side.Instructions
		}
	}
	return float64(instructions) * (1 - p.Similarity)
}

// listedUses bounds what is shown of the things that one function gained, or lost.
const listedUses = 8

func briefly(uses []string) []string {
	shown := tool.Each(uses[:min(len(uses), listedUses)], brief)
	if len(uses) > listedUses {
		shown = append(shown, fmt.Sprintf("… and %d more", len(uses)-listedUses))
	}
	return shown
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
		if p.Status != "unchanged" && err == nil {
			p.NowUses, p.NoLongerUses, err = m.Uses(m.right.ctx, p.before, p.after)
			p.NowUses, p.NoLongerUses = briefly(p.NowUses), briefly(p.NoLongerUses)
		}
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
