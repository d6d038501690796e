package checks

import (
	"errors"

	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// Register adds the ops.
func (k *Checks) Register(s *server.Server) {
	server.HandleSession(s, protocol.StartCheck, server.Aside, k.Sessions.Resolve, k.start)
	server.HandleSession(s, protocol.AnswerCheck, server.Aside, k.Sessions.Resolve, k.answer)
	server.HandleSession(s, protocol.SetCheck, server.Aside, k.Sessions.Resolve, k.set)
	fix := func(call *server.Call, found Session, _ protocol.SessionArgs) (protocol.Created, error) {
		return k.fix(s, call, found)
	}
	server.HandleSession(s, protocol.FixCheck, server.Aside, k.Sessions.Resolve, fix)
}

func (k *Checks) start(call *server.Call, s Session, _ protocol.SessionArgs) (none protocol.None, _ error) {
	tree, err := s.Files()
	if err != nil {
		return none, err
	}
	settings, err := settingsOf(call.Ctx, k.Workspaces, s.Record())
	if err != nil {
		return none, err
	}
	if settings.Check == "" {
		return none, errNoCheck(tree.Workspace)
	}
	return none, s.Update(func(c *session.Change) error {
		c.Answer(call.ID, none)
		if c.Checking() {
			return nil
		}
		c.Checks().CallFor(session.CheckOnDemand)
		return checkAtRest(c.Record)
	})
}

func errNoCheck(workspace string) error {
	return protocol.Errorf(protocol.CodeNotFound, "%s has no check", workspace).
		Fix(`put a line such as check = "make test" in its .rcd.toml, or run: rcd check ID --set "make test"`).
		Offer(protocol.StepSetCheck)
}

// checkAtRest fails unless the check that has just been called for can begin.
func checkAtRest(r *session.Record) error {
	switch {
	case r.Setup != "":
		return protocol.Errorf(protocol.CodeConflict, "the session's setup has not succeeded yet").
			Fix("wait for it, or run it again with: rcd setup %s", r.Slug).Offer(protocol.StepOpenSession)
	case !r.Checking():
		return protocol.Errorf(protocol.CodeConflict, "the agent is still at work, and the check follows its turn").
			Fix("wait for it, or end the turn with: rcd interrupt %s", r.Slug).Offer(protocol.StepInterrupt)
	}
	return nil
}

func (k *Checks) answer(call *server.Call, s Session, args protocol.AnswerCheckArgs) (none protocol.None, _ error) {
	tree, err := s.Files()
	if err != nil {
		return none, err
	}
	settings, err := settingsOf(call.Ctx, k.Workspaces, s.Record())
	if err != nil {
		return none, err
	}
	if !args.Answer.Allowed && args.Answer.Command == "" {
		args.Answer.Command = settings.Check
	}
	if settings.Check == args.Answer.Command && settings.Check != "" {
		args.Answer.Own = args.Answer.Allowed && ownCheck(k.Workspaces, tree.Workspace) == settings.Check
		return none, k.keepAnswer(tree.Workspace, args.Answer)
	}
	// The sessions that ask about the old command now ask about the new one, or drop the question.
	if err := k.resumeAsking(tree.Workspace, true); err != nil {
		return none, err
	}
	if settings.Check == "" {
		return none, errNoCheck(tree.Workspace)
	}
	return none, protocol.Errorf(protocol.CodeConflict, "the check has changed since it was shown").
		Fix("look at it again with: rcd check %s", s.Record().Slug).Offer(protocol.StepLookAgain)
}

// set needs no consent besides, since the command is the person's own. For that reason it is off where their other
// commands are.
func (k *Checks) set(call *server.Call, s Session, args protocol.SetCheckArgs) (none protocol.None, _ error) {
	tree, err := s.Files()
	if err != nil {
		return none, err
	}
	command, err := worktree.CleanCheck(args.Command)
	if err != nil {
		return none, protocol.Errorf(protocol.CodeInvalid, "the %v", err)
	}
	file, err := fileOf(call.Ctx, s.Record())
	if err != nil {
		return none, err
	}
	if file.Check != "" {
		return none, protocol.Errorf(protocol.CodeConflict, "the project's .rcd.toml decides its check").
			Fix("change it in that file, on the branch that sessions start from")
	}
	if command == "" {
		return none, k.Workspaces.AnswerCheck(tree.Workspace, protocol.CheckAnswer{})
	}
	if err := gate.AllowTerminal(k.Terminal); err != nil {
		return none, err
	}
	return none, k.keepAnswer(tree.Workspace, protocol.CheckAnswer{Command: command, Allowed: true, Own: true})
}

func (k *Checks) keepAnswer(workspace string, answer protocol.CheckAnswer) error {
	if err := k.Workspaces.AnswerCheck(workspace, answer); err != nil {
		return err
	}
	return k.resumeAsking(workspace, answer.Allowed)
}

// resumeAsking takes the question off each session of a workspace. With run, their checks are due again.
func (k *Checks) resumeAsking(workspace string, run bool) (err error) {
	for _, s := range k.Sessions.Recent() {
		if r := s.Record(); r.Workspace != workspace || r.Check.Round == 0 || !r.Listed() {
			continue
		}
		err = errors.Join(err, s.Update(func(c *session.Change) error {
			if c.Check.Result == nil || c.Check.Result.State != protocol.CheckAsking {
				return nil
			}
			c.Check.Result = nil
			if run && c.Check.Due == "" {
				c.Checks().CallFor(c.Check.Asked)
			}
			return nil
		}))
	}
	return err
}

// fix sends the last failure to the agent, as a prompt of the caller's.
func (k *Checks) fix(ops *server.Server, call *server.Call, s Session) (none protocol.Created, _ error) {
	r := s.Record()
	result := r.Check.Result
	if result == nil || result.State != protocol.CheckFailed || result.Item == "" {
		return none, protocol.Errorf(protocol.CodeConflict, "the session has no failed check to hand over").
			Fix("run the check with: rcd check %s", r.Slug).Offer(protocol.StepLookAgain)
	}
	ended, err := k.Execs.Recall(s, result.Item)
	if err != nil {
		return none, err
	}
	send := server.Call{Ctx: call.Ctx, Actor: call.Actor, ID: call.ID + "/send"}
	return server.Do(ops, send, protocol.Send, protocol.SendArgs{Session: r.ID, Text: failurePrompt(ended)})
}
