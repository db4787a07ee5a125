package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/evidence"
	"rea/internal/host/rpc"
	"rea/internal/model"
	"rea/internal/tool"
)

const (
	// minResult is the least, in tokens, that a result is shortened to. Below it, only a reference is left.
	minResult = 160
	resultKey = "normalized_result"
)

// Reading names a part of a result.
type Reading struct {
	// ID is an Evidence id or, for what is not Evidence, "r" and the index of its step.
	ID string `json:"id"`
	// Part is a path of members and indexes, as in items.3.value. Offset counts its items, members or bytes.
	Part   string `json:"part,omitzero"`
	Offset int    `json:"offset,omitzero"`
}

func (a *Agent) readingOf(i int) Reading {
	if step := a.state.Steps[i]; step.Reading != nil {
		return *step.Reading
	} else if step.EvidenceID != "" {
		return Reading{ID: step.EvidenceID}
	}
	return Reading{ID: "r" + strconv.Itoa(i)}
}

// show returns the text of a step in about limit tokens.
func (a *Agent) show(ctx context.Context, i, limit int) string {
	text := a.state.Steps[i].Text
	if len(text) <= maxBytesInToken*max(limit, 0) && model.Tokens(text) <= limit {
		return text
	} else if limit >= minResult || a.state.Steps[i].Kind == Question {
		// The last form is kept while it nearly fits, so that a large record is not read at every turn.
		if tokens := model.Tokens(a.shown[i]); tokens > 0 && tokens <= limit && tokens > limit*3/4 {
			return a.shown[i]
		} else if shown, err := a.read(ctx, a.readingOf(i), max(limit, minResult)); err == nil {
			a.shown[i] = shown
			return shown
		}
	}
	return a.reference(i, text)
}

// reference returns what stands for a result when there is no room for it, unless the text is shorter.
func (a *Agent) reference(i int, text string) string {
	short := string(labelOf(a.readingOf(i).ID).AddText("more", "Dropped to save room; "+readResult+" has it."))
	if len(text) < 4*len(short) && model.Tokens(text) <= model.Tokens(short)+minResult/4 {
		return text
	}
	return short
}

func labelOf(id string) rpc.Object {
	if evidence.IsID(id) {
		return rpc.Object{}.AddText("evidence_id", id)
	}
	return rpc.Object{}.AddText("id", id)
}

func (a *Agent) readResult(ctx context.Context, call Call) Step {
	given := call.Arguments
	reading := Reading{ID: cmp.Or(rpc.Text(given, "id"), rpc.Text(given, "evidence_id")), Part: rpc.Text(given, "part")}
	if id, ok := a.complete(reading.ID); ok {
		reading.ID = id
	}
	var err error
	if offset := strings.Trim(string(rpc.Get(given, "offset")), `"`); offset != "" && offset != "null" {
		if reading.Offset, err = strconv.Atoi(offset); err != nil || reading.Offset < 0 {
			return refusal(call, "The offset must be a whole number, from 0.")
		}
	}
	step := Step{Kind: Result, Call: &call, Reading: &reading}
	if step.Text, err = a.read(ctx, reading, a.window.resultLimit()); err != nil {
		return refusal(call, "It cannot be read: "+err.Error()+".")
	} else if evidence.IsID(reading.ID) {
		step.EvidenceID = reading.ID
	}
	return step
}

// whole returns a result as a JSON object. Of Evidence it keeps what bears on an answer.
func (a *Agent) whole(ctx context.Context, id string) (jsontext.Value, error) {
	if number, ok := strings.CutPrefix(id, "r"); ok {
		if i, err := strconv.Atoi(number); err == nil && i >= 0 && i < len(a.state.Steps) {
			text := a.state.Steps[i].Text
			if value := jsontext.Value(text); value.Format() == nil && (value.Kind() == '{' || value.Kind() == '[') {
				return tool.Object{{Name: "content", Value: value}}.Value(), nil
			}
			return jsontext.Value(rpc.Object{}.AddText("text", text)), nil
		}
	}
	if !evidence.IsID(id) {
		return nil, fmt.Errorf("no result has the id %.80q", id)
	}
	record, err := a.record(ctx, id)
	if err != nil {
		return nil, err
	}
	var confidence evidence.Confidence
	if record.Confidence == evidence.Inferred {
		confidence = record.Confidence
	}
	coverage := record.Coverage
	if coverage != nil && coverage.Status == "complete" {
		coverage = nil
	}
	data, err := tool.Marshal(struct {
		Result      jsontext.Value      `json:"normalized_result"`
		Limitations []string            `json:"limitations,omitempty"`
		Confidence  evidence.Confidence `json:"confidence,omitzero"`
		Coverage    *evidence.Coverage  `json:"relationship_coverage,omitzero"`
	}{record.Result, record.Limitations, confidence, coverage})
	if clean := a.redact(a.options.Host.Host().RedactResult(string(data))); clean != string(data) {
		if data = jsontext.Value(clean); !data.IsValid() {
			return nil, errors.New("it holds a secret")
		}
	}
	return data, err
}

// read returns a part of a result in about limit tokens, and says how to get what it leaves out.
func (a *Agent) read(ctx context.Context, r Reading, limit int) (string, error) {
	value, err := a.whole(ctx, r.ID)
	if err != nil {
		return "", err
	}
	start := place{key: "value"}
	if r.Part != "" || r.Offset > 0 {
		if value, start.path, err = partOf(value, r.Part); err != nil {
			return "", err
		} else if value, start.offset, err = from(value, r.Offset); err != nil {
			return "", err
		}
		value = tool.Object{{Name: start.key, Value: value}}.Value()
	}
	label := labelOf(r.ID)
	render := func(value jsontext.Value, gaps []gap) jsontext.Value {
		out := slices.Concat(tool.Members(jsontext.Value(label)), tool.Members(value))
		if gaps != nil {
			list, _ := tool.Marshal(start.locate(gaps)) // they are plain values
			out = append(out, tool.Member{Name: "left_out", Value: list}, tool.Member{Name: "more", Value: rpc.Quote("Shortened; left_out has the largest gaps, each a part and offset for " + readResult + ".")})
		}
		return out.Value()
	}
	shown, _ := within(value, limit, render)
	return string(shown), nil
}

// place is where in a result a reading begins. The reading shows it under key.
type place struct {
	key    string
	path   []string
	offset int
}

// locate words the largest gaps of a reading as places in the whole result.
func (p place) locate(gaps []gap) []gap {
	const most = 4
	slices.SortStableFunc(gaps, func(a, b gap) int { return b.bytes - a.bytes })
	gaps = gaps[:min(len(gaps), most)]
	for i, g := range gaps {
		path := g.path
		if p.path != nil && len(path) > 0 {
			if path = slices.Clone(path[1:]); len(path) == 0 {
				g.Offset, g.Total = g.Offset+p.offset, g.Total+p.offset
			} else if index, err := strconv.Atoi(path[0]); err == nil && g.lists[1] {
				path[0] = strconv.Itoa(index + p.offset)
			}
			path = slices.Concat(p.path, path)
		}
		g.Part = strings.TrimPrefix(strings.Join(path, "."), resultKey+".")
		gaps[i] = g
	}
	return gaps
}

// partOf follows a path, which may leave out its first step. A member's name may itself hold dots.
func partOf(whole jsontext.Value, part string) (value jsontext.Value, path []string, err error) {
	members := tool.Members(whole)
	value, rest := whole, strings.Trim(strings.NewReplacer("[", ".", "]", "").Replace(part), ".")
	if first, _, _ := strings.Cut(rest, "."); members.Get(first) == nil || tool.Members(members[0].Value).Get(first) != nil {
		value, path = members[0].Value, []string{members[0].Name}
	}
	for rest != "" {
		var next tool.Member
		for _, child := range children(value) {
			if after, ok := strings.CutPrefix(rest, child.Name); ok && (after == "" || after[0] == '.') && len(child.Name) > len(next.Name) {
				next = child
			}
		}
		if next.Name == "" {
			return nil, nil, fmt.Errorf("the result has no part %.80q; leave part out to see what it has", part)
		}
		value, path, rest = next.Value, append(path, next.Name), strings.TrimPrefix(rest[len(next.Name):], ".")
	}
	return value, path, nil
}

// from drops the first items, members or bytes of a value, and returns how many.
func from(value jsontext.Value, offset int) (jsontext.Value, int, error) {
	text, parts := rpc.Text(value), children(value)
	switch size := max(len(text), len(parts)); {
	case offset == 0:
		return value, 0, nil
	case offset >= size:
		return nil, 0, fmt.Errorf("that part ends at offset %d; give a part from left_out", size)
	case value.Kind() == '"':
		offset = runeStart(text, offset)
		return rpc.Quote(text[offset:]), offset, nil
	}
	return rejoin(value.Kind(), parts[offset:]), offset, nil
}
