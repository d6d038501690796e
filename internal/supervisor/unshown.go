package supervisor

import (
	"sync"

	"rcd/internal/protocol"
)

// unshownChanges holds back a change's items from its commit until its session's view and the counters have it too.
// Otherwise a client could hear that a turn has ended, ask for the session, and be told that it is working.
type unshownChanges struct{ bySession sync.Map }

type unshownChange struct {
	after uint64 // the journal's head before the commit
	shown chan struct{}
}

// begin is called before the commit, under the session's lock.
func (u *unshownChanges) begin(session string, head uint64) (end func()) {
	change := unshownChange{head, make(chan struct{})}
	u.bySession.Store(session, change)
	return func() {
		u.bySession.Delete(session)
		close(change.shown)
	}
}

// await returns once items, just read from the journal, may be sent.
func (u *unshownChanges) await(items []protocol.Item) {
	for _, item := range items {
		value, _ := u.bySession.Load(item.Session)
		if change, found := value.(unshownChange); found && item.Seq > change.after {
			<-change.shown
		}
	}
}
