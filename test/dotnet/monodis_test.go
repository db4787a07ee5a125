package dotnet_test

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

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
		case inBytes(lines):
			digits, _, _ := strings.Cut(line, "//")
			lines[len(lines)-1] += strings.TrimSpace(digits)
		}
	}
	return d
}

// inBytes reports whether the last instruction is a string, given as bytes, that has not ended.
func inBytes(lines []string) bool {
	return len(lines) > 0 && strings.Contains(lines[len(lines)-1], "ldstr bytearray (") && !strings.HasSuffix(lines[len(lines)-1], ")")
}

// literal returns the text of a string, quoted or given as UTF-16 and a final byte of flags.
func literal(operand string) string {
	if digits, ok := strings.CutPrefix(operand, "bytearray"); ok {
		data, _ := hex.DecodeString(strings.Trim(strings.ReplaceAll(digits, " ", ""), "()"))
		var units []uint16
		for ; len(data) >= 2; data = data[2:] {
			units = append(units, binary.LittleEndian.Uint16(data))
		}
		return string(utf16.Decode(units))
	}
	if text, err := strconv.Unquote(operand); err == nil {
		return text
	}
	return operand
}

// spelling reduces an instruction to what both tools write alike. monodis gives
// some generic parameters by number where rea gives their names, and keywords for more types.
type spelling struct {
	noise      *strings.Replacer
	parameters *regexp.Regexp
	scopes     *regexp.Regexp
}

func newSpelling() spelling {
	pairs := []string{"'", "", " ", "", "class ", "", "valuetype ", "", "unsigned ", "u", "[in]", "", "[out]", "", "[opt]", "", "0...", ""}
	for name := range strings.FieldsSeq("Object String Char Int16 Int32 Int64 UInt16 UInt32 UInt64 Void Boolean:bool Byte:uint8 SByte:int8 Single:float32 Double:float64 IntPtr:nativeint UIntPtr:nativeuint TypedReference:typedref") {
		name, keyword, _ := strings.Cut(name, ":")
		pairs = append(pairs, "System."+name, cmp.Or(keyword, strings.ToLower(name)))
	}
	return spelling{
		strings.NewReplacer(pairs...),
		regexp.MustCompile(`!+\w+`), regexp.MustCompile(`\[(mscorlib|System[\w.]*)\]`),
	}
}

func (s spelling) reduce(line string) string {
	label, rest, _ := strings.Cut(line, ":")
	opcode, operand, _ := strings.Cut(strings.TrimSpace(rest), " ")
	switch operand = strings.TrimSpace(operand); {
	case opcode == "ldstr":
		return label + opcode + literal(operand)
	case strings.HasPrefix(opcode, "ldc.r"):
		value, err := strconv.ParseFloat(operand, map[string]int{"ldc.r4": 32, "ldc.r8": 64}[opcode])
		if err != nil { // monodis gives the bytes of infinities and NaNs
			return label + opcode
		}
		return strings.TrimRight(fmt.Sprint(label, opcode, value), "NaInf+-")
	case (strings.HasPrefix(opcode, "ldc.i") || opcode == "unaligned.") && operand != "":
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
					if different++; different <= 14 {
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
