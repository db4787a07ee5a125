package artifact

import (
	"fmt"
	"slices"
	"strings"

	"rea/internal/artifact/container"
)

// The classes of a Change.
const (
	Unchanged    = "unchanged"
	Added        = "added"
	Removed      = "removed"
	Changed      = "changed"
	Unknown      = "unknown"
	Contradicted = "contradiction"
)

// Comparison is the difference between two inventories, entry by entry.
type Comparison struct {
	Status          string `json:"status" enum:"unchanged,changed,unknown,contradiction"`
	LeftManifestID  string `json:"left_manifest_id"`
	RightManifestID string `json:"right_manifest_id"`
	// Identical means that the two are the same bytes, and not only the same entries.
	Identical   bool     `json:"identical"`
	Summary     Tally    `json:"summary"`
	Changes     []Change `json:"changes"`
	Limitations []string `json:"limitations"`
}

// Tally counts the entries of each class.
type Tally struct {
	Unchanged     int `json:"unchanged"`
	Added         int `json:"added"`
	Removed       int `json:"removed"`
	Changed       int `json:"changed"`
	Unknown       int `json:"unknown"`
	Contradiction int `json:"contradiction"`
}

// Change is an entry that is not known to be unchanged.
type Change struct {
	Class string `json:"classification" enum:"added,removed,changed,unknown,contradiction"`
	Path  string `json:"logical_path"`
	// Dimensions say what differs.
	Dimensions []string `json:"dimensions,omitzero"`
	Left       *Side    `json:"left"`
	Right      *Side    `json:"right"`
	// MovedFrom is the removed entry that had the content of an added one.
	MovedFrom string `json:"moved_from,omitzero"`
}

// Side is an entry as one of the two artifacts has it.
type Side struct {
	OccurrenceID string `json:"occurrence_id"`
	Kind         string `json:"entry_kind"`
	SHA256       string `json:"sha256,omitzero"`
	Size         int64  `json:"size"`
	Link         string `json:"link_target,omitzero"`
}

// listing is an inventory by path.
type listing struct {
	entries map[string]*Occurrence
	// opaque are the containers and folders whose entries are not all known.
	opaque map[string]bool
}

func listingOf(inventory *Inventory) listing {
	l := listing{make(map[string]*Occurrence, len(inventory.Occurrences)), map[string]bool{}}
	for _, p := range inventory.Problems {
		l.opaque[p.Path] = true
	}
	for i := range inventory.Occurrences {
		o := &inventory.Occurrences[i]
		// Packers differ on whether they list folders, and the root differs whenever anything does.
		if o.Kind != string(container.Directory) && (o.Path != RootPath || o.Class != "container") {
			l.entries[o.Path] = o
		}
		if o.HashStatus == Mismatched || o.HashStatus == Unavailable {
			l.opaque[o.Path] = true
		}
	}
	return l
}

// mayHide reports whether an entry at name could be there and not be listed.
func (l listing) mayHide(name string) bool {
	for i := range len(name) {
		if name[i] == '/' && (l.opaque[name[:i]] || l.opaque[strings.TrimSuffix(name[:i], "!")]) {
			return true
		}
	}
	return l.opaque[RootPath]
}

// Compare matches entries by logical path. What was not read, or is contradicted, is never unchanged.
func Compare(left, right *Inventory) *Comparison {
	l, r := listingOf(left), listingOf(right)
	c := &Comparison{LeftManifestID: left.Manifest.ID, RightManifestID: right.Manifest.ID}
	c.Identical = left.Manifest.RootSHA256 == right.Manifest.RootSHA256
	for name, before := range l.entries {
		c.add(classify(name, before, r.entries[name], r))
	}
	for name, after := range r.entries {
		if l.entries[name] == nil {
			c.add(classify(name, nil, after, l))
		}
	}
	slices.SortFunc(c.Changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	c.findMoves()
	for i, inventory := range [...]*Inventory{left, right} {
		if inventory.Coverage.Status != "complete" {
			c.Limitations = append(c.Limitations, fmt.Sprintf("The %s inventory is partial; what it could not read is unknown, and not absent.", [...]string{"left", "right"}[i]))
		}
	}
	switch t := c.Summary; {
	case t.Contradiction > 0:
		c.Status = Contradicted
	case t.Added+t.Removed+t.Changed > 0:
		c.Status = Changed
	case t.Unknown > 0, len(c.Limitations) > 0 && !c.Identical:
		c.Status = Unknown
	default:
		if c.Status = Unchanged; !c.Identical {
			c.Limitations = append(c.Limitations, "The entries are the same, and the packaging differs: its format, order, times, headers or empty folders.")
		}
	}
	return c
}

// classify judges an entry. If one side lacks it, other is that side.
func classify(name string, before, after *Occurrence, other listing) Change {
	change := Change{Path: name, Left: sideOf(before), Right: sideOf(after)}
	either := func(status string) bool {
		return before != nil && before.HashStatus == status || after != nil && after.HashStatus == status
	}
	switch oneSided := before == nil || after == nil; {
	case either(Mismatched):
		change.Class = Contradicted
	case oneSided && other.mayHide(name), !oneSided && either(Unavailable):
		change.Class = Unknown
	case before == nil:
		change.Class = Added
	case after == nil:
		change.Class = Removed
	default:
		if change.Class, change.Dimensions = Changed, differences(before, after); change.Dimensions == nil {
			change.Class = Unchanged
		}
	}
	return change
}

func differences(a, b *Occurrence) (dimensions []string) {
	note := func(differs bool, name string) {
		if differs {
			dimensions = append(dimensions, name)
		}
	}
	note(a.Kind != b.Kind, "entry_kind")
	note((a.ArtifactID == nil) != (b.ArtifactID == nil) || a.ArtifactID != nil && *a.ArtifactID != *b.ArtifactID, "content")
	note(a.Executable != b.Executable, "executable")
	note(a.Link != b.Link, "link_target")
	return dimensions
}

func sideOf(o *Occurrence) *Side {
	if o == nil {
		return nil
	}
	return &Side{o.ID, o.Kind, o.SHA256, o.Size, o.Link}
}

func (c *Comparison) add(change Change) {
	switch t := &c.Summary; change.Class {
	case Unchanged:
		t.Unchanged++
		return
	case Added:
		t.Added++
	case Removed:
		t.Removed++
	case Changed:
		t.Changed++
	case Unknown:
		t.Unknown++
	case Contradicted:
		t.Contradiction++
	}
	c.Changes = append(c.Changes, change)
}

func (c *Comparison) findMoves() {
	gone := map[string][]string{}
	for _, change := range c.Changes {
		if change.Class == Removed && change.Left.Size > 0 {
			gone[change.Left.SHA256] = append(gone[change.Left.SHA256], change.Path)
		}
	}
	for i, change := range c.Changes {
		if change.Class == Added && len(gone[change.Right.SHA256]) > 0 {
			paths := gone[change.Right.SHA256]
			c.Changes[i].MovedFrom, gone[change.Right.SHA256] = paths[0], paths[1:]
		}
	}
}
