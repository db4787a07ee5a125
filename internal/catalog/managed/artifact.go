package managed

import (
	"context"

	"rea/internal/catalog/define"
	"rea/internal/catalog/native"
	"rea/internal/dotnet"
	"rea/internal/tool"
)

// ArtifactArguments are the arguments of inspect_managed_artifact.
type ArtifactArguments struct {
	FileArguments
	Limit *int `json:"limit,omitzero" min:"1" doc:"Most items in each list. Without it, as many as fit in 40 KB."`
	define.Detail
}

// Artifact is what a .NET file is. One with no metadata has only the first members.
type Artifact struct {
	Document         string          `json:"document"`
	Artifact         native.Artifact `json:"artifact"`
	Format           string          `json:"format"`
	Kind             dotnet.Kind     `json:"kind" enum:"il-only,mixed-mode,ready-to-run,ready-to-run-composite,single-file-bundle,native-aot,app-host,damaged"`
	Reason           string          `json:"reason"`
	Bundle           *dotnet.Bundle  `json:"bundle,omitzero"`
	*dotnet.Manifest `json:",embed"`
	NextSteps        []native.Step `json:"next_steps"`
}

func inspectArtifact() *define.Tool {
	return define.Evidence(tool.Spec{
		Name:        InspectArtifact,
		Description: "Say what a .NET file is: identity, target framework, entry point, references, resources and signs of obfuscation. It recognises single-file bundles, ReadyToRun, NativeAOT and mixed-mode files, and runs nothing.",
	}, func(ctx context.Context, call *define.Call, in ArtifactArguments) (*Artifact, error) {
		f, err := read(ctx, call, in.FileArguments)
		if err != nil {
			return nil, err
		}
		call.About(f.target)
		out := &Artifact{
			Document: f.target.Name(), Artifact: native.Artifact{SHA256: f.target.SHA256, Bytes: len(f.target.Image.Data)},
			Format: f.target.Format, Kind: f.Kind, Reason: f.Reason, Bundle: f.Bundle,
		}
		if f.Assembly != nil {
			out.Manifest = f.Assembly.Manifest()
		} else {
			call.Limit("no metadata was read: %v", f.Missing)
		}
		out.NextSteps = out.steps(in.FileArguments)
		out.bound(call, call.Paging(tool.Paging{Limit: in.Limit}))
		call.Limits(f.problems()...)
		return out, nil
	})
}

// head returns the start of a list, and records if there was more.
func head[T any](call *define.Call, what string, bytes int, p tool.Paging, items []T) []T {
	page := within(bytes, p, items)
	if page.NextOffset != nil {
		call.Limit("%d of the %d %s are listed; set a higher limit for more", len(page.Items), page.Total, what)
	}
	return page.Items
}

func (out *Artifact) bound(call *define.Call, p tool.Paging) {
	clip := clipper{call, p.Limit == nil}
	if b := out.Bundle; b != nil {
		b.Files = head(call, "bundled files", 5<<10, p, b.Files)
	}
	if m := out.Manifest; m != nil {
		m.Attributes = head(call, "attributes", 4<<10, p, clip.texts(m.Attributes))
		m.References = head(call, "references", 8<<10, p, m.References)
		m.NativeLibraries = head(call, "native libraries", 2<<10, p, m.NativeLibraries)
		m.Resources = head(call, "resources", 6<<10, p, m.Resources)
		m.Namespaces = head(call, "namespaces", 3<<10, p, m.Namespaces)
		m.Obfuscation = head(call, "signs of obfuscation", 1<<10, p, clip.texts(m.Obfuscation))
	}
}

func (out *Artifact) steps(in FileArguments) (steps []native.Step) {
	add := func(why, name, argument, value string) {
		arguments := map[string]string{"path": in.Path}
		if in.Assembly != "" {
			arguments["assembly"] = in.Assembly
		}
		if argument != "" {
			arguments[argument] = value
		}
		steps = append(steps, native.Step{Why: why, Tool: name, Arguments: arguments})
	}
	m := out.Manifest
	if m != nil {
		if m.Initializer != nil {
			add("This runs first; packers unpack here.", InspectMembers, "method", m.Initializer.Token.String())
		}
		if m.EntryPoint != nil {
			add("The program starts here.", InspectMembers, "method", m.EntryPoint.Token.String())
		}
		if len(m.Namespaces) > 0 {
			add("List the types, with their members.", InspectMembers, "", "")
			add("Find the code that uses a string or an API.", InspectMembers, "uses", "http")
		}
		if m.Counts.PInvokes > 0 || out.Kind == dotnet.MixedMode {
			add("See where it calls native code.", InspectBoundaries, "", "")
		}
	}
	if out.Kind == dotnet.MixedMode || out.Kind == dotnet.NativeAOT || out.Kind == dotnet.Composite {
		add("Its machine code is read by the native tools.", "open_binary", "", "")
	}
	return steps
}
