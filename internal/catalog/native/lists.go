package native

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"rea/internal/catalog/define"
	"rea/internal/native/image"
	"rea/internal/native/program"
	"rea/internal/store"
	"rea/internal/tool"
)

// ListArguments ask for a page of a list.
type ListArguments struct {
	tool.Paging
	define.Detail
	Document
}

// ListAtArguments ask for a page of a list, or for its entry at one address.
type ListAtArguments struct {
	Address string `json:"address,omitzero" doc:"Return only what is at this address."`
	ListArguments
}

// SearchArguments ask for the entries of a list that match.
type SearchArguments struct {
	Pattern       string `json:"pattern" min:"1" example:"password" doc:"Text that a match contains, or a regular expression in RE2 syntax."`
	Mode          string `json:"mode,omitzero" enum:"literal,regex" default:"literal" doc:"How to read pattern."`
	CaseSensitive bool   `json:"case_sensitive,omitzero" default:"false" doc:"Tell upper case from lower."`
	ListArguments
}

func (in SearchArguments) matcher() (func(string) bool, error) {
	if in.Mode != "regex" {
		return containing(in.Pattern, in.CaseSensitive), nil
	}
	flags := "(?i)"
	if in.CaseSensitive {
		flags = ""
	}
	expression, err := regexp.Compile(flags + in.Pattern)
	if err != nil {
		return nil, tool.BadArgument("pattern", "Use RE2 syntax, which has no look-around or back-references, or set mode to literal.", "%.300v", err)
	}
	return expression.MatchString, nil
}

func containing(part string, caseSensitive bool) func(string) bool {
	if caseSensitive {
		return func(text string) bool { return strings.Contains(text, part) }
	}
	part = strings.ToLower(part)
	return func(text string) bool { return strings.Contains(strings.ToLower(text), part) }
}

// matching returns the indexes below total that pass.
func (b *binary) matching(total int, pass func(i int) bool) ([]int, error) {
	var rows []int
	for i := range total {
		if i%1024 == 0 && b.ctx.Err() != nil {
			return nil, b.ctx.Err()
		}
		if pass(i) {
			rows = append(rows, i)
		}
	}
	return rows, nil
}

// ListedProcedure is a row of the list of functions. Its value is the name.
type ListedProcedure struct {
	Address  tool.Address `json:"address"`
	Value    string       `json:"value"`
	Size     uint64       `json:"size"`
	External bool         `json:"external,omitzero"`
	Stub     bool         `json:"stub,omitzero" doc:"The linker made it, and it only jumps."`
}

func (b *binary) listedProcedure(fn *program.Summary) ListedProcedure {
	return ListedProcedure{tool.Address(fn.Entry), tool.Shorten(b.procedureName(fn.Entry), listedText), fn.Size(), fn.Import != "", fn.Provenance == program.FromImportStub}
}

func listProcedures() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "list_procedures", Needs: tool.NeedsCode, Core: true,
		Description: "List the functions in address order, with names and sizes. One without a symbol is called sub_<address>.",
	}, onBinary(func(b *binary, in ListArguments) (page tool.Page[ListedProcedure], err error) {
		a, err := b.analysis()
		if err != nil {
			return page, err
		}
		return tool.Paginate(b.call.Paging(in.Paging), len(a.Functions), func(i int) ListedProcedure { return b.listedProcedure(&a.Functions[i]) }), nil
	}))
}

// nameMatches tests every name of addr: the analyst's, the engine's, and the file's own spelling.
func (b *binary) nameMatches(addr uint64, match func(string) bool) bool {
	if given := b.notes.Name(addr); given != "" && match(given) || match(b.Engine.NameAt(addr)) {
		return true
	}
	symbol := b.Image.SymbolAt(addr)
	return symbol != nil && match(symbol.RawName)
}

func searchProcedures() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "search_procedures", Needs: tool.NeedsCode, Core: true,
		Description: "Find functions by name, mangled or not. The stubs of imported functions are included.",
	}, onBinary(func(b *binary, in SearchArguments) (page tool.Page[ListedProcedure], err error) {
		match, err := in.matcher()
		if err != nil {
			return page, err
		}
		a, err := b.analysis()
		if err != nil {
			return page, err
		}
		rows, err := b.matching(len(a.Functions), func(i int) bool { return b.nameMatches(a.Functions[i].Entry, match) })
		if len(rows) == 0 && slices.ContainsFunc(b.Image.Imports(), func(i image.Import) bool { return match(i.Name) }) {
			b.call.Limit("an import matches, but has no code in this file; trace_feature and xrefs find its users")
		}
		return tool.Paginate(b.call.Paging(in.Paging), len(rows), func(i int) ListedProcedure { return b.listedProcedure(&a.Functions[rows[i]]) }), err
	}))
}

func listStrings() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "list_strings", Needs: tool.NeedsImage, Core: true,
		Description: "List the strings in address order: UTF-8, UTF-16, and Go's and Rust's unterminated ones. With address, return the string there in full.",
	}, onBinary(func(b *binary, in ListAtArguments) (page tool.Page[String], err error) {
		a, err := b.analysis()
		if err != nil {
			return page, err
		}
		if in.Address == "" {
			return tool.Paginate(b.call.Paging(in.Paging), len(a.Strings), func(i int) String { return stringOf(&a.Strings[i], listedText) }), nil
		}
		addr, err := b.address("address", in.Address)
		var found []String
		if s := a.StringContaining(addr); s != nil {
			found = append(found, stringOf(s, math.MaxInt))
		}
		return tool.PageOf(in.Paging, found), err
	}))
}

func searchStrings() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "search_strings", Needs: tool.NeedsImage, Core: true,
		Description: "Find strings by their text. Give an address from the result to xrefs to find the code that uses it.",
	}, onBinary(func(b *binary, in SearchArguments) (page tool.Page[String], err error) {
		match, err := in.matcher()
		if err != nil {
			return page, err
		}
		a, err := b.analysis()
		if err != nil {
			return page, err
		}
		rows, err := b.matching(len(a.Strings), func(i int) bool { return match(a.Strings[i].Text) })
		return tool.Paginate(b.call.Paging(in.Paging), len(rows), func(i int) String { return stringOf(&a.Strings[rows[i]], listedText) }), err
	}))
}

// ListedName is a row of the list of names.
type ListedName struct {
	Address tool.Address `json:"address"`
	Value   string       `json:"value"`
	Kind    string       `json:"kind" enum:"function,import,data"`
	// Symbol is the file's own spelling, where that differs.
	Symbol string `json:"symbol,omitzero"`
}

// names returns the engine's names with the analyst's laid over them.
func (b *binary) names(a *program.Analysis) []program.Name {
	places := b.notes.Places(store.Name)
	if len(places) == 0 {
		return a.Names()
	}
	byAddress := func(n program.Name, addr uint64) int { return cmp.Compare(n.Addr, addr) }
	names := slices.Clone(a.Names())
	for _, place := range places {
		if i, found := slices.BinarySearchFunc(a.Names(), place.Address, byAddress); found {
			names[i].Name = b.notes.Values[place]
		} else {
			names = append(names, program.Name{Addr: place.Address, Name: b.notes.Values[place], Function: a.FunctionAt(place.Address) != nil})
		}
	}
	slices.SortStableFunc(names, func(x, y program.Name) int { return byAddress(x, y.Addr) })
	return names
}

func listedName(n program.Name) ListedName {
	row := ListedName{Address: tool.Address(n.Addr), Value: tool.Shorten(n.Name, listedText), Kind: "data"}
	if n.Import {
		row.Kind = "import"
	} else if n.Function {
		row.Kind = "function"
	}
	if n.Raw != n.Name {
		row.Symbol = tool.Shorten(n.Raw, listedText)
	}
	return row
}

func listNames() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "list_names", Needs: tool.NeedsImage, Core: true,
		Description: "List the named addresses: symbols, imports, exports, and the names that you gave.",
	}, onBinary(func(b *binary, in ListAtArguments) (page tool.Page[ListedName], err error) {
		a, err := b.analysis()
		if err != nil {
			return page, err
		}
		names := b.names(a)
		if in.Address != "" {
			addr, err := b.address("address", in.Address)
			if err != nil {
				return page, err
			}
			names = slices.DeleteFunc(slices.Clone(names), func(n program.Name) bool { return n.Addr != addr })
		}
		return tool.Paginate(b.call.Paging(in.Paging), len(names), func(i int) ListedName { return listedName(names[i]) }), nil
	}))
}
