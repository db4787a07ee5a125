package program

import (
	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// Range is the addresses from Start up to, but not including, End.
type Range struct{ Start, End uint64 }

// Contains reports whether addr is in r.
func (r Range) Contains(addr uint64) bool { return addr-r.Start < r.End-r.Start }

// Provenance is the reason that a function was accepted.
type Provenance uint8

// The reasons, from what the file declares to what is only inferred.
const (
	FromSymbol      Provenance = iota // a symbol or an export names it
	FromGoTable                       // Go's function table lists it
	FromUnwind                        // an unwind entry covers it
	FromStartTable                    // a table of starts lists it, such as initialisers or guard targets
	FromEntryPoint                    // the program starts there
	FromImportStub                    // it only jumps to an import
	FromCall                          // code calls it
	FromTailCall                      // another function ends by jumping to it
	FromCodePointer                   // code or data holds its address
	FromGap                           // it is well-formed code that nothing else accounts for
	FromEngine                        // another engine found it, and does not say why
)

func (p Provenance) String() string {
	return [...]string{
		"symbol", "go_table", "unwind", "start_table", "entry_point",
		"import_stub", "call", "tail_call", "code_pointer", "gap", "engine",
	}[p]
}

// Summary is a function's row in the table of functions.
type Summary struct {
	Entry uint64
	// Ranges holds the range that starts at Entry, then any cold parts in
	// address order.
	Ranges       []Range
	Instructions int
	Provenance   Provenance
	NoReturn     bool
	// Thunk is set when the function does nothing but pass control to
	// ThunkTarget: another function, or the slot of the import named Import.
	Thunk       bool
	ThunkTarget uint64
	Import      string
}

// Size returns the number of bytes in all of the function's ranges.
func (s *Summary) Size() uint64 {
	var size uint64
	for _, r := range s.Ranges {
		size += r.End - r.Start
	}
	return size
}

// Contains reports whether addr is in one of the function's ranges.
func (s *Summary) Contains(addr uint64) bool {
	for _, r := range s.Ranges {
		if r.Contains(addr) {
			return true
		}
	}
	return false
}

// Function is everything known about one function.
type Function struct {
	Summary
	Blocks   []Block  // in address order, so the entry's is not always the first
	Switches []Switch // in the order of their jumps
	// Refs holds the outgoing references in the order of their sources.
	// Jumps within the function are in Blocks instead.
	Refs []Ref
	// UnresolvedCalls holds the addresses of the calls whose target is computed at run time.
	UnresolvedCalls []uint64
	// Limitations says what the analysis of this function left out.
	Limitations []string
}

// Exit is how a block ends.
type Exit uint8

// The ways in which a block ends.
const (
	ExitFallThrough Exit = iota // into its one successor, which something else also reaches
	ExitJump                    // to its one successor
	// ExitBranch has the successors fall-through and taken, in that order. A
	// side that leaves the function is left out, and is in Block.TailCall.
	ExitBranch
	ExitSwitch // through the table of a Switch, whose distinct targets are the successors
	ExitReturn
	ExitTailCall     // to Block.TailCall, which is 0 when the target is computed at run time
	ExitNoReturnCall // with a call that does not come back
	ExitUnresolved   // with an indirect jump that may stay in the function
	ExitTrap
	ExitInvalid // before bytes that are not an instruction
)

func (e Exit) String() string {
	return [...]string{
		"fall_through", "jump", "branch", "switch", "return", "tail_call",
		"no_return_call", "unresolved_jump", "trap", "invalid",
	}[e]
}

// Block is a run of instructions that is entered only at Start. A call that
// returns does not end it.
type Block struct {
	Start, End uint64
	Last       uint64 // the address of the last instruction
	Successors []uint64
	// TailCall is where control leaves the function: code, or an import's slot.
	TailCall uint64
	Exit     Exit
	// LandingPad marks a block that the unwinder enters.
	LandingPad bool
	// Unreached marks a block to which no known path leads from the entry or a landing pad.
	Unreached bool
}

// Switch is a jump through a table.
type Switch struct {
	Jump      uint64 // the address of the indirect jump
	Table     uint64
	EntrySize uint8
	// Cases has a row for every index, also for those that go to Default.
	Cases []Case
	// Default is where the bounds check sends other values, or 0 when there is no check.
	Default uint64
	// Selector says where the index is, when a register holds it.
	Selector Selector
}

// Case is one row of a Switch.
type Case struct {
	Value  int64
	Target uint64
}

// Selector locates the index of a Switch: just before the instruction at At
// runs, the low Size bytes of register Reg hold Case.Value minus Bias. Size
// is 0 when the index is only ever in memory.
type Selector struct {
	At   uint64
	Bias int64
	Reg  ir.Reg
	Size uint8
}

// RefKind is how one address refers to another.
type RefKind uint8

// The kinds of reference. A call or tail call through an import's slot has
// the slot as its target.
const (
	RefCall RefKind = iota
	RefJump
	RefTailCall
	RefRead
	RefWrite
	RefAddress   // code takes the address
	RefPointer   // data holds the address
	RefJumpTable // code uses a jump table, or jumps through one to a case
)

func (k RefKind) String() string {
	return [...]string{"call", "jump", "tail_call", "read", "write", "address", "pointer", "jump_table"}[k]
}

// IsCall reports whether the reference is an edge of the call graph.
func (k RefKind) IsCall() bool { return k == RefCall || k == RefTailCall }

// Ref is a reference from an instruction, or from a pointer in data.
type Ref struct {
	From, To uint64
	// Length is the length that accompanies an address in languages whose
	// strings have no terminator, or 0.
	Length uint32
	Kind   RefKind
	// Indirect is set when To is the content of a register or of a slot that
	// the instruction uses, and is not written in the instruction itself.
	Indirect bool
}

// Encoding is how a string is stored.
type Encoding uint8

// The encodings. UTF-16 is little-endian.
const (
	UTF8 Encoding = iota
	UTF16
)

func (e Encoding) String() string { return [...]string{"utf-8", "utf-16le"}[e] }

// String is a piece of text in the program.
type String struct {
	Addr     uint64
	Text     string
	Size     uint32 // in bytes, without the terminator
	Encoding Encoding
	// Terminated is false for a string whose length is kept elsewhere, as in Go and Rust.
	Terminated bool
}

// Name is a named address.
type Name struct {
	Addr     uint64
	Name     string // as shown: demangled where it was mangled
	Raw      string // as in the file, or "" for a name that analysis gave
	Function bool
	Import   bool // the slot or the stub of an import
}

// Line is one instruction of a listing.
type Line struct {
	Addr  uint64
	Bytes []byte // part of the image: not to be changed
	Text  isa.Text
	// Note is what the text alone does not show: a quoted string, the target
	// of a pair of instructions, or the cases that lead here.
	Note string
}
