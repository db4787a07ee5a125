package image

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"rea/internal/native/pdb"
)

// PDB identifies the program database whose names an image uses.
type PDB struct {
	ID string // its GUID and age
	// Digest is the SHA-256 of the names and addresses taken from it. It tells
	// a full PDB from the copy with public names only, which has the same ID.
	Digest string

	symbols []Symbol
}

// WantedPDB returns the path and identity of the PDB that a PE was linked with, or "".
// The path is the file's own claim: do not follow it.
func (img *Image) WantedPDB() (path, id string) {
	var f Facts
	if p, ok := img.reader.(*peFile); ok {
		p.readDebugDirectory(&f)
	}
	return f.DebugFile, f.BuildID
}

// UsePDB adds the names of the PDB that WantedPDB identifies. Call it before any table is used.
func (img *Image) UsePDB(id string, symbols []pdb.Symbol) {
	used, digest := &PDB{ID: id, symbols: make([]Symbol, 0, len(symbols))}, sha256.New()
	var row []byte
	for _, from := range symbols {
		s := Symbol{Name: from.Name, RawName: from.Name, Address: img.Base + uint64(from.RVA), Size: uint64(from.Size), Kind: Data, Source: FromPDB}
		if !img.Mapped(s.Address) {
			continue
		}
		if from.Decorated && img.Architecture == X86 {
			s.Name = undecorate(from.Name, true)
		}
		if from.Local {
			s.Binding = Local
		}
		if img.IsCode(s.Address) {
			if s.Kind = Label; from.Function {
				s.Kind = Function
			}
		}
		used.symbols = append(used.symbols, s)
		row = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(row[:0], from.RVA), from.Size)
		digest.Write(append(append(row, from.Name...), 0, byte(s.Kind)))
	}
	used.Digest = hex.EncodeToString(digest.Sum(nil))
	img.PDB = used
}

// Resources returns the memory from a PE's resource directory on, or nil.
func (img *Image) Resources() []byte {
	if p, ok := img.reader.(*peFile); ok {
		return p.table(dirResource).b
	}
	return nil
}
