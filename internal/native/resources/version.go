package resources

import (
	"errors"
	"fmt"

	"rea/internal/native/le"
)

// Version is a VS_VERSIONINFO resource. It is the file's own claim.
type Version struct {
	File, Product string // from the numbers, which the strings may contradict
	Language      string // of Strings: a language and a code page, in hexadecimal
	Strings       []Text // of the first language
}

// Text is one of a version's strings, such as CompanyName.
type Text struct{ Name, Value string }

// block is a node of the version resource.
type block struct {
	key       string
	valueSize int
	body      []byte // the value, then the children
}

func align(n int) int { return (n + 3) &^ 3 }

// blocks returns the nodes that follow one another in b.
func blocks(b []byte) (all []block) {
	const headerSize = 6
	for size := min(le.U16(b, 0), len(b)); size > headerSize; size = min(le.U16(b, 0), len(b)) {
		key, keySize := wideText(b[headerSize:size])
		all = append(all, block{key, le.U16(b, 2), b[min(align(headerSize+keySize), size):size]})
		b = b[min(align(size), len(b)):]
	}
	return all
}

func (b block) children() []block { return blocks(b.body[min(align(b.valueSize), len(b.body)):]) }

func readVersion(data []byte) (*Version, error) {
	const fixedSignature = 0xfeef04bd
	roots := blocks(data[:min(len(data), le.U16(data, 0))])
	if len(roots) == 0 || roots[0].key != "VS_VERSION_INFO" {
		return nil, errors.New("it does not start with VS_VERSION_INFO")
	}
	var v Version
	if fixed := roots[0].body; le.U32(fixed, 0) == fixedSignature {
		dotted := func(at int) string {
			return fmt.Sprintf("%d.%d.%d.%d", le.U16(fixed, at+2), le.U16(fixed, at), le.U16(fixed, at+6), le.U16(fixed, at+4))
		}
		v.File, v.Product = dotted(8), dotted(16)
	}
	for _, info := range roots[0].children() {
		if tables := info.children(); info.key == "StringFileInfo" && len(tables) > 0 && v.Strings == nil {
			v.Language = tables[0].key
			for _, entry := range tables[0].children() {
				if value, _ := wideText(entry.body); value != "" {
					v.Strings = append(v.Strings, Text{entry.key, value})
				}
			}
		}
	}
	return &v, nil
}
