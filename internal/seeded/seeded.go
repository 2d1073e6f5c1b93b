// Package seeded runs property tests that try the same cases every time.
package seeded

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Check tries a property on this many cases, each a subtest named by its seed.
func Check(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	for seed := range cases {
		entropy := make([]byte, 256<<10)
		_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(entropy) // It never fails.
		if !t.Run(strconv.Itoa(seed), func(t *testing.T) { rapid.MakeFuzz(property)(t, entropy) }) {
			return
		}
	}
}
