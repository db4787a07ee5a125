package codesign

import (
	"encoding/asn1"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"strings"
)

// maxNesting bounds ASN.1 values, and requirements, within one another.
const maxNesting = 32

// element is an ASN.1 value. Apple writes BER with indefinite lengths, which encoding/asn1 refuses.
type element struct {
	tag            byte
	whole, content []byte
}

// parseElement returns the value that b starts with. Its whole is nil if there is none.
func parseElement(b []byte, depth int) element {
	if len(b) < 2 || depth > maxNesting {
		return element{}
	}
	start, size := 2, uint64(b[1])
	switch {
	case size == 0x80:
		end := start
		for end+2 <= len(b) && (b[end] != 0 || b[end+1] != 0) {
			child := parseElement(b[end:], depth+1)
			if child.whole == nil {
				return element{}
			}
			end += len(child.whole)
		}
		return element{b[0], b[:min(end+2, len(b))], b[start:end]}
	case size > 0x80:
		if start, size = start+int(size&0x7f), 0; start > min(len(b), 6) {
			return element{}
		}
		for _, c := range b[2:start] {
			size = size<<8 | uint64(c)
		}
	}
	if size > uint64(len(b)-start) {
		return element{}
	}
	return element{b[0], b[:start+int(size)], b[start : start+int(size)]}
}

func (e element) children() (all []element) {
	for child := parseElement(e.content, 0); child.whole != nil; child = parseElement(e.content, 0) {
		all, e.content = append(all, child), e.content[len(child.whole):]
	}
	return all
}

// at goes down by the index of a child at each level.
func (e element) at(path ...int) element {
	for _, i := range path {
		children := e.children()
		if i >= len(children) {
			return element{}
		}
		e = children[i]
	}
	return e
}

// tagged returns the first child with a tag.
func (e element) tagged(tag byte) element {
	for _, child := range e.children() {
		if child.tag == tag {
			return child
		}
	}
	return element{}
}

func (e element) oid() string {
	var oid asn1.ObjectIdentifier
	if _, err := asn1.Unmarshal(e.whole, &oid); err != nil {
		return ""
	}
	return oid.String()
}

// The tags that are met.
const (
	tagBoolean    = 0x01
	tagInteger    = 0x02
	tagOctets     = 0x04
	tagText       = 0x0c
	tagSequence   = 0x30
	tagSet        = 0x31
	tagVersioned  = 0x70
	tagFirst      = 0xa0
	tagSecond     = 0xa1
	tagDictionary = 0xb0
)

// maxSmallBlob bounds the entitlements, requirements and certificates.
const maxSmallBlob = 1 << 20

func (s *Signature) readEntitlements(text, der []byte) {
	if len(text) > 0 {
		s.Entitlements = text
	}
	if len(der) == 0 {
		return
	}
	root := parseElement(der[:min(len(der), maxSmallBlob)], 0)
	if root.tag == tagVersioned {
		root = root.at(1)
	}
	var out strings.Builder
	if root.writePlist(&out, 0) {
		s.EntitlementsDER = []byte(out.String())
	} else {
		s.problem("the entitlements in DER cannot be read")
	}
}

// writePlist rewrites entitlements as XML, and reports whether it could.
func (e element) writePlist(out *strings.Builder, depth int) bool {
	wrap := func(name string, inside func() bool) bool {
		out.WriteString("<" + name + ">")
		defer out.WriteString("</" + name + ">")
		return depth < maxNesting && inside()
	}
	text := func(name string, b []byte) bool {
		return wrap(name, func() bool { return xml.EscapeText(out, b) == nil })
	}
	each := func(name string, write func(element) bool) bool {
		return wrap(name, func() bool {
			size := 0
			for _, child := range e.children() {
				if size += len(child.whole); !write(child) {
					return false
				}
			}
			return size == len(e.content)
		})
	}
	switch e.tag {
	case tagBoolean:
		return len(e.content) == 1 && text(fmt.Sprint(e.content[0] != 0), nil)
	case tagInteger:
		var n int64
		_, err := asn1.Unmarshal(e.whole, &n)
		return err == nil && text("integer", fmt.Append(nil, n))
	case tagText:
		return text("string", e.content)
	case tagOctets:
		return text("data", base64.StdEncoding.AppendEncode(nil, e.content))
	case tagSequence:
		return each("array", func(item element) bool { return item.writePlist(out, depth+1) })
	case tagSet, tagDictionary:
		return each("dict", func(pair element) bool { return text("key", pair.at(0).content) && pair.at(1).writePlist(out, depth+1) })
	}
	return false
}
