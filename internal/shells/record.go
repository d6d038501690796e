package shells

import (
	"path/filepath"
	"slices"

	"go.uber.org/zap"

	"rcd/internal/protocol"
	"rcd/internal/sessionhandle"
	"rcd/internal/state/statefile"
)

const (
	// recordFile is in the folder of a terminal's holder.
	recordFile    = "shell.json"
	recordVersion = 1
)

// A record is what the next daemon must know of a terminal.
type record struct {
	Version int `json:"version"`
	protocol.Shell
	Session string `json:"session"`
	// Command is the id of the command that opened it. Its receipt is stored only afterwards, so a crash can lose that.
	Command string `json:"command,omitempty"`
	// Confined is set for a terminal of a confined session.
	Confined bool `json:"confined,omitempty"`
	// Typists holds the devices that have typed in it, with the latest last.
	Typists []protocol.Actor `json:"typists,omitempty"`
}

func (sh *shell) save(r record) error {
	return statefile.WriteJSON(filepath.Join(sh.dir(), recordFile), r)
}

func load(dir string) (r record, _ error) {
	err := statefile.ReadJSON(filepath.Join(dir, recordFile), recordVersion, &r)
	r.ID = filepath.Base(dir)
	return r, err
}

// Adopt takes over the terminals of the last daemon, and ends those that nobody may have any more.
func (all *Shells) Adopt() {
	dirs, err := sessionhandle.Folders(all.Paths.Terminals())
	if err != nil {
		all.Log.Error("list terminals", zap.Error(err))
	}
	var adopted []*shell
	for _, dir := range dirs {
		r, err := load(dir)
		var s Session
		if err == nil {
			s, err = all.Find(r.Session)
		}
		sh := all.newShell(r, s)
		if err != nil {
			all.Counters.Inc(countLost)
			sh.end("Closed, since its session is not known")
		} else if slices.ContainsFunc(sh.devices(), func(id string) bool { return !all.Paired(id) }) {
			sh.end(revokedText)
		}
		sh.terminal = sessionhandle.AdoptTerminal(dir)
		close(sh.started)
		adopted = append(adopted, sh)
	}
	slices.SortFunc(adopted, func(a, b *shell) int { return a.Since.Compare(b.Since) })
	all.mu.Lock()
	all.running = slices.Clone(adopted)
	all.mu.Unlock()
	for _, sh := range adopted {
		if sh.session != nil {
			sh.session.Refresh()
		}
		all.Life.Go(sh.follow)
	}
}
