package infer

import (
	"cmp"
	"slices"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// findTables makes one array of structs of the fixed addresses that are read by the same index, less than an element apart.
func (t *Types) findTables() {
	type column struct {
		base *ssa.Value
		size int64
	}
	var rows map[Term][]column
	for _, v := range t.Live {
		if v.Op != ir.Load && v.Op != ir.Store || v.Args[0].Op != ir.Add || v.Args[0].Args[1].Op != ir.Addr {
			continue
		}
		a := t.Address(v.Args[0])
		if a.Base == nil || a.Base.Op != ir.Addr || a.Offset != 0 || len(a.Terms) != 1 || a.Terms[0].Scale <= int64(v.Size) {
			continue
		}
		if start, decl := t.Global(a.Base); start == a.Base.Imm && decl == nil {
			if rows == nil {
				rows = map[Term][]column{}
			}
			rows[a.Terms[0]] = append(rows[a.Terms[0]], column{a.Base, int64(v.Size)})
		}
	}
	if rows == nil {
		return
	}
	first := map[*ssa.Value]*ssa.Value{}
	for index, columns := range rows {
		slices.SortFunc(columns, func(x, y column) int { return cmp.Compare(x.base.Imm, y.base.Imm) })
		low := columns[0].base
		for _, c := range columns {
			if c.base.Imm-low.Imm > uint64(index.Scale-c.size) {
				low = c.base
			} else if known := first[c.base]; known == nil || low.Imm < known.Imm {
				first[c.base] = low
			}
		}
	}
	global := t.Global
	t.Global = func(v *ssa.Value) (uint64, *ctype.Type) { return global(cmp.Or(first[v], v)) }
}
