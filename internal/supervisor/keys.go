package supervisor

import (
	"errors"
	"maps"
	"strings"

	"rcd/internal/ide"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/state/keyfile"
)

// runMarker is the variable by which a run's processes are found.
const runMarker = "RCD_RUN"

// withheld names rcd's own secrets and markers, which no program that it starts may inherit.
func withheld(name string) bool {
	own := strings.HasPrefix(name, "RCD_RELAY_") || strings.HasPrefix(name, "RCD_TOOLS_") || name == runMarker
	return own || ide.Withheld(name)
}

// readKeys reads the key file again, and shows a problem for as long as it cannot.
func (d *Daemon) readKeys() {
	const code = "keys"
	err := d.keys.Reload()
	if err == nil {
		d.board.Clear(code)
		return
	}
	d.board.Set(protocol.Problem{
		Code: code, Level: protocol.LevelError, Message: "the key file is not used: " + err.Error(),
		Remedy: "write one NAME=value on each line, and make the file private with chmod 600",
	})
}

var errNeedsRestart = errors.New("the agent takes keys only as it starts")

// renewKeysLocked gives the agent the keys that changed: at once if it can take them, and otherwise by a restart
// between turns.
func (s *runner) renewKeysLocked() error {
	r := s.Record()
	keys := s.d.cells.KeysFor(r)
	fingerprints := keyfile.Fingerprints(keys)
	if r.Run == nil || !r.Run.Ready || r.Run.Desk != nil || s.stopping || maps.Equal(fingerprints, r.Run.Keys) {
		return nil
	}
	changed := keyfile.Changed(r.Run.Keys, keys)
	err := s.updateLocked(func(c *session.Change) error {
		if taken := c.RenewKeys(changed, fingerprints); !taken {
			return errNeedsRestart
		}
		return nil
	})
	if !errors.Is(err, errNeedsRestart) {
		return err
	}
	if r.BetweenTurns() && len(r.Run.Approvals) == 0 {
		s.orderStopLocked(session.StopKeys, "")
	}
	return nil
}
