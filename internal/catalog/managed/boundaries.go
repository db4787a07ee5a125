package managed

import (
	"context"
	"slices"

	"rea/internal/catalog/define"
	"rea/internal/dotnet"
	"rea/internal/tool"
)

// BoundariesArguments are the arguments of inspect_managed_native_boundaries.
type BoundariesArguments struct {
	FileArguments
	Pattern string `json:"pattern,omitzero" doc:"Part of a method's name, library, entry point or kind."`
	Matching
	tool.Paging
	define.Detail
}

// Boundaries is a page of the places where managed and native code meet.
type Boundaries struct {
	Kinds map[string]int `json:"kinds" doc:"Counts of all that match."`
	tool.Page[dotnet.Boundary]
}

func inspectBoundaries() *define.Tool {
	return define.Evidence(tool.Spec{
		Name:        InspectBoundaries,
		Description: "List where a .NET assembly meets native code: P/Invoke imports with their library, marshalling and callers, then native methods, exports, COM types, function pointers and runtime calls.",
	}, func(ctx context.Context, call *define.Call, in BoundariesArguments) (*Boundaries, error) {
		matches, err := in.matcher("pattern", in.Pattern)
		if err != nil {
			return nil, err
		}
		f, err := readAssembly(ctx, call, in.FileArguments)
		if err != nil {
			return nil, err
		}
		call.About(f.target)
		all, err := f.Assembly.Boundaries(ctx)
		all = slices.DeleteFunc(all, func(b dotnet.Boundary) bool {
			return !slices.ContainsFunc([]string{b.Name, b.Library, b.EntryPoint, b.Kind}, matches)
		})
		out, paging := &Boundaries{Kinds: map[string]int{}}, call.Paging(in.Paging)
		for _, b := range all {
			out.Kinds[b.Kind]++
		}
		clip := clipper{call, paging.Limit == nil}
		out.Page = tool.Paginate(paging, len(all), func(i int) dotnet.Boundary {
			b := all[i]
			b.Name, b.Signature, b.Callers = clip.text(b.Name), clip.cut(b.Signature, 3*clippedText), clip.calls(b.Callers)
			return b
		})
		call.Limits(f.problems()...)
		return out, err
	})
}
