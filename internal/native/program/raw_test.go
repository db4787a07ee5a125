package program_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"rea/internal/native/fixture"
	"rea/internal/native/image"
	"rea/internal/native/program"
)

func fromHex(t testing.TB, text string) []byte {
	t.Helper()
	code, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		t.Fatal(err)
	}
	return code
}

// twoLevel is MSVC's switch on x86: a table of bytes picks among addresses, both after the code.
const twoLevel = `
	8b442404 83e80a 83f805 7716  0fb68034001000  ff248528001000
	b001c3 b002c3 9090 32c0c3 909090
	1a001000 1d001000 22001000
	000102000201`

func TestTwoLevelTable(t *testing.T) {
	code := fromHex(t, twoLevel)
	fn := function(t, raw(t, image.X86, code), rawBase)
	var want []program.Case
	for i, at := range []uint64{0x1a, 0x1d, 0x22, 0x1a, 0x22, 0x1d} {
		want = append(want, program.Case{Value: int64(10 + i), Target: rawBase + at})
	}
	if len(fn.Switches) != 1 || !slices.Equal(fn.Switches[0].Cases, want) {
		t.Fatalf("got %x", fn.Switches)
	}
	if got, want := fn.Switches[0].Selector, (program.Selector{At: rawBase + 0xc, Bias: 10, Reg: 0, Size: 4}); got != want {
		t.Errorf("the selector is %+v, want %+v", got, want)
	}
	if last := fn.Blocks[len(fn.Blocks)-1]; last.End != rawBase+0x25 {
		t.Errorf("the tables were read as code: %+v", last)
	}
}

func TestTableReachedPastItsBoundsCheck(t *testing.T) {
	// One path checks for 0..1 and the other for 0..3; the narrow one is followed first.
	code := fromHex(t, `
		85f6 7507  83ff01 7716 eb05  83ff03 770f
		ff24fd28001000  b001c3 b002c3 9090 c3 b003c3 b004c3 9090`)
	for _, at := range []uint64{0x17, 0x1a, 0x20, 0x23} {
		code = binary.LittleEndian.AppendUint64(code, rawBase+at)
	}
	fn := function(t, raw(t, image.X8664, code), rawBase)
	if len(fn.Switches) != 1 || len(fn.Switches[0].Cases) != 4 || slices.ContainsFunc(fn.Blocks, func(b program.Block) bool { return b.Unreached }) {
		t.Errorf("got %x", fn.Switches)
	}
}

func TestTableWhoseAddressIsKeptOnTheStack(t *testing.T) {
	// The store is further from the jump than the slice reaches.
	code := fromHex(t, "488d0579000000 4889442408"+strings.Repeat("ffc1", 45)+"488b542408 0fb607 ff24c2 b001c3 b002c3 b003c3")
	code = append(code, make([]byte, 0x80-len(code))...)
	for _, at := range []uint64{0x71, 0x74, 0x77} {
		code = binary.LittleEndian.AppendUint64(code, rawBase+at)
	}
	if fn := function(t, raw(t, image.X8664, code), rawBase); len(fn.Switches) != 1 || len(fn.Switches[0].Cases) != 3 {
		t.Errorf("got %x", fn.Switches)
	}
}

func TestPackedShortStringsAreNotUTF16(t *testing.T) {
	p := raw(t, image.X8664, []byte("\xc3\x00su\x00ab\x00cd\x00\x00\x00"))
	if s, ok := p.StringAt(rawBase + 2); ok && s.Encoding == program.UTF16 {
		t.Errorf("got %+v", s)
	}
}

func TestJumpIntoAnInstruction(t *testing.T) {
	// The branch skips a lock prefix.
	p := raw(t, image.X8664, fromHex(t, "85ff 7401 f0ff06 c3"))
	var starts []uint64
	for _, b := range function(t, p, rawBase).Blocks {
		starts = append(starts, b.Start-rawBase)
	}
	if !slices.Equal(starts, []uint64{0, 4, 5, 7}) {
		t.Errorf("blocks start at %v", starts)
	}
	if refs := analyze(t, p).RefsTo(rawBase + 5); len(refs) != 1 || refs[0].Kind != program.RefJump {
		t.Errorf("the label has references %+v", refs)
	}
	if _, err := p.Function(t.Context(), rawBase+0x100); !errors.Is(err, program.ErrNoFunction) {
		t.Errorf("got %v", err)
	}
	if lines := p.Disassemble(rawBase+4, 9, nil); len(lines) != 2 || lines[1].Text.Mnemonic != "ret" {
		t.Errorf("got %+v", lines)
	}
}

// hostile returns inputs of about size bytes that would make a careless analysis quadratic.
func hostile(t testing.TB, size int) map[string][]byte {
	repeat := func(text string) []byte { return bytes.Repeat(fromHex(t, text), size/len(fromHex(t, text))) }
	relative := func(code []byte, opcode byte, to int) []byte {
		return binary.LittleEndian.AppendUint32(append(code, opcode), uint32(to-len(code)-5))
	}
	var sled, tables []byte
	for i := 0; len(sled) < size/2; i++ { // each call is to a different place in one long run
		sled = relative(sled, 0xe8, size/2+8+i*4)
	}
	sled = append(sled, bytes.Repeat([]byte{0x48, 0x83, 0xc0, 1}, size/8)...)
	for len(tables) < size/2 { // cmp eax, 4000; ja next; jmp [table+rax*8]
		tables = binary.LittleEndian.AppendUint32(append(tables, fromHex(t, "3da00f0000 7707 ff24c5")...), uint32(rawBase+size/2+16))
	}
	tables = append(tables, make([]byte, size/2+16-len(tables))...)
	for i := range size / 16 {
		tables = binary.LittleEndian.AppendUint64(tables, uint64(rawBase+i%1000*14))
	}
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return map[string][]byte{
		"sled": sled, "tables": tables, "noise": noise,
		"call chain": repeat("e801000000 c3"), "jump chain": repeat("eb00"), "branches": repeat("7402 ebfc"),
		"returns": repeat("c3"), "nops": repeat("90"), "calls and padding": repeat("ffd0 9090"),
		"text": repeat("41"), "wide text": repeat("4100"), "almost wide": repeat("3004"),
	}
}

func TestHostileCodeTakesLinearTime(t *testing.T) {
	for name, code := range hostile(t, 128<<10) {
		for _, architecture := range []string{image.X8664, image.ARM64} {
			start := time.Now()
			a := analyze(t, raw(t, architecture, code))
			took := time.Since(start)
			if took > 20*time.Second {
				t.Errorf("%s for %s took %v", name, architecture, took)
			}
			t.Logf("%s for %s: %v, %d functions", name, architecture, took, len(a.Functions))
			if name == "tables" && architecture == image.X8664 && len(a.Limitations) == 0 {
				t.Error("the tables that were not read are not reported")
			}
		}
	}
}

func FuzzRaw(f *testing.F) {
	for _, code := range hostile(f, 256) {
		f.Add(code, byte(0))
	}
	f.Add(fromHex(f, twoLevel), byte(1))
	f.Add(fromHex(f, "1f140071 c8000054 01000090 21800091 20486038 61000010 2088208b 00001fd6 c0035fd6 00000100"), byte(2))
	f.Fuzz(func(t *testing.T, code []byte, pick byte) {
		if len(code) == 0 {
			return
		}
		checkInvariants(t, raw(t, []string{image.X8664, image.X86, image.ARM64}[pick%3], code))
	})
}

func TestDamagedPrograms(t *testing.T) {
	const rounds = 25
	for _, target := range []fixture.Target{fixture.ELFx64, fixture.ELFx86, fixture.ELFArm64, fixture.PEx64, fixture.PEx86, fixture.MachOArm64} {
		whole := fixture.Read(t, fixture.Strip(t, fixture.Build(t, target, shapes)))
		random := rand.New(rand.NewPCG(1, 2))
		for range rounds {
			data := slices.Clone(whole)
			for range 1 + random.IntN(300) {
				if at := random.IntN(len(data)); data[at] != 0 || at < 1024 && random.IntN(8) == 0 {
					data[at] = byte(random.Uint32())
				}
			}
			if img, err := image.Load(data, image.Options{}); err == nil {
				checkInvariants(t, program.New(img))
			}
		}
	}
}

// checkInvariants asks every question, and checks what must hold of any program.
func checkInvariants(t *testing.T, p *program.Program) {
	p.Main()
	p.Lookup("puts")
	a := analyze(t, p)
	a.Names()
	for _, summary := range a.Functions {
		fn := function(t, p, summary.Entry)
		if !reflect.DeepEqual(fn.Summary, summary) {
			t.Fatalf("the table has %+v, and the function %+v", summary, fn.Summary)
		}
		checkBlocks(t, p, fn)
		a.RefsTo(fn.Entry)
		a.Callers(fn.Entry)
	}
	p.Disassemble(p.Image().Entry, 64, nil)
}

func checkBlocks(t *testing.T, p *program.Program, fn *program.Function) {
	starts := map[uint64]bool{}
	for _, b := range fn.Blocks {
		starts[b.Start] = true
	}
	for _, b := range fn.Blocks {
		for _, next := range b.Successors {
			if !starts[next] {
				t.Fatalf("the block at %#x leads to %#x, which starts none", b.Start, next)
			}
		}
	}
	if lines := p.Listing(fn, nil); len(lines) != fn.Instructions {
		t.Fatalf("the listing has %d of %d instructions", len(lines), fn.Instructions)
	}
}
