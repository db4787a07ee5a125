package apple

import (
	"context"

	"rea/internal/catalog/define"
	"rea/internal/native/image"
	"rea/internal/native/objc"
	"rea/internal/native/swift"
	"rea/internal/tool"
)

// Interface is an Objective-C class, category or protocol.
type Interface struct {
	Name         string       `json:"name"`
	Address      tool.Address `json:"address"`
	Category     string       `json:"category,omitzero" doc:"Set for a category, which adds to the class called name."`
	SwiftName    string       `json:"swift_name,omitzero"`
	Superclass   string       `json:"superclass,omitzero"`
	InstanceSize uint32       `json:"instance_size,omitzero"`
	Protocols    []string     `json:"protocols"`
	Ivars        []Ivar       `json:"ivars,omitempty"`
	Properties   []Property   `json:"properties"`
	Methods      []Method     `json:"methods"`
}

// Ivar is an instance variable.
type Ivar struct {
	Name        string `json:"name"`
	Declaration string `json:"declaration"`
	Offset      uint32 `json:"offset"`
	Size        uint32 `json:"size"`
}

// Property is a declared property.
type Property struct {
	Name        string `json:"name"`
	Declaration string `json:"declaration"`
}

// Method is a method of a class or a protocol.
type Method struct {
	Selector    string       `json:"selector"`
	Declaration string       `json:"declaration"`
	Address     tool.Address `json:"address,omitzero"`
	OfClass     bool         `json:"class_method,omitzero"`
	Optional    bool         `json:"optional,omitzero"`
}

func (i Interface) names() (string, []string) {
	own := i.Name
	if i.Category != "" {
		own += "(" + i.Category + ")"
	}
	if i.SwiftName != "" {
		own += " " + i.SwiftName
	}
	return own, append(tool.Each(i.Methods, func(m Method) string { return m.Selector }), tool.Each(i.Ivars, func(v Ivar) string { return v.Name })...)
}

func (i Interface) shortened(size int) Interface {
	i.Protocols, i.Ivars, i.Properties, i.Methods = fitting(i.Protocols, size/4), fitting(i.Ivars, size/2), fitting(i.Properties, size/2), fitting(i.Methods, 3*size)
	return i
}

func interfaceOf(name string, addr uint64, m objc.Members) Interface {
	i := Interface{
		Name: name, Address: tool.Address(addr), Protocols: m.Protocols,
		Properties: tool.Each(m.Properties, func(p objc.Property) Property { return Property{p.Name, p.Declaration()} }),
		Methods: tool.Each(m.Methods, func(m objc.Method) Method {
			return Method{m.Selector, m.Declaration(), tool.Address(m.Address), m.OfClass, m.Optional}
		}),
	}
	if demangled := swift.DemangleClass(name); demangled != name {
		i.SwiftName = demangled
	}
	return i
}

// objcTool declares a tool that lists some of the runtime's tables.
func objcTool(name, description string, list func(*objc.Metadata) []Interface) *define.Tool {
	return define.Evidence(tool.Spec{Name: name, Needs: tool.MayUseTarget, Description: description},
		onMachO(func(_ context.Context, call *define.Call, img *image.Image, in ListArguments) (tool.Page[Interface], error) {
			tables := img.ObjC()
			call.Limits(tables.Problems...)
			if warnIfEncrypted(call, img); !img.RelocationsComplete() {
				call.Limit("the file's pointers could not all be read, so some entries may be missing")
			}
			if img.BigEndian {
				call.Limit("the tables of a big-endian file are not read")
			}
			return pageOf(call, in, list(tables)), nil
		}))
}

func getObjCClasses() *define.Tool {
	const description = "List the Objective-C classes and categories that a Mach-O file defines, with their ivars, properties and methods. " +
		"A method is the procedure -[Class selector]; xrefs to @selector(name) gives the calls that send it."
	return objcTool("get_objc_classes", description, func(tables *objc.Metadata) []Interface {
		classes := tool.Each(tables.Classes, func(c objc.Class) Interface {
			i := interfaceOf(c.Name, c.Address, c.Members)
			i.Superclass, i.InstanceSize = c.Superclass, c.Size
			i.Ivars = tool.Each(c.Ivars, func(v objc.Ivar) Ivar { return Ivar{v.Name, v.Declaration(), v.Offset, v.Size} })
			return i
		})
		return append(classes, tool.Each(tables.Categories, func(c objc.Category) Interface {
			i := interfaceOf(c.Class, c.Address, c.Members)
			i.Category = c.Name
			return i
		})...)
	})
}

func getObjCProtocols() *define.Tool {
	return objcTool("get_objc_protocols", "List the Objective-C protocols that a Mach-O file defines or adopts, with their methods and properties.", func(tables *objc.Metadata) []Interface {
		return tool.Each(tables.Protocols, func(p objc.Protocol) Interface { return interfaceOf(p.Name, p.Address, p.Members) })
	})
}
