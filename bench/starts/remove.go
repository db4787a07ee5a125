package main

import (
	"encoding/binary"
	"errors"
	"slices"

	"rea/internal/native/image"
)

// withoutTables returns a copy of a program with its unwind tables, exception
// tables, LC_FUNCTION_STARTS and Go's function table zeroed.
func withoutTables(img *image.Image) (*image.Image, error) {
	data := slices.Clone(img.Data)
	for _, s := range img.Sections {
		switch s.Name {
		case ".eh_frame", ".eh_fram", ".eh_frame_hdr", ".gcc_except_table", ".pdata", ".xdata", ".gopclntab",
			"__unwind_info", "__eh_frame", "__gcc_except_tab", "__gopclntab":
			clear(data[s.Offset : s.Offset+s.FileSize])
		}
	}
	if img.Format == image.MachO {
		const header, functionStarts = 32, 0x26
		at := uint32(header)
		for range binary.LittleEndian.Uint32(data[16:]) {
			if binary.LittleEndian.Uint32(data[at:]) == functionStarts {
				clear(data[at+8 : at+16])
			}
			at += binary.LittleEndian.Uint32(data[at+4:])
		}
	}
	bare, err := image.Load(data, image.Options{})
	if err == nil && len(tabulated(bare)) > 0 {
		err = errors.New("the program still has a table of its functions")
	}
	return bare, err
}
