package swift

import "testing"

// The names expected here were worked out from the grammar, and are model-labelled.
func symbols() map[string]string {
	return map[string]string{
		"$s3App5StoreC4save2toySS_tKF":          "App.Store.save(to:)",
		"$s3App5StoreC5countSivg":               "App.Store.count.getter",
		"$s3App5StoreCACycfC":                   "App.Store.__allocating_init()",
		"$s3App5StoreCMa":                       "type metadata accessor for App.Store",
		"$s3App3runyyFyycfU0_":                  "closure #2 in App.run()",
		"$s3App3addyS2i_SitFTf4nd_n":            "App.add(_:_:)$Tf4nd_n",
		"$s9SomeThing0B5StoreV2eeoiySbAC_ACtFZ": "static SomeThing.ThingStore.==(_:_:)",
		"$s3App5Sto":                            "$s3App5Sto",
		"main":                                  "main",
	}
}

func TestDemangle(t *testing.T) {
	for symbol, want := range symbols() {
		if got := Demangle(symbol); got != want {
			t.Errorf("%s: %q, want %q", symbol, got, want)
		}
	}
	for mangled, want := range map[string]string{
		"SDySSSaySiGG": "[String: [Int]]", "ySi_SStYaKcSg": "((Int, String) async throws -> ())?", "Si1x_Sd1yt": "(x: Int, y: Double)",
		"s5Error_p": "Error", "yXlSgXw": "weak AnyObject?", "3App3BoxV4ItemOyx_G": "App.Box<A>.Item",
	} {
		if got, ok := demangleType(mangled, nil); !ok || got != want {
			t.Errorf("%s: %q, want %q", mangled, got, want)
		}
	}
	if got := DemangleClass("_TtCC3App5StoreP3_AB4Item"); got != "App.Store.Item" {
		t.Errorf("a private nested class is %q", got)
	}
}

func FuzzDemangle(f *testing.F) {
	for symbol := range symbols() {
		f.Add(symbol)
	}
	f.Fuzz(func(t *testing.T, symbol string) {
		DemangleClass("_Tt" + symbol)
		demangleType(symbol, func(int) string { return "A.B" })
		if got := Demangle(symbol); len(got) > len(symbol)+maxDemangled+1 {
			t.Fatalf("%d bytes became %d", len(symbol), len(got))
		}
	})
}
