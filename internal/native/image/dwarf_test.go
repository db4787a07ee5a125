package image_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"rea/internal/native/fixture"
	"rea/internal/testenv"
)

func TestDWARFThatUnpacksTooFarIsNotUsed(t *testing.T) {
	path := fixture.Build(t, fixture.ELFx64, fixture.Sample, "-g")
	packed := t.TempDir() + "/packed"
	testenv.Run(t, "x86_64-linux-gnu-objcopy", "--compress-debug-sections=zlib", path, packed)
	small, err := os.ReadFile(packed)
	if err != nil {
		t.Fatal(err)
	}
	file, err := elf.NewFile(bytes.NewReader(small))
	if err != nil {
		t.Fatal(err)
	}
	const sizeField = 8 // in the header of a compressed section
	at := int(file.Section(".debug_abbrev").Offset) + sizeField
	for limit, data := range map[int][]byte{32 * len(small): small, 1 << 30: slices.Concat(small, make([]byte, 33<<20))} {
		if len(load(t, data).DWARFFunctions()) == 0 {
			t.Fatal("the sound file has no DWARF")
		}
		img := load(t, patched(data, at, binary.LittleEndian.AppendUint64(nil, uint64(limit)+1)...))
		functions, said := img.DWARFFunctions(), strings.Join(img.AllDiagnostics(), "\n")
		if len(functions) > 0 || !strings.Contains(said, fmt.Sprint("over the limit of ", limit)) || img.SymbolNamed("multiply") == nil {
			t.Errorf("past %d bytes: %d functions from DWARF; %s", limit, len(functions), said)
		}
	}
}
