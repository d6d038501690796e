// Package execs runs the commands that people start in a session's folder: a line for the shell, whose output goes to
// the transcript, and a program whose input and output are a client's stream.
//
// A command is in the journal before it starts, and runs below a keeper that ends it if the daemon dies. It mostly runs
// code that an agent wrote, so it has an agent's rights over rcd.
package execs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"rcd/internal/base/counter"
	"rcd/internal/base/disk"
	"rcd/internal/base/lifetime"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/state/home"
)

// The counters. docs/counters.md lists them.
const (
	countOverLimit    = "execs_over_limit"
	countCut          = "execs_cut"
	countLinesDropped = "exec_lines_dropped"
	countKilled       = "processes_killed"
	countSurvived     = "processes_survived"
)

const (
	// maxInSession and maxInAll bound the commands that run at once.
	maxInSession = 8
	maxInAll     = 32
	// orphanGrace is how long a start waits for what a dead daemon's commands have left. Their keepers sent SIGTERM
	// when it died.
	orphanGrace = 2 * time.Second
)

// A Session is what this package needs of one.
type Session interface {
	Record() *session.Record
	Update(func(*session.Change) error) error
	// AdmitExec passes the gates for a command, and returns the environment that the session's agent would get.
	AdmitExec(context.Context) (env []string, _ error)
}

// A Journal holds the items of commands, and their output.
type Journal interface {
	Item(id string) (*protocol.Item, error)
	Body(id string) (string, error)
}

// Options is what Execs works with.
type Options struct {
	// Find returns the listed session that a client has named.
	Find     func(name string) (Session, error)
	Journal  Journal
	Paths    home.Paths
	Life     *lifetime.Lifetime
	Counters *counter.Set
	// Grace is how long a command has between SIGTERM and SIGKILL.
	Grace time.Duration
	// Masker returns what hides the secrets of the moment.
	Masker func() session.Masker
	// Paired reports whether a device is still paired.
	Paired func(device string) bool
}

// Execs holds the commands that are running.
type Execs struct {
	Options
	hurried context.Context
	// Hurry kills the commands that are being ended, and any later ones, with no more grace.
	Hurry context.CancelFunc

	// mu is never held while a session changes or a process is waited for.
	mu      sync.Mutex
	running []*exec
}

// New returns an Execs with nothing running.
func New(o Options) *Execs {
	o.Counters.Declare(countOverLimit, countCut, countLinesDropped)
	e := &Execs{Options: o}
	e.hurried, e.Hurry = context.WithCancel(context.Background())
	return e
}

// Register adds the ops.
func (e *Execs) Register(s *server.Server) {
	server.HandleSession(s, protocol.StartExec, server.Aside, e.Find, e.startShown)
	server.HandleSession(s, protocol.StopExec, server.Aside, e.Find, e.stop)
	server.HandleSession(s, protocol.ExecPrompt, server.InOrder, e.Find, e.prompt)
	server.HandleStream(s, protocol.StreamExec, e.startStreamed)
}

// EndSession begins to end a session's commands. await returns once they have no process left.
func (e *Execs) EndSession(id string) (await func()) {
	return e.endWhere("Stopped with the session", func(x *exec) bool { return x.sessionID == id })
}

// EndDevice is EndSession for the commands that a device has started.
func (e *Execs) EndDevice(id string) (await func()) {
	return e.endWhere("Stopped, since its device was revoked", func(x *exec) bool { return x.by.Device == id })
}

// Close is EndSession for all commands. The Lifetime must be closing, so that no other can start.
func (e *Execs) Close() (await func()) {
	return e.endWhere("Stopped, since rcd shut down or restarted", func(*exec) bool { return true })
}

func (e *Execs) stop(call *server.Call, s Session, args protocol.ExecArgs) (none protocol.None, _ error) {
	if _, err := e.itemOf(s, args.Item); err != nil {
		return none, err
	}
	await := e.endWhere("Stopped by "+call.Actor.Name, func(x *exec) bool { return x.id == args.Item })
	await()
	return none, nil
}

func (e *Execs) endWhere(why string, matches func(*exec) bool) (await func()) {
	found := e.where(matches)
	for _, x := range found {
		x.cancel(errors.New(why))
	}
	return func() {
		for _, x := range found {
			<-x.gone
		}
	}
}

func (e *Execs) where(matches func(*exec) bool) []*exec {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.whereLocked(matches)
}

func (e *Execs) whereLocked(matches func(*exec) bool) []*exec {
	return slices.DeleteFunc(slices.Clone(e.running), func(x *exec) bool { return !matches(x) })
}

// CheckNoneIn fails while a command runs in a session of the workspace.
func (e *Execs) CheckNoneIn(workspace string) error {
	found := e.where(func(x *exec) bool { return x.session.Record().Workspace == workspace })
	if len(found) == 0 {
		return nil
	}
	id := found[0].sessionID
	return protocol.Errorf(protocol.CodeConflict, "a command is running in %s", workspace).
		Fix("stop it first: rcd stop %s", id).OfferOn(id, protocol.StepStop)
}

// Recover ends what is left of the commands that the last daemon ran in a session, and records that nobody saw their
// end. None is run again.
func (e *Execs) Recover(s Session) {
	for _, id := range s.Record().Execs {
		killed, survivors := proctree.End(nil, marker(id), orphanGrace, nil)
		e.countEnded(killed, survivors)
		e.Counters.Inc(countCut)
		e.record(s, func(c *session.Change) {
			c.Execs().End(id, protocol.ToolUnknown, protocol.ExecExit{Text: "Cut short, since rcd ended unexpectedly"})
		})
	}
}

func (e *Execs) countEnded(killed, survivors int) {
	e.Counters.Add(countKilled, uint64(killed))
	e.Counters.Add(countSurvived, uint64(survivors))
}

// record makes a change. If the journal refuses it, as on a full disk, it goes on trying in the background.
func (e *Execs) record(s Session, change func(*session.Change)) {
	settled := func() bool {
		err := s.Update(func(c *session.Change) error {
			change(c)
			return nil
		})
		return err == nil || errors.Is(err, session.ErrPurged)
	}
	if settled() {
		return
	}
	e.Life.Go(func() {
		for done := false; !done && e.Life.Life.Err() == nil; done = settled() {
			e.Life.Pause(time.Second)
		}
	})
}

// marker is the environment entry by which one command's processes are found.
func marker(id string) string { return "RCD_EXEC=" + id }

// Markers returns the marker of each command that runs in a session.
func Markers(r *session.Record) (markers []string) {
	for _, id := range r.Execs {
		markers = append(markers, marker(id))
	}
	return markers
}

// OwnerMarker is in the environment of every command of the daemon with that state folder.
func OwnerMarker(paths home.Paths) string { return "RCD_EXEC_OF=" + disk.RealPath(paths.State) }

// Started reports whether a process with that ancestry belongs to a command. It needs no daemon, so it also holds for
// a command that is still being ended after a crash. A command can clear its own environment, but not its keeper's.
func Started(paths home.Paths, ancestry []proctree.Process) bool {
	owner := OwnerMarker(paths)
	return slices.ContainsFunc(ancestry, func(p proctree.Process) bool {
		return slices.Contains(proctree.Environ(p.PID), owner)
	})
}

// checkWords refuses a command that cannot be passed to the system.
func checkWords(limit int, words ...string) error {
	whole := strings.Join(words, " ")
	switch {
	case len(words) == 0 || strings.TrimSpace(words[0]) == "":
		return protocol.Errorf(protocol.CodeInvalid, "the command is empty").Fix("write what to run")
	case len(whole) > limit:
		return protocol.Errorf(protocol.CodeTooLarge, "the command is over %d KiB", limit>>10).
			Fix("put it in a script, and run that")
	case strings.Contains(whole, "\x00"):
		return protocol.Errorf(protocol.CodeInvalid, "the command has a NUL character").Fix("type it again")
	}
	return nil
}
