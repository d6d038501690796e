package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"rcd/internal/proctree"
)

// An activity follows the note in which a running Claude Code says what it is doing.
type activity struct {
	path string
	// status is busy, idle or waiting, or empty if it is not known. since is when it was first seen.
	status string
	since  time.Time
}

func (a *activity) refresh(env []string, conversation string) {
	status, found := readStatus(a.path, conversation)
	if !found {
		paths, _ := filepath.Glob(filepath.Join(configDir(env), "sessions", "*.json")) // a bad pattern finds none
		for _, path := range paths {
			if status, found = readStatus(path, conversation); found {
				a.path = path
				break
			}
		}
	}
	if status != a.status {
		a.status, a.since = status, time.Now()
	}
}

func readStatus(path, conversation string) (status string, found bool) {
	var note struct {
		PID               int
		SessionID, Status string
	}
	text, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(text, &note) != nil || note.SessionID != conversation || !isOurs(note.PID) {
		return "", false
	}
	return note.Status, true
}

// isOurs tells the note of this run from one that a killed Claude Code left of the same conversation.
func isOurs(pid int) bool {
	ancestry, _ := proctree.Ancestry(pid) // none, for a process that has gone
	return slices.ContainsFunc(ancestry, func(p proctree.Process) bool { return p.PID == os.Getpid() })
}

func (a *activity) idleFor(least time.Duration) bool {
	return a.status == "idle" && time.Since(a.since) >= least
}
