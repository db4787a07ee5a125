package main

import (
	"testing"

	"rea/internal/testenv"
)

// floor is the share of a seeded sample that must behave the same. Raise it as the decompiler improves.
const floor = 0.95

func TestRoundTrip(t *testing.T) {
	w := testWorkshop(t)
	for _, name := range []string{"clang", "aarch64-linux-gnu-gcc", "qemu-aarch64"} {
		testenv.Program(t, name)
	}
	all := builds([]string{hostName, arm64Name}, []string{"gcc", "clang"}, []string{"O0", "O1", "O2", "O3"})
	cases := append(sample(writtenCases(tuningSet), 40, 1), randomCases(1, 4)...)
	trials := sample(plan(w, all, tuningSet, cases), 320, 1)
	if err := runTrials(trials); err != nil {
		t.Fatal(err)
	}
	for _, failed := range where(trials, func(each *trial) bool { return each.verdict != same }) {
		t.Log(failed)
	}
	if got := shareSame(trials); got < floor {
		t.Errorf("%.1f%% behave the same, and the floor is %.0f%%", 100*got, 100*floor)
	}
}
