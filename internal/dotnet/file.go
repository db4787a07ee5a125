// Package dotnet reads .NET programs without running them: what kind of file
// holds them, their identity, members and IL, where they meet native code, and
// how two versions differ. Damage never stops it; Problems says what was lost.
package dotnet

import (
	"bytes"
	"errors"
	"fmt"

	md "rea/internal/dotnet/metadata"
	"rea/internal/native/image"
)

// Kind is how a file holds a .NET program.
type Kind string

// The kinds of file.
const (
	NotManaged Kind = ""
	ILOnly     Kind = "il-only"
	MixedMode  Kind = "mixed-mode"
	ReadyToRun Kind = "ready-to-run"
	Composite  Kind = "ready-to-run-composite"
	SingleFile Kind = "single-file-bundle"
	NativeAOT  Kind = "native-aot"
	AppHost    Kind = "app-host"
	Damaged    Kind = "damaged"
)

// HasIL reports whether files of the kind hold metadata and IL.
func (k Kind) HasIL() bool {
	return k == ILOnly || k == MixedMode || k == ReadyToRun || k == SingleFile
}

// The flags of the CLI header.
const (
	flagILOnly      = 1
	flag32Required  = 2
	flagSigned      = 8
	flagNativeEntry = 0x10
	flag32Preferred = 0x20000
)

// header is the CLI header of a PE file (II.25.3.3).
type header struct {
	machine                               uint16
	flags, entry                          uint32
	metadata, resources, fixups, compiled directory
}

type directory struct{ rva, size uint32 }

func readDirectory(r *md.Reader) directory { return directory{r.U32(), r.U32()} }

func at(img *image.Image, rva uint32) []byte {
	if rva == 0 {
		return nil
	}
	return img.Bytes(img.Base + uint64(rva))
}

// readHeader does not heed the count of directories, which obfuscators lower and the runtime ignores.
func readHeader(img *image.Image) (h header, ok bool) {
	if img.Format != image.PE {
		return h, false
	}
	dos, pe := md.Reader{Rest: img.Data}, md.Reader{Rest: img.Data}
	dos.Bytes(0x3c)
	pe.Bytes(dos.Uint(4) + 4)
	h.machine = uint16(pe.Uint(2))
	pe.Bytes(14)
	size := pe.Uint(2)
	pe.Bytes(2)
	optional := md.Reader{Rest: pe.Bytes(size)}
	optional.Bytes(uint64(80 + 4*img.PointerSize + 14*8))
	place := readDirectory(&optional)
	r := md.Reader{Rest: at(img, place.rva)}
	r.Bytes(8)
	h.metadata, h.flags, h.entry, h.resources = readDirectory(&r), r.U32(), r.U32(), readDirectory(&r)
	r.Bytes(16)
	h.fixups = readDirectory(&r)
	r.Bytes(8)
	h.compiled = readDirectory(&r)
	return h, place.rva != 0
}

// Recognise says how img holds a .NET program, and what shows it.
func Recognise(img *image.Image) (kind Kind, reason string) {
	if h, ok := readHeader(img); ok {
		switch {
		case !bytes.HasPrefix(at(img, h.metadata.rva), []byte("BSJB")):
			return Damaged, "it points to a CLI header, but that leads to no metadata: it is cut short, packed or damaged"
		case bytes.HasPrefix(at(img, h.compiled.rva), []byte("RTR\x00")):
			return ReadyToRun, "its CLI header leads to a ReadyToRun header: it holds IL, and machine code compiled from that"
		case h.flags&flagILOnly == 0:
			return MixedMode, "its CLI header lacks the ILONLY flag: it may hold native code beside its IL"
		}
		return ILOnly, "it has a CLI header, and its code is IL"
	}
	for _, export := range img.Exports() {
		switch export.Name {
		case "DotNetRuntimeDebugHeader":
			return NativeAOT, "it exports DotNetRuntimeDebugHeader"
		case "RTR_HEADER":
			return Composite, "it exports RTR_HEADER"
		}
	}
	if section := img.Section(".managed", "__managedcode", ".managedcode"); section != nil {
		return NativeAOT, "it has the section " + section.Name
	}
	switch offset, found := findBundle(img); {
	case found && offset != 0:
		return SingleFile, fmt.Sprintf("its bundle marker leads to a manifest at offset %#x", offset)
	case found:
		return AppHost, "it has the launcher's bundle marker, and no bundle"
	}
	return NotManaged, ""
}

// File is a file that holds a .NET program.
type File struct {
	Kind   Kind
	Reason string
	// Bundle is set for a SingleFile.
	Bundle *Bundle
	// Assembly is the file itself, or the chosen entry of its bundle. When it is nil, Missing says why.
	Assembly *Assembly
	Missing  error
}

// ErrNotManaged is returned for a file that has nothing to do with .NET.
var ErrNotManaged = errors.New("it has no CLI header, bundle or NativeAOT runtime")

// ErrNoEntry is returned when the assembly that was asked for is not in the file.
var ErrNoEntry = errors.New("no such assembly")

// Open reads img. In a bundle it reads the assembly called entry, or without one the program's own.
func Open(img *image.Image, entry string) (*File, error) {
	f := &File{}
	switch f.Kind, f.Reason = Recognise(img); {
	case f.Kind == NotManaged:
		return nil, ErrNotManaged
	case f.Kind == SingleFile:
		f.Bundle = readBundle(img)
		if f.Assembly, f.Missing = f.Bundle.open(img.Data, entry); entry != "" && errors.Is(f.Missing, ErrNoEntry) {
			return nil, f.Missing
		}
	case entry != "":
		return nil, fmt.Errorf("%w: the file is not a single-file bundle", ErrNoEntry)
	case f.Kind == NativeAOT:
		f.Missing = errors.New("NativeAOT compiles a program to machine code, and keeps no IL or ECMA-335 metadata")
	case f.Kind == AppHost:
		f.Missing = errors.New("it is only a launcher; the program is the .dll of the same name beside it")
	case f.Kind == Composite:
		f.Missing = errors.New("it holds the machine code of several assemblies, whose IL is in their own files")
	default:
		f.Assembly, f.Missing = load(img)
	}
	return f, nil
}
