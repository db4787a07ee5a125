package artifact

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/artifact/container"
)

// Inventory lists and hashes every entry, in nested containers too.
func (r *Root) Inventory(ctx context.Context) (*Inventory, error) {
	inventory, _, err := r.inventory(r.newScan(ctx, r.options))
	return inventory, err
}

// inventory also returns the nodes, in the order of the occurrences.
func (r *Root) inventory(s *scan) (*Inventory, []*node, error) {
	if len(r.Contradictions) > 0 && r.reader != "" {
		return nil, nil, &EntryError{Problem{r.Member, "quarantined", "it contradicts its declared hash, so it is not opened as a container"}}
	}
	top, err := s.run()
	if err != nil {
		return nil, nil, err
	}
	nodes := flatten(top, make([]*node, 0, s.entries.Load()+1))
	slices.SortStableFunc(nodes[1:], func(a, b *node) int { return strings.Compare(a.path, b.path) })
	b := builder{rootID: artifactID(top.sha256), policy: s.Policy, matters: s.matters, ids: map[*node]*string{}, known: make(map[string]*string, len(nodes))}
	b.Occurrences, b.Contradictions = make([]Occurrence, 0, len(nodes)), slices.Clone(r.Contradictions)
	for i, n := range nodes {
		// Only a folder whose name ends in "!" can give two entries one path.
		for count := 2; i > 0 && n.path == nodes[i-1].path; count++ {
			n.path, n.bent = numbered(n.path, count), true
		}
		b.add(n)
	}
	if s.Policy != RecordAndContinue && len(b.Contradictions) > 0 {
		return nil, nil, &IntegrityError{b.Contradictions[0], len(b.Contradictions) - 1}
	}
	b.finish(top)
	return &b.Inventory, nodes, nil
}

func flatten(n *node, nodes []*node) []*node {
	nodes = append(nodes, n)
	for _, child := range n.children {
		nodes = flatten(child, nodes)
	}
	return nodes
}

// digestOf hashes an object of strings in its RFC 8785 form. The names must be given in order.
func digestOf(pairs ...string) string {
	var buffer [256]byte
	text := append(buffer[:0], '{')
	for i, part := range pairs {
		text, _ = jsontext.AppendQuote(text, part) // invalid UTF-8 is replaced
		text = append(text, ":,"[i%2])
	}
	text[len(text)-1] = '}'
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

func artifactID(sha256 string) string { return "art_" + digestOf("sha256", sha256) }

type builder struct {
	Inventory
	rootID  string
	policy  Policy
	matters func(*node) bool
	ids     map[*node]*string  // of the containers' occurrences
	known   map[string]*string // artifact ids, by digest
	bent    int
}

func (b *builder) add(n *node) {
	e := n.entry
	o := Occurrence{
		Format: cmp.Or(n.format, "unknown"), Class: classOf(n), Kind: string(e.Kind), Path: n.path, ParentID: b.ids[n.parent], Link: e.Link,
		Encrypted: e.Encrypted, Executable: e.Executable && n.hasContent(), HashStatus: NotHashed, Unpacked: e.Unpacked, SHA256: n.sha256,
		ID: "occ_" + digestOf("entry_kind", string(e.Kind), "logical_path", n.path, "root_artifact_id", b.rootID),
	}
	if len(n.children) > 0 {
		b.ids[n] = new(o.ID)
	}
	if n.bent {
		o.StoredName = e.Name
		b.bent++
	}
	if e.Kind == container.Directory {
		o.Format, o.Class = Directory, "container"
	}
	if n.hasContent() {
		if o.HashStatus = Unavailable; e.Size >= 0 {
			o.DeclaredSize = new(min(e.Size, 1<<53)) // the most that JSON holds exactly
		}
		if e.CompressedSize > 0 {
			o.CompressedSize = new(min(e.CompressedSize, 1<<53))
		}
	}
	if n.sha256 != "" {
		b.addContent(n, &o)
	}
	b.Problems = append(b.Problems, n.problems...)
	b.Occurrences = append(b.Occurrences, o)
}

func (n *node) hasContent() bool {
	return n.entry.Kind == container.File || n.entry.Kind == container.Slice
}

func (b *builder) addContent(n *node, o *Occurrence) {
	if o.ArtifactID = b.known[n.sha256]; o.ArtifactID == nil {
		o.ArtifactID = new(artifactID(n.sha256))
		b.known[n.sha256] = o.ArtifactID
		b.Nodes = append(b.Nodes, Node{*o.ArtifactID, o.Format, n.sha256, n.size})
	}
	o.HashStatus, o.Size = Verified, n.size
	if n.parent != nil && (len(n.children) > 0 || n.entry.Kind == container.Slice) {
		relation := "contains"
		if n.entry.Kind == container.Slice {
			relation = "slice-of"
		}
		b.Edges = append(b.Edges, Edge{*o.ArtifactID, o.ID, artifactID(n.parent.sha256), relation})
	}
	if n.observed == "" {
		return
	}
	if o.HashStatus = Mismatched; b.matters != nil && !b.matters(n) {
		return
	}
	// A CRC guards against accident and vouches for nothing, and Java runs a
	// jar whose CRCs are wrong. So it closes only its own entry.
	if declared := n.entry.Declared; declared.Algorithm == "crc32" && b.policy != RecordAndContinue {
		n.problem("checksum", fmt.Errorf("its CRC-32 is %s, and its container declares %s", n.observed, declared.Hex))
		return
	}
	b.Contradictions = append(b.Contradictions, n.contradiction(o.ID, n.parent.format))
}

func (n *node) contradiction(occurrenceID, containerFormat string) Contradiction {
	declared := n.entry.Declared
	c := Contradiction{
		ID:           "ic_" + digestOf("declared", declared.Hex, "logical_path", n.path, "observed_sha256", n.sha256, "occurrence_id", occurrenceID),
		OccurrenceID: occurrenceID, Path: n.path, ObservedSHA256: n.sha256, Unpacked: n.entry.Unpacked,
		Trust: "observed-untrusted", Provenance: containerFormat + " header",
	}
	if declared.Algorithm == "sha256" {
		c.DeclaredSHA256 = declared.Hex
	} else {
		c.Algorithm, c.Declared, c.Observed = declared.Algorithm, declared.Hex, n.observed
	}
	return c
}

func (b *builder) finish(top *node) {
	digest := sha256.New()
	var row []byte
	for _, o := range b.Occurrences {
		row = row[:0]
		for _, field := range [...]string{o.ID, o.SHA256, o.HashStatus, strconv.FormatBool(o.Executable), o.Link} {
			row = append(append(row, field...), 0)
		}
		digest.Write(row)
	}
	graph := hex.EncodeToString(digest.Sum(nil))
	b.Manifest = Manifest{
		ID: "agm_" + digestOf("graph_sha256", graph, "root_artifact_id", b.rootID), GraphSHA256: graph,
		RootArtifactID: b.rootID, RootSHA256: top.sha256, RootFormat: top.format,
		NodeCount: len(b.Nodes), OccurrenceCount: len(b.Occurrences), EdgeCount: len(b.Edges),
	}
	b.Coverage.Status = "complete"
	if len(b.Problems) > 0 {
		first := b.Problems[0]
		b.limit("Problems left parts unread (%d in all), first %.200s: %.200s", len(b.Problems), first.Path, first.Message)
	}
	if len(b.Contradictions) > 0 {
		b.limit("Entries that contradict their declared hashes (%d) are recorded as observed, and are not trusted.", len(b.Contradictions))
	}
	if slices.ContainsFunc(b.Contradictions, func(c Contradiction) bool { return c.Unpacked }) {
		b.limit("Some are unpacked: %s.", UnpackedCause)
	}
	if b.bent > 0 {
		b.Limitations = append(b.Limitations, fmt.Sprintf("Entries whose names are unsafe or repeated (%d) are listed under other paths; stored_name has the original.", b.bent))
	}
}

func (b *builder) limit(format string, args ...any) {
	b.Coverage.Status = "partial"
	b.Limitations = append(b.Limitations, fmt.Sprintf(format, args...))
}
