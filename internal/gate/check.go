package gate

import (
	"rcd/internal/protocol"
	"rcd/internal/state/consent"
)

// AnswerCheck keeps a person's answer about a workspace's check, in place of any earlier one.
func (ws *Workspaces) AnswerCheck(dir string, answer protocol.CheckAnswer) error {
	if ws.Single != nil { // such a daemon remembers nothing
		ws.mu.Lock()
		ws.singleCheck = answer
		ws.mu.Unlock()
		return ws.Load()
	}
	return ws.Change(func(agreed *consent.Record) {
		if w, open := agreed.Workspace(dir); open {
			w.Check = answer
			agreed.Put(w)
		}
	})
}
