package host

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/bridge/wire"
	"rea/internal/host/config"
	"rea/internal/host/policy"
	"rea/internal/host/rpc"
	"rea/internal/host/schema"
	"rea/internal/host/upstream"
)

// maxName is the longest name that model APIs accept.
const maxName = 64

// item is a tool, prompt, resource or template.
type item struct {
	name       policy.Name // without the server's prefix; of a resource, its URI
	offered    string      // what clients call it
	definition []byte      // as the server gave it
	entry      []byte      // as clients get it
	digest     func() string

	// Of a tool only.
	readOnly, harmless bool
	schema             func() *schema.Schema // nil if it cannot be applied
}

// add puts one definition in a list. One that would make a client refuse the whole list is left out.
func (l *link) add(list *listing, k kind, definition []byte) {
	s, key := l.server, k.terms().key
	own := rpc.Text(definition, key)
	entry, err := l.session.host.vault.clean(definition)
	if err != nil || own == "" || rpc.Text(definition, "name") == "" || list.byName[own] != nil {
		l.log.Warn("an entry of a list is left out: it has no name, a repeated one, or a secret", "method", k.terms().method, "name", own)
		return
	}
	if k == tools && s.entry.Only != nil && !slices.Contains(s.entry.Only, own) {
		return
	}
	it := &item{name: policy.Name{Own: own, Offered: own}, offered: own, definition: definition, entry: entry}
	if k <= prompts && s.extension == nil {
		it.name.Offered = config.Plain(own, maxName-len(s.name.Offered+"__"))
		it.offered = s.name.Offered + "__" + it.name.Offered
		it.entry = rpc.With(entry, key, rpc.Quote(it.offered))
	}
	it.digest = sync.OnceValue(func() string {
		canonical := jsontext.Value(bytes.Clone(it.definition))
		if canonical.Format(jsontext.ReorderRawObjects(true)) != nil {
			canonical = it.definition
		}
		return fmt.Sprintf("%x", sha256.Sum256(slices.Concat(s.origin[:], canonical)))
	})
	if k == tools {
		l.describeTool(it)
	}
	list.items = append(list.items, it)
	if list.byName[own] = it; list.byName[it.name.Offered] == nil {
		list.byName[it.name.Offered] = it
	}
}

func (l *link) describeTool(it *item) {
	input, log := rpc.Get(it.definition, "inputSchema"), l.log
	if rpc.Text(input, "type") != "object" {
		it.entry = rpc.With(it.entry, "inputSchema", rpc.With(rpc.Get(it.entry, "inputSchema"), "type", []byte(`"object"`)))
	}
	annotations := rpc.Get(it.definition, "annotations")
	it.readOnly = rpc.True(annotations, "readOnlyHint")
	it.harmless = l.server.ours && !l.server.guards(it.name.Own) && (it.readOnly || string(rpc.Get(annotations, "destructiveHint")) == "false")
	it.schema = sync.OnceValue(func() *schema.Schema {
		compiled, err := schema.Compile(input)
		if err != nil {
			log.Warn("a tool's schema cannot be applied, so only its server checks its arguments", "tool", it.name.Own, "error", err)
			return nil
		}
		return compiled
	})
}

// mirrored adds the arguments that a schema wants repeated in HTTP headers.
func mirrored(header http.Header, inputSchema, arguments []byte) http.Header {
	for name, property := range wire.Members(rpc.Get(inputSchema, "properties")) {
		value, label := rpc.Get(arguments, string(name)), rpc.Text(property, "x-mcp-header")
		switch {
		case rpc.IsObject(value):
			mirrored(header, property, value)
		case label == "" || value == nil || value[0] == 'n' || value[0] == '[':
		case value[0] == '"':
			header.Set("Mcp-Param-"+label, upstream.HeaderValue(wire.Text(value)))
		default:
			header.Set("Mcp-Param-"+label, string(value))
		}
	}
	return header
}
