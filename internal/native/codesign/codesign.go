// Package codesign reads the signature embedded in a Mach-O file, and checks
// that it matches the file. It does not decide whether the signer is trusted.
package codesign

import (
	"bytes"
	"context"
	"crypto"
	_ "crypto/sha1" // old signatures use it
	_ "crypto/sha256"
	_ "crypto/sha512"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"time"
)

// The kinds of blob, by their place in the signature.
const (
	slotDirectory       = 0
	slotRequirements    = 2
	slotEntitlements    = 5
	slotEntitlementsDER = 7
	slotAlternates      = 0x1000 // and the four after it
	slotCMS             = 0x10000
	blobHeader          = 8
	maxBlobs            = 64
)

// Outcome is the result of a check.
type Outcome string

// The outcomes.
const (
	Matches   Outcome = "matches"
	Differs   Outcome = "differs"
	Unchecked Outcome = "unchecked"
)

// Check is a comparison of the signature with what it covers.
type Check struct {
	Name    string // code, requirements, entitlements or signer
	Outcome Outcome
	Detail  string
}

// Signature is what an embedded signature says.
type Signature struct {
	Directories []Directory // the first is the one that the signer signs
	// Requirement is the designated requirement in the language of csreq, if one is stated.
	Requirement     string
	Entitlements    []byte // an XML property list, or nil
	EntitlementsDER []byte // the same as newer systems read it, rewritten as XML, or nil
	Authorities     []Certificate
	SigningTime     time.Time // the signer's own claim
	Timestamp       time.Time // a timestamp service's
	Checks          []Check
	Problems        []string
}

// Certificate is one of the chain that the signature carries, the signer's first.
type Certificate struct {
	Name, SHA256        string
	NotBefore, NotAfter time.Time
}

// Directory is a code directory: the hashes of the pages and of the other blobs.
type Directory struct {
	Identifier, Team string
	Flags            []string
	Algorithm        string
	CDHash           string

	blob []byte
	hash crypto.Hash
}

func u32(b []byte, at int) uint64 {
	if at+4 > len(b) {
		return 0
	}
	return uint64(binary.BigEndian.Uint32(b[at:]))
}

func from(b []byte, n uint64) []byte { return b[min(n, uint64(len(b))):] }

// blobAt returns the blob at an offset, or nil if it is not all there.
func blobAt(b []byte, offset uint64) []byte {
	if b = from(b, offset); u32(b, 4) >= blobHeader && u32(b, 4) <= uint64(len(b)) {
		return b[:u32(b, 4)]
	}
	return nil
}

// members returns the blobs of a superblob by their kinds, and how many cannot be read.
func members(super []byte) (blobs map[uint64][]byte, lost uint64) {
	blobs = map[uint64][]byte{}
	for i := range int(min(u32(super, 8), maxBlobs)) {
		if kind, blob := u32(super, 12+8*i), blobAt(super, u32(super, 16+8*i)); blob != nil && blobs[kind] == nil {
			blobs[kind] = blob
		}
	}
	return blobs, u32(super, 8) - uint64(len(blobs))
}

// Read reads the signature of a thin Mach-O file. The only error is that of ctx.
func Read(ctx context.Context, file, signature []byte) (*Signature, error) {
	const embeddedMagic = 0xfade0cc0
	s := &Signature{}
	if u32(signature, 0) != embeddedMagic {
		s.problem("the code signature is cut off or damaged")
		return s, nil
	}
	blobs, lost := members(signature)
	if lost > 0 {
		s.problem("%d parts of the code signature are cut off or damaged", lost)
	}
	for _, slot := range [...]uint64{slotDirectory, slotAlternates, slotAlternates + 1, slotAlternates + 2, slotAlternates + 3, slotAlternates + 4} {
		if blob := blobs[slot]; blob != nil {
			s.Directories = append(s.Directories, readDirectory(blob))
		}
	}
	s.readRequirements(blobs[slotRequirements])
	s.readEntitlements(from(blobs[slotEntitlements], blobHeader), from(blobs[slotEntitlementsDER], blobHeader))
	if len(s.Directories) == 0 {
		s.problem("the code signature has no readable code directory")
		return s, nil
	}
	s.checkAll("code", func(d *Directory) (Outcome, string) { return d.checkPages(ctx, file, uint64(len(signature))) })
	s.checkBlob("requirements", slotRequirements, blobs)
	s.checkBlob("entitlements", slotEntitlements, blobs)
	s.checkBlob("der_entitlements", slotEntitlementsDER, blobs)
	if cms := from(blobs[slotCMS], blobHeader); len(cms) > 0 {
		s.readSigner(cms)
	} else if !slices.Contains(s.Directories[0].Flags, "adhoc") {
		s.Checks = append(s.Checks, Check{"signer", Differs, "the signature is not marked ad hoc, but has no signer"})
	}
	return s, ctx.Err()
}

func (s *Signature) problem(format string, args ...any) {
	s.Problems = append(s.Problems, fmt.Sprintf(format, args...))
}

func digest(hash crypto.Hash, data []byte) []byte {
	h := hash.New()
	h.Write(data)
	return h.Sum(nil)
}

func readDirectory(blob []byte) Directory {
	const hasTeam, cdhashSize, longestName = 0x20200, 20, 1024
	text := func(offset uint64) string {
		b := from(blob, offset)
		b, _, _ = bytes.Cut(b[:min(len(b), longestName)], []byte{0})
		return string(b)
	}
	d := Directory{Identifier: text(u32(blob, 20)), blob: blob, Algorithm: "unknown"}
	if u32(blob, 8) >= hasTeam && u32(blob, 48) != 0 {
		d.Team = text(u32(blob, 48))
	}
	for bit, name := range [...]string{0: "host", "adhoc", 8: "hard", "kill", "expires", "restrict", "enforcement", "library-validation", 16: "runtime", "linker-signed"} {
		if name != "" && u32(blob, 12)>>bit&1 != 0 {
			d.Flags = append(d.Flags, name)
		}
	}
	if kind := u32(blob, 36)>>16&0xff - 1; kind < 4 {
		d.hash = [...]crypto.Hash{crypto.SHA1, crypto.SHA256, crypto.SHA256, crypto.SHA384}[kind]
		d.Algorithm = [...]string{"sha1", "sha256", "sha256-truncated", "sha384"}[kind]
		d.CDHash = hex.EncodeToString(digest(d.hash, blob)[:cdhashSize])
	}
	return d
}

// recorded returns the hash of a page or, for a negative index, of a blob. It is nil if there is none.
func (d *Directory) recorded(index int64) []byte {
	const shortest = 20
	size := int64(u32(d.blob, 36) >> 24)
	at := int64(u32(d.blob, 16)) + index*size
	if -index > int64(u32(d.blob, 24)) || size < shortest || at < 0 || at+size > int64(len(d.blob)) {
		return nil
	}
	return d.blob[at : at+size]
}

func (d *Directory) matches(index int64, data []byte) bool {
	want := d.recorded(index)
	return want != nil && bytes.HasPrefix(digest(d.hash, data), want)
}

// checkAll records the worst outcome among the directories.
func (s *Signature) checkAll(name string, check func(*Directory) (Outcome, string)) {
	result := Check{name, Unchecked, "the hash algorithm is unknown"}
	for i := range s.Directories {
		if d := &s.Directories[i]; d.hash != 0 && result.Outcome != Differs {
			result.Outcome, result.Detail = check(d)
		}
	}
	s.Checks = append(s.Checks, result)
}

func (d *Directory) checkPages(ctx context.Context, file []byte, signatureSize uint64) (Outcome, string) {
	const hasLimit64 = 0x20300
	count, limit, shift := u32(d.blob, 28), u32(d.blob, 32), u32(d.blob, 36)&0xff
	if wide := u32(d.blob, 56)<<32 | u32(d.blob, 60); u32(d.blob, 8) >= hasLimit64 && wide != 0 {
		limit = wide
	}
	page := max(limit, 1)
	if shift != 0 {
		page = 1 << min(shift, 40)
	}
	if limit > uint64(len(file)) || count != (limit+page-1)/page || count > 0 && d.recorded(int64(count-1)) == nil {
		return Differs, fmt.Sprintf("the signature has %d hashes for %d bytes, which does not fit the file", count, limit)
	}
	var changed, first uint64
	for i := uint64(0); i < count && ctx.Err() == nil; i++ {
		if !d.matches(int64(i), file[i*page:min((i+1)*page, limit)]) {
			if changed++; changed == 1 {
				first = i * page
			}
		}
	}
	if changed > 0 {
		return Differs, fmt.Sprintf("%d of %d pages changed after signing; the first is at offset %#x of the slice", changed, count, first)
	}
	if rest := uint64(len(file)) - limit; rest > signatureSize {
		return Differs, fmt.Sprintf("the signed pages are unchanged, but %d bytes after offset %#x of the slice are neither signed nor the signature", rest-signatureSize, limit)
	}
	return Matches, fmt.Sprintf("all %d pages, which hold the first %d bytes, have the recorded hashes", count, limit)
}

func (s *Signature) checkBlob(name string, slot uint64, blobs map[uint64][]byte) {
	if blobs[slot] == nil && len(bytes.Trim(s.Directories[0].recorded(-int64(slot)), "\x00")) == 0 {
		return
	}
	s.checkAll(name, func(d *Directory) (Outcome, string) {
		if d.matches(-int64(slot), blobs[slot]) {
			return Matches, "they have the recorded hash"
		}
		return Differs, "they were changed, added or removed after signing"
	})
}
