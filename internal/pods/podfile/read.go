package podfile

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"rea/internal/files"
)

// Load reads a pod from a file.
func Load(path string) (*Pod, error) {
	file, _, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(path, file)
}

// Read reads a pod, and checks all but its tools. origin is what a refusal calls it.
func Read(origin string, from io.Reader) (_ *Pod, err error) {
	p := &Pod{Origin: origin, lines: map[string]int{}}
	r := &reader{faults: faults{pod: p}}
	if p.Source, err = r.decodeText(from); err != nil {
		return nil, err
	}
	if r.found == nil {
		if root := r.tree(p.Source); root != nil {
			r.readPod(root)
		}
	}
	if r.found == nil { // or one fault would bring on many
		r.check()
	}
	if err := r.refusal(mend); err != nil {
		return nil, err
	}
	return p, nil
}

// fromParts is the origin of a pod that [New] made.
const fromParts = "the pod"

// New makes a pod from its parts, by way of the file that it would be. agents and config are JSON, and config may be nil.
func New(name, description string, agents, config jsontext.Value) (*Pod, error) {
	exact, err := json.Marshal(struct {
		Version     int            `json:"version"`
		Name        string         `json:"name"`
		Description string         `json:"description"`
		Config      jsontext.Value `json:"config,omitzero"`
		Agents      jsontext.Value `json:"agents"`
	}{Version, name, description, config, agents}, jsontext.WithIndent("  "))
	if err != nil {
		return nil, err
	}
	want, err := Read(fromParts, bytes.NewReader(exact))
	if err != nil {
		return nil, err
	}
	// YAML is easier to read and to edit, but its encoder spoils some text, such as that which begins with a tab.
	file := struct {
		Version     int
		Name        string
		Description string `yaml:",omitempty"`
		Config      `yaml:",inline"`
		Agents      []Agent
	}{Version, want.Name, want.Description, want.Config, want.Agents}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	if encoder.SetIndent(2); encoder.Encode(file) == nil {
		if got, err := Read(fromParts, &text); err == nil && reflect.DeepEqual([]any{got.Name, got.Description, got.Config, got.Agents}, []any{want.Name, want.Description, want.Config, want.Agents}) {
			return got, nil
		}
	}
	return want, nil
}

// reader fills a pod from a tree of either syntax, and notes the line of each value.
type reader struct {
	faults
	size int // of the text read, which aliases can make more than the file's
}

// field reads the value at a path.
type field func(n *yaml.Node, path string)

func (r *reader) readPod(root *yaml.Node) {
	p := r.pod
	for i := 0; i+1 < len(root.Content) && root.Kind == yaml.MappingNode; i += 2 {
		if key, value := root.Content[i], root.Content[i+1]; key.Value == "version" && strings.TrimSuffix(value.Value, ".0") != strconv.Itoa(Version) {
			r.on(value.Line, "version", "the format's version is %.20q, and this rea reads %d; correct it, or upgrade rea", value.Value, Version)
			return
		}
	}
	config := map[string]field{
		"category": r.word(&p.Category), "inputs": r.named(r.readInput),
		"maxParallel": r.number(&p.MaxParallel, 16), "maxTurns": r.number(&p.MaxTurns, 1000), "timeoutSeconds": r.number(&p.TimeoutSeconds, 86400),
	}
	top := map[string]field{
		"version": r.word(new(string)), "name": r.word(&p.Name), "description": r.word(&p.Description), "agents": r.named(r.readAgent),
		// As in the tool that creates a pod, the settings may stand apart.
		"config": func(n *yaml.Node, _ string) { r.object(n, "", config) },
	}
	maps.Copy(top, config)
	p.lines[""] = root.Line
	r.object(root, "", top)
	p.ID = ID(p.Name)
}

func (r *reader) readInput(name string, n *yaml.Node, path string) {
	in := Input{Name: name, Type: Text}
	switch {
	case n.Kind == yaml.ScalarNode && name == "":
		r.word(&in.Name)(n, path)
	case n.Kind == yaml.ScalarNode && !isNull(n):
		r.word(&in.Type)(n, path)
	default:
		r.object(n, path, map[string]field{
			"name": r.name(&in.Name), "description": r.word(&in.Description), "type": r.word(&in.Type),
			"required": r.truth(&in.Required), "default": r.text(&in.Default),
		})
	}
	if in.Type = strings.ToLower(in.Type); in.Type == "string" {
		in.Type = Text
	}
	if _, hasDefault := r.pod.lines[path+".default"]; in.Required == nil {
		in.Required = new(!hasDefault)
	}
	r.pod.Inputs = append(r.pod.Inputs, in)
}

func (r *reader) readAgent(name string, n *yaml.Node, path string) {
	a := Agent{Name: name}
	r.object(n, path, map[string]field{
		"name": r.name(&a.Name), "instructions": r.text(&a.Instructions), "tools": r.words(&a.Tools), "needs": r.words(&a.Needs), "open": r.word(&a.Open),
	})
	r.pod.Agents = append(r.pod.Agents, a)
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// members returns a mapping's keys and values in turn, with those that its << keys bring in.
func members(n *yaml.Node, depth int) []*yaml.Node {
	var own, merged []*yaml.Node
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := resolve(n.Content[i]), resolve(n.Content[i+1])
		if key.Tag == "!!merge" && value.Kind == yaml.MappingNode && merged == nil && depth < 4 && len(value.Content) < maxList {
			merged = append([]*yaml.Node{}, members(value, depth+1)...)
		} else {
			own = append(own, key, value)
		}
	}
	for pair := range slices.Chunk(merged, 2) {
		overridden := false
		for i := 0; i < len(own); i += 2 {
			overridden = overridden || own[i].Value == pair[0].Value
		}
		if !overridden {
			own = append(own, pair...)
		}
	}
	return own
}

func (r *reader) object(n *yaml.Node, path string, fields map[string]field) {
	names := slices.Sorted(maps.Keys(fields))
	if n.Kind != yaml.MappingNode && !isNull(n) {
		r.on(n.Line, path, "expected keys and values (%s)", strings.Join(names, ", "))
		return
	}
	for pair := range slices.Chunk(members(n, 0), 2) {
		key, value := pair[0], pair[1]
		at := strings.TrimPrefix(path+"."+key.Value, ".")
		switch first := r.pod.lines[at]; {
		case len(r.found) > maxFaults:
			return
		case key.Value == "$schema" || strings.HasPrefix(key.Value, "x-"): // for editors, and to hold anchors
		case fields[key.Value] == nil:
			r.on(key.Line, path, "unknown key %.80q%s", key.Value, suggest(usualName(key.Value), names))
		case first != 0:
			r.on(key.Line, at, "%s is given twice, first on line %d", key.Value, first)
		default:
			if r.pod.lines[at] = key.Line; !isNull(value) {
				fields[key.Value](value, at)
			}
		}
	}
}

// usualName is our word for what other formats call key.
func usualName(key string) string {
	switch strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(key)) {
	case "dependson", "depends", "dependencies", "after", "requires":
		return "needs"
	case "prompt", "systemprompt", "task", "goal":
		return "instructions"
	}
	return key
}

// named reads a list of things that have names, or a mapping from their names.
func (r *reader) named(read func(name string, n *yaml.Node, path string)) field {
	return func(n *yaml.Node, path string) {
		step := 1
		if n.Kind == yaml.MappingNode {
			step = 2
		}
		if n.Kind == yaml.ScalarNode || len(n.Content) > maxAgents*step {
			r.at(path, "%s must be a list of up to %d", path, maxAgents)
			return
		}
		for i := 0; i < len(n.Content); i += step {
			at, name := fmt.Sprintf("%s[%d]", path, i/step), ""
			if r.pod.lines[at] = n.Content[i].Line; step == 2 {
				r.word(&name)(resolve(n.Content[i]), at)
			}
			read(name, resolve(n.Content[i+step-1]), at)
		}
	}
}

// name reads a name that a mapping's key may have given already.
func (r *reader) name(into *string) field {
	return func(n *yaml.Node, path string) {
		key := *into
		if r.word(into)(n, path); key != "" && key != *into {
			r.at(path, "the name %.80q differs from the key %.80q", *into, key)
		}
	}
}

// text reads any scalar as it was written, so that 010 and no stay what they are.
func (r *reader) text(into *string) field {
	return func(n *yaml.Node, path string) {
		switch r.size += len(n.Value); {
		case n.Kind != yaml.ScalarNode:
			r.at(path, "%s must be text; quote it if it begins with { or [, or has \": \" in it", path)
		case n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str" && n.Tag != "!!int" && n.Tag != "!!bool":
			r.at(path, "%s begins with the YAML tag %.40s; quote it", path, n.Tag)
		case r.size > 4*MaxBytes:
			r.at(path, "aliases make the pod larger than %d MiB", 4*MaxBytes>>20)
		default:
			if *into = n.Value; n.Style&yaml.LiteralStyle != 0 {
				r.pod.lines[path+"|"] = n.Line + 1 // its lines are the file's from here on
			}
		}
	}
}

func (r *reader) word(into *string) field {
	return func(n *yaml.Node, path string) {
		r.text(into)(n, path)
		*into = strings.TrimSpace(*into)
	}
}

// words reads a list, or one text with commas.
func (r *reader) words(into *[]string) field {
	return func(n *yaml.Node, path string) {
		items := n.Content
		if n.Kind == yaml.ScalarNode {
			for _, word := range strings.SplitN(n.Value, ",", maxList+1) {
				if strings.TrimSpace(word) != "" {
					items = append(items, &yaml.Node{Kind: yaml.ScalarNode, Value: word, Line: n.Line})
				}
			}
		}
		if n.Kind == yaml.MappingNode || len(items) > maxList {
			r.at(path, "%s must be a list of up to %d names", path, maxList)
			return
		}
		for i, item := range items {
			at, word := fmt.Sprintf("%s[%d]", path, i), ""
			r.pod.lines[at] = item.Line
			r.word(&word)(resolve(item), at)
			*into = append(*into, word)
		}
	}
}

func (r *reader) number(into *int, most int) field {
	return func(n *yaml.Node, path string) {
		value, err := strconv.ParseFloat(strings.TrimSpace(n.Value), 64)
		if *into = int(value); err != nil || float64(*into) != value || *into < 1 || *into > most {
			r.at(path, "%s must be a whole number from 1 to %d", path, most)
		}
	}
}

func (r *reader) truth(into **bool) field {
	return func(n *yaml.Node, path string) {
		switch strings.ToLower(n.Value) {
		case "true", "yes", "on":
			*into = new(true)
		case "false", "no", "off":
			*into = new(false)
		default:
			r.at(path, "%s must be true or false", path)
		}
	}
}
