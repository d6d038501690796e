package agent

import (
	"encoding/json"
	"io/fs"
	"os"

	"rcd/internal/proctree"
)

// A Locator is an Importer that can prove which processes have a conversation open. rcd may end such a process, so a
// guess does not count.
type Locator interface {
	Writers(Place) []Writer
}

// A Writer is a process that has a conversation open.
type Writer struct {
	proctree.Process
	Conversation string
	// Shared marks a server, such as an editor's, whose other conversations would end with it.
	Shared bool
}

// A Note is the file that each running Claude Code or Qwen Code keeps about itself. A crash leaves it behind, and its
// process id may then be another program's.
type Note struct {
	PID       int
	SessionID string
	// ProcStart says when the process began, in a form of the agent's own.
	ProcStart string
	Kind      string
	// Process is the live one that has the id now.
	Process proctree.Process `json:"-"`
}

// ReadNotes returns the notes in a folder whose process ids are in use.
func ReadNotes(dir string) (notes []Note) {
	folder := os.DirFS(dir)
	names, _ := fs.Glob(folder, "*.json") // the pattern is well formed
	for _, name := range names {
		var note Note
		text, err := fs.ReadFile(folder, name)
		if err != nil || json.Unmarshal(text, &note) != nil {
			continue
		}
		note.Process, err = proctree.Find(note.PID)
		if err == nil && note.Process.Alive() {
			notes = append(notes, note)
		}
	}
	return notes
}
