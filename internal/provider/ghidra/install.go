package ghidra

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"rea/internal/files"
	"rea/internal/tool"
)

const (
	// oldestGhidra runs on a Java that has Unix sockets, and has every call that the script makes.
	oldestGhidra       = 11
	oldestJava         = 17
	maxPropertiesBytes = 1 << 20

	installRemedy = "Unpack a release of Ghidra 11 or later, and set GHIDRA_INSTALL_DIR to the absolute path of the folder that holds ghidraRun."
)

// installation is a Ghidra that can run.
type installation struct {
	dir, version, launcher, jdk string
}

// find reads the installation's files and runs nothing. What it learned is returned with an error too.
func find() (in installation, _ *tool.Error) {
	missing := func(format string, args ...any) (installation, *tool.Error) {
		return in, tool.Errorf(tool.ProviderUnavailable, installRemedy, format, args...)
	}
	if in.dir = os.Getenv("GHIDRA_INSTALL_DIR"); in.dir == "" {
		return missing("GHIDRA_INSTALL_DIR is not set")
	}
	if !filepath.IsAbs(in.dir) {
		return missing("GHIDRA_INSTALL_DIR is %.200q, which is not an absolute path", in.dir)
	}
	about := properties(filepath.Join(in.dir, "Ghidra", "application.properties"))
	if in.version = about["application.version"]; in.version == "" {
		return missing("%s is not an installation of Ghidra: no version can be read from Ghidra/application.properties in it", in.dir)
	}
	if major(in.version) < oldestGhidra {
		return missing("Ghidra %.40s is too old", in.version)
	}
	if in.launcher = filepath.Join(in.dir, "support", "analyzeHeadless"); runtime.GOOS == "windows" {
		in.launcher += ".bat"
	}
	if _, err := exec.LookPath(in.launcher); err != nil {
		return missing("%s is missing, or may not be run", in.launcher)
	}
	need := javaRange{max(oldestJava, major(about["application.java.min"])), major(about["application.java.max"])}
	var err error
	if in.jdk, err = need.find(in.dir); err != nil {
		return in, tool.Errorf(tool.ProviderUnavailable, fmt.Sprintf("Install %v, and set JAVA_HOME to its folder.", need), "Ghidra %.40s needs %v, and %v", in.version, need, err)
	}
	return in, nil
}

// properties reads the name=value lines of a file. One that cannot be read has none.
func properties(path string) map[string]string {
	file, _, err := files.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxPropertiesBytes)) // what was read may be enough
	values := map[string]string{}
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		if name, value, ok := strings.Cut(line, "="); ok {
			values[strings.TrimSpace(name)] = strings.Trim(strings.TrimSpace(value), `"`)
		}
	}
	return values
}

// major returns the number that a version starts with, or 0. Java 8 calls itself 1.8.
func major(version string) int {
	version = strings.TrimPrefix(version, "1.")
	n, _ := strconv.Atoi(version[:len(version)-len(strings.TrimLeft(version, "0123456789"))])
	return n
}

// javaRange is the major versions of Java that a Ghidra accepts. A newest of 0 is no limit.
type javaRange struct{ oldest, newest int }

func (r javaRange) String() string {
	if r.newest == 0 {
		return fmt.Sprintf("JDK %d or later", r.oldest)
	}
	return fmt.Sprintf("a JDK from %d to %d", r.oldest, r.newest)
}

// find returns the JDK that the user chose or, if there is no choice, any that will do.
func (r javaRange) find(ghidra string) (string, error) {
	if home := properties(filepath.Join(ghidra, "support", "launch.properties"))["JAVA_HOME_OVERRIDE"]; home != "" {
		if !filepath.IsAbs(home) {
			home = filepath.Join(ghidra, home)
		}
		return home, r.check("JAVA_HOME_OVERRIDE in support/launch.properties", home)
	}
	if home := os.Getenv("JAVA_HOME"); home != "" {
		return home, r.check("JAVA_HOME", home)
	}
	var onPath error
	if java, err := exec.LookPath("java"); err == nil {
		resolved, _ := filepath.EvalSymlinks(java)
		home := filepath.Dir(filepath.Dir(cmp.Or(resolved, java)))
		if onPath = r.check("the Java on PATH", home); onPath == nil {
			return home, nil
		}
	}
	for _, pattern := range []string{"/usr/lib/jvm/*", "/Library/Java/JavaVirtualMachines/*/Contents/Home"} {
		homes, _ := filepath.Glob(pattern) // the patterns are well formed
		for _, home := range homes {
			if r.check("", home) == nil {
				return home, nil
			}
		}
	}
	return "", cmp.Or(onPath, fmt.Errorf("JAVA_HOME is not set and no java is on PATH"))
}

func (r javaRange) check(source, home string) error {
	version := major(properties(filepath.Join(home, "release"))["JAVA_VERSION"])
	switch _, noCompiler := exec.LookPath(filepath.Join(home, "bin", "javac")); {
	case !filepath.IsAbs(home):
		return fmt.Errorf("%s (%s) is not an absolute path", source, home)
	case version == 0:
		return fmt.Errorf("%s (%s) is not a JDK: it has no release file with a version", source, home)
	case version < r.oldest || r.newest != 0 && version > r.newest:
		return fmt.Errorf("%s (%s) is Java %d", source, home, version)
	case noCompiler != nil:
		return fmt.Errorf("%s (%s) is only a runtime: it has no bin/javac", source, home)
	}
	return nil
}
