package program

import (
	"strings"

	"rea/internal/native/objc"
)

// noteMessage makes a call that sends an Objective-C message refer to the text
// of its selector, so that the uses of a selector are the places that send it.
func (w *walker) noteMessage(from, target uint64) {
	if !w.p.objc || w.carving != nil {
		return
	}
	tables := w.p.img.ObjC()
	stub, ok := tables.StubAt(target)
	selector := stub.Selector
	if !ok {
		selector, ok = w.selectorPassed(tables, target)
	}
	if ok {
		w.refs = append(w.refs, Ref{From: from, To: selector.Target, Kind: RefAddress, Indirect: true})
	}
}

func (w *walker) selectorPassed(tables *objc.Metadata, target uint64) (objc.Slot, bool) {
	imp, ok := w.p.ImportAt(target)
	if !ok {
		return objc.Slot{}, false
	}
	index, arguments := objc.SelectorArgument(imp.Name), w.p.convention.IntArgs
	if index == 0 || index >= len(arguments) || !has(w.slots, arguments[index]) {
		return objc.Slot{}, false
	}
	return tables.SelectorIn(w.value[arguments[index]])
}

// lookupSelector finds the text of "@selector(name)".
func (p *Program) lookupSelector(name string) []uint64 {
	if name, ok := strings.CutPrefix(name, "@selector("); ok {
		for _, slot := range p.img.ObjC().SelectorSlots {
			if slot.Name+")" == name {
				return []uint64{slot.Target}
			}
		}
	}
	return nil
}

// isLiteral reports whether addr is a constant string object. One starts with
// a pointer to an imported class, but is no slot of that import.
func (p *Program) isLiteral(addr uint64) (ok bool) {
	if p.objc {
		_, ok = p.img.ObjC().LiteralAt(addr)
	}
	return ok
}

// noteLiteral makes code that takes a constant string object refer to its text too.
func (w *walker) noteLiteral(from, object uint64) {
	if literal, ok := w.p.img.ObjC().LiteralAt(object); ok {
		w.refs = append(w.refs, Ref{From: from, To: literal.Target, Kind: RefAddress, Indirect: true})
	}
}
