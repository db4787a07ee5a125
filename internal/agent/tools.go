package agent

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"rea/internal/host"
	"rea/internal/host/config"
	"rea/internal/host/rpc"
	"rea/internal/model"
)

const (
	builtInPrefix = config.BuiltIn + "__"
	// The agent's own two tools, which are always permitted.
	findTools, readResult = "find_tools", "read_result"
)

// offered is a tool that the model may call. Its Name is the host's.
type offered struct {
	host.Tool
	name string // as the model knows it
}

func (o *offered) builtIn() bool { return o.Server == config.BuiltIn }

// toolbox has the permitted tools, and the forms in which they have been shown.
type toolbox struct {
	all   []*offered
	forms map[form]model.Tool
}

func shortName(t host.Tool) string {
	if t.Server == config.BuiltIn {
		return strings.TrimPrefix(t.Name, builtInPrefix)
	}
	return t.Name
}

// Permits reports whether one of [Options.Tools] matches a tool: by its name with or without the
// built-in server's prefix, as server.tool, or by its server's name.
func Permits(pattern string, t host.Tool) bool {
	return slices.ContainsFunc([]string{shortName(t), t.Name, strings.Replace(t.Name, "__", ".", 1), t.Server}, func(name string) bool {
		matched, _ := path.Match(pattern, name) // a bad pattern matches nothing
		return matched
	})
}

func (b *toolbox) list(ctx context.Context, session *host.Session, c *Conversation) {
	own := func(name, description, schema string) *offered {
		return &offered{host.Tool{Name: name, Description: description, InputSchema: []byte(schema)}, name}
	}
	b.forms = map[form]model.Tool{}
	b.all = []*offered{
		own(findTools, "Find more tools by what they do, and make them callable.", `{"properties":{"query":{"type":"string","description":"A few words, such as: rename function"}},"required":["query"]}`),
		own(readResult, "Read on in a result that was shortened or dropped.",
			`{"properties":{"id":{"type":"string","description":"Its evidence_id or id."},"part":{"type":"string"},"offset":{"type":"integer"}},"required":["id"]}`),
	}
	for _, t := range session.Search(ctx, "") {
		if len(c.Tools) == 0 || slices.ContainsFunc(c.Tools, func(pattern string) bool { return Permits(pattern, t) }) {
			b.all = append(b.all, &offered{t, shortName(t)})
		}
	}
}

// find takes a name as the model knows it, as the host does, or as server.tool.
func (b *toolbox) find(name string) *offered {
	dotted := strings.Replace(name, ".", "__", 1)
	for _, o := range b.all {
		if o.name == name || o.Name == name || o.Name == dotted {
			return o
		}
	}
	return nil
}

// repeatable reports whether it does no harm to make a call again that may have run. Only our own annotations are believed.
func (b *toolbox) repeatable(name string) bool {
	o := b.find(name)
	if o == nil || o.Server == "" {
		return true
	}
	hint := func(name string) bool { return rpc.True(o.Definition, "annotations", name) }
	return o.builtIn() && hint("idempotentHint") && !hint("destructiveHint") && !hint("openWorldHint")
}

func (a *Agent) findTools(ctx context.Context, call Call) Step {
	const loaded, named = 3, 12
	a.tools.list(ctx, a.options.Host, a.state) // a slow server may have come since
	query := strings.TrimSpace(rpc.Text(call.Arguments, "query"))
	var found []*offered
	if exact := a.tools.find(query); exact != nil {
		found = append(found, exact)
	}
	for _, t := range a.options.Host.Search(ctx, query) {
		if o := a.tools.find(t.Name); o != nil && !slices.Contains(found, o) {
			found = append(found, o)
		}
	}
	step := Step{Kind: Result, Call: &call}
	var lines, others []string
	for i, o := range found[:min(len(found), named)] {
		if i < loaded {
			step.Found, lines = append(step.Found, o.name), append(lines, o.name+": "+model.FirstSentence(o.Description))
		} else {
			others = append(others, o.name)
		}
	}
	if len(found) > named {
		others = append(others, fmt.Sprintf("and %d more", len(found)-named))
	}
	if others != nil {
		lines = append(lines, "Other matches, to find by name: "+strings.Join(others, ", "))
	}
	for _, server := range a.options.Host.Host().Health() {
		if server.State == host.Failed || server.State == host.Starting {
			lines = append(lines, fmt.Sprintf("The server %s was not searched (%s).", server.Name, server.State))
		}
	}
	step.Text = cmp.Or(strings.Join(lines, "\n"), "No permitted tool matches. Try other words.")
	return step
}
