// Package cadence lines up periodic work. Waking an idle process costs more than
// any of its checks, so those whose periods share a factor share their wake-ups.
package cadence

import "time"

// Next fires at the wall clock's next multiple of period, which is never more than period away.
func Next(period time.Duration) <-chan time.Time {
	now := time.Now()
	return time.After(now.Truncate(period).Add(period).Sub(now))
}
