package process

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"rea/internal/capture/calls"
	"rea/internal/capture/process"
	"rea/internal/catalog/define"
	"rea/internal/catalog/native"
	"rea/internal/native/ctype"
	"rea/internal/native/image"
	"rea/internal/session"
	"rea/internal/tool"
)

// CallsArguments are the arguments of observe_native_calls.
type CallsArguments struct {
	Procedures []string          `json:"procedures" min:"1" example:"[\"main\",\"strcmp\"]" doc:"Functions or imports to watch, by name or by address in the file."`
	Prototypes map[string]string `json:"prototypes,omitzero" doc:"C prototypes, keyed as in procedures, such as \"int f(const char *key, int n)\". Library functions need none."`
	Executable string            `json:"executable,omitzero" doc:"The program to run, when the open target is a library that it loads."`
	process.Invocation
	Stdin          string `json:"stdin,omitzero" doc:"What the program reads."`
	MaxEvents      int    `json:"max_events,omitzero" min:"1" max:"100000" default:"100" doc:"The program is stopped at the next call after this many."`
	DurationMS     int    `json:"duration_ms,omitzero" min:"1" max:"3600000" default:"30000" doc:"The program is stopped after this long."`
	ArgumentCount  *int   `json:"argument_count,omitzero" min:"0" max:"16" doc:"Show this many raw arguments instead of following recovered prototypes."`
	MaxStringBytes int    `json:"max_string_bytes,omitzero" min:"1" max:"65536" default:"256" doc:"The most that is read of each string."`
	define.Detail
}

// rawArguments is how many arguments are shown of a function with no prototype.
const rawArguments = 4

// maxProcedures bounds the breakpoints of one run.
const maxProcedures = 1000

func observeCalls() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "observe_native_calls", Needs: tool.NeedsCode, Effects: runsForeignCode(),
		Description: "Run the open program under LLDB and record calls to chosen functions, with arguments, strings and results. " +
			"It takes the static analysis's names and addresses, so it works on stripped programs. This is not a sandbox.",
	}, func(ctx context.Context, call *define.Call, in CallsArguments) (*calls.Observation, error) {
		target := call.Target
		if err := runnable(target, in.Executable); err != nil {
			return nil, err
		}
		names, err := native.NamesOf(ctx, call)
		if err != nil {
			return nil, err
		}
		functions, err := watched(ctx, call, names, in)
		if err != nil {
			return nil, err
		}
		module, err := filepath.EvalSymlinks(target.Path)
		if err != nil {
			return nil, tool.Errorf(tool.UnsupportedTarget, "If it is within an archive, extract it with extract_artifact and open the copy.", "%s is not a file that can be run: %v", target.Name(), err)
		}
		request := calls.Request{
			Invocation: in.Invocation, Executable: cmp.Or(in.Executable, module), Module: module, Architecture: target.Architecture, Functions: functions,
			Stdin: in.Stdin, MaxEvents: in.MaxEvents, Duration: time.Duration(in.DurationMS) * time.Millisecond, Registers: *cmp.Or(in.ArgumentCount, new(rawArguments)), StringBytes: in.MaxStringBytes,
		}
		observation, err := calls.Observe(ctx, request, func(addr uint64) (string, bool) {
			if !target.Image.Mapped(addr) {
				return "", false
			}
			return names.Around(addr), true
		}, reporter(ctx))
		if observation == nil {
			return nil, refusal(err)
		}
		replayed(call, observation.Coverage)
		call.Limit("calls in child processes, and calls that the compiler inlined, are not seen")
		return observation, conclude(ctx, err, observation.Cleanup, observation)
	}).When(hasLLDB)
}

func hasLLDB(s *session.Session) *define.Unavailable {
	if unavailable := supportedHost(s); unavailable != nil {
		return unavailable
	}
	if _, err := calls.FindLLDB(); err != nil {
		return &define.Unavailable{
			Reason: define.ProviderMissing, Message: err.Error(),
			Remediation: "Install it with `apt install lldb`, `dnf install lldb` or, on macOS, `xcode-select --install`; or set REA_LLDB_PATH.",
		}
	}
	return nil
}

func runnable(target *session.Target, executable string) error {
	format := map[string]string{"linux": "elf", "darwin": "mach-o"}[runtime.GOOS]
	if !strings.HasPrefix(target.Format, format) || target.Architecture != hostArchitecture() || target.Image.PointerSize != 8 {
		return tool.Errorf(tool.UnsupportedTarget, "Observe it on a machine that can run it, with an x86_64 or arm64 processor.",
			"%s is %s for %s, and this machine runs %s for %s", target.Name(), target.Format, target.Architecture, format, hostArchitecture())
	}
	if target.Image.Kind != image.Executable && executable == "" {
		return tool.BadArgument("executable", "Set executable to a program that loads it.", "%s is not a program that can be run", target.Name())
	}
	return nil
}

// watched finds where to stop for each procedure, and how to read its arguments.
func watched(ctx context.Context, call *define.Call, names native.Names, in CallsArguments) ([]calls.Function, error) {
	if len(in.Procedures) > maxProcedures {
		return nil, tool.BadArgument("procedures", "Watch fewer at a time.", "there are %d procedures, and the most is %d", len(in.Procedures), maxProcedures)
	}
	for _, key := range slices.Sorted(maps.Keys(in.Prototypes)) {
		if !slices.Contains(in.Procedures, key) {
			return nil, tool.BadArgument("prototypes", "Key each prototype by an entry of procedures.", "%.200q is not in procedures", key)
		}
	}
	library := ctype.NewLibrary(ctype.ModelOf(8, false))
	var functions []calls.Function
	for _, text := range in.Procedures {
		f, err := locate(call.Target.Image, names, text)
		if err != nil {
			return nil, err
		}
		if given, ok := in.Prototypes[text]; ok {
			if _, f.Type, err = ctype.NewScope(library).ParsePrototype(given); err != nil {
				return nil, tool.BadArgument("prototypes", "Write a C prototype such as int f(const char *key, int n).", "the prototype of %.200q cannot be read: %v", text, err)
			}
		} else if f.Type = library.Function(f.Name); f.Type == nil && in.ArgumentCount == nil && !isImport(call.Target.Image, f) {
			if _, f.Type, err = ctype.NewScope(library).ParsePrototype(names.Signature(f.Address)); err == nil {
				call.Limit("where no prototype was given it is the decompiler's, which can lack an argument; argument_count shows raw ones")
			}
		}
		if f.Type != nil && !calls.Readable(f.Type.Under()) {
			f.Type = nil
			call.Limit("%s passes a struct or a wide number by value, so its registers are shown as they are", f.Name)
		} else if f.Type == nil {
			call.Limit("without a prototype, argument_count registers are shown whether or not they are used, and strings are guessed")
		}
		if !slices.ContainsFunc(functions, func(g calls.Function) bool { return g.Address == f.Address && g.Name == f.Name }) {
			functions = append(functions, f)
		}
	}
	return functions, ctx.Err()
}

func isImport(img *image.Image, f calls.Function) bool {
	return f.Address == 0 || slices.ContainsFunc(img.Imports(), func(i image.Import) bool { return i.Stub == f.Address })
}

// locate watches an import at its stub, so that only this file's calls are seen. One that has no stub is left to LLDB.
func locate(img *image.Image, names native.Names, text string) (calls.Function, error) {
	for _, imported := range img.Imports() {
		if imported.Name == text && (imported.Stub != 0 || !names.IsProcedure(text)) && !strings.ContainsAny(text, "\r\n") {
			return calls.Function{Name: text, Address: imported.Stub}, nil
		}
	}
	entry, name, err := names.Entry("procedures", text)
	return calls.Function{Name: name, Address: entry}, err
}
