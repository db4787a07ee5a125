package apple

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/artifact"
	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/native/image"
	"rea/internal/native/plist"
	"rea/internal/session"
	"rea/internal/tool"
)

// PlistArguments are the arguments of inspect_plist.
type PlistArguments struct {
	Path  string `json:"path" min:"1" example:"Example.app/Contents/Info.plist" doc:"A property list, on disk or in an archive; a bundle's folder; or a Mach-O file with an embedded Info.plist."`
	Limit *int   `json:"limit,omitzero" min:"1" doc:"Most bytes of value. Default: under 40 KB."`
	define.Detail
}

// Plist is the result of inspect_plist.
type Plist struct {
	Format     string         `json:"format" enum:"xml,binary"`
	SourcePath string         `json:"source_path"`
	Bundle     *Bundle        `json:"bundle,omitzero"`
	Truncated  bool           `json:"truncated,omitzero"`
	Value      jsontext.Value `json:"value" doc:"Data, dates, UIDs and numbers that JSON cannot hold are objects with a $plist_type."`
}

// Bundle is what an Info.plist says of its bundle.
type Bundle struct {
	Identifier   *string `json:"identifier"`
	Executable   *string `json:"executable"`
	Name         *string `json:"name"`
	Version      *string `json:"version"`
	ShortVersion *string `json:"short_version"`
}

func inspectPlist() *define.Tool {
	return define.Evidence(tool.Spec{
		Name:        "inspect_plist",
		Description: "Read a property list, binary or XML, as JSON. For a large one, pass detail summary.",
	}, func(ctx context.Context, call *define.Call, in PlistArguments) (*Plist, error) {
		info, _ := infoOf(in.Path)
		list, subject, err := readPlist(ctx, cmp.Or(info, in.Path))
		if err != nil {
			return nil, session.ArtifactError(call.Record.Operation, err)
		}
		call.Record.Subject, call.Record.CallerInputPath = subject, &in.Path
		call.Limits(list.Problems...)
		result, keys := &Plist{Format: list.Format, SourcePath: *subject.LocalPath, Value: list.JSON}, tool.Members(list.JSON)
		size := cmp.Or(call.Paging(tool.Paging{Limit: in.Limit}).Limit, new(tool.DefaultPageBytes))
		if head, next, whole := list.Head(*size); !whole {
			result.Value, result.Truncated = head, true
			call.Limit("the value has %d bytes, and stops before %.200q; a larger limit gives more, and detail summary retains it all", len(list.JSON), next)
		}
		key := func(name string) *string { return tool.Optional(keys.Text("CFBundle" + name)) }
		if bundle := (Bundle{key("Identifier"), key("Executable"), key("Name"), key("Version"), key("ShortVersionString")}); bundle != (Bundle{}) {
			result.Bundle = &bundle
		}
		return result, nil
	})
}

func readPlist(ctx context.Context, path string) (*plist.Document, *evidence.Subject, error) {
	options, err := session.ArtifactOptions("", tool.Counter(ctx))
	if err != nil {
		return nil, nil, err
	}
	root, err := artifact.Open(ctx, path, options)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	data, format, err := plistIn(root)
	if err != nil {
		return nil, nil, err
	}
	list, err := plist.Parse(data)
	if errors.Is(err, plist.ErrNotPlist) {
		return nil, nil, tool.Errorf(tool.UnsupportedTarget, "Give a binary or XML property list; one in an archive is written as app.ipa!/Payload/A.app/Info.plist. The old text form, with braces and semicolons, is not read.",
			"%s: %v, but %s", root.Path, err, image.Identify(data).Description)
	} else if err != nil {
		return nil, nil, tool.Errorf(tool.UnsupportedTarget, "Mend it, or get an undamaged copy.", "%s is a damaged property list: %v", root.Path, err)
	}
	digest, err := root.Digest(ctx)
	return list, &evidence.Subject{Digest: evidence.Digest{SHA256: digest}, Format: format, LocalPath: &root.Path, Name: new(root.Name())}, err
}

// plistIn returns a file's bytes or, for a Mach-O file, those of its Info.plist.
func plistIn(root *artifact.Root) (data []byte, format string, err error) {
	format, limit := "plist", int64(plist.MaxSize)
	if root.Format() == image.MachO || root.Format() == image.MachOUniversal {
		format, limit = root.Format(), session.MaxTargetBytes
	}
	switch {
	case root.Content() == nil:
		return nil, "", tool.Errorf(tool.UnsupportedTarget, "Name the property list itself.", "%s is a folder with no Info.plist", root.Path)
	case root.Size > limit:
		return nil, "", tool.Errorf(tool.ResourceConstraint, "Name a property list; inspect_artifact lists those in an archive.", "%s has %d bytes, and the limit is %d", root.Path, root.Size, limit)
	}
	data = make([]byte, root.Size)
	if _, err := io.ReadFull(io.NewSectionReader(root.Content(), 0, root.Size), data); err != nil || format == "plist" {
		return data, format, err
	}
	if img, err := image.Load(data, image.Options{}); err == nil {
		if _, embedded := img.SectionBytes("__info_plist"); len(embedded) > 0 {
			return embedded, format, nil
		}
	}
	return nil, "", tool.Errorf(tool.UnsupportedTarget, "Give the Info.plist of its bundle. inspect_signature has its entitlements.", "%s is a Mach-O file with no embedded Info.plist", root.Path)
}
