package testenv

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
)

// Random returns the generator of a property test. Each run draws a new seed and
// logs it; REA_TEST_SEED sets it, to repeat a failure.
func Random(t testing.TB) *rand.Rand {
	t.Helper()
	seed := uint64(rand.Uint32())
	if text := os.Getenv("REA_TEST_SEED"); text != "" {
		var err error
		if seed, err = strconv.ParseUint(text, 10, 64); err != nil {
			t.Fatalf("REA_TEST_SEED must be a whole number, not %q", text)
		}
	}
	t.Logf("REA_TEST_SEED=%d repeats this run", seed)
	return rand.New(rand.NewPCG(seed, 0))
}
