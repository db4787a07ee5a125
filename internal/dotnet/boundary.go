package dotnet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rea/internal/dotnet/il"
	md "rea/internal/dotnet/metadata"
)

// The kinds of Boundary, in the order they are listed.
const (
	PInvoke      = "pinvoke"
	NativeMethod = "native-method"
	Export       = "export"
	COM          = "com-import"
	Dynamic      = "dynamic"
	InternalCall = "internal-call"
)

// Boundary is a place where control passes between managed and native code.
type Boundary struct {
	Kind              string `json:"kind" enum:"pinvoke,native-method,export,com-import,dynamic,internal-call"`
	Token             Token  `json:"token"`
	Name              string `json:"name"`
	Signature         string `json:"signature"`
	Library           string `json:"library,omitzero"`
	EntryPoint        string `json:"entry_point,omitzero"`
	CallingConvention string `json:"calling_convention,omitzero"`
	CharacterSet      string `json:"character_set,omitzero"`
	SetLastError      bool   `json:"set_last_error,omitzero"`
	ExactSpelling     bool   `json:"exact_spelling,omitzero"`
	Address           string `json:"address,omitzero" doc:"Of native code in this file."`
	GUID              string `json:"guid,omitzero"`
	Through           string `json:"through,omitzero" doc:"What a dynamic boundary uses; its target is known only at run time."`
	Callers           []Call `json:"callers,omitempty" doc:"The first 5."`
	CallerCount       int    `json:"caller_count,omitzero"`
}

const shownCallers = 5

// Boundaries lists where the module meets native code.
func (a *Assembly) Boundaries(ctx context.Context) ([]Boundary, error) {
	found, callers := a.declaredBoundaries(), map[Token]*calls{}
	for _, b := range found {
		callers[b.Token] = &calls{}
	}
	dynamic, seen := map[Token]string{}, map[[2]Token]bool{}
	err := a.eachReference(ctx, func(method Token, in il.Instruction) {
		if in.Operand != il.Method && in.Operand != il.Signature {
			return
		}
		callee := a.Definition(in.Token())
		for _, t := range [...]Token{callee, a.owner(callee)} {
			if c := callers[t]; c != nil {
				c.add(a, method, 0, in)
			}
		}
		through, known := dynamic[callee]
		if !known {
			through = a.dynamicUse(callee)
			dynamic[callee] = through
		}
		if through != "" && !seen[[2]Token{method, callee}] {
			b := a.boundary(Dynamic, method)
			b.Through, seen[[2]Token{method, callee}] = through, true
			found = append(found, b)
		}
	})
	for i := range found {
		if b := &found[i]; b.Kind != Dynamic {
			list := callers[b.Token].list
			b.Callers, b.CallerCount = list[:min(len(list), shownCallers)], len(list)
		}
	}
	order := []string{PInvoke, NativeMethod, Export, COM, Dynamic, InternalCall}
	slices.SortStableFunc(found, func(x, y Boundary) int { return slices.Index(order, x.Kind) - slices.Index(order, y.Kind) })
	return found, err
}

func (a *Assembly) boundary(kind string, t Token) Boundary {
	return Boundary{Kind: kind, Token: t, Name: a.Label(t), Signature: a.declaration(t)}
}

func (a *Assembly) declaredBoundaries() (found []Boundary) {
	exported := a.exportedMethods()
	for t := range a.meta.Rows(md.MethodDef) {
		implementation, rva := a.meta.Number(t, md.MethodImplFlags), a.meta.Number(t, md.MethodRVA)
		imported := a.meta.Number(a.owner(t), md.TypeFlags)&typeImport != 0
		switch row := a.firstAbout(t, md.ImplMap, md.ImportMember); {
		case implementation&methodCodeType == methodNative && rva != 0:
			b := a.boundary(NativeMethod, t)
			b.Address = fmt.Sprintf("%#x", a.img.Base+uint64(rva))
			found = append(found, b)
		case row != 0:
			found = append(found, a.platformCall(t, row))
		case a.meta.Number(t, md.MethodFlags)&methodPInvoke != 0:
			a.note("P/Invoke methods whose library cannot be read", t)
			found = append(found, a.boundary(PInvoke, t))
		case implementation&methodInternalCall != 0 && !imported:
			found = append(found, a.boundary(InternalCall, t))
		case exported[t]:
			found = append(found, a.boundary(Export, t))
		default:
			if row := a.attribute(t, "System.Runtime.InteropServices.UnmanagedCallersOnlyAttribute"); row != 0 {
				b := a.boundary(Export, t)
				_, entry, _ := strings.Cut(a.attributeArguments(row), `EntryPoint = "`)
				b.EntryPoint, _, _ = strings.Cut(entry, `"`)
				found = append(found, b)
			}
		}
	}
	for t := range a.meta.Rows(md.TypeDef) {
		if a.meta.Number(t, md.TypeFlags)&typeImport != 0 {
			b := a.boundary(COM, t)
			b.GUID = a.attributeText(t, "System.Runtime.InteropServices.GuidAttribute")
			found = append(found, b)
		}
	}
	return found
}

func (a *Assembly) platformCall(method, row Token) Boundary {
	b, flags := a.boundary(PInvoke, method), a.meta.Number(row, md.ImportFlags)
	b.Library, b.EntryPoint = a.library(row), a.text(row, md.ImportName)
	b.CallingConvention = [8]string{1: "winapi", "cdecl", "stdcall", "thiscall", "fastcall"}[flags>>8&7]
	b.CharacterSet = [4]string{1: "ansi", "unicode", "auto"}[flags>>1&3]
	b.SetLastError, b.ExactSpelling = flags&0x40 != 0, flags&1 != 0
	return b
}

func (a *Assembly) library(row Token) string {
	return a.text(a.meta.Ref(row, md.ImportModule), md.OnlyColumn)
}

// exportedMethods finds the methods that native code calls through the slots of II.25.3.3.3.
func (a *Assembly) exportedMethods() map[Token]bool {
	const wideSlots, fromUnmanaged = 2, 4 | 8
	exported := map[Token]bool{}
	r := md.Reader{Rest: at(a.img, a.header.fixups.rva)}
	for n := a.header.fixups.size / 8; n > 0 && !r.Failed; n-- {
		slots, count, kind := md.Reader{Rest: at(a.img, r.U32())}, r.Uint(2), r.Uint(2)
		for ; count > 0 && kind&fromUnmanaged != 0 && !slots.Failed && a.spend(16); count-- {
			if exported[Token(slots.U32())] = true; kind&wideSlots != 0 {
				slots.U32()
			}
		}
	}
	return exported
}

// dynamicUse words a call that reaches native code with no declaration, and is "" for any other.
func (a *Assembly) dynamicUse(callee Token) string {
	if callee.Table() == md.StandAloneSig {
		if r := a.signature(callee); strings.HasPrefix(conventions[r.Byte()&0xf], "unmanaged") {
			return "calli " + a.describe(callee, scope{})
		}
		return ""
	}
	if name, ok := strings.CutPrefix(a.FullName(callee), "System.Runtime.InteropServices."); ok {
		switch name {
		case "Marshal::GetDelegateForFunctionPointer", "Marshal::GetFunctionPointerForDelegate",
			"NativeLibrary::Load", "NativeLibrary::TryLoad", "NativeLibrary::GetExport", "NativeLibrary::TryGetExport":
			return name
		}
	}
	return ""
}
