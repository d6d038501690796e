package shells

import (
	"context"
	"os"
	"slices"

	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/sessionhandle"
	"rcd/internal/sessionhandle/holder"
	"rcd/internal/state/home"
)

const revokedText = "Closed, since a device that used it was revoked"

var errRevoked = protocol.Errorf(protocol.CodeForbidden, "this device has been revoked").Fix("pair it again")

// acting returns the rights of a terminal's processes: its opener's, until a device types in it, and from then on those
// of the device that typed last. A login program is the agent's own, and has an agent's. So has a confined shell.
func (r *record) acting() (server.Peer, protocol.Actor) {
	switch actor := r.lastUser(); {
	case r.Login, r.Confined:
		return server.Agent, protocol.Actor{}
	case actor.Device != "":
		return server.Device, protocol.Actor{Device: actor.Device, Name: actor.Name}
	}
	return server.Terminal, server.Desk
}

func (r *record) lastUser() protocol.Actor {
	if len(r.Typists) > 0 {
		return r.Typists[len(r.Typists)-1]
	}
	return r.By
}

// devices lists the devices whose revocation ends the terminal.
func (sh *shell) devices() (ids []string) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	for _, actor := range append([]protocol.Actor{sh.By}, sh.Typists...) {
		if actor.Device != "" {
			ids = append(ids, actor.Device)
		}
	}
	return ids
}

// noteTyping must succeed before a client's keys are passed on. If they change the terminal's rights, that is stored,
// and the connections that its processes made with the old ones are closed.
func (sh *shell) noteTyping(by protocol.Actor) error {
	if by.Device == "" {
		return nil
	}
	changed, err := sh.putLast(by)
	// It is a typist before this check. So a revocation either finds the terminal, or is seen here.
	if changed && !sh.owner.Paired(by.Device) {
		sh.end(revokedText)
		return errRevoked
	}
	return err
}

func (sh *shell) putLast(by protocol.Actor) (changed bool, _ error) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if sh.lastUser().Device == by.Device {
		return false, nil
	}
	next := sh.record
	same := func(other protocol.Actor) bool { return other.Device == by.Device }
	next.Typists = append(slices.DeleteFunc(slices.Clone(sh.Typists), same), by)
	if err := sh.save(next); err != nil {
		return false, err
	}
	sh.Typists = next.Typists
	sh.endRights()
	sh.rights, sh.endRights = context.WithCancel(sh.ctx)
	return true, nil
}

// Caller returns the rights of a local process, if it belongs to a terminal. Only descent from the terminal's holder
// gives it a person's: with Variable alone, it has an agent's.
func (all *Shells) Caller(pid int) (caller server.Caller, belongs bool) {
	if held, err := holder.Holds(all.Paths.Terminals(), pid); !held && err == nil {
		return caller, false
	}
	ancestry, err := proctree.Ancestry(pid)
	if agents, _ := holder.Holds(all.Paths.Runs(), pid); agents || err != nil {
		return caller, true
	}
	for _, sh := range all.where(func(*shell) bool { return true }) {
		<-sh.started
		if sh.terminal != nil && slices.Contains(ancestry, sh.terminal.Holder) && sh.ctx.Err() == nil {
			sh.mu.Lock()
			caller.Peer, caller.Actor = sh.acting()
			caller.Until = sh.rights
			sh.mu.Unlock()
		}
	}
	return caller, true
}

// Lowered reports whether this process is in a terminal that lacks the desk's rights. It needs no daemon.
func Lowered(paths home.Paths, ancestry []proctree.Process) bool {
	if held, err := holder.Holds(paths.Terminals(), os.Getpid()); !held && err == nil {
		return false
	}
	dirs, _ := sessionhandle.Folders(paths.Terminals())
	return !slices.ContainsFunc(dirs, func(dir string) bool {
		card, cardErr := holder.ReadCard(dir)
		r, recordErr := load(dir)
		peer, _ := r.acting()
		return cardErr == nil && recordErr == nil && slices.Contains(ancestry, card.Holder) && peer == server.Terminal
	})
}
