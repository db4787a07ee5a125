//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"rea/internal/proc"
	"rea/internal/testenv"
)

const (
	mcpProxy     = "mcp-proxy@6.7.19"
	supergateway = "supergateway@4.0.0"
	token        = "a-token-for-the-benchmark-and-nothing-else"

	initialize  = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`

	// loopbackOnly is loaded before supergateway, which has no option for its address.
	loopbackOnly = `data:text/javascript,import{Server}from"node:net";const l=Server.prototype.listen;` +
		`Server.prototype.listen=function(p,...a){return l.call(this,p,"127.0.0.1",a.at(-1))}`
)

// relay is a running relay with one open session.
type relay struct {
	*proc.Process
	name, url, session string
	calls              int
	reply              bytes.Buffer
}

// installPeers installs the other bridges into the user's cache folder, once.
func installPeers() (bin string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, "rea-bench", mcpProxy+"+"+supergateway)
	bin = filepath.Join(folder, "node_modules", ".bin")
	if _, err := os.Stat(filepath.Join(bin, "supergateway")); err == nil {
		return bin, nil
	}
	cmd := exec.Command("npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", mcpProxy, supergateway)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	return bin, proc.Run(context.Background(), cmd)
}

// startRelays returns ours, the bare relay, and the two peers.
func startRelays() (relays []*relay, err error) {
	bin, err := installPeers()
	if err != nil {
		return nil, fmt.Errorf("installing the peers with npm: %w", err)
	}
	rea, err := testenv.BuildRea()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for _, c := range [][]string{
		{"rea bridge", rea, "bridge", "--host", "127.0.0.1", "--port", "PORT", "--", self, "echo"},
		{"bare net/http relay", self, "bare", "PORT"},
		{mcpProxy, "node", filepath.Join(bin, "mcp-proxy"), "--host", "127.0.0.1", "--port", "PORT", "--server", "stream", "--", self, "echo"},
		{supergateway, "node", "--import", loopbackOnly, filepath.Join(bin, "supergateway"), "--port", "PORT",
			"--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none", "--stdio", "'" + self + "' echo"},
	} {
		r, err := start(c[0], c[1:])
		if err != nil {
			return relays, fmt.Errorf("%s: %w", c[0], err)
		}
		relays = append(relays, r)
	}
	return relays, nil
}

func start(name string, argv []string) (*relay, error) {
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
	cmd.Env, cmd.Stderr = append(proc.Environ(), "REA_BRIDGE_TOKEN="+token), os.Stderr
	if _, err := cmd.StdinPipe(); err != nil { // supergateway exits at the end of its input
		return nil, err
	}
	r := &relay{name: name, url: "http://" + free.Addr().String() + "/mcp"}
	if r.Process, err = proc.Start(cmd); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(time.Minute)
	for err = r.post(initialize); err != nil && time.Now().Before(deadline); err = r.post(initialize) {
		time.Sleep(100 * time.Millisecond)
	}
	if err == nil {
		err = r.post(initialized)
	}
	if err != nil {
		r.Kill()
	}
	return r, err
}

func (r *relay) post(body string) error {
	request, err := http.NewRequest(http.MethodPost, r.url, strings.NewReader(body))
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
	r.reply.Reset()
	if _, err := r.reply.ReadFrom(response.Body); err != nil || response.StatusCode < http.StatusMultipleChoices {
		return err
	}
	return fmt.Errorf("status %s", response.Status)
}

// cost returns the relay's CPU time for one call that carries size bytes each way.
// The text is like source code, with a line break and quotes to escape.
func (r *relay) cost(size, calls int) (time.Duration, error) {
	const line = `  if (open_file(path, \"rb\", &handle) != 0) return -1;\n`
	text := strings.Repeat(line, size/len(line)) + strings.Repeat("x", size%len(line))
	before, err := r.cpu()
	if err != nil {
		return 0, err
	}
	for range calls {
		r.calls++
		if err := r.post(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":{"text":"%s"}}}`, r.calls, text)); err != nil {
			return 0, err
		}
		if !strings.Contains(r.reply.String(), text) {
			return 0, fmt.Errorf("wrong reply: %.200s", r.reply.Bytes())
		}
	}
	after, err := r.cpu()
	return (after - before) / time.Duration(calls), err
}

// cpu reads the process's CPU clock, as clock_getcpuclockid(3) names it.
func (r *relay) cpu() (time.Duration, error) {
	var spent unix.Timespec
	err := unix.ClockGettime(^int32(r.PID())<<3|2, &spent)
	return time.Duration(spent.Nano()), err
}

func (r *relay) residentMiB() float64 {
	var size, resident float64
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", r.PID()))
	_, _ = fmt.Sscan(string(statm), &size, &resident) // 0 shows a failure
	return resident * float64(os.Getpagesize()) / (1 << 20)
}
