package devtools

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/chromedp"

	"rea/internal/proc"
)

const (
	// FolderPrefix starts the name of the temporary folder of each browser.
	FolderPrefix = "rea-browser-"
	// ownerVariable marks every process that a launch leads to, with its folder.
	ownerVariable = "REA_BROWSER_FOLDER"
	// maxTempDir leaves room for the socket that Chromium makes below it: a socket's path holds 104 bytes.
	maxTempDir     = 34
	maxOutputBytes = 32 << 10
	cleanupTimeout = 10 * time.Second
)

// Program is a browser, or an application that embeds one.
type Program struct {
	Path string
	Args []string
	// Dir is the folder to run in, or "".
	Dir string
	// Hide lists environment variables that it must not inherit.
	Hide []string
	// Pipe connects through inherited descriptors where the system can, so that no port is open to other users.
	Pipe bool
}

// Owned is a program that Launch started, with a profile of its own.
type Owned struct {
	*Conn
	process *proc.Process
	folder  string
	output  output
}

// Launch starts a program and connects to it. Unless it returns nil, the
// caller must Close it, after an error too.
func Launch(ctx context.Context, program Program) (*Owned, error) {
	parent := os.TempDir()
	if runtime.GOOS == "linux" && len(parent) > maxTempDir {
		parent = "/tmp"
	}
	folder, err := os.MkdirTemp(parent, FolderPrefix)
	if err != nil {
		return nil, err
	}
	o := &Owned{folder: folder, output: output{endpoint: make(chan string, 1)}}
	cmd := o.command(program)
	if program.Pipe && runtime.GOOS != "windows" {
		return o, o.startWithPipe(cmd)
	}
	return o, o.startWithPort(ctx, cmd)
}

func (o *Owned) command(program Program) *exec.Cmd {
	cmd := exec.Command(program.Path, program.Args...)
	cmd.Args = append(cmd.Args, "--user-data-dir="+filepath.Join(o.folder, "profile"))
	if os.Geteuid() == 0 { // Chromium refuses to run as root with its sandbox
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	cmd.Env = slices.DeleteFunc(proc.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "ELECTRON_RUN_AS_NODE" || slices.Contains(program.Hide, name)
	})
	// What Chromium keeps outside its profile goes into the same folder.
	for _, name := range []string{ownerVariable, "TMPDIR", "BREAKPAD_DUMP_LOCATION", "CHROME_CONFIG_HOME"} {
		cmd.Env = append(cmd.Env, name+"="+o.folder)
	}
	cmd.Dir, cmd.Stdout, cmd.Stderr = program.Dir, &o.output, &o.output
	return cmd
}

func (o *Owned) start(cmd *exec.Cmd) (err error) {
	if o.process, err = proc.Start(cmd); err != nil {
		return Failf(NoTarget, "Give an executable for this system.", "the program cannot be started: %v", err)
	}
	return nil
}

func (o *Owned) startWithPipe(cmd *exec.Cmd) error {
	commands, toBrowser, err := os.Pipe()
	if err != nil {
		return err
	}
	defer commands.Close()
	fromBrowser, answers, err := os.Pipe()
	if err != nil {
		return errors.Join(err, toBrowser.Close())
	}
	defer answers.Close()
	o.Conn = newConn(chromedp.NewPipeConn(fromBrowser, toBrowser))
	cmd.Args, cmd.ExtraFiles = append(cmd.Args, "--remote-debugging-pipe"), []*os.File{commands, answers}
	return o.start(cmd)
}

func (o *Owned) startWithPort(ctx context.Context, cmd *exec.Cmd) (err error) {
	cmd.Args = append(cmd.Args, "--remote-debugging-port=0")
	if err := o.start(cmd); err != nil {
		return err
	}
	select {
	case endpoint := <-o.output.endpoint:
		o.Conn, err = Dial(ctx, endpoint)
		return err
	case <-o.process.Done():
		return ErrGone
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Output returns the start of what the program wrote, and whether there was more.
func (o *Owned) Output() (text string, more bool) {
	o.output.mu.Lock()
	defer o.output.mu.Unlock()
	return strings.ReplaceAll(string(o.output.kept), o.folder, "<profile>"), o.output.more
}

// Close ends the program and all that it started, and removes its folder. Its error is a *LeftoverError.
func (o *Owned) Close() error {
	if o.process != nil {
		o.process.Kill()
	}
	if o.Conn != nil {
		o.Conn.Close()
	}
	for deadline := time.Now().Add(cleanupTimeout); ; time.Sleep(10 * time.Millisecond) {
		var left []string
		if killMarked(ownerVariable + "=" + o.folder) {
			left = append(left, "process")
		}
		if os.RemoveAll(o.folder) != nil {
			left = append(left, "temporary_directory")
		}
		if left == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return &LeftoverError{left, o.folder}
		}
	}
}

// output keeps the start of what a program writes, and watches for its endpoint.
type output struct {
	mu       sync.Mutex
	kept     []byte
	more     bool
	line     []byte
	endpoint chan string
}

func (o *output) Write(data []byte) (int, error) {
	const maxLineBytes = 512
	o.mu.Lock()
	defer o.mu.Unlock()
	room := min(len(data), maxOutputBytes-len(o.kept))
	o.kept, o.more = append(o.kept, data[:room]...), o.more || room < len(data)
	for part := range bytes.Lines(data) {
		o.line = append(o.line, part[:min(len(part), maxLineBytes-len(o.line))]...)
		if part[len(part)-1] != '\n' {
			break
		}
		if _, endpoint, ok := bytes.Cut(o.line, []byte("DevTools listening on ")); ok && len(o.endpoint) == 0 {
			o.endpoint <- string(bytes.TrimSpace(endpoint))
		}
		o.line = o.line[:0]
	}
	return len(data), nil
}
