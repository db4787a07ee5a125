// Package artifact reads what people ship: folders, archives and packages,
// with the containers nested in them. It lists and hashes their entries, opens
// any one of them, writes them out, and compares two inventories.
package artifact

import (
	"fmt"

	"rea/internal/artifact/container"
)

// Policy says what to do when content contradicts the hash that its container declares.
type Policy string

// The policies. The zero value is Fail.
const (
	Fail              Policy = "fail"
	RecordAndContinue Policy = "record-and-continue"
)

// Options are the settings of a reading.
type Options struct {
	Policy Policy
	// Progress, if set, is called from any goroutine.
	Progress func(phase string, done, total int)
	// MaxExpandedBytes, if set, replaces the limit that depends on the input's size.
	MaxExpandedBytes int64
}

// The limits. Expanded bytes may be BaseExpandedBytes, plus ExpansionFactor times the size on disk.
const (
	MaxDepth          = 16
	MaxEntries        = container.MaxEntries
	BaseExpandedBytes = 5 << 30
	// BaseUndeclaredBytes is the lower base for bytes that no header announces, since those must be expanded to be counted.
	BaseUndeclaredBytes = 1 << 30
	ExpansionFactor     = 50
)

// LimitError is a stated limit that the input exceeds.
type LimitError = container.LimitError

// The values of Occurrence.HashStatus.
const (
	Verified    = "verified"    // hashed, and nothing declared contradicts it
	Mismatched  = "mismatched"  // hashed, and its container declares otherwise
	NotHashed   = "not-hashed"  // it has no content
	Unavailable = "unavailable" // its content cannot be read
)

// RootPath is the logical path of the artifact itself.
const RootPath = "."

// Inventory is everything in an artifact. It holds no path of this machine, so equal artifacts have equal inventories.
type Inventory struct {
	Manifest       Manifest        `json:"manifest"`
	Nodes          []Node          `json:"nodes"`
	Occurrences    []Occurrence    `json:"occurrences"`
	Edges          []Edge          `json:"edges"`
	Contradictions []Contradiction `json:"integrity_contradictions"`
	// Problems are the entries, and the parts of containers, that were not read.
	Problems    []Problem `json:"problems"`
	Coverage    Coverage  `json:"coverage"`
	Limitations []string  `json:"limitations"`
}

// Manifest identifies an inventory.
type Manifest struct {
	ID              string `json:"manifest_id"`
	RootArtifactID  string `json:"root_artifact_id"`
	RootSHA256      string `json:"root_sha256"`
	RootFormat      string `json:"root_format"`
	GraphSHA256     string `json:"graph_sha256"`
	NodeCount       int    `json:"node_count"`
	OccurrenceCount int    `json:"occurrence_count"`
	EdgeCount       int    `json:"edge_count"`
}

// Node is one content, wherever it occurs. Like those of Occurrence, its fields must stay in the order of their JSON names.
type Node struct {
	ArtifactID string `json:"artifact_id"`
	Format     string `json:"format"`
	SHA256     string `json:"sha256"`
	Size       int64  `json:"size"`
}

// Occurrence is one entry. Its fields must stay in the order of their JSON names: Evidence takes them unsorted.
type Occurrence struct {
	Format         string  `json:"artifact_format"`
	ArtifactID     *string `json:"artifact_id"`
	Class          string  `json:"artifact_kind"`
	CompressedSize *int64  `json:"compressed_size"`
	DeclaredSize   *int64  `json:"declared_size"`
	Encrypted      bool    `json:"encrypted"`
	Kind           string  `json:"entry_kind"`
	Executable     bool    `json:"executable"`
	HashStatus     string  `json:"hash_status"`
	Link           string  `json:"link_target,omitzero"`
	Path           string  `json:"logical_path"`
	ID             string  `json:"occurrence_id"`
	ParentID       *string `json:"parent_occurrence_id"`
	SHA256         string  `json:"sha256,omitzero"`
	Size           int64   `json:"size"`
	// StoredName is the name in the container, where it is unsafe or is shared with an earlier entry.
	StoredName string `json:"stored_name,omitzero"`
	Unpacked   bool   `json:"unpacked,omitzero"`
}

// Edge joins a nested container, or a universal file's slice, to what holds it.
type Edge struct {
	Child        string `json:"child_artifact_id"`
	OccurrenceID string `json:"occurrence_id"`
	Parent       string `json:"parent_artifact_id"`
	Relation     string `json:"relation"`
}

// Contradiction is content that does not have the hash that its container declares.
type Contradiction struct {
	ID             string `json:"contradiction_id"`
	OccurrenceID   string `json:"occurrence_id"`
	Path           string `json:"logical_path"`
	DeclaredSHA256 string `json:"declared_sha256,omitzero"`
	ObservedSHA256 string `json:"observed_sha256"`
	// Algorithm, Declared and Observed are set where the declaration is not a SHA-256.
	Algorithm  string `json:"algorithm,omitzero"`
	Declared   string `json:"declared_digest,omitzero"`
	Observed   string `json:"observed_digest,omitzero"`
	Trust      string `json:"trust"`
	Provenance string `json:"provenance"`
	Unpacked   bool   `json:"unpacked"`
}

// Problem is something that was not read.
type Problem struct {
	Path    string `json:"logical_path"`
	Reason  string `json:"reason" enum:"unreadable,encrypted,missing-companion,checksum,damaged-container,unsupported-container,quarantined"`
	Message string `json:"message"`
}

// Coverage says whether every entry was read.
type Coverage struct {
	Status string `json:"status" enum:"complete,partial"`
}

// IntegrityError is a contradiction under the policy Fail.
type IntegrityError struct {
	Contradiction
	Others int // how many more there are
}

// UnpackedCause explains why the hash of an unpacked ASAR entry is often wrong.
const UnpackedCause = "packaging tools commonly sign or strip native binaries in .asar.unpacked after the archive's header is written, and Electron does not check them against it"

func (e *IntegrityError) Error() string {
	text := fmt.Sprintf("%s does not have the hash that its container declares", e.Path)
	if e.Others > 0 {
		text += fmt.Sprintf(" (nor do %d more entries)", e.Others)
	}
	if e.Unpacked {
		text += ": " + UnpackedCause
	}
	return text
}

// FormatError is an artifact of which nothing can be listed.
type FormatError struct {
	Path, Format string
	// Unpacker names programs that read a format that is not read here.
	Unpacker string
	Err      error
}

func (e *FormatError) Error() string {
	if e.Unpacker != "" {
		return fmt.Sprintf("%s is %s, which rea does not read", e.Path, Describe(e.Format))
	}
	return fmt.Sprintf("%s is %s that cannot be read: %v", e.Path, Describe(e.Format), e.Err)
}

// EntryError is an entry that is needed and cannot be read.
type EntryError struct{ Problem }

func (e *EntryError) Error() string { return e.Path + ": " + e.Message }

// ChangedError is a file that changed while it was being read.
type ChangedError struct{ Path string }

func (e *ChangedError) Error() string { return e.Path + " changed while it was being read" }
