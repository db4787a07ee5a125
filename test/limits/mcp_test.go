//go:build linux

package limits

import (
	"fmt"
	"io"
	"iter"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"

	"rea/internal/tool"
	"rea/test/mcptest"
)

// excesses yields, for each maximum in a schema, its path and a value that passes it.
func excesses(s *jsonschema.Schema) iter.Seq2[[]any, any] {
	return func(yield func([]any, any) bool) {
		switch {
		case s.Maximum != nil:
			yield(nil, *s.Maximum+1)
		case s.MaxLength != nil:
			yield(nil, strings.Repeat("x", *s.MaxLength+1))
		case s.MaxItems != nil:
			yield(nil, make([]args, *s.MaxItems+1))
		}
		for name, property := range s.Properties {
			for path, value := range excesses(property) {
				yield(append([]any{name}, path...), args{name: value})
			}
		}
		if s.Items != nil {
			for path, value := range excesses(s.Items) {
				yield(append([]any{0}, path...), []any{value})
			}
		}
	}
}

func TestEveryMaximumInASchema(t *testing.T) {
	c, tried := openRaw(mcptest.StartCapped(t, caps), file(t, "code", straight(2))), 0
	for name, listed := range c.Tools {
		text, err := json.Marshal(listed.InputSchema)
		check(t, err)
		var schema jsonschema.Schema
		check(t, json.Unmarshal(text, &schema))
		for path, arguments := range excesses(&schema) {
			where, _ := json.Marshal(path)
			said(t, c.Fail(tool.InvalidRequest, name, arguments).Details).says(fmt.Sprintf(`"path":%s,"reason":"out_of_range"`, where))
			tried++
		}
	}
	if tried < 30 {
		t.Errorf("only %d maximums were found", tried)
	}
}

// filler reads as one byte, for ever.
type filler byte

func (f filler) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(f)
	}
	return len(p), nil
}

const (
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}` + "\n"
	pingFormat = `{"jsonrpc":"2.0","id":%s,"method":"ping"}`
)

func ping(id string) string { return fmt.Sprintf(pingFormat, id) }

func piped(t *testing.T, input ...io.Reader) output {
	t.Helper()
	cmd := command(t, withMemory(2<<30), "mcp")
	cmd.Stdin = io.MultiReader(append([]io.Reader{strings.NewReader(initialize)}, input...)...)
	return run(t, 0, cmd)
}

func TestMessageSize(t *testing.T) {
	piped(t, io.LimitReader(filler('x'), 256<<20+1), strings.NewReader("\n"+nested("[", "", "]", 1_000_000)+"\n"+ping("7")+"\n")).
		says("at most 268435456 bytes", "Parse error", `"id":7,"result"`)
}

// oddIDs are numbers that a 64-bit integer cannot tell apart.
var oddIDs = []string{"1", "1.5", "1.25", "-0.5", "1e30", "9223372036854775807", "9223372036854775808", "123456789012345678901234567890", "1e999"}

func TestRequestIDs(t *testing.T) {
	var pings []string
	for _, id := range oddIDs {
		pings = append(pings, ping(id))
	}
	web := listen(t, "mcp", "--http").session()
	batch := "[" + strings.Join(pings, ",") + "]"
	answers := []output{piped(t, strings.NewReader(strings.Join(pings, "\n")+"\n")), piped(t, strings.NewReader(batch+"\n")), web.post(200, batch)}
	for _, id := range oddIDs {
		for _, answer := range append(answers, web.post(200, ping(id)), web.post(200, ping(id), "Accept", "application/json")) {
			answer.says(`"id":` + id + `,"result"`)
		}
	}
}

func TestReplyAndInlineBundleSize(t *testing.T) {
	c := openRaw(mcptest.StartCapped(t, withMemory(3<<30)), sparse(t, "zeros", "", 32<<20))
	for i := range 17 {
		said(t, c.Fail(tool.ResourceConstraint, "read_bytes", args{"address": fmt.Sprintf("%#x", i), "length": 8 << 20}).Details).says("evidence_reference")
	}
	said(t, c.Fail(tool.ResourceConstraint, "get_evidence_bundle", args{}).Remediation.Action).says("export_evidence_bundle")
}

func TestEvidenceFileSize(t *testing.T) {
	rea(t, 1, "inspect-evidence-bundle", sparse(t, "bundle.json", "{", 8<<30+1), "--json").says("resource_constraint")
}

func TestRequestFileSize(t *testing.T) {
	rea(t, 1, "call", "binary_session", sparse(t, "request.json", "{ ", 1<<30+1)).says("over 1073741824 bytes")
}
