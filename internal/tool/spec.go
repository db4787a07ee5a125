// Package tool is the vocabulary that every tool shares: its declaration,
// errors, progress, addresses and pages.
package tool

// Spec declares a tool. Its arguments and result are declared by Go types.
type Spec struct {
	Name        string
	Description string
	Effects     Effects
	Needs       Need
	// Core puts the tool in the small catalog for clients that accept few.
	Core bool
}

// Need is what must be open before a tool can run. Each includes those before it.
type Need uint8

// The needs.
const (
	NeedsNothing Need = iota
	MayUseTarget      // the open target is used if there is one
	NeedsTarget       // any open file
	NeedsImage        // a native binary of any architecture
	NeedsCode         // a native binary whose instructions the provider can read
)

// Effects is everything that a tool may do, for any of its inputs.
type Effects struct {
	RecordsEvidence     bool `json:"recordsEvidence"`
	MutatesSession      bool `json:"mutatesSession"`
	MutatesAnnotations  bool `json:"mutatesAnnotations"`
	WritesFilesystem    bool `json:"writesFilesystem"`
	MayDiscardData      bool `json:"mayDiscardData"`
	ExecutesForeignCode bool `json:"executesForeignCode"`
	AccessesNetwork     bool `json:"accessesNetwork"`
	// Accumulates means that repeating a call has a further effect.
	Accumulates bool `json:"accumulates"`
}

// ReadOnly reports whether nothing changes, not even the session's ledger.
func (e Effects) ReadOnly() bool { return e == Effects{AccessesNetwork: e.AccessesNetwork} }

// Destructive reports whether data may be lost or foreign code run.
func (e Effects) Destructive() bool { return e.MayDiscardData || e.ExecutesForeignCode }

// Idempotent reports whether repeating a call changes nothing more.
func (e Effects) Idempotent() bool { return !e.Accumulates && !e.ExecutesForeignCode }

// OpenWorld reports whether the tool may reach beyond local files.
func (e Effects) OpenWorld() bool { return e.AccessesNetwork || e.ExecutesForeignCode }
