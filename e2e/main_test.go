// Package e2e tests rcd as people use it, through the built binary.
package e2e

import (
	"testing"

	"rcd/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// onlyInSoak is for a test that takes minutes.
func onlyInSoak(t *testing.T) {
	t.Helper()
	if harness.Rounds(0, 1) == 0 {
		t.Skip("this test takes minutes; run: make soak")
	}
}
