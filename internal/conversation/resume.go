package conversation

import (
	"cmp"

	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

// A Session is what this package needs of one.
type Session interface {
	Record() *session.Record
	Update(func(*session.Change) error) error
}

// Register adds the ops.
func (f Finder) Register(s *server.Server) {
	server.Handle(s, protocol.ListConversations, server.Aside, f.List)
	server.HandleSession(s, protocol.TakeOver, server.Aside, f.FindSession, f.takeBack)
}

// CheckSoleWriter refuses to resume a session whose conversation is known to be open elsewhere.
func (f Finder) CheckSoleWriter(r *session.Record) error {
	if r.Conversation == "" {
		return nil
	}
	if other := f.OtherWriter(r, r.Conversation); other != nil {
		return protocol.Errorf(protocol.CodeConflict, "its conversation has gone on in the session %s", other.Slug).
			Fix("continue it with: rcd attach %s", other.Slug).OfferOn(other.ID, protocol.StepOpenSession)
	}
	p, _ := f.Agents.Find(r.Agent) // an agent that is gone has no writers, and its start says why it fails
	if open := f.writersOf(p).of(r.Conversation); len(open) > 0 {
		return open.refusal(r.ID)
	}
	return nil
}

// takeBack ends the program in which a person has opened a session's conversation outside rcd.
func (f Finder) takeBack(call *server.Call, s Session, args protocol.TakeOverArgs) (none protocol.None, _ error) {
	r := s.Record()
	if r.Run != nil || r.Conversation == "" || f.OtherWriter(r, r.Conversation) != nil {
		return none, protocol.Errorf(protocol.CodeConflict, "no program outside rcd has the session's conversation")
	}
	if err := f.TakeOver(call, protocol.Conversation{ID: r.Conversation, Agent: r.Agent}, args.Token); err != nil {
		return none, err
	}
	return none, s.Update(func(c *session.Change) error {
		c.Unseen = cmp.Or(c.Unseen, new(c.Since)) // so that the next run shows what was said there
		return nil
	})
}
