// Package schedules tests sessions that start at set times. The times themselves are tested in internal/schedule.
package schedules

import (
	"testing"

	"rcd/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
