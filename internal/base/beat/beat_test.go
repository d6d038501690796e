package beat

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestChoresBegunApartWakeTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		first := Next(2 * time.Second)
		time.Sleep(700 * time.Millisecond)
		second, slow := Next(2*time.Second), Next(10*time.Second)
		if a, b := (<-first).Sub(began), (<-second).Sub(began); a != 2*time.Second || b != a {
			t.Errorf("they woke after %v and %v", a, b)
		}
		if woke := (<-slow).Sub(began); woke != 10*time.Second {
			t.Errorf("the slower one woke after %v", woke)
		}
	})
}
