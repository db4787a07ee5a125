//go:build linux

// Command host measures a call through `rea host` beside one through `rea bridge`,
// and a cached list beside the same bytes from a static HTTP server. The host
// does all its work: schema, policy, audit log, and a secret to look for.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"rea/bench/caller"
	"rea/bench/measure"
	"rea/internal/host/secrets"
	"rea/internal/testenv"
)

const (
	rounds                = 7
	smallSize, smallCalls = 100, 1000
	largeSize, largeCalls = 1 << 20, 20
	servers, toolsEach    = 50, 20
	lists                 = 300
	callTarget            = 2
	listTarget            = 3

	echoTool = `[{"name":"echo","inputSchema":{"type":"object","properties":{"text":{"type":"string"}},"required":["text"],"additionalProperties":false}}]`
	list     = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
)

func main() {
	switch args := append(os.Args[1:], "", "", ""); args[0] {
	case "echo":
		caller.Echo(echoTool, func(string) {})
	case "many":
		tally := measure.Must(os.OpenFile(args[1], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
		caller.Echo(manyTools(), func(method string) { fmt.Fprintln(tally, method) })
	case "static":
		measure.Must(0, serveStatic(args[1], measure.Must(os.ReadFile(args[2]))))
	default:
		measure.Must(0, run())
	}
}

func manyTools() string {
	tools := make([]string, toolsEach)
	for i := range tools {
		tools[i] = fmt.Sprintf(`{"name":"search_records_%d","description":"Search the records of one kind by their text, and return a page of those that match, newest first. Follow the cursor for more.",`+
			`"inputSchema":{"type":"object","properties":{"query":{"type":"string","description":"The words to look for."},"limit":{"type":"integer","minimum":1,"description":"The size of a page."},`+
			`"cursor":{"type":"string","description":"Where the last page ended."}},"required":["query"]}}`, i)
	}
	return "[" + strings.Join(tools, ",") + "]"
}

// serveStatic answers every request with the same bytes, from memory.
func serveStatic(port string, body []byte) error {
	return http.ListenAndServe("127.0.0.1:"+port, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // the client sees any failure
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body)
	}))
}

// bench holds what the two measurements share.
type bench struct {
	rea, self, home string
	started         []*caller.Relay
}

func run() (err error) {
	b := &bench{rea: measure.Must(testenv.BuildRea()), self: measure.Must(os.Executable()), home: measure.Must(os.MkdirTemp("", "rea-bench-"))}
	defer os.RemoveAll(b.home)
	defer func() {
		for _, r := range b.started {
			r.Stop(10 * time.Second)
		}
	}()
	for name, value := range map[string]string{"REA_HOME": b.home, "REA_KEYRING": "off", "REA_LOG_LEVEL": "warn"} {
		measure.Must(0, os.Setenv(name, value))
	}
	measure.Must(measure.Must(secrets.Open()).Set(context.Background(), "KEY", "key_4f9d1c7e0b3a48d2a6e5f1c9b7d03e82"))
	measure.Header("Measure", "rea host", "Baseline", "Ratio", "Target", "")
	if err := b.calls(); err != nil {
		return err
	}
	return b.lists()
}

func (b *bench) start(argv ...string) (*caller.Relay, error) {
	r, err := caller.Start(argv[1], argv)
	if err == nil {
		b.started = append(b.started, r)
	}
	return r, err
}

func (b *bench) host(name string, entries ...string) (*caller.Relay, error) {
	path := filepath.Join(b.home, name+".json")
	measure.Must(0, os.WriteFile(path, []byte(`{"mcpServers":{"rea":{"disabled":true},`+strings.Join(entries, ",")+`}}`), 0o600))
	return b.start(b.rea, "host", "--http", "--port", "PORT", "--config", path, "--allow", "*")
}

func row(name string, ours, baseline time.Duration, against string, target float64) {
	ratio := float64(ours) / float64(baseline)
	measure.Row(name, fmt.Sprintf("%d µs", ours.Microseconds()), fmt.Sprintf("%d µs (%s)", baseline.Microseconds(), against),
		fmt.Sprintf("%.2f×", ratio), fmt.Sprintf("%g× or less", target), measure.Verdict(ratio <= target))
}

func (b *bench) calls() error {
	host, err := b.host("one", fmt.Sprintf(`"server":{"command":%q,"args":["echo"],"env":{"KEY":"${secret:KEY}"}}`, b.self))
	if err != nil {
		return err
	}
	host.Prefix = "server__"
	bridge, err := b.start(b.rea, "bridge", "--host", "127.0.0.1", "--port", "PORT", "--", b.self, "echo")
	if err != nil {
		return err
	}
	both := []*caller.Relay{host, bridge}
	small, large := caller.Compare(both, rounds, smallSize, smallCalls), caller.Compare(both, rounds, largeSize, largeCalls)
	if slices.Contains(small, 0) || slices.Contains(large, 0) {
		return errors.New("a call failed")
	}
	row("CPU per 100-byte call", small[0], small[1], "rea bridge", callTarget)
	row("CPU per 1 MiB call", large[0], large[1], "rea bridge", callTarget)
	return nil
}

func (b *bench) lists() error {
	tally, entries := filepath.Join(b.home, "requests"), make([]string, servers)
	for i := range entries {
		entries[i] = fmt.Sprintf(`"server%d":{"command":%q,"args":["many",%q]}`, i, b.self, tally)
	}
	host, err := b.host("many", entries...)
	for deadline := time.Now().Add(time.Minute); err == nil && bytes.Count(host.Reply.Bytes(), []byte(`"inputSchema"`)) < servers*toolsEach; {
		if err = host.Post(list); time.Now().After(deadline) {
			err = errors.New("not every server has joined")
		}
	}
	if err != nil {
		return err
	}
	file, want := filepath.Join(b.home, "list"), bytes.Clone(host.Reply.Bytes())
	measure.Must(0, os.WriteFile(file, want, 0o600))
	static, err := b.start(b.self, "static", "PORT", file)
	if err != nil {
		return err
	}
	before := measure.Must(os.ReadFile(tally))
	var times [2][]time.Duration
	for range lists {
		for i, r := range [...]*caller.Relay{host, static} {
			began := time.Now()
			err := r.Post(list)
			if times[i] = append(times[i], time.Since(began)); err != nil || !bytes.Equal(r.Reply.Bytes(), want) {
				return errors.Join(errors.New("a list failed, or differs"), err)
			}
		}
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	row(fmt.Sprintf("Time to list %d tools of %d servers (%d KiB)", servers*toolsEach, servers, len(want)>>10), times[0][lists/2], times[1][lists/2], "static server", listTarget)
	sent := bytes.Count(measure.Must(os.ReadFile(tally))[len(before):], []byte("\n"))
	measure.Row(fmt.Sprintf("Requests upstream during %d lists", lists), strconv.Itoa(sent), "", "", "0", measure.Verdict(sent == 0))
	return nil
}
