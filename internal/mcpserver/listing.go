package mcpserver

import (
	"bytes"
	"context"
	"crypto/rand"
	stdjson "encoding/json"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/catalog/define"
	"rea/internal/tool"
)

// withSchemas completes the reply to tools/list. The whole catalog is always one page.
func (s *Server) withSchemas(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
			if ready, ok := ctx.Value(readyListKey{}).(*readyList); ok {
				list.Tools = []*mcp.Tool{ready.placeholder}
			} else {
				list.Tools = s.listed()
			}
		}
		return result, err
	}
}

func (s *Server) describeTools() []*mcp.Tool {
	tools := make([]*mcp.Tool, len(s.config.Catalog.Tools))
	for i, t := range s.config.Catalog.Tools {
		tools[i] = s.describe(t)
	}
	return tools
}

func (s *Server) describe(t *define.Tool) *mcp.Tool {
	listed := &mcp.Tool{
		Name: t.Name, Description: t.Description,
		InputSchema: stdjson.RawMessage(t.InputSchema().Input(s.config.CompactInputs)),
		Annotations: &mcp.ToolAnnotations{
			ReadOnlyHint: t.Effects.ReadOnly(), DestructiveHint: new(t.Effects.Destructive()),
			IdempotentHint: t.Effects.Idempotent(), OpenWorldHint: new(t.Effects.OpenWorld()),
		},
	}
	if !s.config.OmitOutputSchemas {
		listed.OutputSchema = stdjson.RawMessage(t.OutputSchema().Output())
	}
	return listed
}

// readyList lets the stdio door send the catalog as bytes. The SDK would parse
// and copy its half a megabyte several times, which is most of the time to
// start; it encodes a placeholder instead, which is swapped on the way out.
type readyList struct {
	placeholder *mcp.Tool
	marker      []byte // the placeholder as the SDK writes it
	tools       func() []byte
}

type readyListKey struct{}

func (s *Server) newReadyList() *readyList {
	list := &readyList{placeholder: &mcp.Tool{Name: rand.Text()}}
	list.marker, _ = stdjson.Marshal(list.placeholder) // a name always encodes
	list.tools = sync.OnceValue(func() []byte {
		var encoded [][]byte
		for _, t := range s.describeTools() {
			head := *t
			head.InputSchema, head.OutputSchema = nil, nil
			data, _ := stdjson.Marshal(&head) // as do text and flags
			members := slices.DeleteFunc(tool.Members(data), func(m tool.Member) bool { return m.Name == "inputSchema" })
			members = append(members, tool.Member{Name: "inputSchema", Value: jsontext.Value(t.InputSchema.(stdjson.RawMessage))})
			if output, ok := t.OutputSchema.(stdjson.RawMessage); ok {
				members = append(members, tool.Member{Name: "outputSchema", Value: jsontext.Value(output)})
			}
			encoded = append(encoded, members.Value())
		}
		return bytes.Join(encoded, []byte(","))
	})
	go list.tools() // while the client is still connecting
	return list
}

// fill returns line with the catalog in place of the placeholder.
func (l *readyList) fill(line []byte) []byte {
	if !bytes.Contains(line, l.marker) {
		return line
	}
	return bytes.ReplaceAll(line, l.marker, l.tools())
}
