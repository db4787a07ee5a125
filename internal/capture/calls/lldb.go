package calls

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"rea/internal/capture/process"
	"rea/internal/proc"
)

// ErrNoLLDB means that the debugger is not installed.
var ErrNoLLDB = errors.New("LLDB is not installed")

// FindLLDB returns $REA_LLDB_PATH, or lldb or its newest numbered version on PATH.
func FindLLDB() (string, error) {
	if given := os.Getenv("REA_LLDB_PATH"); given != "" {
		path, err := exec.LookPath(given)
		if err != nil {
			return "", fmt.Errorf("%w at REA_LLDB_PATH (%s)", ErrNoLLDB, given)
		}
		return filepath.Abs(path)
	}
	const newest, oldest = 24, 14
	path, err := exec.LookPath("lldb")
	for version := newest; err != nil && version >= oldest; version-- {
		path, err = exec.LookPath("lldb-" + strconv.Itoa(version))
	}
	if err != nil {
		return "", ErrNoLLDB
	}
	return path, nil
}

// debugger speaks LLDB's command language, which needs no Python: Debian's LLDB often cannot load its own.
type debugger struct {
	kept     *proc.Kept
	scratch  string
	commands *os.File
	answers  *os.File
	lines    chan string
	over     chan struct{}
}

const (
	// endCommand follows every batch, and endAnswer starts the line that it prints.
	endCommand, endAnswer = "settings show prompt", "prompt (string) ="
	maxLineBytes          = 1 << 20
	maxAnswerLines        = 1 << 16
)

func startDebugger(path, dir string, inherit bool) (*debugger, error) {
	input, commands, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	answers, output, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, commands.Close())
	}
	defer output.Close()
	d := &debugger{commands: commands, answers: answers, lines: make(chan string, 64), over: make(chan struct{})}
	if d.scratch, err = proc.NewScratch(); err == nil {
		// Commands from a file run one at a time: "continue" returns at the next stop.
		d.kept, err = proc.Keep(proc.Program{
			Path: path, Dir: dir, Scratch: d.scratch, Env: (&process.Invocation{InheritEnvironment: inherit}).Environ(d.scratch),
			Args: []string{path, "--no-lldbinit", "--no-use-colors", "--batch", "-o", "command source -e false -c false /dev/stdin"},
		}, input, output)
	}
	if err != nil {
		return nil, errors.Join(err, commands.Close(), answers.Close())
	}
	go d.listen()
	return d, nil
}

func (d *debugger) listen() {
	defer close(d.lines)
	scanner := bufio.NewScanner(d.answers)
	scanner.Buffer(nil, maxLineBytes)
	for scanner.Scan() {
		select {
		case d.lines <- scanner.Text():
		case <-d.over:
			return
		}
	}
}

func (d *debugger) close() proc.Cleanup {
	defer d.commands.Close()
	defer d.answers.Close()
	close(d.over)
	return d.kept.Close()
}

// ask runs commands, and returns the lines that they print.
func (d *debugger) ask(ctx context.Context, commands ...string) ([]string, error) {
	go func() {
		_, _ = io.WriteString(d.commands, strings.Join(commands, "\n")+"\n"+endCommand+"\n") // if LLDB has died, its output ends
	}()
	var answer []string
	for {
		select {
		case line, open := <-d.lines:
			switch {
			case !open:
				return nil, fmt.Errorf("LLDB ended unexpectedly: %.300s", strings.Join(answer[max(0, len(answer)-3):], "; "))
			case strings.HasPrefix(line, endAnswer):
				return answer, nil
			case !strings.HasPrefix(line, "(lldb) ") && len(answer) < maxAnswerLines:
				answer = append(answer, line)
			}
		case <-d.kept.Gone:
			return nil, process.ErrKeeperLost
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// must is ask for commands that may not fail.
func (d *debugger) must(ctx context.Context, commands ...string) ([]string, error) {
	answer, err := d.ask(ctx, commands...)
	if text, failed := after(answer, "error: "); failed {
		return nil, fmt.Errorf("LLDB: %.300s", text)
	}
	return answer, err
}

// after returns the rest of the first line that starts with prefix.
func after(lines []string, prefix string) (string, bool) {
	for _, line := range lines {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			return rest, true
		}
	}
	return "", false
}

// quote makes text one argument. A bare backquote would be run as an expression.
func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "`", "\\`").Replace(text) + `"`
}

// breakAt sets a breakpoint and returns its number.
func (d *debugger) breakAt(ctx context.Context, where string) (int, error) {
	answer, err := d.must(ctx, "breakpoint set "+where)
	if err != nil {
		return 0, err
	}
	text, _ := after(answer, "Breakpoint ")
	number, _, _ := strings.Cut(text, ":")
	id, err := strconv.Atoi(number)
	if err != nil {
		return 0, fmt.Errorf("LLDB did not set a breakpoint: %.300s", strings.Join(answer, "; "))
	}
	return id, nil
}

// read returns up to size bytes: fewer where the memory ends.
func (d *debugger) read(ctx context.Context, addr uint64, size int) ([]byte, error) {
	answer, err := d.ask(ctx, fmt.Sprintf("memory read --force -f x -s 1 -c %d -l %d %#x", size, size, addr))
	line, _ := after(answer, "0x")
	_, line, _ = strings.Cut(line, ":")
	return parseBytes(line), err
}

func parseBytes(text string) (data []byte) {
	for word := range strings.FieldsSeq(text) {
		b, err := strconv.ParseUint(word, 0, 8)
		if err != nil {
			break
		}
		data = append(data, byte(b))
	}
	return data
}

// vector returns the bytes of a vector register.
func (d *debugger) vector(ctx context.Context, thread int, register string) ([]byte, error) {
	answer, err := d.ask(ctx, fmt.Sprint("thread select ", thread), "register read -f uint8_t[] "+register)
	for _, line := range answer {
		if _, value, ok := strings.Cut(line, register+" = {"); ok {
			return parseBytes(strings.TrimSuffix(value, "}")), err
		}
	}
	return nil, err
}
