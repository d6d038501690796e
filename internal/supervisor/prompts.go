package supervisor

import (
	"cmp"
	"time"

	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

func send(call *server.Call, s *runner, args protocol.SendArgs) (created protocol.Created, _ error) {
	if err := session.CheckPrompt(args.Text, len(args.Attachments)); err != nil {
		return created, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.Record()
	if err := cmp.Or(r.CheckRoom(), r.CheckCommand(args.Text)); err != nil {
		return created, err
	}
	files, err := s.d.attachments.Claim(s.id, args.Attachments)
	if err != nil {
		return created, err
	}
	commit := s.resumeLocked
	if r.AwaitsReset() {
		commit, created.Warning = s.updateLocked, "The prompt waits for the usage limit to reset."
	} else if r.Terminal != nil && r.Terminal.Alive() {
		created.Warning = session.StillOpen
	}
	err = commit(always(func(c *session.Change) {
		created.ID = c.Enqueue(args.Text, files, call.Actor)
		if args.Editor {
			created.Editor = s.d.editors.AttachContext(c)
		}
		c.Answer(call.ID, created)
	}))
	if err == nil {
		s.d.attachments.Release(files)
	}
	return created, err
}

// Resume implements forge.Session.
func (s *runner) Resume(then func(*session.Change) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.resumeLocked(then)
}

func retry(call *server.Call, s *runner, _ protocol.SessionArgs) (none protocol.None, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.Record().CheckRetry(); err != nil { // before any agent is started for it
		return none, err
	}
	return none, s.resumeLocked(answering(call, func(c *session.Change) error { return c.Retry(call.Actor) }))
}

func interrupt(call *server.Call, s *runner, _ protocol.SessionArgs) (protocol.None, error) {
	return s.answer(call, always((*session.Change).Interrupt))
}

func cancelPrompt(call *server.Call, s *runner, args protocol.PromptArgs) (protocol.None, error) {
	return s.answer(call, func(c *session.Change) error { return c.CancelPrompt(args.Prompt) })
}

func editPrompt(call *server.Call, s *runner, args protocol.EditPromptArgs) (protocol.None, error) {
	return s.answer(call, func(c *session.Change) error { return c.EditPrompt(args.Prompt, args.Text, call.Actor) })
}

func holdPrompt(call *server.Call, s *runner, args protocol.HoldPromptArgs) (protocol.None, error) {
	return s.answer(call, func(c *session.Change) error { return c.HoldPrompt(args.Prompt, args.Cancel) })
}

func releasePrompt(call *server.Call, s *runner, args protocol.PromptArgs) (protocol.None, error) {
	return protocol.None{}, s.resumeFor(call, args.Prompt, (*session.Change).ReleasePrompt)
}

func rushPrompt(call *server.Call, s *runner, args protocol.PromptArgs) (protocol.None, error) {
	return protocol.None{}, s.resumeFor(call, args.Prompt, (*session.Change).RushPrompt)
}

// resumeFor starts the agent, if a prompt is still queued, and then does something with that prompt.
func (s *runner) resumeFor(call *server.Call, prompt string, then func(*session.Change, string) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.Record().FindPrompt(prompt); err != nil {
		return err
	}
	return s.resumeLocked(answering(call, func(c *session.Change) error { return then(c, prompt) }))
}

func awaitReset(call *server.Call, s *runner, args protocol.AwaitResetArgs) (protocol.None, error) {
	return s.answer(call, func(c *session.Change) error { return c.AwaitReset(args.Cancel) })
}

// endLimit takes away a usage limit that has reset, and lets the queue that waited for it go on. It goes by the wall
// clock, so that a limit which resets during sleep is noticed on waking. What fails is tried again next time.
func (s *runner) endLimit() {
	if !s.Record().LimitIsOver(time.Now()) { // first without the lock, since every session is asked
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.Record()
	if !r.LimitIsOver(time.Now()) || r.InTurn() {
		return
	}
	if r.AwaitsReset() && len(r.Queue) > 0 && r.Listed() {
		err := s.resumeLocked(always((*session.Change).GoOnAfterReset))
		if err == nil || s.Record().Failure == nil { // only a start that failed, and has said so, is given up
			return
		}
	}
	_ = s.changeLocked(func(c *session.Change) { c.Limit = nil })
}
