package main

import (
	"embed"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
)

// A file of the corpus holds cases, each in three parts:
//
//	//// case NAME TAG...
//	the types that the function and its driver share
//	//// function
//	the function, and its static helpers and data
//	//// driver
//	static void drive_NAME(void), which prints what the function does
//
//go:embed corpus
var corpus embed.FS

// The sets of cases. Nobody looks at the held-out ones, or at what the decompiler makes of them.
const (
	tuningSet  = "tuning"
	heldOutSet = "heldout"
	randomSet  = "random"
)

// The tags of a case.
const (
	tagFloat    = "float"
	tagOnly64   = "only64"
	tagByValue  = "abi" // a struct by value, which each convention passes in its own way
	tagVariadic = "variadic"
)

type testCase struct {
	name                    string
	tags                    []string
	types, function, driver string
}

// setOf says where a written case belongs: a third are held out, by their names.
func setOf(name string) string {
	h := fnv.New32a()
	h.Write([]byte(name))
	if h.Sum32()%3 == 0 {
		return heldOutSet
	}
	return tuningSet
}

func corpusFile(name string) string {
	text, _ := corpus.ReadFile("corpus/" + name)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func writtenCases(set string) (cases []testCase) {
	files, _ := corpus.ReadDir("corpus/" + set)
	for _, file := range files {
		for _, text := range strings.Split(corpusFile(set+"/"+file.Name()), "//// case ")[1:] {
			head, rest, _ := strings.Cut(text, "\n")
			words := strings.Fields(head)
			c := testCase{name: words[0], tags: words[1:]}
			c.types, rest, _ = strings.Cut(rest, "//// function\n")
			c.function, c.driver, _ = strings.Cut(rest, "//// driver\n")
			cases = append(cases, c)
		}
	}
	return cases
}

func (c testCase) has(tag string) bool { return slices.Contains(c.tags, tag) }

// definition splits the text into the helpers and data that come first, and the function itself.
func (c testCase) definition() (before, own string) {
	start := strings.LastIndexByte(c.function[:strings.Index(c.function, c.name+"(")], '\n') + 1
	return c.function[:start], c.function[start:]
}

func (c testCase) hasHelpers() bool {
	before, _ := c.definition()
	return strings.Contains(before, ") {\n")
}

// librarySource is one file with every function, as in an ordinary library.
func librarySource(cases []testCase) string {
	var c strings.Builder
	c.WriteString(corpusFile("prelude.h"))
	for _, each := range cases {
		c.WriteString(each.types + each.function)
	}
	return c.String()
}

// driverSource is one program with every driver. Each calls its function through
// a pointer of the same name and of the type that the source gave it.
func driverSource(cases []testCase) string {
	var c, table strings.Builder
	c.WriteString(corpusFile("prelude.h") + corpusFile("driver.h"))
	for _, each := range cases {
		_, own := each.definition()
		signature, _, _ := strings.Cut(own, " {\n")
		fmt.Fprintf(&c, "%sstatic %s;\n%s", each.types, strings.Replace(signature, each.name+"(", "(*"+each.name+")(", 1), each.driver)
		fmt.Fprintf(&table, "{%q, &%[1]s, drive_%[1]s},\n", each.name)
	}
	fmt.Fprintf(&c, "static const struct test_case all_cases[] = {\n%s};\n", &table)
	c.WriteString("int main(int argc, char **argv) { return drive_all(all_cases, COUNT(all_cases), argc, argv); }\n")
	return c.String()
}

func countLines(text string) (n int) {
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" {
			n++
		}
	}
	return n
}
