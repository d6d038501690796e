package desk

import (
	"cmp"

	"rcd/internal/agent"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

// handOff stops a session's agent, and goes on with its conversation at the desk.
func (d Desks) handOff(args protocol.OpenDeskArgs) (none protocol.Created, _ error) {
	s, err := d.Find(args.Session)
	if err != nil {
		return none, err
	}
	terminal, command, err := d.checkHandOff(s.Record())
	if err != nil {
		return none, err
	}
	if len(args.Command) == 0 {
		args.Command = command
	}
	_, err = s.HandOff(func(c *session.Change) error {
		args.Command, args.Args = splitOwn(args.Command, opening(terminal, args.Command, c.Record))
		c.Notice(protocol.LevelInfo, "The session goes on in the agent's own terminal program, at the desk and here.")
		return checkStopped(c)
	}, &args)
	return protocol.Created{ID: s.Record().ID}, err
}

// opening returns the command that opens a session's conversation. A mode that asks goes along, since the program's own
// default may be one that does not.
func opening(terminal agent.Terminal, command []string, r *session.Record) []string {
	if !r.Permission.Guarded {
		return terminal.Handoff(command, r.Conversation, "")
	}
	return terminal.Handoff(command, r.Conversation, r.Permission.ID)
}

// splitOwn parts a whole command line into what it shares with the agent's command, and the rest.
func splitOwn(command, whole []string) (own, rest []string) {
	n := 1
	for n < min(len(command), len(whole)) && command[n] == whole[n] {
		n++
	}
	return whole[:n:n], whole[n:]
}

// handOut stops a session's agent, and returns the command that opens its conversation outside rcd.
func (d Desks) handOut(_ *server.Call, s Session, args protocol.HandOffArgs) (none protocol.Handoff, _ error) {
	terminal, command, err := d.checkHandOff(s.Record())
	if err != nil {
		return none, err
	}
	process, findErr := proctree.Find(args.PID)
	env, err := s.HandOff(func(c *session.Change) error {
		if findErr == nil {
			c.Terminal = &process
		}
		c.Unseen = cmp.Or(c.Unseen, new(c.Now))
		c.Notice(protocol.LevelInfo,
			"Handed off to a terminal on the machine. A prompt here takes the conversation back.")
		return checkStopped(c)
	}, nil)
	r := s.Record()
	return protocol.Handoff{Command: opening(terminal, command, r), Dir: r.Dir, Env: env}, err
}

func (d Desks) checkHandOff(r *session.Record) (_ agent.Terminal, command []string, _ error) {
	terminal, ok := r.Driver().(agent.Terminal)
	switch {
	case r.Confined():
		return nil, nil, NotConfined(r)
	case r.AtDesk() != nil:
		return nil, nil, protocol.Errorf(protocol.CodeConflict, "the session is at the desk already").
			Fix("use: rcd attach %s", r.Slug).Offer(protocol.StepOpenSession)
	case r.Sandboxed:
		return nil, nil, protocol.Errorf(protocol.CodeForbidden, "a handoff would take the session out of its sandbox").
			Fix("use: rcd attach %s", r.Slug).Offer(protocol.StepOpenSession)
	case !ok || !r.Can(protocol.CanHandOff):
		return nil, nil, protocol.Errorf(protocol.CodeInvalid, "rcd knows no terminal program for agent %s", r.Agent).
			Fix("use: rcd attach %s", r.Slug).Offer(protocol.StepOpenSession)
	case r.Conversation == "":
		return nil, nil, protocol.Errorf(protocol.CodeConflict, "the session has no conversation yet").
			Fix("send it a prompt first")
	}
	p, err := d.Workspaces.CheckRunnable(d.Life.Life, r)
	return terminal, p.Command, err
}

// NotConfined refuses the desk to a confined session, since the agent's program would run outside the sandbox there.
func NotConfined(r *session.Record) error {
	if !r.Confined() {
		return nil
	}
	return protocol.Errorf(protocol.CodeForbidden, "a confined session cannot run as the agent's own terminal program").
		Fix("use rcd attach, or start that program inside the sandbox, in: rcd shell").Offer(protocol.StepOpenSession)
}

func checkStopped(c *session.Change) error {
	if c.Run != nil || c.WantsRun() {
		return protocol.Errorf(protocol.CodeConflict, "the session was resumed meanwhile").Fix("try again")
	}
	return nil
}
