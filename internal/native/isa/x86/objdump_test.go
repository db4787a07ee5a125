package x86

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rea/internal/native/isa"
	"rea/internal/testenv"
)

// slot is the room of each instruction; the nops that fill it bring objdump back in step.
const slot = 32

type listed struct {
	length int
	text   string
}

// objdumpSlots returns objdump's reading of the first instruction of each slot.
func objdumpSlots(t *testing.T, a isa.Arch, image []byte) []listed {
	path := filepath.Join(t.TempDir(), "code")
	if err := os.WriteFile(path, image, 0o600); err != nil {
		t.Fatal(err)
	}
	machine := map[uint8]string{4: "i386", 8: "i386:x86-64"}[a.Machine().PtrSize]
	out := testenv.Run(t, "x86_64-linux-gnu-objdump", "-Dz", "-bbinary", "-m", machine, "-Mintel,intel64", "--insn-width=16", path)
	all := make([]listed, len(image)/slot)
	for line := range strings.Lines(string(out)) {
		columns := strings.Split(line, "\t")
		if addr, err := strconv.ParseUint(strings.Trim(columns[0], " :"), 16, 64); err == nil && addr%slot == 0 && len(columns) == 3 {
			text, _, _ := strings.Cut(columns[2], "#")
			all[addr/slot] = listed{len(strings.Fields(columns[1])), strings.ToLower(strings.Join(strings.Fields(text), " "))}
		}
	}
	return all
}

var (
	registerWord = regexp.MustCompile(`\b([xyz]?mm\d+|k\d|r\d+[bwd]?|[re]?([abcd]x|[sd]i|[sb]p)|[abcd][lh]|[sd]il|[sb]pl)\b|\{(z|(r.-)?sae)\}`)
	displacement = regexp.MustCompile(`\[[re][^i][^]]*([+-]0x[0-9a-f]{2,})\]`)
	segmentWrite = regexp.MustCompile(`^[c-gs]s, `)
	// objdump spells these differently, shows their implicit operands, or sizes a register by an idle bit.
	ownSpelling = regexp.MustCompile(`^(rep\w* |[fg]s )*((movs|cmps|stos|lods|scas|ins|outs)[bwdq]$|xlat|nop|xchg|call|jmp|ret|iret|(push|pop)[fa]|` +
		`monitor|mwait|amd3dnow|v?pclmul|sys|xcrypt|xstore|fwait|prefetch|pcmpestr|vpcmpestr|lar|lsl|v?p?movmsk|movdq2q|movq2dq|vmovs[sd]|enter|leave|[ls][gi]dt|\()`)
)

// differs compares the length, name, registers and displacement with objdump's.
func differs(length int, ours isa.Text, theirs listed) string {
	words := strings.Fields(ours.Mnemonic)
	switch {
	case ours.Mnemonic == "fwait": // objdump takes it as a prefix
		return ""
	case length != theirs.length:
		return "length"
	case ownSpelling.MatchString(ours.Mnemonic), segmentWrite.MatchString(ours.Operands):
		return ""
	case !strings.Contains(theirs.text, words[len(words)-1]):
		return "name"
	case !slices.Equal(registerWord.FindAllString(ours.Operands, -1), registerWord.FindAllString(theirs.text, -1)):
		return "registers"
	}
	if m := displacement.FindStringSubmatch(theirs.text); m != nil && !strings.Contains(ours.Operands, m[1]) {
		return "displacement"
	}
	return ""
}

func TestAgreesWithObjdumpOnRandomInstructions(t *testing.T) {
	const count = 40_000
	for _, a := range []isa.Arch{AMD64(), I386()} {
		r := rand.New(rand.NewPCG(5, 6))
		image := bytes.Repeat([]byte{0x90}, count*slot)
		for at := 0; at < len(image); {
			var inst isa.Inst
			if code := randomInstruction(r); a.Decode(code, 0, &inst) {
				copy(image[at:], code[:inst.Len])
				at += slot
			}
		}
		faults, compared := map[string]string{}, 0
		for n, theirs := range objdumpSlots(t, a, image) {
			code := image[n*slot:]
			if strings.Contains(theirs.text, "bad") || strings.Contains(theirs.text, "{ba") || bytes.IndexByte(code[:4], 0x9b) >= 0 {
				continue // objdump knows more reserved bits, and joins fwait to more that follows
			}
			compared++
			var inst isa.Inst
			a.Decode(code, uint64(n*slot), &inst)
			ours := a.Format(code, uint64(n*slot), nil)
			if what := differs(int(inst.Len), ours, theirs); what != "" {
				faults[what+" of "+ours.Mnemonic] = fmt.Sprintf("%x: %v, objdump %s", code[:theirs.length], ours, theirs.text)
			}
		}
		for _, what := range slices.Sorted(maps.Keys(faults)) {
			t.Errorf("%s: %s: %s", a.Machine().Name, what, faults[what])
		}
		if compared < count*3/4 {
			t.Errorf("%s: objdump accepts only %d of %d instructions that we accept", a.Machine().Name, compared, count)
		}
	}
}
