package podfile

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"rea/internal/files"
)

// maxBrackets is far more than a pod has, and bounds the JSON parser's recursion.
const maxBrackets = 50000

// decodeText returns a file as UTF-8 with Unix line ends.
func (f *faults) decodeText(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(files.JSONText(r), MaxBytes+1))
	if err != nil {
		return "", err
	} else if len(data) > MaxBytes {
		f.on(1, "", "the file is over %d MiB, which no pod is", MaxBytes>>20)
		return "", nil
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) {
			f.on(i+1, "", "this is not UTF-8; save the file as UTF-8")
			break
		} else if strings.ContainsFunc(line, func(r rune) bool { return r < ' ' && r != '\t' }) {
			f.on(i+1, "", "there is a control character, which text does not have")
			break
		}
	}
	return text, nil
}

// tree parses either syntax. It returns nil after a fault.
func (f *faults) tree(text string) *yaml.Node {
	start := strings.TrimSpace(text)
	if !strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "//") && !strings.HasPrefix(start, "/*") {
		return f.yamlTree(text)
	}
	if strings.Count(text, "[")+strings.Count(text, "{") > maxBrackets {
		f.on(1, "", "the file has more lists and objects than any pod")
		return nil
	}
	// YAML is not quite a superset: it refuses JSON's surrogate pairs, and the comments that editors allow.
	value, err := hujson.Parse([]byte(text + "\n"))
	if err == nil {
		var ends []int
		for i := range len(text) {
			if text[i] == '\n' {
				ends = append(ends, i)
			}
		}
		return fromJSON(value, ends)
	}
	if flow := (&faults{pod: f.pod}).yamlTree(text); flow != nil && !strings.HasPrefix(strings.TrimSpace(start[1:]), `"`) {
		return flow
	}
	f.syntax("JSON", err, text)
	return nil
}

func fromJSON(v hujson.Value, lineEnds []int) *yaml.Node {
	before, _ := slices.BinarySearch(lineEnds, v.StartOffset)
	n := &yaml.Node{Line: before + 1}
	switch value := v.Value.(type) {
	case *hujson.Object:
		n.Kind = yaml.MappingNode
		for _, member := range value.Members {
			n.Content = append(n.Content, fromJSON(member.Name, lineEnds), fromJSON(member.Value, lineEnds))
		}
	case *hujson.Array:
		n.Kind = yaml.SequenceNode
		for _, element := range value.Elements {
			n.Content = append(n.Content, fromJSON(element, lineEnds))
		}
	case hujson.Literal:
		if n.Kind, n.Tag, n.Value = yaml.ScalarNode, "!!str", value.String(); value.Kind() == 'n' {
			n.Tag = "!!null"
		}
	}
	return n
}

func (f *faults) yamlTree(text string) *yaml.Node {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			if root == nil {
				f.on(1, "", "the file is empty; a pod has a name and agents")
			}
			return root
		case err != nil:
			f.syntax("YAML", err, text)
			return nil
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			f.on(document.Content[0].Line, "", "a second document begins; a file holds one pod")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

func (f *faults) syntax(language string, err error, text string) {
	parts := regexp.MustCompile(`(?s)^\w+: (?:line (\d+)(?:, column \d+)?: )?(.*)`).FindStringSubmatch(err.Error())
	if parts == nil {
		parts = []string{"", "", err.Error()}
	}
	line, _ := strconv.Atoi(parts[1]) // with none, the first
	if language == "YAML" {
		line = brokenLine(text, line, parts[2])
	}
	hint, lines := "", strings.Split(text, "\n")
	line = min(max(line, 1), len(lines))
	switch indent := lines[line-1][:len(lines[line-1])-len(strings.TrimLeft(lines[line-1], " \t"))]; {
	case language == "YAML" && strings.Contains(indent, "\t"):
		hint = "; indent with spaces, not tabs"
	case strings.HasPrefix(lines[line-1], "```"):
		hint = "; take the Markdown fence off"
	case strings.Contains(strings.Join(lines[max(0, line-2):line], ""), "\u00a0"):
		hint = "; there is a no-break space here or on the line before, where a plain one belongs"
	case strings.Contains(parts[2], "mapping values are not allowed"):
		hint = `; check the indentation, and quote text that has ": " in it`
	case language == "YAML" && strings.Contains(lines[line-1], ": {{"):
		hint = "; quote text that begins with {{"
	case strings.ContainsAny(lines[line-1], "“”"):
		hint = `; use straight quotes (")`
	}
	f.on(line, "", "this is not valid %s: %.200s%s", language, parts[2], hint)
}

// brokenLine finds where a YAML error is. The parser names the line on which the
// enclosing block begins, or none; the fault is on the first line that brings the error about.
func brokenLine(text string, named int, problem string) int {
	lines := strings.SplitAfter(text, "\n")
	low, high := min(max(named, 1), len(lines)), len(lines)
	for low < high {
		middle := (low + high) / 2
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(strings.Join(lines[:middle], "")), &document); err != nil && strings.HasSuffix(err.Error(), problem) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }
