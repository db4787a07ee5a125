package native

import (
	"cmp"

	"rea/internal/catalog/define"
	"rea/internal/tool"
)

// ImportsArguments are the arguments of list_imports.
type ImportsArguments struct {
	Pattern string `json:"pattern,omitzero" doc:"Keep those whose name or library contains this text, in any case."`
	tool.Paging
}

// ListedImport is a row of the list of imports. Its value is the name.
type ListedImport struct {
	Address tool.Address `json:"address,omitzero" doc:"Its stub, or else its slot; xrefs takes either."`
	Value   string       `json:"value"`
	Library string       `json:"library,omitzero"`
	Version string       `json:"version,omitzero"`
}

func listImports() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "list_imports", Needs: tool.NeedsImage,
		Description: "List what the binary imports, and from which library, without waiting for the analysis.",
	}, onBinary(func(b *binary, in ImportsArguments) (page tool.Page[ListedImport], err error) {
		imports, match := b.Image.Imports(), containing(in.Pattern, false)
		rows, err := b.matching(len(imports), func(i int) bool { return match(imports[i].Name) || match(imports[i].Library) })
		return tool.Paginate(in.Paging, len(rows), func(i int) ListedImport {
			imp := &imports[rows[i]]
			return ListedImport{tool.Address(cmp.Or(imp.Stub, imp.Slot)), tool.Shorten(imp.Name, listedText), brief(imp.Library), brief(imp.Version)}
		}), err
	}))
}
