package agent

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/files"
	"rea/internal/host/rpc"
	"rea/internal/tool"
)

const openBinary = "open_binary"

// Named makes the paths that a user gave absolute, and checks that they exist. Of app.zip!/member, the archive must.
func Named(paths []string) (named []string, err error) {
	for _, path := range paths {
		if path == "" {
			return nil, tool.Errorf(tool.InvalidRequest, "Name a file or a folder.", "a path is empty")
		} else if path, err = files.Abs(path); err != nil {
			return nil, err
		}
		if _, err := os.Stat(path); err != nil {
			if _, err = os.Stat(onDisk(path)); err != nil {
				return nil, tool.AsError(err)
			}
		}
		if !slices.Contains(named, path) {
			named = append(named, path)
		}
	}
	return named, nil
}

func onDisk(path string) string {
	outer, _, _ := strings.Cut(strings.ReplaceAll(path, "!"+string(os.PathSeparator), "!/"), "!/")
	return outer
}

// name widens the scope, and opens the one file that was named or else the target that a resumed conversation had.
func (a *Agent) name(ctx context.Context, paths []string) {
	a.options.Host.Scope().Add(paths...)
	for _, path := range paths {
		if !slices.Contains(a.state.Paths, path) {
			a.state.Paths = append(a.state.Paths, path)
		}
	}
	had, now := a.state.Target, a.options.Analysis.Current()
	restore := !a.restored && had != nil && (now == nil || now.Path != had.Path && !slices.Contains(paths, now.Path))
	a.restored = true
	if len(paths) == 1 && (now == nil || now.Path != paths[0]) && (had == nil || had.Path != paths[0] || !restore) {
		// A folder is left to the model, since opening one reads all of it. So is a file that open_binary does not take.
		if info, err := os.Stat(paths[0]); (err != nil || !info.IsDir()) && a.tools.find(openBinary) != nil && a.open(ctx, &Target{Path: paths[0]}) == "" {
			a.notice("opened " + paths[0])
			return
		}
	}
	if restore {
		a.reopen(ctx, had)
	}
}

func (a *Agent) reopen(ctx context.Context, had *Target) {
	failure := a.open(ctx, had)
	switch now := a.options.Analysis.Current(); {
	case failure != "":
		a.window.warning = fmt.Sprintf("The earlier target %q could not be opened again: %s", had.Path, failure)
		a.restored = ctx.Err() == nil
	case now != nil && now.SHA256 != had.SHA256:
		a.window.warning = fmt.Sprintf("%q has changed since the earlier steps, whose Evidence is about the old file.", had.Path)
	default:
		a.notice("opened " + had.Path + " again")
		return
	}
	a.notice(a.window.warning)
}

// open goes through the host's policy, as the model's own call would. It returns why it failed, or "".
func (a *Agent) open(ctx context.Context, target *Target) (failure string) {
	arguments := rpc.Object("{}")
	if target.Arguments != nil {
		arguments = rpc.Object(target.Arguments)
	}
	arguments = rpc.With(arguments, "path", rpc.Quote(target.Path))
	result, err := a.options.Host.Call(ctx, builtInPrefix+openBinary, arguments)
	if err != nil {
		return err.Error()
	} else if result.IsError {
		return Step{Text: resultText(result.JSON), Failed: true}.Gist()
	}
	a.noteTarget(jsontext.Value(arguments))
	return ""
}

// noteTarget keeps what would open the present target again. opening has the arguments that have just opened it, if any have.
func (a *Agent) noteTarget(opening jsontext.Value) {
	now, had := a.options.Analysis.Current(), a.state.Target
	if now == nil || opening == nil && had != nil && had.Path == now.Path {
		return
	}
	a.state.Target = &Target{Path: now.Path, SHA256: now.SHA256}
	others := slices.DeleteFunc(tool.Members(opening), func(m tool.Member) bool { return m.Name == "path" || m.Name == "snapshot_path" })
	if len(others) > 0 {
		a.state.Target.Arguments = others.Value()
	}
}
