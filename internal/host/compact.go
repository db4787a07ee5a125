package host

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"rea/internal/bridge/wire"
	"rea/internal/host/rpc"
	"rea/internal/host/schema"
	"rea/internal/tool"
)

const (
	defaultMatches = 20
	maxSummary     = 200
)

// compactTools returns the three tools of a compact host.
func compactTools() [][]byte {
	return [][]byte{
		[]byte(`{"name":"search_tools","description":"Find tools by words in their names and descriptions, best first. With no query, list them in order.",` +
			`"inputSchema":{"type":"object","properties":{"query":{"type":"string","description":"What you want to do, in a few words."},` +
			`"server":{"type":"string","description":"Look in this server only."},"limit":{"type":"integer","minimum":1,"maximum":200},` +
			`"offset":{"type":"integer","minimum":0,"maximum":1000000}},"additionalProperties":false},"annotations":{"readOnlyHint":true}}`),
		[]byte(`{"name":"describe_tool","description":"Give a tool's full description and the schema of its arguments.",` +
			`"inputSchema":{"type":"object","properties":{"name":{"type":"string"}},"required":["name"],"additionalProperties":false},"annotations":{"readOnlyHint":true}}`),
		[]byte(`{"name":"call_tool","description":"Call a tool that search_tools found. Read its arguments with describe_tool first.",` +
			`"inputSchema":{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object","additionalProperties":true}},"required":["name"],"additionalProperties":false}}`),
	}
}

// callCompact answers the three tools. Any other name is called as it would be otherwise.
func (s *Session) callCompact(ctx context.Context, r *Request) (rpc.Result, error) {
	own := compactTools()
	i := slices.IndexFunc(own, func(entry []byte) bool { return rpc.Text(entry, "name") == r.Name })
	if i < 0 {
		return s.callTool(ctx, r)
	}
	against, err := schema.Compile(rpc.Get(own[i], "inputSchema"))
	if err == nil {
		_, err = checkArguments(against, r.Arguments)
	}
	switch name := rpc.Text(r.Arguments, "name"); {
	case err != nil:
		return rpc.TextResult(tool.Shorten(s.host.Redact(fmt.Sprintf("Invalid arguments for %s: %v", r.Name, err)), maxAuditArguments), true), nil
	case r.Name == "search_tools":
		return s.searchTools(ctx, r.Arguments), nil
	case r.Name == "describe_tool":
		return s.describeTool(ctx, name), nil
	default:
		r.Name, r.Arguments = name, rpc.Get(r.Arguments, "arguments")
		return s.callTool(ctx, r)
	}
}

func (s *Session) describeTool(ctx context.Context, name string) rpc.Result {
	entries := s.gather(ctx, tools).entries
	l, rest := s.route(ctx, tools, name)
	for _, e := range entries {
		if e.link == l && (e.item.name.Own == rest || e.item.name.Offered == rest) {
			// An output schema can be many times the size of the rest, and a call shows the output.
			definition := rpc.With(e.entry, "outputSchema", nil).AddText("server", l.server.name.Own)
			if instructions := l.listing(tools).about(); instructions != "" {
				definition = definition.AddText("server_instructions", tool.Shorten(s.host.Redact(instructions), 10*maxSummary))
			}
			return rpc.TextResult(string(definition), false)
		}
	}
	return rpc.TextResult(fmt.Sprintf("No tool is called %.100q. Find its name with search_tools.", name), true)
}

func (l *listing) about() string {
	if l == nil {
		return ""
	}
	return l.instructions
}

func (s *Session) searchTools(ctx context.Context, arguments []byte) rpc.Result {
	number := func(name string) int {
		n, _ := strconv.ParseFloat(string(rpc.Get(arguments, name)), 64) // absent is 0
		return int(n)
	}
	found := slices.Clone(s.gather(ctx, tools).entries)
	if server := rpc.Text(arguments, "server"); server != "" {
		found = slices.DeleteFunc(found, func(e entry) bool { return e.link.server.name.Own != server && e.link.server.name.Offered != server })
	}
	if query := rpc.Text(arguments, "query"); len(words(query)) > 0 {
		found = search(found, query)
	}
	from := min(number("offset"), len(found))
	to := min(from+cmp.Or(number("limit"), defaultMatches), len(found))
	var matches, absent [][]byte
	for _, e := range found[from:to] {
		summary := tool.Shorten(strings.Join(strings.Fields(rpc.Text(e.entry, "description")), " "), maxSummary)
		matches = append(matches, rpc.Object{}.AddText("name", e.item.offered).AddText("description", summary))
	}
	page := rpc.Object{}.Add("tools", rpc.Array(matches...)).Add("total", []byte(strconv.Itoa(len(found))))
	if to < len(found) {
		page = page.Add("next_offset", []byte(strconv.Itoa(to)))
	}
	for _, l := range s.permitted() {
		if l.listing(tools) == nil {
			absent = append(absent, rpc.Quote(l.server.name.Own))
		}
	}
	if absent != nil {
		page = page.Add("servers_not_searched", rpc.Array(absent...))
	}
	return rpc.TextResult(string(page), false)
}

// words splits text, at changes of case too, and drops a plural's s.
func words(text string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	all := strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, word := range all {
		if len(word) > 3 {
			all[i] = strings.TrimSuffix(word, "s")
		}
	}
	return all
}

// search ranks tools by the query's words. A rare word counts for more, and one in the name for most.
func search(entries []entry, query string) []entry {
	const maxWords = 32
	wanted := words(query)
	wanted = wanted[:min(len(wanted), maxWords)]
	hits, toolsWith := make([][]float64, len(entries)), make([]float64, len(wanted))
	for i, e := range entries {
		name, text := words(e.item.offered), words(rpc.Text(e.entry, "title")+" "+rpc.Text(e.entry, "description"))
		for argument := range wire.Members(rpc.Get(e.entry, "inputSchema", "properties")) {
			text = append(text, words(string(argument))...)
		}
		hits[i] = make([]float64, len(wanted))
		for w, word := range wanted {
			begins := func(other string) bool { return other == word || len(word) > 3 && strings.HasPrefix(other, word) }
			if slices.ContainsFunc(name, begins) {
				hits[i][w] = 3 + 1/float64(len(name))
			} else if slices.ContainsFunc(text, begins) {
				hits[i][w] = 1
			}
			toolsWith[w] += min(hits[i][w], 1)
		}
	}
	var found []entry
	scores := map[*item]float64{}
	for i, e := range entries {
		for w, hit := range hits[i] {
			scores[e.item] += hit * math.Log(1+float64(len(entries))/max(toolsWith[w], 1))
		}
		if scores[e.item] > 0 {
			found = append(found, e)
		}
	}
	slices.SortStableFunc(found, func(a, b entry) int { return cmp.Compare(scores[b.item], scores[a.item]) })
	return found
}
