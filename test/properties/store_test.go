package properties

import (
	"maps"
	"testing"

	"rea/internal/store"
	"rea/internal/testenv"
)

// Two processes, each with what it last read, must see what one map would hold.
func TestAnnotationsBehaveAsAMap(t *testing.T) {
	r, dir := testenv.Random(t), t.TempDir()
	stores := [2]*store.Store{{Dir: dir}, {Dir: dir}}
	defer stores[0].Close()
	defer stores[1].Close()
	binaries := [...]store.Binary{{SHA256: "a", Architecture: "x86"}, {SHA256: "a", Architecture: "arm64"}}
	model := [len(binaries)]map[store.Place]string{{}, {}}
	var known [len(stores)][len(binaries)]*store.Annotations
	for step := range 150 {
		b, edits := r.IntN(len(binaries)), make([]store.Edit, r.IntN(5))
		for i := range edits {
			place := store.Place{Kind: pick(r, store.Name, store.Comment), Address: pick[uint64](r, 0, 1<<63, 1<<64-1), Key: pick(r, "", "k", "K")}
			edits[i] = store.Edit{Place: place, Value: text(r) + pick(r, "", "\x00x", "007"), Remove: r.IntN(4) == 0, KeepExisting: r.IntN(4) == 0}
			if _, there := model[b][place]; edits[i].Remove {
				delete(model[b], place)
			} else if !there || !edits[i].KeepExisting {
				model[b][place] = edits[i].Value
			}
		}
		check(t, pick(r, stores[:]...).Annotate(t.Context(), binaries[b], edits))
		if r.IntN(10) == 0 {
			check(t, pick(r, stores[:]...).Close())
		}
		s, b := r.IntN(len(stores)), r.IntN(len(binaries))
		got, err := stores[s].Annotations(t.Context(), binaries[b], known[s][b])
		check(t, err)
		if known[s][b] = got; !maps.Equal(got.Values, model[b]) {
			t.Fatalf("step %d: got %v, want %v", step, got.Values, model[b])
		}
	}
}
