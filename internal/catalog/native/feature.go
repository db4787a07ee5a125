package native

import (
	"fmt"
	"slices"

	"rea/internal/catalog/define"
	"rea/internal/native/program"
	"rea/internal/tool"
)

// FeatureArguments are the arguments of trace_feature.
type FeatureArguments struct {
	Query         string `json:"query" min:"1" example:"license" doc:"Text to find in strings and names."`
	CaseSensitive bool   `json:"case_sensitive,omitzero" default:"false" doc:"Tell upper case from lower."`
	tool.Paging
}

// Feature is the result of trace_feature: a page of matches, with the references to them.
type Feature struct {
	Query            string             `json:"query"`
	SearchMode       string             `json:"search_mode"`
	Matches          []FeatureMatch     `json:"matches"`
	References       []FeatureReference `json:"references"`
	Total            int                `json:"total"`
	NextOffset       *int               `json:"next_offset"`
	Truncated        bool               `json:"truncated"`
	ResidualUnknowns []string           `json:"residual_unknowns"`
}

// FeatureMatch is a string or a name that holds the query.
type FeatureMatch struct {
	Type           string       `json:"type" enum:"string,procedure,name"`
	Address        tool.Address `json:"address"`
	Value          string       `json:"value"`
	ReferenceCount int          `json:"reference_count"`
}

// FeatureReference is a use of a match.
type FeatureReference struct {
	TargetAddress       tool.Address `json:"target_address"`
	SourceAddress       tool.Address `json:"source_address"`
	Kind                string       `json:"kind"`
	ContainingProcedure *Named       `json:"containing_procedure"`
	Table               *Table       `json:"table,omitzero"`
}

// usesPerMatch bounds the references to one match in a default page.
const usesPerMatch = 16

func traceFeature() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "trace_feature", Needs: tool.NeedsCode, Core: true,
		Description: "Find where a feature lives: search strings, functions and imports for some text, and follow each match to the functions that use it.",
	}, onBinary(func(b *binary, in FeatureArguments) (*Feature, error) {
		a, err := b.analysis()
		if err != nil {
			return nil, err
		}
		type traced struct {
			Match FeatureMatch
			Uses  []FeatureReference
		}
		matches := b.featureMatches(a, containing(in.Query, in.CaseSensitive))
		page := tool.Paginate(in.Paging, len(matches), func(i int) traced {
			// A function that loops to its start, as every one of Go's does to grow its stack, is no use of itself.
			refs := slices.DeleteFunc(refsTo(a, uint64(matches[i].Address)), func(ref program.Ref) bool {
				fn := a.FunctionAt(ref.To)
				return ref.Kind == program.RefJump && fn != nil && fn.Contains(ref.From)
			})
			if matches[i].ReferenceCount = len(refs); in.Limit == nil {
				refs = refs[:min(len(refs), usesPerMatch)]
			}
			return traced{matches[i], tool.Each(refs, func(ref program.Ref) FeatureReference { return b.featureReference(a, matches[i], ref) })}
		})
		feature := &Feature{Query: in.Query, SearchMode: "literal", Total: page.Total, NextOffset: page.NextOffset, Truncated: page.NextOffset != nil}
		cut, unused := 0, 0
		for _, item := range page.Items {
			feature.Matches, feature.References = append(feature.Matches, item.Match), append(feature.References, item.Uses...)
			if len(item.Uses) < item.Match.ReferenceCount {
				cut++
			} else if len(item.Uses) == 0 {
				unused++
			}
		}
		if cut > 0 {
			feature.Truncated = true
			feature.ResidualUnknowns = append(feature.ResidualUnknowns, fmt.Sprintf("%d matches have more than the %d references shown; use xrefs, or set a limit", cut, usesPerMatch))
		}
		if unused > 0 {
			feature.ResidualUnknowns = append(feature.ResidualUnknowns, fmt.Sprintf("%d matches have no known reference: %s", unused, computedAtRunTime))
		}
		b.staticOnly()
		return feature, nil
	}))
}

func (b *binary) featureMatches(a *program.Analysis, match func(string) bool) (matches []FeatureMatch) {
	add := func(kind string, addr uint64, text string) {
		matches = append(matches, FeatureMatch{Type: kind, Address: tool.Address(addr), Value: tool.Shorten(text, listedText)})
	}
	for _, s := range a.Strings {
		if match(s.Text) {
			add("string", s.Addr, s.Text)
		}
	}
	imports := map[string]bool{} // a stub and its slot have the same references
	for _, n := range b.names(a) {
		if !match(n.Name) && !match(n.Raw) || n.Import && imports[n.Raw] {
			continue
		}
		if imports[n.Raw] = n.Import; n.Function {
			add("procedure", n.Addr, n.Name)
		} else {
			add("name", n.Addr, n.Name)
		}
	}
	return matches
}

func (b *binary) featureReference(a *program.Analysis, match FeatureMatch, ref program.Ref) FeatureReference {
	use := FeatureReference{match.Address, tool.Address(ref.From), ref.Kind.String(), b.owner(a, ref.From), nil}
	if use.ContainingProcedure == nil {
		use.Table = b.table(a, ref.From)
	}
	return use
}
