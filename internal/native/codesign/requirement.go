package codesign

import (
	"fmt"
	"strconv"
	"strings"
)

func (s *Signature) readRequirements(set []byte) {
	const designated, expressionForm = 3, 1
	all, _ := members(set)
	blob := all[designated]
	if blob == nil {
		return
	}
	r := requirement{rest: from(blob, 12)}
	if text := r.expression(opOr, 0); r.bad || u32(blob, 8) != expressionForm || len(blob) > maxSmallBlob {
		s.problem("the designated requirement is damaged, or has a term that is not known")
	} else {
		s.Requirement = text
	}
}

// requirement reads a compiled requirement, in which each operator comes before its operands.
type requirement struct {
	rest []byte
	bad  bool
}

// The operators, numbered as in the Security framework.
const (
	opNever = iota
	opAlways
	opIdentifier
	opAppleAnchor
	opAnchorHash
	opInfoValue
	opAnd
	opOr
	opCDHash
	opNot
	opInfo
	opCertificateField
	opTrustedCertificate
	opTrustedAnchor
	opCertificateExtension
	opGenericAnchor
	opEntitlement
	opCertificatePolicy
	opNamedAnchor
	opNamedCode
	opPlatform
	opNotarized
)

func (r *requirement) take(size uint64) []byte {
	if r.bad = r.bad || size > uint64(len(r.rest)); r.bad {
		return nil
	}
	b := r.rest[:size]
	r.rest = from(r.rest, (size+3)&^3)
	return b
}

func (r *requirement) number() uint64 { return u32(r.take(4), 0) }

func (r *requirement) data() []byte { return r.take(r.number()) }

func (r *requirement) word() string {
	text := string(r.data())
	plain := strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789") == ""
	if plain && text != "" && text[0] > '9' {
		return text
	}
	return strconv.Quote(text)
}

func (r *requirement) certificate() string {
	switch index := int32(r.number()); index {
	case 0:
		return "certificate leaf"
	case -1:
		return "certificate root"
	default:
		return fmt.Sprint("certificate ", index)
	}
}

func (r *requirement) oid() string {
	b := r.data()
	return element{whole: append([]byte{6, byte(len(b))}, b...)}.oid()
}

func (r *requirement) match() string {
	const exists, absent = 0, 14
	forms := [...]string{1: " = %s", " ~ %s", " = %s*", " = *%s", " < %s", " > %s", " <= %s", " >= %s"}
	switch kind := r.number(); {
	case kind == exists:
		return " /* exists */"
	case kind == absent:
		return " absent"
	case kind < uint64(len(forms)):
		return fmt.Sprintf(forms[kind], r.word())
	}
	r.bad = true
	return ""
}

// expression reads an operand of the operator within.
func (r *requirement) expression(within uint64, depth int) string {
	const flags = 0xff << 24
	op := r.number() &^ flags
	if r.bad = r.bad || depth > maxNesting; r.bad {
		return ""
	}
	switch op {
	case opNot:
		return "! " + r.expression(op, depth+1)
	case opAnd, opOr:
		text := r.expression(op, depth+1) + [...]string{" and ", " or "}[op-opAnd] + r.expression(op, depth+1)
		if within != op && within != opOr {
			return "(" + text + ")"
		}
		return text
	}
	return r.term(op)
}

func (r *requirement) term(op uint64) string {
	switch op {
	case opNever, opAlways, opAppleAnchor, opTrustedAnchor, opGenericAnchor, opNotarized:
		return [...]string{
			opNever: "never", opAlways: "always", opAppleAnchor: "anchor apple", opTrustedAnchor: "anchor trusted",
			opGenericAnchor: "anchor apple generic", opNotarized: "notarized",
		}[op]
	case opIdentifier:
		return "identifier " + r.word()
	case opAnchorHash:
		return fmt.Sprintf(`%s = H"%x"`, r.certificate(), r.data())
	case opCDHash:
		return fmt.Sprintf(`cdhash H"%x"`, r.data())
	case opInfoValue:
		return "info[" + r.word() + "] = " + r.word()
	case opInfo:
		return "info[" + r.word() + "]" + r.match()
	case opEntitlement:
		return "entitlement[" + r.word() + "]" + r.match()
	case opCertificateField:
		return r.certificate() + "[" + string(r.data()) + "]" + r.match()
	case opCertificateExtension:
		return r.certificate() + "[field." + r.oid() + "]" + r.match()
	case opCertificatePolicy:
		return r.certificate() + "[policy." + r.oid() + "]" + r.match()
	case opTrustedCertificate:
		return r.certificate() + " trusted"
	case opNamedAnchor:
		return "anchor apple " + r.word()
	case opNamedCode:
		return "(" + r.word() + ")"
	case opPlatform:
		return fmt.Sprint("platform = ", r.number())
	}
	r.bad = true
	return ""
}
