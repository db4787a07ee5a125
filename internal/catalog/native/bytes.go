package native

import (
	"encoding/hex"
	"fmt"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/native/bytesearch"
	"rea/internal/native/image"
	"rea/internal/tool"
)

// ReadArguments are the arguments of read_bytes.
type ReadArguments struct {
	AddressArguments
	Length int `json:"length,omitzero" min:"1" max:"268435456" default:"256" doc:"How many bytes to read."`
}

// Bytes is the result of read_bytes.
type Bytes struct {
	Address        tool.Address `json:"address"`
	RequestedBytes int          `json:"requested_bytes"`
	ReturnedBytes  int          `json:"returned_bytes"`
	BytesHex       string       `json:"bytes_hex"`
	Complete       bool         `json:"complete"`
}

func readBytes() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "read_bytes", Needs: tool.NeedsImage, Core: true,
		Description: "Read bytes at an address, in hexadecimal, as they are in the file. read_data gives numbers, structures and pointers.",
	}, onBinary(func(b *binary, in ReadArguments) (*Bytes, error) {
		addr, err := b.address("address", in.Address)
		if err != nil {
			return nil, err
		}
		data := b.read(addr, in.Length)
		if len(data) < in.Length {
			b.call.Limit("nothing is loaded at %#x", addr+uint64(len(data)))
		}
		return &Bytes{tool.Address(addr), in.Length, len(data), hex.EncodeToString(data), len(data) == in.Length}, nil
	}))
}

// read continues through neighbouring regions, and through memory that starts as zeros.
func (b *binary) read(addr uint64, length int) (data []byte) {
	for len(data) < length {
		at, wanted := addr+uint64(len(data)), length-len(data)
		part := b.Image.Bytes(at)
		if zeros := zerosAt(b.Image, at); len(part) == 0 && zeros > 0 {
			part = make([]byte, min(zeros, uint64(wanted)))
			b.call.Limit("the bytes from %#x are not in the file: they start as zeros when it is loaded", at)
		}
		if len(part) == 0 {
			break
		}
		data = append(data, part[:min(len(part), wanted)]...)
	}
	return data
}

func zerosAt(img *image.Image, addr uint64) uint64 {
	for _, r := range img.ZeroFilled() {
		if r.Contains(addr) {
			return r.End - addr
		}
	}
	return 0
}

// FileOffset is the result of address_to_file_offset.
type FileOffset struct {
	Address    tool.Address `json:"address"`
	FileOffset uint64       `json:"file_offset"`
}

func addressToFileOffset() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "address_to_file_offset", Needs: tool.NeedsImage,
		Description: "Give the offset in the file of the byte at an address.",
	}, onBinary(func(b *binary, in AddressArguments) (*FileOffset, error) {
		addr, err := b.address("address", in.Address)
		if err != nil {
			return nil, err
		}
		offset, ok := b.Image.Offset(addr)
		if !ok {
			return nil, tool.BadArgument("address", "Give an address in code or in initialised data.", "the file has no byte for %s", b.place(addr))
		}
		b.call.Locate(evidence.AtOffset(int64(offset)))
		return &FileOffset{tool.Address(addr), offset}, nil
	}))
}

// SearchBytesArguments are the arguments of search_bytes.
type SearchBytesArguments struct {
	Pattern string `json:"pattern" min:"1" example:"48 8d 3d ?? ?? ?? ?? e8" doc:"Bytes in hexadecimal. ?? is any byte, and ? beside a digit is any half of one."`
	ListArguments
}

// ByteMatch is a place where a pattern occurs. It has no address if that part of the file is not loaded.
type ByteMatch struct {
	Address    *tool.Address `json:"address"`
	FileOffset int           `json:"file_offset"`
	Section    string        `json:"section,omitzero"`
	BytesHex   string        `json:"bytes_hex"`
}

func searchBytes() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "search_bytes", Needs: tool.NeedsImage, Core: true,
		Description: "Find a pattern of bytes, with wildcards, anywhere in the file. Matches may overlap.",
	}, onBinary(func(b *binary, in SearchBytesArguments) (page tool.Page[ByteMatch], err error) {
		pattern, err := bytesearch.Parse(in.Pattern)
		if err != nil {
			return page, tool.BadArgument("pattern", fmt.Sprintf("Write up to %d bytes as pairs of hexadecimal digits, as in \"7f 45 ?? 4?\". search_strings finds text.", bytesearch.MaxLength), "%v", err)
		}
		paging, keep := b.call.Paging(in.Paging), tool.DefaultLimit
		if paging.Limit != nil {
			keep = *paging.Limit
		}
		if keep > maxByteMatches {
			keep, paging.Limit = maxByteMatches, new(maxByteMatches)
		}
		offsets, total, err := pattern.Find(b.ctx, b.Image.Data, paging.Offset, keep)
		if err != nil {
			return page, err
		}
		return tool.Paginate(paging, total, func(i int) ByteMatch { return b.byteMatch(offsets[i-paging.Offset], pattern.Len()) }), nil
	}))
}

// maxByteMatches ends a page, since a short pattern can match at most offsets of a large file.
const maxByteMatches = 1 << 18

func (b *binary) byteMatch(offset, length int) ByteMatch {
	match := ByteMatch{FileOffset: offset, BytesHex: hex.EncodeToString(b.Image.Data[offset : offset+length])}
	if addr, ok := b.Image.Address(uint64(offset)); ok {
		match.Address = new(tool.Address(addr))
		if section := b.Image.SectionAt(addr); section != nil {
			match.Section = section.Name
		}
	}
	return match
}
