package supervisor

import (
	"go.uber.org/zap"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

func (d *Daemon) decide(call *server.Call, args protocol.DecideArgs) (none protocol.None, _ error) {
	if err := session.CheckVerdict(args); err != nil {
		return none, err
	}
	var s *runner
	if item, err := d.store.Item(args.Approval); err == nil && item.Approval != nil {
		s, _ = d.sessions.resolve(item.Session)
	}
	if s == nil {
		typed := plain.Short(args.Approval, session.MaxSummary)
		return none, protocol.Errorf(protocol.CodeNotFound, "there is no approval %q", typed).
			Fix("rcd ls shows the open ones").Offer(protocol.StepLookAgain)
	}
	_, err := s.answer(call, func(c *session.Change) error { return c.Decide(args, call.Actor) })
	if err == nil {
		d.Log.Info("verdict", zap.String("session", s.id), zap.String("approval", args.Approval),
			zap.String("verdict", string(args.Verdict)), zap.String("device", call.Actor.Device))
	}
	return none, err
}

func (d *Daemon) audit(_ *server.Call, args protocol.AuditArgs) (protocol.AuditPage, error) {
	if args.Session != "" {
		s, err := d.sessions.resolveAny(args.Session)
		if err != nil {
			return protocol.AuditPage{}, err
		}
		args.Session = s.id
	}
	page, err := d.store.Audit(args.Session, args.After)
	return page, d.store.Check(err)
}
