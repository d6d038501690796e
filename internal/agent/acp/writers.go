package acp

import (
	"cmp"
	"fmt"
	"path/filepath"

	"rcd/internal/agent"
	"rcd/internal/proctree"
)

func qwenHome(env []string) string {
	return cmp.Or(agent.Variable(env, "QWEN_HOME"), filepath.Join(agent.Variable(env, "HOME"), ".qwen"))
}

// Writers implements agent.Locator. Only Qwen Code keeps notes, and only on Linux do they say when their process began.
func (d *dialect) Writers(place agent.Place) (writers []agent.Writer) {
	boot, err := proctree.BootID()
	if d != qwen || err != nil {
		return nil
	}
	for _, note := range agent.ReadNotes(filepath.Join(qwenHome(place.Env), "sessions")) {
		if note.ProcStart == fmt.Sprintf("%s:%d", boot, note.Process.Start) {
			writers = append(writers, agent.Writer{
				Process: note.Process, Conversation: note.SessionID, Shared: note.Kind != "tui",
			})
		}
	}
	return writers
}
