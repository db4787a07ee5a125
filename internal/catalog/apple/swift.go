package apple

import (
	"context"
	"strings"

	"rea/internal/catalog/define"
	"rea/internal/native/image"
	"rea/internal/native/swift"
	"rea/internal/tool"
)

// SwiftArguments are the arguments of analyze_swift_types.
type SwiftArguments struct {
	ListArguments
	Category string `json:"category,omitzero" enum:"classes,structs,enums,protocols,extensions" doc:"Only types of this kind."`
}

// SwiftType is a type that the compiler recorded.
type SwiftType struct {
	Name       string        `json:"name"`
	Kind       string        `json:"kind" enum:"class,struct,enum,protocol,extension" doc:"An extension makes another file's type conform to protocols."`
	Address    tool.Address  `json:"address"`
	Generic    bool          `json:"generic,omitzero"`
	Superclass string        `json:"superclass,omitzero"`
	Protocols  []string      `json:"protocols,omitempty"`
	Accessor   tool.Address  `json:"metadata_accessor,omitzero" doc:"The function that code calls to use the type."`
	Fields     []SwiftField  `json:"fields,omitempty" doc:"Stored properties, or an enum's cases."`
	Methods    []SwiftMethod `json:"methods,omitempty" doc:"Those in a class's table."`
}

// SwiftField is a stored property or a case.
type SwiftField struct {
	Name    string `json:"name"`
	Type    string `json:"type,omitzero"`
	Mutable bool   `json:"mutable,omitzero"`
}

// SwiftMethod is an entry of a class's table.
type SwiftMethod struct {
	Kind    string       `json:"kind"`
	Address tool.Address `json:"address"`
	Name    string       `json:"name,omitzero" doc:"If a symbol gives one."`
}

func (t SwiftType) names() (string, []string) {
	return t.Name, tool.Each(t.Fields, func(f SwiftField) string { return f.Name })
}

func (t SwiftType) shortened(size int) SwiftType {
	t.Protocols, t.Fields, t.Methods = fitting(t.Protocols, size/4), fitting(t.Fields, 3*size), fitting(t.Methods, size)
	return t
}

func analyzeSwiftTypes() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "analyze_swift_types", Needs: tool.MayUseTarget,
		Description: "List a Swift program's classes, structs, enums and protocols, with their fields, cases and conformances. It works on stripped files.",
	}, onFile(func(_ context.Context, call *define.Call, img *image.Image, in SwiftArguments) (tool.Page[SwiftType], error) {
		records := swift.Read(img, len(img.Data))
		call.Limits(records.Problems...)
		if warnIfEncrypted(call, img); len(records.Types) == 0 {
			call.Limit("the file has no records of Swift 5 types")
		}
		var types []SwiftType
		for _, t := range records.Types {
			if in.Category == "" || strings.HasPrefix(in.Category, t.Kind) {
				types = append(types, swiftType(img, t))
			}
		}
		return pageOf(call, in.ListArguments, types), nil
	}))
}

func swiftType(img *image.Image, t swift.Type) SwiftType {
	return SwiftType{
		t.Name, t.Kind, tool.Address(t.Address), t.Generic, t.Superclass, t.Protocols, tool.Address(t.Accessor),
		tool.Each(t.Fields, func(f swift.Field) SwiftField { return SwiftField(f) }),
		tool.Each(t.Methods, func(m swift.Method) SwiftMethod {
			method := SwiftMethod{Kind: m.Kind, Address: tool.Address(m.Address)}
			if s := img.SymbolAt(m.Address); s != nil {
				method.Name = image.Demangle(s.Name)
			}
			return method
		}),
	}
}
