package managed

import (
	"context"
	"slices"

	"rea/internal/catalog/define"
	"rea/internal/dotnet"
	"rea/internal/evidence"
	"rea/internal/tool"
)

// CompareArguments are the arguments of compare_managed_members.
type CompareArguments struct {
	LeftPath  string           `json:"left_path,omitzero" example:"v1/App.dll" doc:"The older build."`
	RightPath string           `json:"right_path,omitzero" example:"v2/App.dll" doc:"The newer build."`
	Left      *evidence.Source `json:"left,omitzero" doc:"In place of left_path: Evidence about that file, from a managed tool."`
	Right     *evidence.Source `json:"right,omitzero" doc:"In place of right_path."`
	Assembly  string           `json:"assembly,omitzero" doc:"In single-file bundles, the assembly to compare. Default: the program's own."`
	Pattern   string           `json:"pattern,omitzero" doc:"Compare only the types and members whose names match."`
	Matching
	tool.Paging
	define.Detail
}

// Comparison is how two assemblies differ. Its items leave out what is unchanged.
type Comparison struct {
	Status            string         `json:"status" enum:"unchanged,changed,unknown" doc:"Of the members."`
	Left              Side           `json:"left"`
	Right             Side           `json:"right"`
	Summary           dotnet.Summary `json:"summary"`
	AddedReferences   []string       `json:"added_references,omitempty"`
	RemovedReferences []string       `json:"removed_references,omitempty"`
	tool.Page[dotnet.Change]
}

// Side is one of two builds.
type Side struct {
	SHA256   string           `json:"sha256"`
	Identity *dotnet.Identity `json:"identity"`
}

type side struct {
	*file
	manifest *dotnet.Manifest
	members  []dotnet.Token
}

func (in CompareArguments) side(ctx context.Context, call *define.Call, name, path string, source *evidence.Source) (s side, err error) {
	switch {
	case (path == "") == (source == nil):
		err = tool.BadArgument(name+"_path", "Give left_path and right_path.", "exactly one of %s_path and %s is needed", name, name)
	case source == nil:
		s.file, err = readAssembly(ctx, call, FileArguments{path, in.Assembly})
	default:
		var record *evidence.Record
		if record, err = call.Use(ctx, *source, InspectMembers, InspectArtifact, InspectBoundaries); err == nil {
			s.file, err = reread(ctx, call, record)
		}
	}
	if err != nil {
		return s, err
	}
	s.manifest = s.Assembly.Manifest()
	s.members, err = in.members(ctx, s.Assembly, in.Pattern)
	return s, err
}

// referencesNotIn lists the assemblies that s needs and other does not.
func (s side) referencesNotIn(other side) (names []string) {
	known := map[dotnet.Identity]bool{}
	for _, reference := range other.manifest.References {
		known[reference] = true
	}
	for _, reference := range s.manifest.References {
		if !known[reference] {
			names = append(names, reference.Name+" "+reference.Version)
		}
	}
	slices.Sort(names)
	return names
}

func compareMembers() *define.Tool {
	return define.Evidence(tool.Spec{
		Name:        CompareMembers,
		Description: "Compare the types and members of two builds of a .NET assembly, with a diff of each changed signature, attribute, constant and IL body. Renumbered tokens and lambdas are not changes.",
	}, func(ctx context.Context, call *define.Call, in CompareArguments) (*Comparison, error) {
		left, err := in.side(ctx, call, "left", in.LeftPath, in.Left)
		if err != nil {
			return nil, err
		}
		right, err := in.side(ctx, call, "right", in.RightPath, in.Right)
		if err != nil {
			return nil, err
		}
		c, err := dotnet.Compare(ctx, left.Assembly, right.Assembly, left.members, right.members)
		if err != nil {
			return nil, err
		}
		call.About(right.target)
		call.Record.Confidence = evidence.Derived
		paging := call.Paging(in.Paging)
		clip, lists := clipper{call, paging.Limit == nil}, tool.Paging{Limit: paging.Limit}
		out := &Comparison{
			Status: "unchanged", Summary: c.Summary,
			Left: Side{left.target.SHA256, left.manifest.Identity}, Right: Side{right.target.SHA256, right.manifest.Identity},
			AddedReferences:   head(call, "added references", 1<<10, lists, right.referencesNotIn(left)),
			RemovedReferences: head(call, "removed references", 1<<10, lists, left.referencesNotIn(right)),
		}
		out.Page = tool.Paginate(paging, len(c.Changes), func(i int) dotnet.Change {
			change := c.Changes[i]
			if ctx.Err() == nil {
				change.Name, change.Diff = clip.text(change.Name), clip.cut(c.Diff(change), 4<<10)
			}
			return change
		})
		for i, s := range [...]side{left, right} {
			for _, problem := range s.problems() {
				out.Status = "unknown"
				call.Limit("%s: %s", [...]string{"left", "right"}[i], problem)
			}
		}
		if len(c.Changes) > c.Summary.Unknown {
			out.Status = "changed"
		} else if c.Summary.Unknown > 0 {
			out.Status = "unknown"
		}
		call.Limit("resources, assembly attributes and machine code are not compared")
		return out, ctx.Err()
	})
}
