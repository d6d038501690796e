package hub

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// This file has what people and CI do on the site.

type object = map[string]any

// An issue is also a pull request if it has a head.
type issue struct {
	number              int
	author, title, body string
	// head is a branch of the repository, or of the author's fork if forked is set.
	head, base            string
	forked, draft, merged bool
	// changes stands in for the clock, so that no two changes share a second.
	changes                    int
	comments, remarks, reviews []object
	// resolved counts the first remarks, whose threads are.
	resolved   int
	mergeState string
}

type run struct {
	id                    int64
	name, conclusion, log string
}

func (h *Hub) addLocked(one *issue) int {
	h.issues = append(h.issues, one)
	one.number = len(h.issues)
	return one.number
}

// OpenIssue returns the number of a new issue.
func (h *Hub) OpenIssue(author, title, body string) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.addLocked(&issue{author: author, title: title, body: body})
}

// OpenPull returns the number of a new pull request with one commit, of files. With no branch it comes from a fork.
func (h *Hub) OpenPull(author, title, branch, base string, files ...string) int {
	h.m.T.Helper()
	pull := &issue{author: author, title: title, head: branch, base: base, forked: branch == ""}
	if pull.forked {
		pull.head = "patch-1"
	}
	h.mu.Lock()
	number := h.addLocked(pull)
	h.mu.Unlock()
	h.Push(base, pull.ref(), files...)
	return number
}

func (i *issue) ref() string {
	if i.forked {
		return fmt.Sprintf("refs/pull/%d/head", i.number)
	}
	return "refs/heads/" + i.head
}

func (h *Hub) change(number int, apply func(i *issue, entry object), author, body string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastID++
	one := h.issues[number-1]
	one.changes++
	association := map[string]string{Self: "OWNER", Writer: "MEMBER", Reader: "MEMBER"}[author]
	if association == "" {
		association = "NONE"
	}
	apply(one, object{
		"id": h.lastID, "user": user(author), "body": body, "author_association": association,
		"created_at": moment(int(h.lastID)),
	})
}

func user(login string) object { return object{"login": login, "type": "User"} }

func moment(n int) string {
	return time.Date(2026, 1, 1, 0, 0, n, 0, time.UTC).Format(time.RFC3339)
}

// Comment adds one to an issue or a pull request as a whole.
func (h *Hub) Comment(number int, author, body string) {
	h.change(number, func(i *issue, entry object) { i.comments = append(i.comments, entry) }, author, body)
}

// Remark adds a comment on the first line of a new file, which has this text.
func (h *Hub) Remark(number int, author, path, line, body string) {
	h.change(number, func(i *issue, entry object) {
		entry["path"], entry["diff_hunk"] = path, "@@ -0,0 +1 @@\n+"+line
		entry["line"], entry["original_line"], entry["start_line"], entry["side"] = 1, 1, nil, "RIGHT"
		i.remarks = append(i.remarks, entry)
	}, author, body)
}

// Review adds one with a state, such as APPROVED.
func (h *Hub) Review(number int, author, state, body string) {
	h.change(number, func(i *issue, entry object) {
		entry["state"], entry["submitted_at"] = state, entry["created_at"]
		delete(entry, "created_at")
		i.reviews = append(i.reviews, entry)
	}, author, body)
}

// Squash merges a pull request as one commit.
func (h *Hub) Squash(number int) {
	h.m.T.Helper()
	h.change(number, func(i *issue, _ object) { h.squashLocked(i) }, "", "")
}

func (h *Hub) squashLocked(i *issue) {
	const script = `git update-ref refs/heads/%s $(git commit-tree -m Squashed -p %[1]s $(git merge-tree %[1]s %s))`
	h.m.Shell(h.Bare, fmt.Sprintf(script, i.base, i.ref()))
	i.merged = true
}

// SetMergeState gives a pull request a mergeable_state, such as "blocked".
func (h *Hub) SetMergeState(number int, state string) {
	h.change(number, func(i *issue, _ object) { i.mergeState = state }, "", "")
}

// Resolve marks the threads of all of a pull request's remarks so far as resolved.
func (h *Hub) Resolve(number int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.issues[number-1].resolved = len(h.issues[number-1].remarks)
}

// Run reports a job of GitHub Actions on a ref's commit, in place of any of that name.
// With no conclusion it is running.
func (h *Hub) Run(ref, name, conclusion string, log ...string) {
	commit := h.Tip(ref)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastID++
	var text strings.Builder
	for _, line := range log {
		text.WriteString("2026-01-01T00:00:00.0000000Z " + line + "\n")
	}
	runs := []run{{h.lastID, name, conclusion, "\uFEFF" + text.String()}}
	for _, other := range h.runs[commit] {
		if other.name != name {
			runs = append(runs, other)
		}
	}
	h.runs[commit] = runs
}

// Status reports the state of another service's check on a ref's commit, in place of its earlier one.
func (h *Hub) Status(ref, context, state, description string) {
	commit := h.Tip(ref)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastID++
	replaced := func(status object) bool { return status["context"] == context }
	others := slices.DeleteFunc(slices.Clone(h.statuses[commit]), replaced)
	h.statuses[commit] = append(others, object{
		"id": h.lastID, "context": context, "state": state, "description": description, "target_url": nil,
	})
}

// Text returns the title and the description of an issue or a pull request.
func (h *Hub) Text(number int) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.issues[number-1].title + "\n" + h.issues[number-1].body
}
