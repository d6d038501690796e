package session

import (
	"fmt"
	"strings"
	"time"

	"rcd/internal/protocol"
)

// A Pull is what a record keeps of the session's pull request. The package forge looks after it.
type Pull struct {
	protocol.PullRequest
	// Base is the branch that it would be merged into, for a session that was started from it.
	Base string `json:"base,omitempty"`
	// Foreign is set if its code or its text is by someone with no write access.
	Foreign bool `json:"foreign,omitempty"`
	// Changed is when the forge last said something new. The longer ago that is, the less often it is asked.
	Changed time.Time `json:"changed"`
	// Stamp changes on the forge whenever the comments may have.
	Stamp string `json:"stamp,omitempty"`
	// Sent names the comments that the agent has had.
	Sent []string `json:"sent,omitempty"`
	// Judged is set once a person or the agent has been told of the failures in Checks.
	Judged bool `json:"judged,omitempty"`
	// Failing is set from when a check fails until all pass, on that commit or a later one.
	Failing bool `json:"failing,omitempty"`
	// Tried is the last commit whose failures went to the agent unasked.
	Tried string `json:"tried,omitempty"`
	Mend  *Mend  `json:"mend,omitempty"`
	// MergeAsked is set from just before rcd asks the forge to merge it, unless that is refused.
	MergeAsked bool `json:"merge_asked,omitempty"`
}

// A Mend is one try, with nobody asked, at the failed checks of the commit Pull.Tried.
type Mend struct {
	// Pushed is when the fix was pushed. Until then it is zero.
	Pushed time.Time `json:"pushed,omitzero"`
	// Turns is how many turns the session had ended when the try began, and then when its fix was pushed.
	Turns int `json:"turns"`
	// Opening is set if what was pushed is no fix, but the work for which rcd has opened the pull request.
	Opening bool `json:"opening,omitempty"`
}

// Turns counts the turns that have ended.
func (r *Record) Turns() int { return r.Spent.Calls }

// WatchesPull reports whether the session has a pull request to keep asking the forge about.
func (r *Record) WatchesPull() bool {
	return r.Pull != nil && r.Pull.State == protocol.PullOpen && r.Listed()
}

func (r *Record) pullView() *protocol.PullRequest {
	if r.Pull == nil {
		return nil
	}
	view := r.Pull.PullRequest
	if mend := r.Pull.Mend; mend != nil {
		view.Mending, view.Awaited = !mend.Opening, mend.Opening
	}
	view.Summary = pullSummary(view)
	if view.News != nil && r.LastTurn != nil && r.LastTurn.At.After(view.News.At) {
		view.News = nil
	}
	return &view
}

func pullSummary(p protocol.PullRequest) string {
	state := string(p.State)
	if p.Draft && p.State == protocol.PullOpen {
		state = "draft"
	}
	parts := []string{fmt.Sprintf("#%d %s", p.Number, state)}
	if p.State != protocol.PullOpen {
		return parts[0]
	}
	if p.Trouble != "" {
		parts[0] += " when last seen"
	}
	switch checks := p.Checks; {
	case checks.Failed > 0:
		parts = append(parts, counted(checks.Failed, "check")+" failed")
	case checks.Running > 0:
		parts = append(parts, "checks running")
	case checks.Unfinished > 0:
		parts = append(parts, counted(checks.Unfinished, "check")+" unfinished")
	case checks.Passed > 0:
		parts = append(parts, "checks passed")
	}
	if p.Review != "" {
		parts = append(parts, strings.ReplaceAll(string(p.Review), "_", " "))
	}
	if n := p.Comments + p.Outside; n > 0 {
		parts = append(parts, counted(n, "new comment"))
	}
	return strings.Join(parts, ", ")
}

func counted(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
