package managed

import (
	"cmp"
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
	Kinds     map[string]int `json:"kinds" doc:"Counts of all that match."`
	Libraries []Library      `json:"libraries,omitempty" doc:"On the first page: the native functions of all that match, by library."`
	tool.Page[dotnet.Boundary]
}

// Library is the functions that an assembly imports from one native library.
type Library struct {
	Name        string   `json:"name"`
	Count       int      `json:"count" doc:"Of its functions. If entry_points has fewer, ask with the library as pattern."`
	EntryPoints []string `json:"entry_points"`
}

// The index of libraries takes no more than this of a reply.
const (
	listedLibraries = 48
	entryPointBytes = 16 << 10
)

// librariesOf indexes the imports, the libraries with the fewest first, so that a large one does not crowd them out.
func librariesOf(call *define.Call, all []dotnet.Boundary) (libraries []Library) {
	imported := map[string][]string{}
	for _, b := range all {
		if b.Library != "" {
			imported[b.Library] = append(imported[b.Library], b.EntryPoint)
		}
	}
	for name, functions := range imported {
		slices.Sort(functions)
		functions = slices.Compact(functions)
		libraries = append(libraries, Library{name, len(functions), functions})
	}
	slices.SortFunc(libraries, func(a, b Library) int { return cmp.Or(cmp.Compare(a.Count, b.Count), cmp.Compare(a.Name, b.Name)) })
	if len(libraries) > listedLibraries {
		call.Limit("libraries has %d of the %d; the items have them all", listedLibraries, len(libraries))
		libraries = libraries[len(libraries)-listedLibraries:]
	}
	room := entryPointBytes
	for i := range libraries {
		l := &libraries[i]
		l.Name = tool.Shorten(l.Name, 120)
		room -= tool.Size(l.Name)
		l.EntryPoints = slices.DeleteFunc(l.EntryPoints, func(name string) bool {
			room -= tool.Size(name) + 1
			return room < 0
		})
	}
	return libraries
}

func inspectBoundaries() *define.Tool {
	return define.Evidence(tool.Spec{
		Name:        InspectBoundaries,
		Description: "List where a .NET assembly meets native code: P/Invoke imports with their library, marshalling and callers, then native methods, exports, COM types, function pointers and runtime calls. libraries names every imported function at once; limit 1 gives little else.",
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
		if paging.Offset == 0 {
			out.Libraries = librariesOf(call, all)
		}
		out.Page = tool.PaginateBeside(tool.Size(out.Libraries), paging, len(all), func(i int) dotnet.Boundary {
			b := all[i]
			b.Name, b.Signature, b.Callers = clip.text(b.Name), clip.cut(b.Signature, 3*clippedText), clip.calls(b.Callers)
			return b
		})
		call.Limits(f.problems()...)
		return out, err
	})
}
