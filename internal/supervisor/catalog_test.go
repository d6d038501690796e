package supervisor

import (
	"runtime"
	"sync"
	"testing"
	"time"

	"rcd/internal/journal"
	"rcd/internal/protocol"
)

func TestNoChangeIsLostWhileSessionsLeaveMemoryAndComeBack(t *testing.T) {
	const old, writers = 2 * maxVisited, 4
	inBubble(t, "", func(b *bubble) {
		var ids []string
		for range old + protocol.RecentSessions {
			ids = append(ids, b.stopped().id)
			b.pass(time.Second)
		}
		var writing sync.WaitGroup
		for writer := range writers {
			writing.Go(func() {
				for i := range old {
					s, err := b.resolve(ids[(i+writer*5)%old])
					if runtime.GC(); err == nil {
						err = s.update(func(c *change) error {
							c.Title += "x"
							return nil
						})
					}
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		writing.Wait()
		stored, err := b.journal.Sessions(journal.All(), 0, old)
		b.check(err)
		for _, one := range stored {
			if r, err := decodeRecord(one); err != nil || len(r.Title) != writers {
				t.Errorf("after %d changes: %s, %v", writers, one.Record, err)
			}
		}
		runtime.GC()
		_, err = b.find(journal.Busy())
		if b.check(err); len(b.catalog.live) > protocol.RecentSessions+maxVisited {
			t.Errorf("%d sessions are in memory", len(b.catalog.live))
		}
	})
}
