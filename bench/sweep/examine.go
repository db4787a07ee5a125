package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/bench/measure"
	"rea/internal/testenv"
	"rea/internal/tool"
)

type kind string

const (
	panicked    kind = "Panics"
	hung        kind = "Hangs"
	outOfMemory kind = "Out of memory"
	failed      kind = "Unexpected errors"
	refused     kind = "Refusals" // a typed error that names a limit, or what the file is
)

type finding struct {
	kind kind
	text string
}

type result struct {
	file
	cpu        time.Duration
	peakMiB    float64
	decompiled int
	findings   []finding
}

func (r *result) found(k kind, format string, args ...any) {
	r.findings = append(r.findings, finding{k, tool.Shorten(strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "), 400)})
}

// recovered matches what is said of a panic that became an error or a limitation.
var recovered = regexp.MustCompile(`runtime error|failed unexpectedly|failed in its pass`)

func (r *result) rejected(err error) {
	typed := tool.AsError(err)
	switch {
	case recovered.MatchString(typed.Message):
		r.found(panicked, "%v", err)
	case typed.Code == tool.ExecutionFailure:
		r.found(failed, "%v", err)
	default:
		r.found(refused, "%v", err)
	}
}

type sweeper struct {
	rea, home string
	caps      testenv.Caps
	sample    int
	seed      uint64
}

// run runs rea under the caps, through drive, and reports whether all went well.
func (s *sweeper) run(r *result, args []string, drive func(context.Context, *exec.Cmd) error) bool {
	// Only a process that waits without working meets this deadline.
	ctx, cancel := context.WithTimeout(context.Background(), 6*s.caps.CPU)
	defer cancel()
	var stderr bytes.Buffer
	cmd := s.caps.Command(ctx, s.rea, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "REA_HOME="+s.home), &stderr
	err := drive(ctx, cmd)
	if cmd.ProcessState == nil {
		r.found(failed, "%v", err)
		return false
	}
	cost := measure.CostOf(cmd.ProcessState, 0)
	r.cpu, r.peakMiB = r.cpu+cost.CPU, max(r.peakMiB, cost.PeakMiB)
	switch said := stderr.String(); {
	case strings.Contains(said, "out of memory"), strings.Contains(said, "cannot allocate memory"):
		r.found(outOfMemory, "%s", args[0])
	case ctx.Err() != nil, cost.CPU >= s.caps.CPU-time.Second:
		r.found(hung, "%s", args[0])
	case strings.Contains(said, "\ngoroutine "), recovered.MatchString(said):
		r.found(panicked, "%s", said)
	case err != nil:
		r.rejected(err)
	default:
		return true
	}
	return false
}

type place struct {
	Address string `json:"address"`
}

type overview struct {
	Count   int     `json:"procedure_count"`
	Main    *place  `json:"main"`
	Largest []place `json:"largest_procedures"`
}

// reply is a tool's answer, or its error.
type reply[T any] struct {
	Result T           `json:"normalized_result"`
	Error  *tool.Error `json:"error"`
}

func decode[T any](text []byte) (T, error) {
	var r reply[T]
	if err := json.Unmarshal(text, &r); err != nil || r.Error == nil {
		return r.Result, err
	}
	return r.Result, r.Error
}

func (s *sweeper) examine(f file) result {
	r := result{file: f}
	var o overview
	analysed := s.run(&r, []string{"analyze", f.path, "--json"}, func(_ context.Context, cmd *exec.Cmd) (err error) {
		out, exit := cmd.Output()
		if o, err = decode[overview](out); err == nil && recovered.Match(out) {
			r.found(panicked, "%s", out[recovered.FindIndex(out)[0]:])
		}
		return errors.Join(err, exit)
	})
	if analysed && o.Count > 0 {
		s.run(&r, []string{"mcp"}, func(ctx context.Context, cmd *exec.Cmd) error {
			server, err := mcp.NewClient(&mcp.Implementation{Name: "sweep"}, nil).Connect(ctx, &mcp.CommandTransport{Command: cmd, TerminateDuration: time.Minute}, nil)
			if err != nil {
				return err
			}
			return errors.Join(s.decompile(ctx, server, &r, o), server.Close())
		})
	}
	return r
}

func call[T any](ctx context.Context, server *mcp.ClientSession, name string, arguments map[string]any) (value T, _ error) {
	answer, err := server.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
	if err != nil {
		return value, err
	}
	return decode[T]([]byte(answer.Content[0].(*mcp.TextContent).Text))
}

// decompile decompiles main, the largest function, and some that are drawn at random.
func (s *sweeper) decompile(ctx context.Context, server *mcp.ClientSession, r *result, o overview) error {
	if _, err := call[struct{}](ctx, server, "open_binary", map[string]any{"path": r.path}); err != nil {
		return err
	}
	chosen := map[place]bool{}
	for _, largest := range o.Largest[:min(1, len(o.Largest))] {
		chosen[largest] = true
	}
	if o.Main != nil {
		chosen[*o.Main] = true
	}
	random := rand.New(rand.NewPCG(s.seed, uint64(r.size)))
	for _, index := range random.Perm(o.Count)[:min(s.sample, o.Count)] {
		page, err := call[tool.Page[place]](ctx, server, "list_procedures", map[string]any{"offset": index, "limit": 1})
		if err != nil {
			return err
		}
		for _, p := range page.Items {
			chosen[p] = true
		}
	}
	for p := range chosen {
		answer, err := call[struct {
			Items []struct {
				Limitations []string    `json:"limitations"`
				Error       *tool.Error `json:"error"`
			} `json:"items"`
		}](ctx, server, "batch_decompile", map[string]any{"addresses": []string{p.Address}})
		if _, typed := errors.AsType[*tool.Error](err); typed {
			r.rejected(err)
		} else if err != nil {
			return err
		}
		for _, item := range answer.Items {
			if item.Error != nil {
				r.rejected(item.Error)
				continue
			}
			if r.decompiled++; recovered.MatchString(strings.Join(item.Limitations, " ")) {
				r.found(panicked, "%s: %q", p.Address, item.Limitations)
			}
		}
	}
	return nil
}
