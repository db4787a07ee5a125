package program

import (
	"slices"

	"rea/internal/native/isa"
)

// sweepForCalls decodes the gaps from end to end and takes what they call as functions.
func (d *discovery) sweepForCalls(j *job) error {
	tasks := batchRanges(d.gaps, batchBytes)
	found := make([][]uint64, len(tasks))
	err := j.each("looking for calls", len(tasks), func(w *walker, i int) {
		for _, r := range tasks[i] {
			found[i] = d.sweep(w, r, found[i])
		}
		slices.Sort(found[i])
		found[i] = slices.DeleteFunc(slices.Compact(found[i]), func(addr uint64) bool { return !w.decodesWell(addr) })
	})
	for _, targets := range found {
		for _, addr := range targets {
			d.starts = append(d.starts, start{addr, FromCall})
		}
	}
	d.sortEvidence()
	return err
}

// settleLength is how many ordinary instructions must pass after bytes that
// are not code before a sweep believes a call.
const settleLength = 8

func (d *discovery) sweep(w *walker, r Range, targets []uint64) []uint64 {
	var in isa.Inst
	r.Start += -r.Start % d.p.align
	code, doubt := d.p.mem.codeAt(r.Start), 0
	for addr := r.Start; addr < r.End; addr += uint64(in.Len) {
		switch {
		case !d.p.arch.Decode(code[addr-r.Start:], addr, &in):
			in.Len, doubt = uint8(d.p.align), settleLength
		case in.Traits&isa.Unusual != 0:
			doubt = settleLength
		case in.Traits&(isa.Prologue|isa.Padding) != 0 && in.Flow == isa.Next:
			doubt /= 2
		case doubt > 0:
			doubt--
		case in.Flow == isa.Call && in.Target != addr+uint64(in.Len) && d.inGap(in.Target) && !d.callsOwnCode(w, addr, in.Target):
			targets = append(targets, in.Target)
		}
	}
	return targets
}

// callsOwnCode recognises how 32-bit Windows code runs a finally block: it
// calls a nearby part of itself. That goes on using the frame, or is just past
// the unwinder's way in, which a table points at and which reloads registers.
func (d *discovery) callsOwnCode(w *walker, from, to uint64) bool {
	const nearby, reloads = 1024, 16
	if d.p.ptrSize != 4 || d.p.img.OS != "windows" || to-from >= nearby {
		return false
	}
	if w.probe(to) == lookBroken {
		return true
	}
	i := lastAtOrBefore(d.pointed, to-1)
	if i < 0 || to-d.pointed[i] > reloads || d.pointed[i] <= from {
		return false
	}
	var in isa.Inst
	addr := d.pointed[i]
	for addr < to && d.p.arch.Decode(d.p.mem.codeAt(addr), addr, &in) && in.Flow == isa.Next {
		addr += uint64(in.Len)
	}
	return addr == to
}

// decodesWell reports whether the first few instructions at addr are ordinary ones.
func (w *walker) decodesWell(addr uint64) bool {
	var in isa.Inst
	for range 4 {
		if !w.p.arch.Decode(w.p.mem.codeAt(addr), addr, &in) || in.Traits&isa.Unusual != 0 && w.p.align > 1 {
			return false
		}
		if addr += uint64(in.Len); in.Flow != isa.Next {
			break
		}
	}
	return true
}

// calibrate learns the habits of the program's compiler from the functions that are certain.
func (d *discovery) calibrate(w *walker) {
	const samples = 256
	var known []uint64
	for i := 0; i < len(d.starts); i += len(d.starts)/samples + 1 {
		known = append(known, d.starts[i].addr)
	}
	extents := d.p.declared().extents
	for i := 0; i < len(extents); i += len(extents)/samples + 1 {
		if e := &extents[i]; !e.fragment && e.provenance != FromImportStub {
			known = append(known, e.Start)
		}
	}
	most := func(test func(addr uint64) bool) bool {
		count := 0
		for _, addr := range known {
			if test(addr) {
				count++
			}
		}
		return count*4 >= len(known)*3
	}
	d.trustLooks = most(func(addr uint64) bool { return w.probe(addr) >= lookNeutral })
	d.alignment = d.p.align
	for a := uint64(32); a > d.p.align && len(known) > 0; a /= 2 {
		if (a <= 16 || len(known) > 32) && most(func(addr uint64) bool { return addr%a == 0 }) {
			d.alignment = a
			break
		}
	}
}
