package native

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/store"
	"rea/internal/tool"
)

const maxNameBytes = 1024

// annotating declares a tool that stores, and may replace, what the analyst says.
func annotating(name, description string, core bool) tool.Spec {
	return tool.Spec{
		Name: name, Description: description, Needs: tool.NeedsImage, Core: core,
		Effects: tool.Effects{MutatesAnnotations: true, MayDiscardData: true},
	}
}

// edit sets an annotation, or removes it if value is empty.
func edit(kind store.Kind, addr uint64, value string) store.Edit {
	return store.Edit{Place: store.Place{Kind: kind, Address: addr}, Value: value, Remove: value == ""}
}

func (b *binary) annotate(edits ...store.Edit) (bool, error) {
	b.call.Record.Authority = evidence.AnalystInference
	err := b.Annotate(b.ctx, edits...)
	return err == nil, err
}

// renames checks new names: each must be usable as an argument, and mean one address.
func (b *binary) renames(argument string, names map[uint64]string) (edits []store.Edit, err error) {
	taken := map[string]uint64{}
	for _, addr := range slices.Sorted(maps.Keys(names)) {
		name := strings.TrimSpace(names[addr])
		_, isAddress := tool.ParseAddress(name)
		if isAddress || len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl) {
			return nil, tool.BadArgument(argument, "Use a name such as parse_header.",
				"%.80q cannot be a name: a name is not an address, has no control characters, and has at most %d bytes", name, maxNameBytes)
		}
		other, clash := taken[name]
		for _, holder := range b.holders(name, addr) {
			if _, renamed := names[holder]; !renamed {
				other, clash = holder, true
			}
		}
		if clash && name != "" {
			return nil, tool.BadArgument(argument, "Choose another name, or rename that address first.", "%#x is already called %q", other, name)
		}
		taken[name], edits = addr, append(edits, edit(store.Name, addr, name))
	}
	return edits, nil
}

// holders returns the addresses that giving name to addr would hide: those that
// are shown under it now. An address may always take the name that the file gives it.
func (b *binary) holders(name string, addr uint64) []uint64 {
	holders := slices.Clone(b.notes.Lookup(name))
	if name == "" || b.Engine.NameAt(addr) == name {
		return holders
	}
	for _, other := range b.Engine.Lookup(name) {
		if b.name(other) == name {
			holders = append(holders, other)
		}
	}
	return holders
}

// RenameArguments are the arguments of set_address_name.
type RenameArguments struct {
	AddressArguments
	Name string `json:"name" example:"parse_header" doc:"The new name. An empty one restores the original."`
}

func setAddressName() *define.Tool {
	spec := annotating("set_address_name", "Name a function or any address. The name is stored at once by the file's SHA-256, and shows in every later answer.", true)
	return define.Evidence(spec, onBinary(func(b *binary, in RenameArguments) (bool, error) {
		addr, err := b.address("address", in.Address)
		if err != nil {
			return false, err
		}
		edits, err := b.renames("name", map[uint64]string{addr: in.Name})
		if err != nil {
			return false, err
		}
		return b.annotate(edits...)
	}))
}

// RenameManyArguments are the arguments of set_addresses_names.
type RenameManyArguments struct {
	Names map[string]string `json:"names" example:"{\"0x401000\":\"parse_header\"}" doc:"New names, keyed by address or by present name."`
	Document
}

func setAddressesNames() *define.Tool {
	spec := annotating("set_addresses_names", "Name several addresses. If one is refused, none is changed.", false)
	return define.Evidence(spec, onBinary(func(b *binary, in RenameManyArguments) (map[string]bool, error) {
		names, done := map[uint64]string{}, map[string]bool{}
		for _, key := range slices.Sorted(maps.Keys(in.Names)) {
			addr, err := b.address("names", key)
			if err != nil {
				return nil, err
			}
			if _, twice := names[addr]; twice || strings.TrimSpace(key) == "" {
				return nil, tool.BadArgument("names", "Give each address once.", "the key %.80q is empty, or names an address a second time", key)
			}
			names[addr], done[key] = in.Names[key], true
		}
		edits, err := b.renames("names", names)
		if err == nil {
			_, err = b.annotate(edits...)
		}
		return done, err
	}))
}

// CommentArguments are the arguments of set_comment and set_inline_comment.
type CommentArguments struct {
	AddressArguments
	Comment string `json:"comment" max:"65536" doc:"The text. An empty one removes the comment."`
}

func commenting(kind store.Kind) define.Func[CommentArguments, bool] {
	return onBinary(func(b *binary, in CommentArguments) (bool, error) {
		addr, err := b.address("address", in.Address)
		if err != nil {
			return false, err
		}
		return b.annotate(edit(kind, addr, in.Comment))
	})
}

func setComment() *define.Tool {
	return define.Evidence(annotating("set_comment", "Store a comment at an address. At a function's entry it describes the function.", true), commenting(store.Comment))
}

func setInlineComment() *define.Tool {
	return define.Evidence(annotating("set_inline_comment", "Store a short comment beside one instruction.", false), commenting(store.InlineComment))
}

// BookmarkArguments are the arguments of set_bookmark.
type BookmarkArguments struct {
	AddressArguments
	Name string `json:"name,omitzero" max:"1024" doc:"A label for the bookmark."`
}

func setBookmark() *define.Tool {
	return define.Evidence(annotating("set_bookmark", "Store a bookmark at an address.", false), onBinary(func(b *binary, in BookmarkArguments) (bool, error) {
		addr, err := b.address("address", in.Address)
		if err != nil {
			return false, err
		}
		return b.annotate(store.Edit{Place: store.Place{Kind: store.Bookmark, Address: addr}, Value: in.Name})
	}))
}

func unsetBookmark() *define.Tool {
	spec := annotating("unset_bookmark", "Remove the bookmark at an address. The result says whether there was one.", false)
	return define.Evidence(spec, onBinary(func(b *binary, in AddressArguments) (bool, error) {
		addr, err := b.address("address", in.Address)
		if _, marked := b.notes.At(store.Bookmark, addr); err != nil || !marked {
			return false, err
		}
		return b.annotate(edit(store.Bookmark, addr, ""))
	}))
}

// reading declares a tool that gives one text about an address, or null.
func reading(name, description string, text func(b *binary, addr uint64) (string, error)) *define.Tool {
	return define.Evidence(tool.Spec{Name: name, Description: description, Needs: tool.NeedsImage},
		onBinary(func(b *binary, in CursorArguments) (*string, error) {
			addr, err := b.address("address", in.Address)
			if err != nil {
				return nil, err
			}
			value, err := text(b, addr)
			return tool.Optional(value), err
		}))
}

// settledName is name, but also knows a function that only the analysis of its neighbourhood finds.
func (b *binary) settledName(addr uint64) (string, error) {
	if err := b.Engine.Start(b.ctx); err != nil {
		return "", err
	}
	if name := b.name(addr); name != "" {
		return name, nil
	}
	fn, err := b.containing(addr)
	if fn == nil || fn.Entry != addr {
		return "", err
	}
	return b.procedureName(addr), nil
}

func addressName() *define.Tool {
	return reading("address_name", "Give the name of exactly this address.", (*binary).settledName)
}

func note(kind store.Kind) func(*binary, uint64) (string, error) {
	return func(b *binary, addr uint64) (string, error) {
		b.call.Record.Authority = evidence.AnalystInference
		text, _ := b.notes.At(kind, addr)
		return text, nil
	}
}

func comment() *define.Tool {
	return reading("comment", "Give the comment at an address.", note(store.Comment))
}

func inlineComment() *define.Tool {
	return reading("inline_comment", "Give the inline comment at an address.", note(store.InlineComment))
}

// Bookmark is a marked address.
type Bookmark struct {
	Address tool.Address `json:"address"`
	Name    *string      `json:"name"`
}

// PageArguments ask for a page of a short list.
type PageArguments struct {
	tool.Paging
	Document
}

func listBookmarks() *define.Tool {
	return define.Evidence(tool.Spec{Name: "list_bookmarks", Needs: tool.NeedsImage, Description: "List the bookmarks in address order."},
		onBinary(func(b *binary, in PageArguments) (tool.Page[Bookmark], error) {
			b.call.Record.Authority = evidence.AnalystInference
			return tool.PageOf(in.Paging, tool.Each(b.notes.Places(store.Bookmark), func(place store.Place) Bookmark {
				return Bookmark{tool.Address(place.Address), tool.Optional(b.notes.Values[place])}
			})), nil
		}))
}
