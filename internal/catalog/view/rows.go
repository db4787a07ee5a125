package view

import (
	"cmp"
	"slices"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/tool"
)

const (
	// DefaultLimit is the size of a page when the request has no limit.
	DefaultLimit = 64
	// payloadBytes bounds a summary or a default page, leaving room under 40 KB for the rest.
	payloadBytes = 28 << 10
)

func (r Request) window(total int) (start, end int) {
	limit := DefaultLimit
	if r.Limit != nil {
		limit = *r.Limit
	}
	start = min(r.Offset, total)
	return start, start + min(limit, total-start)
}

func (r Request) page(rows []jsontext.Value) (page []jsontext.Value, start int) {
	start, end := r.window(len(rows))
	size := 0
	for _, row := range rows[start:end] {
		if r.Fields != nil && row.Kind() == '{' {
			row = slices.DeleteFunc(tool.Members(row), func(m tool.Member) bool { return !slices.Contains(r.Fields, m.Name) }).Value()
		}
		if size += len(row); r.Limit == nil && size > payloadBytes && len(page) > 0 {
			break
		}
		page = append(page, row)
	}
	return page, start
}

// Page returns the rows that request asks for.
func Page(rows []jsontext.Value, request Request) *Payload {
	page, start := request.page(rows)
	return &Payload{Items: tool.Array(page), Coverage: Covering(start, start+len(page), len(rows))}
}

// Item returns the one row that selector picks.
func Item(rows []jsontext.Value, selector *Selector) (*Payload, error) {
	const remedy = "Give view.selector exactly one of index, name, path and node_id; a page view shows the rows."
	if selector == nil {
		return nil, tool.BadArgument("view", remedy, "an item view needs a selector")
	}
	encoded, err := tool.Marshal(selector)
	wanted := tool.Members(encoded)
	if err != nil || len(wanted) != 1 {
		return nil, tool.BadArgument("view", remedy, "the selector has %d members", len(wanted))
	}
	var matches []int
	for i, row := range rows {
		if selector.Index != nil && *selector.Index == i ||
			selector.Index == nil && string(tool.Members(row).Get(wanted[0].Name)) == string(wanted[0].Value) {
			matches = append(matches, i)
		}
	}
	switch len(matches) {
	case 0:
		return nil, tool.BadArgument("view", remedy, "none of the %d rows matches %.200s", len(rows), encoded)
	case 1:
		return &Payload{Item: rows[matches[0]], Coverage: Covering(0, 1, 1)}, nil
	}
	return nil, tool.BadArgument("view", "Select by index or node_id.", "%d rows match %.200s, at the indexes %v", len(matches), encoded, matches[:min(20, len(matches))])
}

// inventory pages a list or a search, whether its result is a page or a bare array.
func inventory(result jsontext.Value, members tool.Object, request Request) (*Payload, error) {
	if result.Kind() != '[' {
		var err error
		if result, err = member(members, "collection", cmp.Or(request.Collection, "items"), '['); err != nil {
			return nil, err
		}
	}
	rows := tool.Elements(result)
	page, start := request.page(rows)
	payload := &Payload{Rows: make([]Row, len(page)), Coverage: Covering(start, start+len(page), len(rows))}
	for i, row := range page {
		payload.Rows[i] = Row{start + i, row}
	}
	if next := members.Get("next_offset"); next.Kind() == '0' {
		payload.Unknowns = []string{"the parent is itself a page; call its tool with offset " + string(next) + " for the rest"}
	}
	return payload, nil
}

// native pages one member of a function's analysis.
func native(members tool.Object, request Request) (*Payload, error) {
	value, err := member(members, "facet", request.Facet, 0)
	if err != nil {
		return nil, err
	}
	payload := &Payload{Item: value, Coverage: Covering(0, 1, 1), ProcedureAddress: tool.Members(members.Get("procedure")).Text("address")}
	switch value.Kind() {
	case '[':
		page := Page(tool.Elements(value), request)
		payload.Item, payload.Coverage = page.Items, page.Coverage
	case '"':
		payload.Item, payload.Coverage, err = text(members.Text(request.Facet), request)
	case 'n':
		payload.Coverage = Coverage{Status: "unavailable", Exhausted: true}
		payload.Unknowns = []string{request.Facet + " is unavailable for this function"}
	}
	return payload, err
}

// text pages a string by UTF-16 units, and never splits a surrogate pair.
func text(whole string, request Request) (jsontext.Value, Coverage, error) {
	units := utf16.Encode([]rune(whole))
	insidePair := func(i int) bool { return i < len(units) && units[i]&0xfc00 == 0xdc00 }
	start, end := request.window(len(units))
	if insidePair(start) {
		return nil, Coverage{}, tool.BadArgument("view", "Use the last page's next_offset.", "offset %d is inside a character", start)
	}
	if insidePair(end) {
		if end--; end == start { // a page always advances
			end += 2
		}
	}
	value, err := tool.Marshal(string(utf16.Decode(units[start:end])))
	return value, Covering(start, end, len(units)), err
}
