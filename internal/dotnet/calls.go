package dotnet

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"rea/internal/dotnet/il"
	md "rea/internal/dotnet/metadata"
)

// References yields the instructions of a method that hold a token.
func (a *Assembly) References(method Token) iter.Seq[il.Instruction] {
	return func(yield func(il.Instruction) bool) {
		body, _ := a.body(method) // Problems reports the error
		for in := range body.Instructions() {
			if in.Name == "" {
				a.note(unreadableBodies, method)
			} else if in.Operand >= il.String && !yield(in) {
				return
			}
		}
	}
}

// eachReference visits the references of every method.
func (a *Assembly) eachReference(ctx context.Context, visit func(method Token, in il.Instruction)) error {
	for method := range a.meta.Rows(md.MethodDef) {
		if ctx.Err() != nil {
			break
		}
		for in := range a.References(method) {
			visit(method, in)
		}
	}
	return ctx.Err()
}

// Call is a method at the other end of a call, or of a delegate being made.
type Call struct {
	Token    Token  `json:"token"`
	Name     string `json:"name"`
	Assembly string `json:"assembly,omitzero" doc:"Set when it is another one."`
	Opcode   string `json:"opcode"`
	At       string `json:"at" doc:"The first such instruction, in the caller."`
	Count    int    `json:"count"`
	Through  string `json:"through,omitzero" doc:"The virtual or interface method that is called; the call may go to another override."`
}

// calls gathers sites by the method at their other end.
type calls struct {
	list  []Call
	index map[[2]Token]int
}

func (c *calls) add(a *Assembly, other, through Token, in il.Instruction) {
	if i, ok := c.index[[2]Token{other, through}]; ok {
		c.list[i].Count++
		return
	}
	if c.index == nil {
		c.index = map[[2]Token]int{}
	}
	call := Call{Token: other, Name: a.Label(other), Assembly: a.Origin(other), Opcode: in.Name, At: fmt.Sprintf("IL_%04x", in.Offset), Count: 1}
	if through != 0 {
		call.Through = a.FullName(through)
	}
	c.index[[2]Token{other, through}], c.list = len(c.list), append(c.list, call)
}

// Callees lists the methods that a method calls, in the order it first does.
func (a *Assembly) Callees(method Token) []Call {
	var found calls
	for in := range a.References(method) {
		if in.Operand == il.Method {
			found.add(a, a.Definition(in.Token()), 0, in)
		}
	}
	return found.list
}

// Callers lists the methods of this module that call a method, and after them
// those that make a virtual call of one that it overrides.
func (a *Assembly) Callers(ctx context.Context, method Token) ([]Call, error) {
	var direct, virtual calls
	bases := a.Overridden(method)
	err := a.eachReference(ctx, func(caller Token, in il.Instruction) {
		if in.Operand != il.Method {
			return
		}
		if callee := a.Definition(in.Token()); callee == method {
			direct.add(a, caller, 0, in)
		} else if (in.Name == "callvirt" || in.Name == "ldvirtftn") && slices.Contains(bases, callee) {
			virtual.add(a, caller, callee, in)
		}
	})
	return append(direct.list, virtual.list...), err
}

// Overridden lists the methods that a method overrides or implements: those it
// names, and those of its supertypes in this module that have its name and signature.
func (a *Assembly) Overridden(method Token) (all []Token) {
	const maxSupertypes = 256
	for _, row := range a.about(method, md.MethodImpl, md.OverrideBody) {
		all = append(all, a.Definition(a.meta.Ref(row, md.OverrideDeclaration)))
	}
	flags := a.meta.Number(method, md.MethodFlags)
	if flags&methodVirtual == 0 {
		return all
	}
	name, seen := a.name(method), map[Token]bool{}
	queue := a.supertypes(a.owner(method))
	for i := 0; i < len(queue) && i < maxSupertypes; i++ {
		super := a.generic(queue[i])
		if super.Table() != md.TypeDef || seen[super] || !a.spend(len(a.children[super])) {
			continue
		}
		seen[super], queue = true, append(queue, a.supertypes(super)...)
		if flags&methodNewSlot != 0 && a.meta.Number(super, md.TypeFlags)&typeInterface == 0 {
			continue
		}
		for _, m := range a.children[super] {
			if m.Table() != md.MethodDef || a.meta.Number(m, md.MethodFlags)&methodVirtual == 0 {
				continue
			}
			if other, _ := a.meta.Text(m, md.MethodName); other == name && a.couldOverride(method, m) && !slices.Contains(all, m) {
				all = append(all, m)
			}
		}
	}
	return all
}

// couldOverride compares parameters. One of base that is in terms of its type's generic parameters agrees with any.
func (a *Assembly) couldOverride(method, base Token) bool {
	x, y := a.signature(method), a.signature(base)
	_, arity, count := methodHead(&x)
	if _, baseArity, baseCount := methodHead(&y); arity != baseArity || count != baseCount {
		return false
	}
	for i := uint32(0); i <= count && !x.Failed && a.budget > 0; i++ {
		own := a.spell(method, scope{}, func(s *speller) { s.element(&x) })
		other := a.spell(base, scope{}, func(s *speller) { s.element(&y) })
		if i > 0 && own != other && !strings.Contains(strings.ReplaceAll(other, "!!", ""), "!") {
			return false
		}
	}
	return true
}

// StateMachine returns the MoveNext that the compiler moved the work of an async method or iterator to, or 0.
func (a *Assembly) StateMachine(method Token) Token {
	prefix := "<" + strings.ReplaceAll(a.name(method), ".", "-") + ">"
	for in := range a.References(method) {
		if in.Operand != il.Field && in.Name != "newobj" {
			continue
		}
		machine := a.owner(a.Definition(in.Token()))
		if machine == 0 || a.owner(machine) != a.owner(method) || !strings.HasPrefix(strings.ReplaceAll(a.name(machine), ".", "-"), prefix) {
			continue
		}
		for _, m := range a.children[machine] {
			if m.Table() == md.MethodDef && a.name(m) == "MoveNext" {
				return m
			}
		}
	}
	return 0
}

// maxUses bounds the operands that Users keeps for one method.
const maxUses = 8

// Users maps each method whose IL holds a matching string, type or member to
// those operands, and each constant that matches to its value.
func (a *Assembly) Users(ctx context.Context, matches func(string) bool) (map[Token][]string, error) {
	users, verdicts := map[Token][]string{}, map[Token]string{}
	for field := range a.meta.Rows(md.Field) {
		if value := a.constant(field); strings.HasPrefix(value, `"`) && matches(value[1:len(value)-1]) {
			users[field] = []string{value}
		}
	}
	err := a.eachReference(ctx, func(method Token, in il.Instruction) {
		text, known := verdicts[in.Token()]
		if !known {
			text = a.matchOperand(in, matches)
			verdicts[in.Token()] = text
		}
		if uses := users[method]; text != "" && len(uses) < maxUses && !slices.Contains(uses, text) {
			users[method] = append(uses, text)
		}
	})
	return users, err
}

func (a *Assembly) matchOperand(in il.Instruction, matches func(string) bool) string {
	if in.Operand == il.String {
		if matches(a.Literal(in.Token())) {
			return a.quotedLiteral(in.Token())
		}
	} else if name := a.FullName(in.Token()); matches(name) || matches(strings.Replace(name, "::", ".", 1)) {
		return name
	}
	return ""
}
