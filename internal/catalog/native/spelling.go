package native

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile"
	"rea/internal/native/image"
)

// madeUpVariable is what pseudocode calls a variable that has no name.
func madeUpVariable(addr uint64) string { return fmt.Sprintf("g_%x", addr) }

// lookupInC finds a name as pseudocode spells it: g_4010, main_run for
// main.run, or either with its address added to tell it from another.
func (b *binary) lookupInC(name string) (found []uint64) {
	if !strings.Contains(name, "_") || ctype.Identifier(name) != name {
		return nil
	}
	spelled := func(symbol string) string { return decompile.Identifier(image.DemangleShort(symbol)) }
	at := strings.LastIndexByte(name, '_')
	if addr, err := strconv.ParseUint(name[at+1:], 16, 64); err == nil && b.Image.Mapped(addr) {
		if name == madeUpVariable(addr) || name == decompile.GoDataName(b.Image, addr) || name[:at] == spelled(b.name(addr)) {
			return []uint64{addr}
		}
	}
	for _, s := range b.Image.Symbols() {
		if spelled(s.Name) == name {
			found = append(found, s.Address)
		}
	}
	for _, imp := range b.Image.Imports() {
		if found == nil && spelled(imp.Name) == name {
			return b.Engine.Lookup(imp.Name)
		}
	}
	return slices.Compact(found)
}
