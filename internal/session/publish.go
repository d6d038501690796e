package session

import "rcd/internal/protocol"

// Publish is a person's choice to have the work committed, pushed and made a pull request with nobody asked again.
// The package forge carries it out, and it goes from the record once that has been tried.
type Publish struct {
	// Unchanged is how many turns had ended when there was last nothing to publish.
	Unchanged int `json:"unchanged,omitempty"`
}

// Publishing reports whether it is time to carry out Publish: a turn went well, nothing follows it, and no check
// stands against it.
func (r *Record) Publishing() bool {
	if r.Publish == nil || r.Turns() == r.Publish.Unchanged || !r.Listed() {
		return false
	}
	if r.Failure != nil || r.LastTurn == nil || r.LastTurn.Outcome != protocol.TurnDone || len(r.Queue) > 0 {
		return false
	}
	if r.Check.Due != "" || r.Check.Result != nil && r.Check.Result.State != protocol.CheckPassed {
		return false
	}
	return r.agentRests()
}

// showPublish counts a session as working until its pull request is open, for the same reason as showCheck.
func (r *Record) showPublish(view *protocol.Session) {
	view.OpenPR = r.Publish != nil
	if r.Publishing() {
		view.State, view.Activity = protocol.Working, "Opening a pull request"
	}
	if news := r.Unpublished; news != nil && r.Pull == nil && r.LastTurn != nil && !r.LastTurn.At.After(news.At) {
		view.Unpublished = news
	}
}

// callOffPublish is for a person who stops the work, which may well be unfit to leave the machine.
func (c *Change) callOffPublish() {
	if c.Publish != nil {
		c.Publish = nil
		c.Notice(protocol.LevelInfo, "Since the work was stopped, rcd will not open a pull request by itself.")
	}
}
