package dotnet_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"rea/internal/dotnet"
	"rea/internal/dotnet/fixture"
	"rea/internal/dotnet/metadata"
	"rea/internal/native/image"
	"rea/internal/testenv"
)

// disassembly is what monodis prints: its types, and each method's instructions by row.
type disassembly struct {
	types   int
	methods map[uint32][]string
}

func monodis(t *testing.T, path string) disassembly {
	d := disassembly{types: 1, methods: map[uint32][]string{}} // it does not print <Module>
	var row uint32
	for line := range strings.Lines(string(testenv.Run(t, testenv.Program(t, "monodis"), path))) {
		line = strings.TrimSpace(line)
		lines := d.methods[row]
		switch {
		case strings.HasPrefix(line, ".class ") && !strings.HasPrefix(line, ".class extern"):
			d.types++
		case strings.HasPrefix(line, "// method line "):
			number, _ := strconv.Atoi(line[len("// method line "):])
			row = uint32(number)
			d.methods[row] = nil
		case strings.HasPrefix(line, "IL_") && strings.Contains(line, ":"):
			d.methods[row] = append(lines, line)
		case strings.HasPrefix(line, "IL_"): // a case of a switch
			lines[len(lines)-1] += line
		}
	}
	return d
}

// spelling reduces an instruction to what both tools write alike. monodis gives
// some generic parameters by number where rea gives their names.
type spelling struct {
	noise      *strings.Replacer
	parameters *regexp.Regexp
	scopes     *regexp.Regexp
}

func newSpelling() spelling {
	return spelling{
		strings.NewReplacer("'", "", " ", "", "class ", "", "valuetype ", "", "unsigned ", "u", "native uint", "nativeuint", "native unsigned int", "nativeuint"),
		regexp.MustCompile(`!+\w+`), regexp.MustCompile(`\[(mscorlib|System[\w.]*)\]`),
	}
}

func (s spelling) reduce(line string) string {
	label, rest, _ := strings.Cut(line, ":")
	opcode, operand, _ := strings.Cut(strings.TrimSpace(rest), " ")
	switch operand = strings.TrimSpace(operand); {
	case opcode == "ldstr":
		return label + opcode + operand
	case strings.HasPrefix(opcode, "ldc.r"):
		value, err := strconv.ParseFloat(operand, map[string]int{"ldc.r4": 32, "ldc.r8": 64}[opcode])
		if err != nil { // monodis gives the bytes of infinities and NaNs
			return label + opcode
		}
		return strings.TrimRight(fmt.Sprint(label, opcode, value), "NaInf+-")
	case strings.HasPrefix(opcode, "ldc.i") && operand != "":
		value, _ := strconv.ParseInt(operand, 0, 64)
		if unsigned, err := strconv.ParseUint(operand, 0, 64); err == nil {
			value = int64(unsigned)
		}
		if opcode == "ldc.i4.s" {
			value = int64(int8(value))
		}
		return fmt.Sprint(label, opcode, value)
	}
	operand, _, _ = strings.Cut(operand, "// ")
	for _, prefix := range []string{"V_", "field ", "method "} {
		operand = strings.TrimPrefix(operand, prefix)
	}
	if strings.Contains(operand, "!") {
		operand = s.parameters.ReplaceAllString(strings.ReplaceAll(operand, "!'", "!"), "!")
	}
	if strings.Contains(operand, "]") {
		operand = s.scopes.ReplaceAllString(operand, "")
	}
	return label + opcode + s.noise.Replace(operand)
}

func TestAgreesWithMonodis(t *testing.T) {
	for _, path := range []string{fixture.Corlib, fixture.JSON} {
		want, s := monodis(t, testenv.File(t, path)), newSpelling()
		img, err := image.Load(fixture.Read(t, path), image.Options{})
		if err != nil {
			t.Fatal(err)
		}
		f, err := dotnet.Open(img, "")
		if err != nil {
			t.Fatal(err)
		}
		a := f.Assembly
		if counts := a.Manifest().Counts; counts.Types != want.types || counts.Methods != len(want.methods) || counts.Methods < 1000 {
			t.Errorf("%s: %+v, and monodis has %d types and %d methods", path, counts, want.types, len(want.methods))
		}
		compared, different := 0, 0
		for row, theirs := range want.methods {
			ours := a.Disassemble(metadata.MethodDef.Token(row)).Instructions
			if len(ours) != len(theirs) {
				t.Fatalf("%s: method %d has %d instructions, and %d in monodis", path, row, len(ours), len(theirs))
			}
			for i := range ours {
				if compared++; s.reduce(ours[i]) != s.reduce(theirs[i]) {
					if different++; different <= 25 {
						t.Errorf("method %d:\n    rea %s\nmonodis %s", row, ours[i], theirs[i])
					}
				}
			}
		}
		t.Logf("%s: %d types, %d methods, %d instructions, %d different", path, want.types, len(want.methods), compared, different)
		if problems := a.Problems(); problems != nil {
			t.Error(problems)
		}
	}
}
