package podfile

import (
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"rea/internal/files"
	"rea/internal/tool"
)

// maxInput bounds a value, which goes whole into a model's context.
const maxInput = 64 << 10

// placeholders matches {{name}} and {{inputs.name}}, with the backslash that makes either plain text.
func placeholders() *regexp.Regexp {
	return regexp.MustCompile(`\\?\{\{ *(?:inputs?\.)?([\pL_][\pL\pM\pN_.-]*) *\}\}`)
}

// Fill puts inputs in the place of their placeholders. What an input holds is not read again.
func Fill(instructions string, inputs map[string]string) string {
	pattern := placeholders()
	return pattern.ReplaceAllStringFunc(instructions, func(match string) string {
		if match[0] == '\\' {
			return match[1:]
		}
		return inputs[pattern.FindStringSubmatch(match)[1]]
	})
}

func (p *Pod) inputNames() (names []string) {
	for _, in := range p.Inputs {
		names = append(names, in.Name)
	}
	return names
}

// AgentNames returns them in the file's order.
func (p *Pod) AgentNames() (names []string) {
	for _, a := range p.Agents {
		names = append(names, a.Name)
	}
	return names
}

func (f *faults) check() {
	p := f.pod
	if p.ID == "" || !isLabel(p.Name) {
		f.at("name", "the pod needs a name, of up to %d characters with a letter or digit among them", maxName)
	}
	if len(p.Agents) == 0 {
		f.at("agents", "the pod needs at least one agent")
	}
	f.checkInputs()
	pattern := placeholders()
	for i := range p.Agents {
		f.checkAgent(i, pattern)
	}
	f.checkCycles()
}

func isLabel(name string) bool {
	return name != "" && utf8.RuneCountInString(name) <= maxName && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) })
}

func isInputName(name string) bool {
	return isLabel(name) && regexp.MustCompile(`^[\pL_][\pL\pM\pN_-]*$`).MatchString(name)
}

func (f *faults) checkInputs() {
	names := f.pod.inputNames()
	for i, in := range f.pod.Inputs {
		at := fmt.Sprintf("inputs[%d]", i)
		switch {
		case !isInputName(in.Name):
			f.at(at+".name", "an input needs a name that begins with a letter and has only letters, digits, _ and -, not %.80q", in.Name)
		case slices.Index(names, in.Name) < i:
			f.at(at+".name", "two inputs are called %q", in.Name)
		case in.Type != Text && in.Type != Path:
			f.at(at+".type", "the type of the input %q must be text or path, not %.40q", in.Name, in.Type)
		case in.Default != "" && in.Type == Path:
			f.at(at+".default", "the path input %q cannot have a default: only whoever runs a pod says which files it may read", in.Name)
		case in.Default != "" && *in.Required:
			f.at(at+".default", "the input %q is required, so its default would never be used", in.Name)
		}
	}
}

func (f *faults) checkAgent(i int, pattern *regexp.Regexp) {
	p := f.pod
	a, at, agents, inputs := p.Agents[i], fmt.Sprintf("agents[%d]", i), p.AgentNames(), p.inputNames()
	if !isLabel(a.Name) {
		f.at(at+".name", "an agent needs a name, of up to %d characters on one line", maxName)
	} else if slices.Index(agents, a.Name) < i {
		f.at(at+".name", "two agents are called %q", a.Name)
	}
	if strings.TrimSpace(a.Instructions) == "" {
		f.at(at+".instructions", "the agent %.80q has no instructions", a.Name)
	}
	for j, need := range a.Needs {
		if at := fmt.Sprintf("%s.needs[%d]", at, j); !slices.Contains(agents, need) {
			f.at(at, "unknown agent %.80q%s", need, f.suggest(need, agents))
		} else if slices.Index(a.Needs, need) < j {
			f.at(at, "%q is needed twice", need)
		}
	}
	if opened := slices.Index(inputs, a.Open); a.Open != "" && opened < 0 {
		f.at(at+".open", "missing input: open names %.80q, which is not under inputs%s", a.Open, f.suggest(a.Open, inputs))
	} else if a.Open != "" && p.Inputs[opened].Type != Path {
		f.at(at+".open", "the input %q must have the type path to be opened", a.Open)
	}
	at += ".instructions"
	for _, match := range pattern.FindAllStringSubmatchIndex(a.Instructions, -1) {
		name := a.Instructions[match[2]:match[3]]
		if a.Instructions[match[0]] == '\\' || slices.Contains(inputs, name) || len(f.found) > maxFaults {
			continue
		}
		line, hint := p.lines[at], f.suggest(name, inputs)
		if first := p.lines[at+"|"]; first != 0 {
			line = first + strings.Count(a.Instructions[:match[0]], "\n")
		}
		if slices.ContainsFunc(strings.Split(name, "."), func(part string) bool { return slices.Contains(agents, part) }) {
			hint = " (an agent's output comes by naming the agent under needs)"
		}
		f.on(line, at, "missing input: {{%.80s}} is not declared under inputs%s", name, hint)
	}
}

// suggest spares the search once no more faults are wanted.
func (f *faults) suggest(wrong string, known []string) string {
	if len(f.found) > maxFaults {
		return ""
	}
	return suggest(wrong, known)
}

func (f *faults) checkCycles() {
	names, cleared := f.pod.AgentNames(), map[int]bool{}
	var trail []string
	var visit func(i int)
	visit = func(i int) {
		trail = append(trail, names[i])
		for j, need := range f.pod.Agents[i].Needs {
			if from := slices.Index(trail, need); from >= 0 {
				f.at(fmt.Sprintf("agents[%d].needs[%d]", i, j), "a cycle: %s needs %s", strings.Join(trail[from:], " needs "), need)
			} else if next := slices.Index(names, need); next >= 0 && !cleared[next] {
				visit(next)
			}
		}
		trail, cleared[i] = trail[:len(trail)-1], true
	}
	for i := range names {
		if !cleared[i] {
			visit(i)
		}
	}
}

// builtInPrefix begins the names under which the host offers the analysis tools.
const builtInPrefix = "rea__"

// Tools returns, for each agent by name, those of the offered tools that it may call.
func (p *Pod) Tools(offered []string) (map[string][]string, error) {
	f, permitted := faults{pod: p}, map[string][]string{}
	short := make([]string, len(offered))
	for i, name := range offered {
		short[i] = strings.TrimPrefix(name, builtInPrefix)
	}
	for i, a := range p.Agents {
		permitted[a.Name] = []string{}
		for j, pattern := range a.Tools {
			found := pattern == "find_tools" || pattern == "read_result" // every agent has these
			for _, name := range offered {
				if matches(pattern, name) {
					if found = true; !slices.Contains(permitted[a.Name], name) {
						permitted[a.Name] = append(permitted[a.Name], name)
					}
				}
			}
			if !found {
				f.at(fmt.Sprintf("agents[%d].tools[%d]", i, j), "unknown tool %.80q%s", pattern, f.suggest(strings.TrimPrefix(pattern, builtInPrefix), short))
			}
		}
	}
	return permitted, f.refusal("`rea tools` lists rea's, and `rea servers test --tools` the other servers'. One that the policy denies, or whose server is down, is not offered. Nothing has run.")
}

// ServerOf splits a pattern of tools. The server is "" for rea's own tools.
func ServerOf(pattern string) (server, rest string) {
	for _, separator := range [...]string{"__", "."} {
		if server, rest, found := strings.Cut(pattern, separator); found {
			return server, rest
		}
	}
	return "", pattern
}

// matches reads a pattern with no server as one for rea's tools only, so that no other server gets in by how it names a tool.
func matches(pattern, offered string) bool {
	glob := func(pattern string) bool {
		ok, _ := path.Match(pattern, offered) // a malformed pattern matches nothing
		return ok
	}
	server, rest := ServerOf(pattern)
	if server != "" {
		return glob(server + "__" + rest)
	}
	return glob(builtInPrefix+pattern) || strings.HasPrefix(pattern, "rea_") && !strings.Contains(offered, "__") && glob(pattern)
}

// Adopt has a pod that declares no inputs take those that it is given: as paths if isFile says so, and else as text.
func (p *Pod) Adopt(given map[string]string, isFile func(name string) bool) {
	if len(p.Inputs) > 0 || len(given) > maxAgents {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if in := (Input{Name: name, Type: Text, Required: new(false)}); isInputName(name) {
			if isFile(name) {
				in.Type = Path
			}
			p.Inputs = append(p.Inputs, in)
		}
	}
}

// Bind checks what a run is given. It returns a value for every input, with paths made absolute.
func (p *Pod) Bind(given map[string]string) (map[string]string, error) {
	f, values := faults{pod: p}, map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(p.inputNames(), name) {
			f.at("inputs", "the pod has no input %.80q%s", name, f.suggest(name, p.inputNames()))
		}
	}
	for i, in := range p.Inputs {
		at, value := fmt.Sprintf("inputs[%d]", i), given[in.Name]
		switch blank := strings.TrimSpace(value) == ""; {
		case blank && *in.Required:
			f.at(at, "missing input %q%s", in.Name, strings.TrimSuffix(" ("+in.Description+")", " ()"))
		case blank:
			value = in.Default
		case len(value) > maxInput:
			f.at(at, "the input %q is over %d KiB; pass a file instead", in.Name, maxInput>>10)
		case in.Type == Path:
			var err error
			if value, err = existing(value); err != nil {
				f.at(at, "the input %q: %s", in.Name, tool.Shorten(err.Error(), 400))
			}
		}
		values[in.Name] = value
	}
	return values, f.refusal("Give each input that the pod declares; `rea pods show` lists them. Nothing has run.")
}

// existing makes a path absolute. Of an archive's member, as in app.zip!/lib.so, it checks the archive.
func existing(name string) (string, error) {
	name, err := files.Abs(name)
	if err != nil {
		return "", err
	}
	if _, err = os.Stat(name); err != nil {
		if archive, _, found := strings.Cut(name, "!"+string(os.PathSeparator)); found {
			_, err = os.Stat(archive)
		}
	}
	return name, err
}

// Paths returns the files and folders among a run's inputs.
func (p *Pod) Paths(inputs map[string]string) (paths []string) {
	for _, in := range p.Inputs {
		if in.Type == Path && inputs[in.Name] != "" {
			paths = append(paths, inputs[in.Name])
		}
	}
	return paths
}
