// Package e2e tests rcd as people use it, through the built binary.
package e2e

import (
	"testing"

	"rcd/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
