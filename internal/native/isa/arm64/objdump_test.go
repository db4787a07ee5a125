package arm64

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"rea/internal/native/isa"
	"rea/internal/testenv"
)

const libcPath = "/usr/aarch64-linux-gnu/lib/libc.so.6"

// listed is one line of objdump's output, in our spelling of addresses and floats.
type listed struct {
	addr uint64
	word word
	text string
}

func (l listed) code() []byte { return binary.LittleEndian.AppendUint32(nil, uint32(l.word)) }

func objdump(t *testing.T, args ...string) (lines []listed) {
	t.Helper()
	symbolic := regexp.MustCompile(`([0-9a-f]+) <.*>`)
	for line := range strings.Lines(string(testenv.Run(t, "aarch64-linux-gnu-objdump", append(args, "-z")...))) {
		fields := strings.SplitN(line, "\t", 3)
		if len(fields) != 3 {
			continue
		}
		addr, err1 := strconv.ParseUint(strings.Trim(fields[0], " :"), 16, 64)
		w, err2 := strconv.ParseUint(strings.TrimSpace(fields[1]), 16, 32)
		if err1 != nil || err2 != nil {
			t.Fatalf("cannot read objdump's line %q", line)
		}
		text, _, _ := strings.Cut(fields[2], "//")
		text = strings.Join(strings.Fields(text), " ")
		if strings.HasSuffix(text, ">") {
			text = symbolic.ReplaceAllString(text, "0x$1")
		}
		lines = append(lines, listed{addr, word(w), plainFloat(text)})
	}
	return lines
}

func plainFloat(text string) string {
	head, imm, _ := strings.Cut(text, "#")
	v, err := strconv.ParseFloat(imm, 64)
	if err != nil || !strings.Contains(imm, "e") {
		return text
	}
	if imm = strconv.FormatFloat(v, 'f', -1, 64); !strings.Contains(imm, ".") {
		imm += ".0"
	}
	return head + "#" + imm
}

func ourText(a isa.Arch, l listed) string {
	text := a.Format(l.code(), l.addr, nil)
	return strings.TrimSpace(text.Mnemonic + " " + text.Operands)
}

// complaints reports the first difference for each mnemonic.
type complaints map[string]bool

func (c complaints) add(t *testing.T, l listed, got string) {
	t.Helper()
	key := strings.Fields(l.text)[0] + strings.Fields(got)[0]
	if !c[key] {
		c[key] = true
		t.Errorf("%08x: got %q, objdump has %q", l.word, got, l.text)
	}
}

func TestLibcReadsAsInObjdump(t *testing.T) {
	a, seen := New(), complaints{}
	lines := objdump(t, "-d", testenv.File(t, libcPath))
	if len(lines) < 100_000 {
		t.Fatalf("objdump listed only %d instructions", len(lines))
	}
	unusual := 0
	for _, l := range lines {
		if got := ourText(a, l); got != l.text && !strings.HasPrefix(l.text, ".") {
			seen.add(t, l, got)
		}
		var inst isa.Inst
		if a.Decode(l.code(), l.addr, &inst) && inst.Traits&isa.Unusual != 0 {
			unusual++
		}
	}
	if t.Logf("%d instructions, %d unusual", len(lines), unusual); unusual > len(lines)/10_000 {
		t.Errorf("%d of libc's instructions are marked unusual", unusual)
	}
}

// sampleWords returns encodings of every form, their neighbours, and noise.
func sampleWords(perForm, noise int) (words []word) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, f := range Forms() {
		for range perForm {
			w := word(f.Value | random.Uint32()&^f.Mask)
			edge := word(f.Value | (uint32(w)|31<<[]int{fieldD, fieldN, fieldA, fieldM}[random.IntN(4)])&^f.Mask)
			words = append(words, w, edge, w^1<<random.IntN(32))
		}
	}
	for range noise {
		words = append(words, word(random.Uint32()))
	}
	return words
}

func TestRandomWordsReadAsInObjdump(t *testing.T) {
	var image []byte
	for _, w := range sampleWords(30, 50_000) {
		image = binary.LittleEndian.AppendUint32(image, uint32(w))
	}
	path := filepath.Join(t.TempDir(), "words")
	if err := os.WriteFile(path, image, 0o600); err != nil {
		t.Fatal(err)
	}
	a, seen := New(), complaints{}
	for _, l := range objdump(t, "-D", "-b", "binary", "-m", "aarch64", path) {
		got := ourText(a, l)
		agree := got == l.text || got == "(bad)" && strings.HasPrefix(l.text, ".inst")
		if !agree && !knownDifference(l, got) {
			seen.add(t, l, got)
		}
	}
}

var unsupported = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(tcancel|dcps|(ld|st)64b|sm3tt|(cpyf?|setg?)[pme][a-z]|(fcmla|bf\w+) .*\])`)
})

var shouldBeFixed = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((ld|st)[al]*x?[rp][bh]? [wx].*\[\w+\]$|fcmpe? .*#0.0|fml[as]l)`)
})

// knownDifference reports whether l is of a kind that we read differently on purpose.
func knownDifference(l listed, got string) bool {
	rejected := got == "(bad)"
	switch {
	case rejected && unsupported().MatchString(l.text):
		return true
	case rejected && shouldBeFixed().MatchString(l.text): // objdump ignores bits that must be all ones or all zeros
		return true
	case strings.HasPrefix(got, "ldpsw") && strings.HasPrefix(l.text, ".inst"): // registers overlap: unusual, for us
		return true
	case strings.HasPrefix(got, ".inst"): // SVE that has no name here
		return true
	case l.word.is(31) && l.word.bits(28, 25) == 0: // SME
		return rejected
	case l.word.bits(31, 22) == 0b1101010100: // system registers and operations that have no name here
		return true
	}
	return false
}
