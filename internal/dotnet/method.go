package dotnet

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"rea/internal/dotnet/il"
	md "rea/internal/dotnet/metadata"
)

const unreadableBodies = "methods whose IL cannot be read in full"

// body returns a method's IL, which is empty for one that has none.
func (a *Assembly) body(t Token) (body il.Body, err error) {
	rva := a.meta.Number(t, md.MethodRVA)
	if rva == 0 || a.meta.Number(t, md.MethodImplFlags)&methodCodeType != 0 {
		return body, nil
	}
	if a.budget > 0 {
		body, err = il.Parse(at(a.img, rva), rva)
	}
	if !a.spend(4*len(body.Code) + 64*len(body.Handlers)) {
		body, err = il.Body{}, errors.New("reading stopped before it")
	}
	if err != nil {
		a.note(unreadableBodies, t)
	}
	return body, err
}

// Listing is a method's body as text.
type Listing struct {
	MaxStack                       int
	Locals, Handlers, Instructions []string
}

// Disassemble lists a method's IL, with tokens and strings resolved.
func (a *Assembly) Disassemble(t Token) Listing {
	body, _ := a.body(t) // Member and Problems report the error
	l := lister{a, t, a.scopeOf(t), func(offset int64) string { return fmt.Sprintf("IL_%04x", offset) }}
	listing := Listing{MaxStack: body.MaxStack, Locals: l.locals(body), Handlers: l.handlers(body)}
	for in := range body.Instructions() {
		line := l.label(int64(in.Offset)) + ": " + l.instruction(in)
		if name := l.argumentName(in); name != "" {
			line += "  // " + name
		} else if in.Operand == il.AnyToken || in.Name == "ldsflda" {
			line += dataComment(a.fieldData(in.Token()))
		}
		listing.Instructions = append(listing.Instructions, line)
	}
	return listing
}

// dataComment shows the start of the bytes that an array or span is filled from.
func dataComment(data []byte) string {
	const shown = 64
	switch {
	case len(data) == 0:
		return ""
	case len(data) > shown:
		return fmt.Sprintf("  // %x… (%d bytes)", data[:shown], len(data))
	}
	return fmt.Sprintf("  // %x", data)
}

// lister spells the parts of one method's body.
type lister struct {
	*Assembly
	method Token
	scope  scope
	label  func(offset int64) string
}

func (l lister) locals(body il.Body) (all []string) {
	if body.Locals == 0 {
		return nil
	}
	r := l.signature(body.Locals)
	if body.Locals.Table() != md.StandAloneSig || !r.Skip(signatureLocals) {
		l.note(unreadableBodies, l.method)
		return []string{"<unreadable " + body.Locals.String() + ">"}
	}
	for i, count := uint32(0), r.Compressed(); i < count && !r.Failed; i++ {
		all = append(all, l.spell(body.Locals, l.scope, func(s *speller) {
			if s.element(&r); s.failed {
				r.Fail()
			}
		})+" V_"+strconv.Itoa(int(i)))
	}
	return all
}

func (l lister) handlers(body il.Body) (all []string) {
	for _, h := range body.Handlers {
		kind := fmt.Sprintf("kind %#x", h.Kind)
		switch h.Kind {
		case il.Catch:
			kind = "catch " + l.describe(Token(h.Extra), l.scope)
		case il.Filter:
			kind = "filter " + l.label(int64(h.Extra))
		case il.Finally:
			kind = "finally"
		case il.Fault:
			kind = "fault"
		}
		all = append(all, fmt.Sprintf(".try %s to %s %s handler %s to %s", l.label(h.TryStart), l.label(h.TryEnd), kind, l.label(h.Start), l.label(h.End)))
	}
	return all
}

func (l lister) instruction(in il.Instruction) string {
	switch {
	case in.Name == "":
		l.note(unreadableBodies, l.method)
		return fmt.Sprintf(".emitbyte %#02x", in.Value)
	case in.Operand == il.None:
		return in.Name
	}
	return in.Name + " " + l.operand(in)
}

func (l lister) operand(in il.Instruction) string {
	switch in.Operand {
	case il.Float32:
		return float(uint64(in.Value), 32)
	case il.Float64:
		return float(uint64(in.Value), 64)
	case il.Local8, il.Local16:
		return "V_" + strconv.FormatInt(in.Value, 10)
	case il.Branch8, il.Branch32:
		return l.label(in.Value)
	case il.Switch:
		var labels []string
		for _, target := range in.Targets() {
			labels = append(labels, l.label(target))
		}
		return "(" + strings.Join(labels, ", ") + ")"
	case il.String:
		return l.quotedLiteral(in.Token())
	case il.Signature, il.Method, il.Field, il.Type, il.AnyToken:
		return l.describe(in.Token(), l.scope)
	}
	return strconv.FormatInt(in.Value, 10)
}

// argumentName returns the name of the parameter that an instruction uses, or "".
func (l lister) argumentName(in il.Instruction) string {
	index := uint32(in.Value)
	if in.Operand == il.None && strings.HasPrefix(in.Name, "ldarg.") {
		index = uint32(in.Name[len("ldarg.")] - '0')
	} else if in.Operand != il.Arg8 && in.Operand != il.Arg16 {
		return ""
	}
	if r := l.signature(l.method); r.Byte()&signatureInstance == 0 {
		index++
	} else if index == 0 {
		return "this"
	}
	if row := l.parameter(l.method, index); row != 0 {
		return l.text(row, md.ParamName)
	}
	return ""
}

// FindMethods returns the methods that a token or a name stands for. A name is
// any tail of Namespace.Type::Name(parameters), with or without the parameters,
// and may have dots for :: and /. The closest kind of match wins.
func (a *Assembly) FindMethods(query string) []Token {
	var token Token
	if query = strings.TrimSpace(query); token.UnmarshalText([]byte(query)) == nil && token.Table() == md.MethodDef && a.meta.Has(token) {
		return []Token{token}
	}
	name, parameters, hasParameters := strings.Cut(query, "(")
	name, parameters = dotted(name), "("+strings.ReplaceAll(parameters, " ", "")
	var ranks [3][]Token
	for t := range a.meta.Rows(md.MethodDef) {
		rank := tailRank(dotted(a.FullName(t)), name)
		if rank >= 0 && (!hasParameters || strings.EqualFold(strings.ReplaceAll(a.parameterTypes(t, a.scopeOf(t)), " ", ""), parameters)) {
			ranks[rank] = append(ranks[rank], t)
		}
	}
	for _, found := range ranks {
		if found != nil {
			return found
		}
	}
	return nil
}

// tailRank is 0 for the whole name, 1 for a tail, 2 for one in another case, and otherwise -1.
func tailRank(name, tail string) int {
	start := len(name) - len(tail)
	switch {
	case start < 0 || start > 0 && name[start-1] != '.' && !strings.HasPrefix(tail, "."):
	case name[start:] == tail:
		return min(start, 1)
	case strings.EqualFold(name[start:], tail):
		return 2
	}
	return -1
}

// dotted gives the form of a name that people type: dots between its parts, and no `1 after a generic type.
func dotted(name string) string {
	out := make([]byte, 0, len(name))
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case c == '`':
			for i+1 < len(name) && name[i+1] >= '0' && name[i+1] <= '9' {
				i++
			}
		case strings.HasPrefix(name[i:], "::"):
			out, i = append(out, '.'), i+1
		case c == '/' || c == '+':
			out = append(out, '.')
		default:
			out = append(out, c)
		}
	}
	return string(out)
}
