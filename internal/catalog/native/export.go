package native

import (
	"context"
	"slices"

	"rea/internal/catalog/define"
)

// Names gives other families the open binary's names and addresses, the analyst's included.
type Names struct{ b *binary }

// NamesOf returns the names of the call's target.
func NamesOf(ctx context.Context, call *define.Call) (Names, error) {
	b, err := viewOf(ctx, call, call.Target)
	return Names{b}, err
}

// IsProcedure reports whether code in the file has this name.
func (n Names) IsProcedure(name string) bool {
	return slices.ContainsFunc(n.b.lookup(name), n.b.Image.IsCode)
}

// Entry reads an argument that names a function, or an address within one.
func (n Names) Entry(argument, text string) (entry uint64, name string, err error) {
	fn, err := n.b.function(argument, text)
	if err != nil {
		return 0, "", err
	}
	return fn.Entry, n.b.procedureName(fn.Entry), nil
}

// Signature returns the prototype that the decompiler gives a function, the analyst's if there is one, or "".
func (n Names) Signature(entry uint64) string {
	fn, _ := n.b.containing(entry)
	if fn == nil {
		return ""
	}
	quiet := *n.b
	quiet.call = &define.Call{Session: n.b.call.Session}   // what the pseudocode lacks does not concern the caller
	if code, _ := quiet.decompileIfAble(fn); code != nil { // without one, registers are shown
		return code.Signature
	}
	return ""
}

// Around returns the name of the function that holds addr, or "".
func (n Names) Around(addr uint64) string {
	if fn, _ := n.b.containing(addr); fn != nil { // a name is only a help
		return n.b.procedureName(fn.Entry)
	}
	return ""
}
