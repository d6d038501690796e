package forks

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

// start is the op session.new. Each rival has a command of its own, so a repeat after a crash starts only those that
// are missing.
func (h handlers) start(call *server.Call, args protocol.NewSessionArgs) (all protocol.Created, _ error) {
	if len(args.Rivals) == 0 {
		return h.Create(call, args, session.Origin{})
	}
	if len(args.Rivals) > protocol.MaxRivals {
		return all, protocol.Errorf(protocol.CodeLimit, "a task can go to %d agents at once", protocol.MaxRivals+1).
			Fix("choose fewer")
	}
	tries := triesOf(args)
	var warnings []string
	for i, try := range tries {
		own := server.Call{Ctx: call.Ctx, Actor: call.Actor, ID: fmt.Sprintf("try/%d/%s", i, call.ID)}
		created, err := server.Once(h.server, own, func(own *server.Call) (protocol.Created, error) {
			if i == 0 {
				return h.startFirst(own, tries)
			}
			return h.startRival(own, try, all.ID)
		})
		switch {
		case err != nil && (i == 0 || isClosing(err)):
			return protocol.Created{}, err
		case err != nil:
			created.Warning = fmt.Sprintf("%s was not started: %s.", try.Agent, protocol.Reason(err))
		case i == 0:
			all = created
		default:
			all.Rivals = append(all.Rivals, created.ID)
		}
		if created.Warning != "" && !slices.Contains(warnings, created.Warning) {
			warnings = append(warnings, created.Warning)
		}
	}
	all.Warning = strings.Join(warnings, " ")
	return all, nil
}

// isClosing reports whether the command is to be sent again, to the next daemon.
func isClosing(err error) bool {
	refusal, ok := errors.AsType[*protocol.Error](err)
	return ok && refusal == server.ErrClosing
}

// triesOf returns the arguments of one session for each agent.
func triesOf(args protocol.NewSessionArgs) (tries []protocol.NewSessionArgs) {
	for _, agent := range append([]string{args.Agent}, args.Rivals...) {
		try := args
		try.Agent, try.Rivals = agent, nil
		tries = append(tries, try)
	}
	return tries
}

// startFirst checks every try, so that a mistake in one starts none.
func (h handlers) startFirst(call *server.Call, tries []protocol.NewSessionArgs) (none protocol.Created, _ error) {
	if err := checkShareable(tries); err != nil {
		return none, err
	}
	for _, try := range tries {
		draft, err := h.Vet(try)
		if err != nil {
			return none, err
		}
		if draft.Mode != protocol.ModeWorktree {
			const format = "several agents need a worktree each, and %s is in %s mode"
			return none, protocol.Errorf(protocol.CodeInvalid, format, draft.Workspace, draft.Mode).
				Fix("choose one agent")
		}
	}
	return h.Create(call, tries[0], session.Origin{Then: func(c *session.Change) { c.Family = c.ID }})
}

func checkShareable(tries []protocol.NewSessionArgs) error {
	args := tries[0]
	another := func(try protocol.NewSessionArgs) bool { return !strings.EqualFold(try.Agent, args.Agent) }
	switch {
	case args.Branch != "" || args.Import != "":
		return protocol.Errorf(protocol.CodeInvalid, "only one session can take over a branch or a conversation").
			Fix("choose one agent, or make that branch the base")
	case args.OpenPR:
		return protocol.Errorf(protocol.CodeInvalid, "several agents would each open a pull request for the same task").
			Fix("choose one agent, or open one for the try that you keep")
	case args.Model != "" && slices.ContainsFunc(tries, another):
		return protocol.Errorf(protocol.CodeInvalid, "a model is one agent's, and there are several").
			Fix("leave the model out")
	case args.Issue != "": // which has the task
		return nil
	default:
		return session.CheckPrompt(args.Prompt, len(args.Attachments))
	}
}

func (h handlers) startRival(call *server.Call, try protocol.NewSessionArgs, first string) (protocol.Created, error) {
	if err := h.Attachments.Reissue(first, try.Attachments); err != nil {
		return protocol.Created{}, err
	}
	return h.Create(call, try, session.Origin{Then: func(c *session.Change) { c.Family = first }})
}
