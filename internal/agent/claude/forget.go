package claude

import (
	"encoding/json"
	"os"
	"path/filepath"

	"rcd/internal/agent"
)

// Forget implements agent.Forgetter. Claude Code writes a conversation's file only at its first prompt, but before
// that it makes a folder for the variables that its start hooks set.
func (driver) Forget(place agent.Place, state json.RawMessage) error {
	var a adapter
	if err := json.Unmarshal(state, &a); err != nil {
		return err
	}
	if id := a.Unprompted; id == "." || !filepath.IsLocal(id) || filepath.Base(id) != id {
		return nil // it has run no hook, or no folder can have that name
	}
	return os.RemoveAll(filepath.Join(configDir(place.Env), "session-env", a.Unprompted))
}
