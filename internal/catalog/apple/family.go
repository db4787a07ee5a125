// Package apple holds the tools that read Apple's files, on any operating system.
package apple

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"rea/internal/catalog/define"
	"rea/internal/files"
	"rea/internal/native/image"
	"rea/internal/provider"
	"rea/internal/session"
	"rea/internal/tool"
)

// Family returns the tools for Mach-O files, signatures, property lists, Objective-C and Swift.
func Family() define.Family {
	return define.Family{Name: "apple", Title: "Apple files", Tools: []*define.Tool{
		inspectMachO(), listArchitectures(), inspectSignature(), inspectPlist(), getObjCClasses(), getObjCProtocols(), analyzeSwiftTypes(),
	}}
}

// Input says which binary to read.
type Input struct {
	Path         string `json:"path,omitzero" example:"Example.app" doc:"A Mach-O file, a bundle's folder, or a member such as app.ipa!/Payload/A.app/A. Without it, the open target."`
	Architecture string `json:"architecture,omitzero" doc:"Picks the slice of a universal file. Default: the open one, or else x86_64."`
}

func (in Input) input() Input { return in }

// onFile gives run the binary that the arguments name, and makes it the subject of the Evidence.
func onFile[In interface{ input() Input }, Out any](run func(context.Context, *define.Call, *image.Image, In) (Out, error)) define.Func[In, Out] {
	return func(ctx context.Context, call *define.Call, in In) (out Out, err error) {
		target, err := in.input().open(ctx, call)
		if err != nil {
			return out, err
		}
		if target != call.Target {
			defer func() { err = errors.Join(err, target.Close()) }()
		}
		call.Record.Subject, call.Record.CallerInputPath = target.Subject(), tool.Optional(in.input().Path)
		call.Limits(target.Limitations...)
		call.Limits(target.Image.Diagnostics...)
		return run(ctx, call, target.Image, in)
	}
}

// onMachO is onFile for a tool that reads no other format.
func onMachO[In interface{ input() Input }, Out any](run func(context.Context, *define.Call, *image.Image, In) (Out, error)) define.Func[In, Out] {
	return onFile(func(ctx context.Context, call *define.Call, img *image.Image, in In) (out Out, err error) {
		if img.Format != image.MachO && img.Format != image.MachOUniversal {
			return out, tool.Errorf(tool.UnsupportedTarget, "Give a Mach-O file. binary_overview and inspect_binary_layout (rea analyze, rea layout) read the other formats.",
				"%s reads Mach-O files, and the format of %s is %s", call.Record.Operation, *call.Record.Subject.Name, img.Format)
		}
		return run(ctx, call, img, in)
	})
}

func (in Input) open(ctx context.Context, call *define.Call) (*session.Target, error) {
	path, open := in.Path, call.Target
	if path == "" {
		if open == nil {
			return nil, tool.Errorf(tool.TargetUnavailable, "Give path, or call open_binary first.", "%s needs a Mach-O file, and none is open", call.Record.Operation)
		}
		if err := open.CheckUnchanged(); err != nil || open.Image != nil && in.Architecture == "" {
			return open, err
		}
		path = open.Path
	}
	return call.Session.Load(ctx, session.Request{Path: executableOf(ctx, path), ProviderID: provider.Builtin, Image: image.Options{Architecture: in.Architecture}})
}

// infoOf returns the Info.plist of the bundle at path and the folder of its executable, or "" if it is no bundle.
func infoOf(path string) (info, folder string) {
	path, err := files.Abs(path)
	for _, layout := range [...][2]string{{"Contents/Info.plist", "Contents/MacOS"}, {"Info.plist", ""}, {"Resources/Info.plist", ""}} {
		if _, missing := os.Stat(filepath.Join(path, layout[0])); err == nil && missing == nil {
			return filepath.Join(path, layout[0]), filepath.Join(path, layout[1])
		}
	}
	return "", ""
}

// executableOf returns the executable of the bundle at path, or else path.
func executableOf(ctx context.Context, path string) string {
	if info, folder := infoOf(path); info != "" {
		if list, _, err := readPlist(ctx, info); err == nil {
			if name := tool.Members(list.JSON).Text("CFBundleExecutable"); filepath.IsLocal(name) && !strings.ContainsAny(name, `/\`) {
				return filepath.Join(folder, name)
			}
		}
	}
	return path
}

// fitting returns as many of the first items as have size bytes of JSON.
func fitting[T any](items []T, size int) []T {
	for i, item := range items {
		if size -= tool.Size(item) + 1; size < 0 {
			return items[:i]
		}
	}
	return items
}

// ListArguments ask for the entries that match.
type ListArguments struct {
	Input
	Pattern string `json:"pattern,omitzero" doc:"Text that the name contains, or failing that the name of a member; case does not matter. Default: all."`
	tool.Paging
}

// entry is a class or the like.
type entry[T any] interface {
	// names returns its own name, and those of its members.
	names() (own string, members []string)
	// shortened returns it with each list of members cut to size bytes of JSON.
	shortened(size int) T
}

// pageOf returns the page of entries that match. In a default page, no entry is too large for a client.
func pageOf[T entry[T]](call *define.Call, in ListArguments, entries []T) tool.Page[T] {
	const listBytes = 7 << 10
	var byName, byMember []T
	pattern := strings.ToLower(in.Pattern)
	for _, e := range entries {
		if own, members := e.names(); strings.Contains(strings.ToLower(own), pattern) {
			byName = append(byName, e)
		} else if strings.Contains(strings.ToLower(strings.Join(members, "\n")), pattern) {
			byMember = append(byMember, e)
		}
	}
	if byName == nil {
		byName = byMember
	}
	return tool.Paginate(in.Paging, len(byName), func(i int) T {
		if in.Limit != nil || tool.Size(byName[i]) <= tool.DefaultPageBytes {
			return byName[i]
		}
		own, _ := byName[i].names()
		call.Limit("%.200s has too many members to list; set offset to %d and limit to 1 to see them all", own, i)
		return byName[i].shortened(listBytes)
	})
}

// warnIfEncrypted says that names, which FairPlay covers too, cannot be read.
func warnIfEncrypted(call *define.Call, img *image.Image) {
	if h := img.MachO(); h != nil && h.Encrypted {
		call.Limit("names are in the encrypted part of the file, so those shown mean nothing")
	}
}
