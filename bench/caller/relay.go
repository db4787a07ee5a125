//go:build linux

// Package caller makes MCP calls through a relay, and counts the CPU of the relay's own process.
package caller

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"rea/internal/proc"
)

const (
	token = "a-token-for-the-benchmark-and-nothing-else"

	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`
	// Initialized is the notification that ends the handshake.
	Initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
)

// Relay is a running relay with one open session.
type Relay struct {
	*proc.Process
	Name, URL string
	// Prefix goes before the name of the tool.
	Prefix  string
	session string
	calls   int
	Reply   bytes.Buffer
}

// Start runs a relay, with a free port in place of the word PORT, and opens a session.
func Start(name string, argv []string) (*Relay, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	free.Close()
	for i := range argv {
		if argv[i] == "PORT" {
			argv[i] = strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
		}
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stderr = append(proc.Environ(), "REA_BRIDGE_TOKEN="+token, "REA_HOST_TOKEN="+token), os.Stderr
	if _, err := cmd.StdinPipe(); err != nil { // supergateway exits at the end of its input
		return nil, err
	}
	r := &Relay{Name: name, URL: "http://" + free.Addr().String() + "/mcp"}
	if r.Process, err = proc.Start(cmd); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(time.Minute)
	for err = r.Post(initialize); err != nil && time.Now().Before(deadline); err = r.Post(initialize) {
		time.Sleep(100 * time.Millisecond)
	}
	if err == nil {
		err = r.Post(Initialized)
	}
	if err != nil {
		r.Kill()
	}
	return r, err
}

// Post sends a message, and leaves the response in Reply.
func (r *Relay) Post(body string) error {
	request, err := http.NewRequest(http.MethodPost, r.URL, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"},
		"Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {"2025-11-25"},
	}
	if r.session != "" {
		request.Header.Set("Mcp-Session-Id", r.session)
	}
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if r.session == "" {
		r.session = response.Header.Get("Mcp-Session-Id")
	}
	r.Reply.Reset()
	if _, err := r.Reply.ReadFrom(response.Body); err != nil || response.StatusCode < http.StatusMultipleChoices {
		return err
	}
	return fmt.Errorf("status %s", response.Status)
}

// Cost returns the relay's CPU time for one call that carries size bytes each way.
// The text is like source code, with a line break and quotes to escape.
func (r *Relay) Cost(size, calls int) (time.Duration, error) {
	const line = `  if (open_file(path, \"rb\", &handle) != 0) return -1;\n`
	text := strings.Repeat(line, size/len(line)) + strings.Repeat("x", size%len(line))
	before, err := r.cpu()
	if err != nil {
		return 0, err
	}
	for range calls {
		r.calls++
		if err := r.Post(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"%secho","arguments":{"text":"%s"}}}`, r.calls, r.Prefix, text)); err != nil {
			return 0, err
		}
		if !strings.Contains(r.Reply.String(), text) {
			return 0, fmt.Errorf("wrong reply: %.200s", r.Reply.Bytes())
		}
	}
	after, err := r.cpu()
	return (after - before) / time.Duration(calls), err
}

// cpu reads the process's CPU clock, as clock_getcpuclockid(3) names it.
func (r *Relay) cpu() (time.Duration, error) {
	var spent unix.Timespec
	err := unix.ClockGettime(^int32(r.PID())<<3|2, &spent)
	return time.Duration(spent.Nano()), err
}

// ResidentMiB returns the memory that the process holds.
func (r *Relay) ResidentMiB() float64 {
	var size, resident float64
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", r.PID()))
	_, _ = fmt.Sscan(string(statm), &size, &resident) // 0 shows a failure
	return resident * float64(os.Getpagesize()) / (1 << 20)
}

// Compare takes the relays in turn, so that all meet the same load.
func Compare(relays []*Relay, rounds, size, calls int) []time.Duration {
	samples := make([][]time.Duration, len(relays))
	failed := make([]bool, len(relays))
	for range rounds {
		for i, r := range relays {
			if failed[i] {
				continue
			}
			cost, err := r.Cost(size, calls)
			if failed[i] = err != nil; failed[i] {
				fmt.Fprintf(os.Stderr, "%s, %d-byte call: %v\n", r.Name, size, err)
			}
			samples[i] = append(samples[i], cost)
		}
	}
	medians := make([]time.Duration, len(relays))
	for i := range relays {
		if slices.Sort(samples[i]); !failed[i] {
			medians[i] = samples[i][rounds/2]
		}
	}
	return medians
}
