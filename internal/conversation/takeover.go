package conversation

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/registry"
	"rcd/internal/base/plain"
	"rcd/internal/journal"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/server"
)

const (
	// killPatience is the wait after SIGKILL. What outlasts it is another user's, or stuck in the kernel.
	killPatience = 5 * time.Second
	maxName      = 60

	countKilled   = "processes_killed"
	countSurvived = "processes_survived"
)

// writers are processes that have conversations open.
type writers []agent.Writer

func (f Finder) writersOf(p registry.Program) writers {
	locator, ok := registry.Driver(p.Protocol).(agent.Locator)
	if !ok {
		return nil
	}
	return locator.Writers(agent.Place{Command: p.Command, Env: f.Keys.WithKeys()})
}

func (all writers) of(conversation string) writers {
	its := slices.DeleteFunc(slices.Clone(all), func(w agent.Writer) bool { return w.Conversation != conversation })
	slices.SortFunc(its, func(a, b agent.Writer) int { return cmp.Compare(a.PID, b.PID) })
	return its
}

// shared reports whether ending them would end more than their conversation.
func (all writers) shared() bool {
	return slices.ContainsFunc(all, func(w agent.Writer) bool { return w.Shared || w.PID == os.Getpid() })
}

// names describes each as the system does, so that a person can tell what would end.
func (all writers) names() (names []string) {
	for _, w := range all {
		program := plain.Short(filepath.Base(proctree.Executable(w.PID)), maxName)
		names = append(names, fmt.Sprintf("%s (pid %d)", program, w.PID))
	}
	return names
}

// question asks for leave to end them, if there are any and they can be ended. Its token holds their start times, so
// that it is good for no later process with the same id.
func (all writers) question() *protocol.Consent {
	if len(all) == 0 || all.shared() {
		return nil
	}
	var token []string
	for _, w := range all {
		token = append(token, fmt.Sprintf("%d.%d", w.PID, w.Start))
	}
	return &protocol.Consent{
		Question: "Take over? That ends the program which has this conversation open, " +
			"with any turn in progress and anything typed there but not sent.",
		Lines: all.names(), Token: strings.Join(token, " "),
	}
}

// TakeOver leaves a conversation with no writer that rcd knows of, or refuses. token is that of the question which a
// person has agreed to, if any.
func (f Finder) TakeOver(call *server.Call, c protocol.Conversation, token string) error {
	p, err := f.Agents.Find(c.Agent)
	if err != nil {
		return err
	}
	// The list may be a minute old, and a program can move on to another conversation.
	open := f.writersOf(p).of(c.ID)
	if len(open) == 0 {
		return nil
	}
	if question := open.question(); question == nil || question.Token != token {
		return open.refusal("")
	}
	entry := protocol.Decision{
		At: time.Now().UTC(), Action: "take_over", By: &call.Actor,
		Subject: fmt.Sprintf("%s, from %s", c.ID, strings.Join(open.names(), " and ")),
	}
	// The entry belongs to no session, so that it stays if the session then fails to start.
	if err := f.Store.Commit(&journal.Batch{Decisions: []protocol.Decision{entry}, Sync: true}); err != nil {
		return err
	}
	for _, w := range open {
		f.end(w.Process)
	}
	if left := f.writersOf(p).of(c.ID); len(left) > 0 {
		return left.refusal("")
	}
	return nil
}

// refusal is for an import, unless it is given the id of the session that has the conversation.
func (all writers) refusal(session string) error {
	refusal := protocol.Errorf(protocol.CodeConflict, "that conversation is open in %s",
		strings.Join(all.names(), " and "))
	question := all.question()
	if question == nil {
		return refusal.Fix("close it there; rcd does not end a server, which may have other conversations")
	}
	if session == "" {
		refusal = refusal.Fix("close it there, or end that program with: rcd import --take-over").
			Offer(protocol.StepTakeOver)
	} else {
		refusal = refusal.Fix("close it there").OfferOn(session, protocol.StepTakeOver)
	}
	refusal.Advice.Ask = question
	return refusal
}

// end signals the program alone, which then ends its own tools. What else descends from it is the user's, such as a
// tmux server or this very daemon.
func (f Finder) end(p proctree.Process) {
	p.Signal(syscall.SIGTERM)
	p.Signal(syscall.SIGCONT) // it may have been suspended with Ctrl-Z
	if p.Wait(f.Grace) {
		return
	}
	f.Counters.Inc(countKilled)
	p.Signal(syscall.SIGKILL)
	if !p.Wait(killPatience) {
		f.Counters.Inc(countSurvived)
	}
}
