// Package beat lines up work that repeats. Waking an idle process costs far more than a chore does, so chores that
// share a wake-up spare a laptop's battery.
package beat

import "time"

// Next fires when the clock next shows a whole number of periods, which is at most one period from now.
func Next(period time.Duration) <-chan time.Time {
	return time.After(period - time.Duration(time.Now().UnixNano())%period)
}
