//go:build unix

// Package providers tests the external providers from the outside. Neither
// engine can be installed here, so this test binary stands in for both: it
// reads their command lines and speaks the protocol, from the built-in engine's
// findings, as well or as badly as a test asks.
package providers

import (
	"bufio"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"rea/internal/native/decompile"
	"rea/internal/native/image"
	"rea/internal/native/program"
)

func TestMain(m *testing.M) {
	if home := os.Getenv("STANDIN_HOME"); home != "" {
		standIn(home, os.Args[1:])
		return
	}
	os.Exit(m.Run())
}

// script is how the stand-in behaves.
type script struct {
	// Faults has, for "start" or a request's verb, one of "hold" (until the
	// file go exists), "die" and "impostor", or else the text to answer with.
	Faults map[string]string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func standIn(home string, args []string) {
	var s script
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(home, "script"))), &s))
	target := args[1+slices.IndexFunc(args, func(arg string) bool { return arg == "-import" || arg == "-e" })]
	folder := filepath.Dir(target)
	log := must(os.OpenFile(filepath.Join(home, "log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	fmt.Fprintln(log, "start", os.Getpid(), os.Getppid(), folder, strings.Join(args, " "))
	misbehave := func(step string) string {
		switch s.Faults[step] {
		case "die":
			fmt.Println("INFO working\nERROR the heap is full\nINFO leaving")
			os.Exit(3)
		case "hold":
			for _, err := os.Stat(filepath.Join(home, "go")); err != nil; _, err = os.Stat(filepath.Join(home, "go")) {
				must(os.Stat(home)) // the test is over
				time.Sleep(20 * time.Millisecond)
			}
			return ""
		}
		return s.Faults[step]
	}
	if misbehave("start") == "impostor" {
		defer must(net.Dial("unix", filepath.Join(folder, "socket"))).Close() // and stays silent
		wrong := must(net.Dial("unix", filepath.Join(folder, "socket")))
		fmt.Fprintln(wrong, `{"row":"hello","text":"not the token"}`)
		fmt.Fprintln(log, "impostor heard", len(must(io.ReadAll(wrong))))
	}
	conn := must(net.Dial("unix", filepath.Join(folder, "socket")))
	e := engine{program.New(must(image.Load(must(os.ReadFile(target)), image.Options{}))), bufio.NewWriter(conn)}
	e.row("hello", "text", string(must(os.ReadFile(filepath.Join(folder, "token")))))
	for requests := bufio.NewScanner(conn); e.out.Flush() == nil && requests.Scan(); {
		fmt.Fprintln(log, "request", requests.Text())
		words := strings.Fields(requests.Text())
		if text := misbehave(words[0]); text != "" {
			fmt.Fprintln(e.out, strings.ReplaceAll(text, "REQUEST", requests.Text()))
			continue
		}
		e.answer(words)
		e.row("end", "text", requests.Text())
	}
	fmt.Fprintln(log, "hung up")
}

type engine struct {
	*program.Program
	out *bufio.Writer
}

func (e engine) row(kind string, members ...any) {
	fmt.Fprintf(e.out, `{"row":%q`, kind)
	for pair := range slices.Chunk(members, 2) {
		fmt.Fprintf(e.out, ",%q:%s", pair[0], must(json.Marshal(pair[1])))
	}
	fmt.Fprintln(e.out, "}")
}

// standInOnly is a string that no other engine finds.
const standInOnly = "only the stand-in says this"

func (e engine) answer(words []string) {
	number := func(i int) uint64 { return must(strconv.ParseUint(words[i], 16, 64)) }
	ctx := context.Background()
	a := must(e.Analyze(ctx, nil))
	switch words[0] {
	case "bytes":
		e.row("bytes", "text", hex.EncodeToString(e.Image().Bytes(number(1))[:number(2)]))
	case "tables":
		e.tables(a)
	case "function":
		e.body(must(e.Function(ctx, number(1))))
	case "decompile":
		code := must(decompile.New(e.Program, nil).Function(ctx, number(1)))
		e.row("signature", "text", code.Signature+";")
		for _, v := range code.Params {
			e.row("parameter", "text", v.Name, "type", v.Type)
		}
		for _, line := range code.Lines {
			e.row("line", "text", line.Text, "to", line.Addresses)
		}
	}
}

func (e engine) tables(a *program.Analysis) {
	for _, fn := range slices.Backward(a.Functions) {
		var ranges []uint64
		for _, r := range fn.Ranges {
			ranges = append(ranges, r.Start, r.End)
		}
		e.row("function", "at", fn.Entry, "ranges", ranges, "instructions", fn.Instructions, "text", fn.Import)
	}
	e.row("function", "at", 1<<60, "ranges", []uint64{1 << 60, 1<<60 + 1})
	for _, ref := range slices.Backward(a.Refs) {
		kind := strings.NewReplacer("tail_call", "jump", "jump_table", "jump").Replace(ref.Kind.String())
		e.row("ref", "at", ref.From, "to", []uint64{ref.To}, "kind", kind)
	}
	e.row("string", "at", e.Image().Entry, "text", standInOnly)
	for _, s := range a.Strings {
		e.row("string", "at", s.Addr, "text", s.Text)
	}
	for _, n := range a.Names() {
		e.row("name", "at", n.Addr, "text", n.Name)
	}
}

// body gives operands as bare addresses, as both engines do.
func (e engine) body(fn *program.Function) {
	endings := map[program.Exit]string{program.ExitReturn: "return", program.ExitBranch: "branch", program.ExitJump: "jump", program.ExitTailCall: "jump"}
	kinds := map[uint64]string{}
	for _, b := range fn.Blocks {
		kinds[b.Last] = endings[b.Exit]
		e.row("block", "at", b.Start, "size", b.End-b.Start, "to", b.Successors)
	}
	for _, line := range e.Listing(fn, func(addr uint64) string { return fmt.Sprintf("0x%08x", addr) }) {
		e.row("instruction", "at", line.Addr, "size", len(line.Bytes), "kind", kinds[line.Addr], "text", line.Text.Mnemonic+" "+line.Text.Operands)
	}
}
