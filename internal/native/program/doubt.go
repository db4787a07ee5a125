package program

import (
	"rea/internal/native/isa"
)

// doubtRegisterCalls finds the calls through a register that only some paths
// give a known target. The walk saw each with the registers of one path; such
// a call keeps its reference, since that path is real, but is unresolved too.
func (w *walker) doubtRegisterCalls() {
	var in isa.Inst
	for i := range w.steps {
		call := &w.steps[i]
		if !call.guessed || !w.decodeStep(call, &in) {
			continue
		}
		via := in.Via
		if has(w.p.preserved, via) {
			continue // such a register is loaded once and called often
		}
		// A scratch register is certain only if it was set since the last join.
		for st := call; ; {
			s := w.spanOf(st.addr)
			if st.from < 0 || s.marks[st.addr-s.Start]&markJoin != 0 {
				w.unresolved = append(w.unresolved, call.addr)
				break
			}
			if st = &w.steps[st.from]; !w.decodeStep(st, &in) || has(in.Writes, via) {
				break
			}
		}
	}
}

func (w *walker) decodeStep(st *step, in *isa.Inst) bool {
	s := w.spanOf(st.addr)
	return w.p.arch.Decode(s.code[st.addr-s.Start:], st.addr, in)
}
