package harness

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

// titles holds Claude Code's calls for a title, which are kept apart from Requests.
type titles struct {
	requests []Request
	stem     string
}

// GiveTitles makes the Model answer the nth call for a title with "STEM n", once
// the gate named like that is open. Until then it gives none.
func (m *Model) GiveTitles(stem string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.titles.stem = stem
}

// TitleRequests returns the calls for a title so far, oldest first.
func (m *Model) TitleRequests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.titles.requests)
}

func (m *Model) serveTitle(w http.ResponseWriter, r *http.Request, model string, conversation json.RawMessage) {
	m.mu.Lock()
	m.titles.requests = append(m.titles.requests, Request{Model: model, Messages: string(conversation)})
	stem, n := m.titles.stem, len(m.titles.requests)
	m.mu.Unlock()
	var title string
	if stem != "" {
		title = fmt.Sprintf("%s %d", stem, n)
		m.hold(r.Context(), title)
	}
	out := newReply(w, model)
	out.text(false, asJSON(object{"title": title}))
	out.finish(false)
}
