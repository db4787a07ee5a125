package native

import (
	"cmp"
	"strings"

	"rea/internal/catalog/define"
	"rea/internal/native/ctype"
	"rea/internal/native/data"
	"rea/internal/provider/builtin"
	"rea/internal/tool"
)

// DataArguments are the arguments of read_data.
type DataArguments struct {
	AddressArguments
	Type string `json:"type,omitzero" max:"65536" example:"struct { char *name; int flags; }[8]" doc:"Its type in C. The C library's types and your declarations are known. Default: guessed from how code uses it."`
	tool.Paging
}

// Data is the result of read_data.
type Data struct {
	Address tool.Address `json:"address"`
	Name    string       `json:"name,omitzero"`
	Type    string       `json:"type"`
	tool.Page[Datum]
}

// Datum is a variable, or one element of an array.
type Datum struct {
	Address tool.Address `json:"address"`
	Value   string       `json:"value" doc:"As an initialiser in C. A pointer is its string, or & and the name of its target."`
	Target  string       `json:"target,omitzero" doc:"The first words of the data that a pointer leads to."`
}

func readData() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "read_data", Needs: tool.NeedsCode,
		Description: "Read a variable or a table as the program starts with it: numbers, strings, structures, and pointers with what they lead to. It takes the names in pseudocode, such as g_4010.",
	}, onBinary(func(b *binary, in DataArguments) (*Data, error) {
		a, err := b.analysis()
		if err != nil {
			return nil, err
		}
		addr, err := b.address("address", in.Address)
		if err != nil {
			return nil, err
		}
		reader := &data.Reader{Image: b.Image, Analysis: a, Name: b.dataName, String: b.Engine.StringFor}
		if engine, ok := b.Engine.(*builtin.Engine); ok {
			reader.Arch = engine.Arch()
		}
		t, err := b.dataType(reader, addr, in.Type)
		if err != nil {
			return nil, err
		}
		element, count := data.Elements(t)
		size := uint64(element.Size())
		if fit := reader.Extent(addr) / size; fit == 0 {
			return nil, tool.BadArgument("type", "Give a smaller type, or use read_bytes.", "%s has %d bytes, and only %d are loaded at %#x", element, size, reader.Extent(addr), addr)
		} else if fit < count {
			b.call.Limit("only %d of the %d elements are loaded", fit, count)
			count = fit
		}
		paging := in.Paging
		if paging.Limit != nil {
			paging.Limit = new(min(*paging.Limit, maxData))
		}
		page := tool.Paginate(paging, int(min(count, 1<<31-1)), func(i int) Datum {
			if b.ctx.Err() != nil {
				return Datum{}
			}
			at := addr + uint64(i)*size
			return Datum{tool.Address(at), reader.Value(at, element), reader.Target(at, element)}
		})
		b.call.Limits(reader.Limitations()...)
		return &Data{tool.Address(addr), b.name(addr), data.Spell(t), page}, b.ctx.Err()
	}))
}

// maxData ends a page, since memory that starts as zeros can be of any size.
const maxData = 1 << 16

func (b *binary) dataType(reader *data.Reader, addr uint64, text string) (*ctype.Type, error) {
	const remedy = "Write it in C, as in unsigned short[40] or struct { char *name; int flags; }[8]."
	if strings.TrimSpace(text) == "" {
		b.call.Limit("the type is a guess; give one to read it otherwise, or further")
		return reader.Guess(addr), nil
	}
	t, err := b.declared().ParseType(text)
	if err != nil {
		return nil, tool.BadArgument("type", remedy, "type: %v", err)
	}
	if b.Image.PointerSize < 4 {
		b.call.Limit("types have the sizes of a 64-bit Unix; for this program write short for an int or a pointer")
	}
	if t.Size() == 0 {
		return nil, tool.BadArgument("type", remedy, "the size of %s is not known", t)
	}
	return t, nil
}

// dataName is what pseudocode calls the function or variable at addr.
func (b *binary) dataName(addr uint64) string {
	return tool.Shorten(cmp.Or(b.name(addr), madeUpVariable(addr)), overviewText)
}
