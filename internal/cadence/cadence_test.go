package cadence

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestWaitsThatBeginApartEndTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, slow := time.Now(), Next(10*time.Second)
		time.Sleep(8300 * time.Millisecond)
		if quick := <-Next(2 * time.Second); !quick.Equal(<-slow) || quick.Sub(began) != 10*time.Second {
			t.Errorf("the quick one ended after %v", quick.Sub(began))
		}
		if next := <-Next(2 * time.Second); next.Sub(began) != 12*time.Second {
			t.Errorf("from a multiple, the next came after %v", next.Sub(began))
		}
	})
}
