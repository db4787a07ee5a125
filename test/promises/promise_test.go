// Package promises_test holds rea to what it has released: its tools, commands,
// variables and Go names in testdata/offered, and the files that users stored in testdata/stored.
package promises_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add what is new to testdata/offered; a break is still refused")

// offer maps each thing that a program can rely on, such as "open_binary takes .path", to its terms.
type offer map[string]terms

// terms are named values. One that is a set has "|" between its members.
type terms map[string]string

// widen adds members to a set.
func (t terms) widen(name string, members ...string) {
	if have, ok := t[name]; ok {
		members = append(strings.Split(have, "|"), members...)
	}
	t[name] = strings.Join(slices.Compact(slices.Sorted(slices.Values(members))), "|")
}

func (o offer) String() string {
	var out strings.Builder
	for _, key := range slices.Sorted(maps.Keys(o)) {
		out.WriteString(key)
		for _, name := range slices.Sorted(maps.Keys(o[key])) {
			fmt.Fprintf(&out, "\t%s=%s", name, o[key][name])
		}
		out.WriteByte('\n')
	}
	return out.String()
}

func parseOffer(text string) offer {
	o := offer{}
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		o[fields[0]] = terms{}
		for _, field := range fields[1:] {
			name, value, _ := strings.Cut(field, "=")
			o[fields[0]][name] = value
		}
	}
	return o
}

func contains(set, subset string) bool {
	members := strings.Split(set, "|")
	return !slices.ContainsFunc(strings.Split(subset, "|"), func(member string) bool { return !slices.Contains(members, member) })
}

func atMost(a, b string) bool {
	x, _ := strconv.ParseFloat(a, 64)
	y, _ := strconv.ParseFloat(b, 64)
	return x <= y
}

// keeps reports whether a program that relied on a term still works. "" stands for a term that is absent.
func keeps(key, name, was, is string) bool {
	given := strings.Contains(key, " gives ")
	switch {
	case was == is:
		return true
	case given && name == "type":
		return was == "" || is != "" && contains(was, is)
	case given && name == "required", name == "default", name == "short":
		return was == ""
	case name == "type", name == "enum", name == "arguments":
		return is == "" || (was != "" || given) && (was == "" || contains(is, was))
	case name == "required":
		return is == ""
	case name == "min":
		return is == "" || was != "" && atMost(is, was)
	case name == "max":
		return is == "" || was != "" && atMost(was, is)
	}
	return false
}

// parentOf drops a key's last member, or a flag from its command.
func parentOf(key string) string {
	return key[:max(0, strings.LastIndex(key, "."), strings.LastIndex(key, " --"))]
}

// breaks lists what works against the released offer and not against the current one.
func breaks(released, current offer) (found []string) {
	for key, was := range released {
		is, ok := current[key]
		if !ok {
			found = append(found, key+" is gone")
			continue
		}
		both := maps.Clone(was)
		maps.Copy(both, is)
		for name := range both {
			if !keeps(key, name, was[name], is[name]) {
				found = append(found, fmt.Sprintf("%s: %s was %q and is %q", key, name, was[name], is[name]))
			}
		}
	}
	for key, is := range current {
		if released[key] == nil && released[parentOf(key)] != nil && is["required"] != "" && !strings.Contains(key, " gives ") {
			found = append(found, key+" is new, and required")
		}
	}
	slices.Sort(found)
	return found
}

// hold fails on a break of the snapshot, and on an addition that it lacks.
func hold(t *testing.T, name string, current offer) {
	t.Helper()
	path := filepath.Join("testdata", "offered", name+".tsv")
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	released := parseOffer(string(data))
	switch found := breaks(released, current); {
	case len(found) > 0:
		t.Errorf("this breaks programs written against a release:\n%s", strings.Join(found, "\n"))
	case released.String() == current.String():
	case !*update:
		t.Errorf("rea offers more than %s records; run `make promises`", path)
	default:
		if err := os.WriteFile(path, []byte(current.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestWhatCountsAsABreak(t *testing.T) {
	const before = "f takes $\ttype=object\nf takes $.a\tdefault=5\tmax=9\tmin=1\ttype=integer\nf takes $.k\tenum=x|y\trequired=yes\ttype=string\n" +
		"f gives $\ttype=object\nf gives $.n\trequired=yes\ttype=string\nrea f\targuments=1|2\nrea f --all\tshort=a\ttype=bool\n"
	for _, c := range []struct {
		old, changed string
		breaks       bool
	}{
		{"max=9", "max=10", false}, {"max=9", "max=8", true}, {"\tmin=1", "", false}, {"min=1", "min=2", true},
		{"default=5", "default=6", true}, {"x|y", "x|y|z", false}, {"x|y", "x", true}, {"min=1", "min=1\tenum=1", true},
		{"y\trequired=yes", "y", false}, {"min=1", "min=1\trequired=yes", true}, {"type=integer", "type=integer|string", false},
		{"$.n\trequired=yes", "$.n", true}, {"$.n\trequired=yes\ttype=string", "$.n\trequired=yes\ttype=null|string", true}, {"$.n", "$.m", true},
		{"rea f\t", "f takes $.b\nrea f\t", false}, {"rea f\t", "f takes $.b\trequired=yes\nrea f\t", true},
		{"rea f\t", "f takes $.b\nf takes $.b.c\trequired=yes\nrea f\t", false}, {"rea f\t", "f gives $.b\trequired=yes\nrea f\t", false},
		{"1|2", "1|2|3", false}, {"1|2", "2", true}, {"\tshort=a", "", true}, {"type=bool", "type=string", true},
	} {
		if found := breaks(parseOffer(before), parseOffer(strings.Replace(before, c.old, c.changed, 1))); (len(found) > 0) != c.breaks {
			t.Errorf("from %q to %q: %q", c.old, c.changed, found)
		}
	}
}
