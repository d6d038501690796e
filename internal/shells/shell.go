package shells

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"rcd/internal/protocol"
	"rcd/internal/sessionhandle"
	"rcd/internal/sessionhandle/holder"
	"rcd/internal/sessionhandle/termholder"
)

// A shell is one terminal: listed, started, gone, in that order.
type shell struct {
	owner *Shells
	// Only the record's Typists change.
	record
	// session is nil for an adopted terminal whose session is gone.
	session Session

	// ctx ends when somebody wants the terminal ended. Its cause is for a person to read.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// started is closed once terminal is set, or will stay nil.
	started  chan struct{}
	terminal *sessionhandle.Terminal
	// gone is closed once ending is set. That has no Exit if the terminal never ran, or outlives this daemon.
	gone   chan struct{}
	ending sessionhandle.TerminalEnding

	// mu guards what follows it, and Typists.
	mu      sync.Mutex
	clients int
	// rights ends when the terminal's processes lose the rights that they have now.
	rights    context.Context
	endRights context.CancelFunc
}

func (all *Shells) newShell(r record, s Session) *shell {
	sh := &shell{owner: all, record: r, session: s, started: make(chan struct{}), gone: make(chan struct{})}
	sh.ctx, sh.cancel = context.WithCancelCause(context.Background())
	sh.rights, sh.endRights = context.WithCancel(sh.ctx)
	return sh
}

func (sh *shell) dir() string { return filepath.Join(sh.owner.Paths.Terminals(), sh.ID) }

func (sh *shell) end(why string) { sh.cancel(errors.New(why)) }

// runs reports whether the terminal has been started.
func (sh *shell) runs() bool {
	select {
	case <-sh.started:
		return sh.terminal != nil
	default:
		return false
	}
}

// follow holds a terminal that has started until it ends, or the daemon does.
func (sh *shell) follow() {
	all := sh.owner
	followed := make(chan struct{})
	go func() {
		select {
		case <-sh.ctx.Done():
			defer sh.terminal.Stop(all.Grace)()
			<-followed
		case <-followed:
		}
	}()
	sh.ending = sh.terminal.Follow(all.Life.Life, func(status termholder.Status) {
		all.Counters.Add(countSkips, status.Skips)
		all.Counters.Add(countAnswersDropped, status.AnswersDropped)
	})
	close(followed)
	if exit := sh.ending.Exit; exit != nil {
		sh.conclude(exit)
	}
	sh.unlist()
}

// conclude does what the end of a terminal calls for. Until the folder is deleted, a later daemon would do it again.
func (sh *shell) conclude(exit *termholder.Exit) {
	all := sh.owner
	all.Counters.Add(countKilled, uint64(exit.Killed))
	all.Counters.Add(countSurvived, uint64(exit.Survivors))
	if exit.Cause == holder.Vanished {
		all.Counters.Inc(countLost)
	}
	var err error
	if sh.Login && exit.Cause == holder.Exited && exit.Clean && sh.ctx.Err() == nil {
		err = sh.spreadLogin(exit.At)
	}
	if err != nil && all.Life.Closing() {
		return
	}
	if err := errors.Join(err, sh.terminal.Remove()); err != nil {
		all.Log.Warn("conclude a terminal", zap.String("session", sh.Session), zap.Error(err))
	}
}

// spreadLogin tells each session of the agent, since a login is the machine's.
func (sh *shell) spreadLogin(at time.Time) error {
	own := sh.session.Record()
	err := sh.session.GoOnAfterLogin(sh.By, at)
	for _, other := range sh.owner.Recent() {
		if r := other.Record(); r.ID != own.ID && r.Agent == own.Agent && r.Listed() {
			err = errors.Join(err, other.NoteLogin(at))
		}
	}
	return err
}

func (sh *shell) unlist() {
	all := sh.owner
	all.mu.Lock()
	all.running = slices.DeleteFunc(all.running, func(other *shell) bool { return other == sh })
	if sh.ending.Exit != nil && sh.ctx.Err() == nil {
		all.ended = append(all.ended, sh)
		all.ended = slices.Delete(all.ended, 0, max(0, len(all.ended)-maxEnded))
	}
	all.mu.Unlock()
	sh.mu.Lock()
	sh.endRights()
	sh.mu.Unlock()
	if sh.session != nil {
		sh.session.Refresh()
	}
	close(sh.gone)
}

// outcome words the end of a terminal that has an Exit.
func (sh *shell) outcome() (words protocol.ExecExit) {
	switch exit := sh.ending.Exit; {
	case exit.Cause == holder.Exited:
		words.Code, words.Text = &exit.Code, fmt.Sprintf("Exit code %d", exit.Code)
	case sh.ctx.Err() != nil:
		words.Text = context.Cause(sh.ctx).Error()
	case exit.Cause == holder.Abandoned:
		words.Text = "Closed, since no daemon came back in time"
	case exit.Cause == holder.Vanished:
		words.Text = "Cut short, since its holder process died"
	default:
		words.Text = "Closed from outside the daemon"
	}
	if survivors := sh.ending.Exit.Survivors; survivors > 0 {
		words.Text += fmt.Sprintf("; %d of its processes could not be killed", survivors)
	}
	return words
}
