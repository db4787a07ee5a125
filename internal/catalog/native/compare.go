package native

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/textdiff"
	"rea/internal/tool"
)

// CompareArguments are the arguments of compare_functions.
type CompareArguments struct {
	Left  evidence.Source `json:"left" doc:"Evidence from analyze_function."`
	Right evidence.Source `json:"right" doc:"Evidence from analyze_function, of the same or another binary."`
	define.Detail
}

// Comparison is the result of compare_functions.
type Comparison struct {
	Status             string        `json:"status" enum:"unchanged,changed,unknown"`
	FunctionMatch      FunctionMatch `json:"function_match"`
	LeftSubjectSHA256  *string       `json:"left_subject_sha256"`
	RightSubjectSHA256 *string       `json:"right_subject_sha256"`
	Summary            Tally         `json:"summary"`
	Dimensions         []Dimension   `json:"dimensions"`
	Changes            []Change      `json:"changes"`
	Limitations        []string      `json:"limitations"`
}

// FunctionMatch says which two functions the caller paired.
type FunctionMatch struct {
	Method string `json:"method" enum:"name,explicit"`
	Left   Named  `json:"left"`
	Right  Named  `json:"right"`
}

// Tally counts dimensions by their status.
type Tally struct {
	Unchanged int `json:"unchanged"`
	Changed   int `json:"changed"`
	Unknown   int `json:"unknown"`
}

// Dimension is one respect in which functions are compared.
type Dimension struct {
	Dimension string `json:"dimension" enum:"identity,pseudocode,assembly,comments,calls,references,strings_names,cfg,signature,value_flow"`
	Status    string `json:"status" enum:"unchanged,changed,unknown"`
}

// Change is a dimension that differs, as a unified diff.
type Change struct {
	Dimension
	Diff string `json:"diff"`
}

// compared is the part of a dossier that is compared. It is what the original REA's dossiers have too.
type compared struct {
	Procedure struct {
		Named
		Prototype
	} `json:"procedure"`
	Pseudocode *string   `json:"pseudocode"`
	Assembly   []string  `json:"assembly"`
	Comments   []Comment `json:"comments"`
	Callees    []Named   `json:"callees"`
	Outgoing   []struct {
		Source tool.Address `json:"source_address"`
		Target tool.Address `json:"target_address"`
		Kind   struct {
			Type string `json:"type"`
		} `json:"kind"`
	} `json:"outgoing_references"`
	Strings []Use      `json:"referenced_strings"`
	Names   []Use      `json:"referenced_names"`
	Blocks  []Block    `json:"basic_blocks"`
	Values  *ValueFlow `json:"native_value_flow"`
	// Completeness is empty in the original's.
	Completeness evidence.Coverage `json:"completeness"`
}

func compareFunctions() *define.Tool {
	return define.Evidence(tool.Spec{
		Name:        "compare_functions",
		Description: "Compare two results of analyze_function: pseudocode, assembly, calls, strings and control flow. Addresses that only moved are not changes.",
	}, func(ctx context.Context, call *define.Call, in CompareArguments) (*Comparison, error) {
		var sides [2]compared
		var records [2]*evidence.Record
		var digests [2]*string
		for i, source := range []evidence.Source{in.Left, in.Right} {
			record, err := call.Use(ctx, source, "analyze_function")
			if err == nil {
				err = record.Decode(&sides[i])
			}
			if err != nil {
				return nil, err
			}
			for _, gap := range sides[i].Completeness.Limitations {
				call.Limit("%s: %s", [...]string{"left", "right"}[i], gap)
			}
			if records[i] = record; record.Subject != nil {
				digests[i] = &record.Subject.Digest.SHA256
			}
		}
		call.Limit("calls to functions without names are told apart only by their order; match_native_functions pairs them")
		sameEngine := records[0].Provider.ID == records[1].Provider.ID
		if !sameEngine {
			call.Limit("two providers word code differently, so pseudocode and assembly are not compared")
		}
		result := compare(&sides[0], &sides[1], sameEngine)
		result.LeftSubjectSHA256, result.RightSubjectSHA256, result.Limitations = digests[0], digests[1], call.Record.Limitations
		return result, nil
	})
}

func compare(left, right *compared, sameEngine bool) *Comparison {
	c := &Comparison{Status: "unchanged", FunctionMatch: FunctionMatch{"explicit", left.Procedure.Named, right.Procedure.Named}}
	if name := left.Procedure.Name; name == right.Procedure.Name && withoutMadeUpNames(name) == name {
		c.FunctionMatch.Method = "name"
	}
	whole := left.Completeness.Status != "partial" && right.Completeness.Status != "partial"
	for _, d := range []struct {
		name  string
		known bool
		lines func(*compared) []textdiff.Line
	}{
		{"identity", true, func(s *compared) []textdiff.Line {
			return textdiff.Lines([]string{s.Procedure.Name}, withoutMadeUpNames)
		}},
		{"pseudocode", sameEngine && left.Pseudocode != nil && right.Pseudocode != nil, (*compared).pseudocode},
		{"assembly", sameEngine, (*compared).assembly},
		{"comments", true, func(s *compared) []textdiff.Line { return listed(s.Comments, func(c Comment) string { return c.Text }) }},
		{"calls", true, func(s *compared) []textdiff.Line { return listed(s.Callees, func(n Named) string { return n.Name }) }},
		{"references", true, (*compared).references},
		{"strings_names", true, (*compared).stringsAndNames},
		{"cfg", true, (*compared).flow},
		{"signature", sameEngine && left.Procedure.Signature != nil && right.Procedure.Signature != nil, (*compared).signature},
		{"value_flow", sameEngine && left.Values != nil && right.Values != nil, (*compared).values},
	} {
		dimension := Dimension{d.name, "unknown"}
		if !d.known {
			c.Summary.Unknown++
		} else if diff := textdiff.Unified(d.lines(left), d.lines(right)); diff == "" && !whole && d.name != "identity" && d.name != "comments" {
			c.Summary.Unknown++ // a difference may lie in the code that was not decoded
		} else if diff == "" {
			dimension.Status = "unchanged"
			c.Summary.Unchanged++
		} else {
			dimension.Status = "changed"
			c.Summary.Changed++
			c.Changes = append(c.Changes, Change{dimension, diff})
		}
		c.Dimensions = append(c.Dimensions, dimension)
	}
	if c.Summary.Changed > 0 {
		c.Status = "changed"
	} else if c.Summary.Unknown > 0 {
		c.Status = "unknown"
	}
	return c
}

var (
	madeUpName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(sub|g|block|(?:type|itab)_\w+|FUN|DAT|LAB)_[0-9a-f]+\b`)
	})
	hexNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b0x[0-9a-f]+\b`) })
)

// withoutMadeUpNames drops the addresses from names such as sub_401000.
func withoutMadeUpNames(text string) string { return madeUpName().ReplaceAllString(text, "$1") }

func listed[T any](items []T, text func(T) string) []textdiff.Line {
	return textdiff.Lines(tool.Each(items, func(item T) string { return oneLine(text(item)) }), withoutMadeUpNames)
}

func splitLines(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

func (s *compared) pseudocode() []textdiff.Line {
	return textdiff.Lines(splitLines(*s.Pseudocode), withoutMadeUpNames)
}

// signature compares the types of the parameters, the result and the locals.
func (s *compared) signature() []textdiff.Line {
	locals := listed(s.Procedure.Locals, func(v Variable) string { return v.Type + " " + v.Name })
	return append(textdiff.Lines([]string{*s.Procedure.Signature}, withoutMadeUpNames), locals...)
}

func (s *compared) values() []textdiff.Line {
	return listed(s.Values.Flows, func(f Flow) string {
		return fmt.Sprintf("%s %d of %s: %s", f.Kind, f.Index, f.Destination, f.Expression)
	})
}

// assembly compares instructions without the addresses in them.
func (s *compared) assembly() []textdiff.Line {
	const pageMask = 0xfff // an address may be formed from its page and its offset within that
	targets, pages := map[uint64][]uint64{}, map[uint64]bool{}
	for _, ref := range s.Outgoing {
		targets[uint64(ref.Source)] = append(targets[uint64(ref.Source)], uint64(ref.Target))
		pages[uint64(ref.Target)&^pageMask] = true
	}
	blocks := s.blockIndexes()
	return textdiff.Lines(s.Assembly, func(line string) string {
		head, text, _ := strings.Cut(line, ": ")
		at, _ := tool.ParseAddress(head)
		code, _, _ := strings.Cut(text, " ; ") // strings and comments are dimensions of their own
		return hexNumber().ReplaceAllStringFunc(withoutMadeUpNames(code), func(number string) string {
			v, _ := tool.ParseAddress(number)
			if i, ok := blocks[tool.Address(v)]; ok {
				return fmt.Sprint("block", i)
			}
			if slices.Contains(targets[at], v) || strings.HasPrefix(code, "adrp ") && pages[v] ||
				slices.ContainsFunc(targets[at], func(to uint64) bool { return to&pageMask == v && !strings.Contains(code, tool.Address(to).String()) }) {
				return "address"
			}
			return number
		})
	})
}

func (s *compared) blockIndexes() map[tool.Address]int {
	indexes := make(map[tool.Address]int, len(s.Blocks))
	for i, block := range s.Blocks {
		indexes[block.Start] = i
	}
	return indexes
}

func (s *compared) references() (lines []textdiff.Line) {
	for _, ref := range s.Outgoing {
		lines = append(lines, textdiff.Line{Text: fmt.Sprintf("%s: %s %s", ref.Source, ref.Kind.Type, ref.Target), Key: ref.Kind.Type})
	}
	return lines
}

func (s *compared) stringsAndNames() []textdiff.Line {
	quoted := textdiff.Lines(tool.Each(s.Strings, func(u Use) string { return fmt.Sprintf("%q", u.Value) }), strings.Clone)
	return append(quoted, listed(s.Names, func(u Use) string { return u.Value })...)
}

// flow compares each block by how far away its successors are.
func (s *compared) flow() (lines []textdiff.Line) {
	indexes := s.blockIndexes()
	for i, block := range s.Blocks {
		distances := tool.Each(block.Successors, func(to tool.Address) int { return indexes[to] - i })
		lines = append(lines, textdiff.Line{Text: fmt.Sprint(block.Start, " -> ", block.Successors), Key: fmt.Sprint(distances)})
	}
	return lines
}
