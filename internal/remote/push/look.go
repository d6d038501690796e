package push

import (
	"maps"
	"slices"
	"time"

	"rcd/internal/protocol"
)

// lookLasts is how long a client's report is trusted. A phone that is locked may never say that it has stopped looking.
const lookLasts = 10 * time.Second

// A look is a client's latest report that a person has a session in front of them.
type look struct {
	session string
	at      time.Time
}

// Look records which session a client shows to a person. An empty one is none.
func (n *Notifier) Look(client any, session string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	_, looked := n.looks[client]
	switch {
	case session != "":
		n.looks[client] = look{session, time.Now()}
	case looked:
		delete(n.looks, client)
	default:
		return
	}
	n.wakeLocked()
}

// lastLookLocked returns the latest time at which a person was looking at a session.
func (n *Notifier) lastLookLocked(session string) (last time.Time) {
	for _, l := range n.looks {
		if l.session == session && l.at.After(last) {
			last = l.at
		}
	}
	return last
}

func typingAt(sessions []protocol.Session) (ids []string) {
	for _, s := range sessions {
		if s.Desk != nil && s.Desk.Typing {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// A deskExit stands for the client in the look of a person who has left an agent's own terminal program.
type deskExit string

// noteTypingLocked takes it that a person who ends the program has seen what it showed.
func (n *Notifier) noteTypingLocked(sessions []protocol.Session) {
	maps.DeleteFunc(n.looks, func(client any, l look) bool {
		_, exited := client.(deskExit)
		return exited && time.Since(l.at) > lookLasts
	})
	for _, s := range sessions {
		if s.Desk == nil && slices.Contains(n.typing, s.ID) {
			n.looks[deskExit(s.ID)] = look{s.ID, time.Now()}
		}
	}
	n.typing = typingAt(sessions)
}
