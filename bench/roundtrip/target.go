package main

import (
	"slices"
	"strings"
)

// target is a platform that the cases are built for.
type target struct {
	name     string
	gcc      string
	triple   string   // for clang; empty where only gcc is used
	emulator []string // runs its programs on the host
	leaveOut []string // tags
	goal     float64  // the share that must behave the same, or 0 when none is set
}

const hostName, arm64Name, x86Name, windowsName = "x86-64", "arm64", "x86", "win64"

func targets() []target {
	return []target{
		{name: hostName, gcc: "gcc", triple: "x86_64-linux-gnu", goal: 0.95},
		{name: arm64Name, gcc: "aarch64-linux-gnu-gcc", triple: "aarch64-linux-gnu", emulator: []string{"qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"}, goal: 0.90},
		{name: x86Name, gcc: "i686-linux-gnu-gcc", triple: "i686-linux-gnu", emulator: []string{"qemu-i386", "-L", "/usr/i686-linux-gnu"}, leaveOut: []string{tagFloat, tagOnly64}},
		{name: windowsName, gcc: "x86_64-w64-mingw32-gcc", leaveOut: []string{tagByValue, tagVariadic}},
	}
}

func host() target { return targets()[0] }

func (t target) cases(all []testCase) []testCase {
	return slices.DeleteFunc(slices.Clone(all), func(c testCase) bool { return slices.ContainsFunc(t.leaveOut, c.has) })
}

// recompiledOn returns where the decompiled function is built and run. That is
// the host, unless the driver there could not call it however right it was:
// pointers of another size, or structs passed another way.
func (t target) recompiledOn(c testCase) target {
	if t.name == x86Name || c.has(tagByValue) {
		return t
	}
	return host()
}

// build is one way to compile the cases.
type build struct {
	target   target
	compiler string // gcc or clang
	level    string // O0 to O3
}

func (b build) String() string { return b.target.name + " " + b.compiler + " -" + b.level }

// command makes a stripped shared library.
func (b build) command() []string {
	argv := []string{b.target.gcc}
	if b.compiler == "clang" {
		argv = []string{"clang", "--target=" + b.target.triple}
	}
	flags := " -shared -s -w -fPIC -fno-semantic-interposition -lm"
	if b.target.name == windowsName {
		flags = " -shared -s -w -D__USE_MINGW_ANSI_STDIO=0"
	}
	return append(argv, strings.Fields("-"+b.level+flags)...)
}

// builds returns every combination of the names given.
func builds(targetNames, compilers, levels []string) (list []build) {
	for _, t := range targets() {
		for _, compiler := range compilers {
			for _, level := range levels {
				if slices.Contains(targetNames, t.name) && (compiler == "gcc" || t.triple != "") {
					list = append(list, build{t, compiler, level})
				}
			}
		}
	}
	return list
}
