// Package image reads ELF, PE, Mach-O and raw files into one model, so that
// nothing above it asks which format it was given.
//
// Load reads only the headers. Each table is built on first use, and every
// method is safe for concurrent use. The slices returned are shared: do not
// change them. Names point into the bytes given to Load, so those must stay
// valid and unchanged for as long as a name is kept.
//
// Addresses are those of the file loaded at its preferred base. Offsets are
// those of the whole file, in a universal Mach-O too.
package image

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"rea/internal/native/lazy"
	"rea/internal/native/objc"
)

// The formats that Load reads.
const (
	ELF            = "elf"
	PE             = "pe"
	MachO          = "mach-o"
	MachOUniversal = "mach-o-universal"
	DOSMZ          = "dos-mz"
	DOSCOM         = "dos-com"
	Raw            = "raw-binary"
)

// The architectures that the engine analyses. Image.Architecture may also be
// arm, arm64_32, mips, riscv, powerpc, m68k, 6502, hexagon, or "" for any other.
const (
	X86   = "x86"
	X8664 = "x86_64"
	ARM64 = "arm64"
)

// Kind is what a file is for.
type Kind string

// The kinds of file.
const (
	Executable Kind = "executable"
	Library    Kind = "shared-library"
	Object     Kind = "relocatable-object"
	Core       Kind = "core"
	DebugInfo  Kind = "debug-info"
	Flat       Kind = "flat"
)

// Options says what a file cannot say for itself.
type Options struct {
	// Architecture picks the slice of a universal file, and is required for Raw.
	Architecture string
	// Format is Raw or DOSCOM for a file with no header, and otherwise "".
	Format string
	// Base is where a Raw image is loaded, and Entry the address at which it starts.
	Base, Entry uint64
}

// Image is a loaded file.
type Image struct {
	Data         []byte // the whole file
	Format       string
	Architecture string
	Machine      string // the processor in words, also when Architecture is ""
	PointerSize  int    // 8, 4, or 2 for DOS programs, whose code is 16-bit
	BigEndian    bool
	OS           string // linux, android, windows, macos, ios, freebsd, efi, dos, ...; "" if unknown
	Kind         Kind
	Convention   string // sysv, win64, aapcs64, apple or cdecl; "" if the engine has none for the code
	Base         uint64
	Entry        uint64
	HasEntry     bool
	// PositionIndependent means that every pointer in the file has a
	// relocation, so that a number without one is not an address.
	PositionIndependent bool
	Segments            []Segment // in the file's order
	Sections            []Section // in the file's order
	Libraries           []string
	SearchPaths         []string // rpath and runpath
	Interpreter         string
	Name                string  // what a library calls itself
	Slices              []Slice // of a universal file
	PDB                 *PDB    // set by UsePDB
	// Diagnostics says what was odd or missing in the headers.
	// AllDiagnostics covers the tables too.
	Diagnostics []string

	reader  reader
	regions []Region
	relro   []Range
	code    []CodeRange

	symbols lazy.Value[[]Symbol]
	links   lazy.Value[linkage]
	exports lazy.Value[[]Export]
	unwind  lazy.Value[[]Unwind]
	hints   lazy.Value[[]Hint]
	inCode  lazy.Value[[]Range]
	golang  lazy.Value[*GoTable]
	debug   lazy.Value[debugInfo]
	facts   lazy.Value[Facts]
	objc    lazy.Value[*objc.Metadata]

	mu    sync.Mutex
	notes []string
}

// reader is the part of each table that depends on the format. Results need not be sorted.
type reader interface {
	symbols() []Symbol
	linkage() linkage
	exports() []Export
	unwind() []Unwind
	// unwindAt reports whether it could answer without the whole table.
	unwindAt(addr uint64) (u Unwind, found, answered bool)
	landingPads(u Unwind) []LandingPad
	hints() []Hint
	dataInCode() []Range
	gotBase() uint64
	relocationType(t uint16) string
	facts(f *Facts)
}

// bare is the reader of a file with no tables; others embed it for those they lack.
type bare struct{}

func (bare) symbols() []Symbol                    { return nil }
func (bare) linkage() linkage                     { return linkage{} }
func (bare) exports() []Export                    { return nil }
func (bare) unwind() []Unwind                     { return nil }
func (bare) unwindAt(uint64) (Unwind, bool, bool) { return Unwind{}, false, false }
func (bare) landingPads(Unwind) []LandingPad      { return nil }
func (bare) hints() []Hint                        { return nil }
func (bare) dataInCode() []Range                  { return nil }
func (bare) gotBase() uint64                      { return 0 }
func (bare) facts(*Facts)                         {}
func (bare) relocationType(uint16) string         { return "" }

// FormatError says that a file cannot be loaded, and what it is.
type FormatError struct {
	Identity Identity
	// Reason is set when the format is one that Load reads, but the file is damaged.
	Reason string
}

func (e *FormatError) Error() string {
	if e.Reason != "" {
		return fmt.Sprintf("the file is %s, but %s", e.Identity.Description, e.Reason)
	}
	return fmt.Sprintf("the file is %s, not an ELF, PE, Mach-O or DOS program", e.Identity.Description)
}

// OptionError says that Options do not suit the file.
type OptionError struct {
	Option string // architecture, format, base or entry
	Reason string
}

func (e *OptionError) Error() string { return e.Reason }

// Load reads the headers of data, which it keeps and never changes. The error
// is a *FormatError or an *OptionError.
func Load(data []byte, opts Options) (*Image, error) {
	img := &Image{Data: data, reader: bare{}}
	if err := img.loadHeaders(opts); err != nil {
		return nil, err
	}
	img.Convention = img.convention()
	img.Diagnostics = slices.Clone(img.notes)
	return img, nil
}

func (img *Image) loadHeaders(opts Options) error {
	id := Identify(img.Data)
	if opts.Format != "" && opts.Format != id.Format {
		return loadFlat(img, id, opts)
	}
	img.Format = id.Format
	var err error
	switch id.Format {
	case ELF:
		err = loadELF(img)
	case DOSMZ:
		err = loadMZ(img)
	case PE:
		err = loadPE(img)
	case MachO:
		err = loadMachO(img, 0, uint64(len(img.Data)))
	case MachOUniversal:
		err = loadUniversal(img, opts.Architecture)
	default:
		return &FormatError{Identity: id}
	}
	if reason, ok := errors.AsType[damage](err); ok {
		return &FormatError{Identity: id, Reason: string(reason)}
	}
	if err == nil && opts.Architecture != "" && opts.Architecture != img.Architecture && opts.Architecture != img.Machine && len(img.Slices) == 0 {
		return &OptionError{"architecture", fmt.Sprintf("the file holds only %s code, not %q; leave the architecture out", img.Machine, opts.Architecture)}
	}
	return err
}

// damage says why a file of a known format cannot be loaded.
type damage string

func (d damage) Error() string { return string(d) }

func (img *Image) convention() string {
	switch {
	case img.PointerSize == 2:
		return ""
	case img.Architecture == X86:
		return "cdecl"
	case img.Architecture == X8664 && img.Format == PE:
		return "win64"
	case img.Architecture == X8664:
		return "sysv"
	case img.Architecture == ARM64 && (img.Format == MachO || img.Format == MachOUniversal):
		return "apple"
	case img.Architecture == ARM64:
		return "aapcs64"
	}
	return ""
}

// maxNotes bounds the diagnostics of a hostile file.
const maxNotes = 64

// note records a diagnostic, once. Text from the file is given with %q.
func (img *Image) note(format string, args ...any) {
	img.mu.Lock()
	defer img.mu.Unlock()
	if len(img.notes) > maxNotes {
		return
	}
	text := fmt.Sprintf(format, args...)
	if len(img.notes) == maxNotes {
		text = "further diagnostics are left out"
	}
	if !slices.Contains(img.notes, text) {
		img.notes = append(img.notes, text)
	}
}

// AllDiagnostics reads every table, and returns what was odd or missing in
// the headers and in them.
func (img *Image) AllDiagnostics() []string {
	img.Symbols()
	img.Relocations()
	img.Exports()
	img.Unwind()
	img.Hints()
	img.mu.Lock()
	defer img.mu.Unlock()
	all := slices.Clone(img.notes)
	slices.Sort(all[len(img.Diagnostics):])
	return all
}
