package desk

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"rcd/internal/desk/host"
	"rcd/internal/frame"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

func (d Desks) runDir(r *session.Record) string { return filepath.Join(d.Paths.Runs(), r.ID) }

// awaitHost returns once the host of a session listens. A new worktree's setup comes before that.
func (d Desks) awaitHost(ctx context.Context, s Session) error {
	for {
		changed := d.NextChange()
		r := s.Record()
		switch {
		case r.AtDesk() != nil && r.Run.Ready:
			return nil
		case r.Failure != nil:
			said := strings.Join(append([]string{r.Failure.Message}, r.Failure.Stderr...), "\n")
			return protocol.Errorf(protocol.CodeFailed, "%s", said).
				Fix("see: rcd log %s", r.Slug).Offer(protocol.StepOpenSession)
		case r.State != protocol.Starting:
			return protocol.Errorf(protocol.CodeNotFound, "the agent's own terminal program has ended").
				Fix("start it again with: rcd handoff %s", r.Slug).Offer(protocol.StepAtMachine)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (d Desks) join(call *server.Call, s Session, args protocol.JoinDeskArgs) (none protocol.Seat, _ error) {
	if err := d.awaitHost(call.Ctx, s); err != nil {
		return none, err
	}
	if err := audit(s, "join_desk", call.Actor); err != nil {
		return none, err
	}
	dir := d.runDir(s.Record())
	if err := host.Admit(dir, args.PID); err != nil {
		return none, unreachable(err)
	}
	return protocol.Seat{Dir: dir}, nil
}

func audit(s Session, action string, by protocol.Actor) error {
	return s.Update(func(c *session.Change) error { return c.Execs().Audit(action, c.Agent+"'s screen", by) })
}

func unreachable(cause error) error {
	return protocol.Errorf(protocol.CodeUnavailable, "the agent's screen cannot be reached: %v", cause).Fix("try again")
}

// attach joins a client to the host, which checks its frames.
func (d Desks) attach(call *server.Call, args protocol.AttachShellArgs) (func(server.Stream), error) {
	s, err := d.Find(args.Session)
	if err != nil {
		return nil, err
	}
	if _, err := s.AdmitExec(call.Ctx); err != nil {
		return nil, err
	}
	if err := d.awaitHost(call.Ctx, s); err != nil {
		return nil, err
	}
	if err := audit(s, "attach_desk", call.Actor); err != nil {
		return nil, err
	}
	conn, err := host.Dial(d.runDir(s.Record()))
	if err != nil {
		return nil, unreachable(err)
	}
	return func(stream server.Stream) {
		hangUp := func() { _ = conn.Close() }
		defer hangUp()
		defer context.AfterFunc(stream.Ctx, hangUp)()
		_ = frame.New(conn).Write(frame.Resize, frame.SizePayload(args.Cols, args.Rows)) // a failure ends the copy
		hungUp := make(chan struct{})
		go func() {
			defer close(hungUp)
			defer hangUp()
			_, _ = io.Copy(conn, stream)
		}()
		_, _ = io.Copy(stream, conn)
		stream.Linger(hungUp)
	}, nil
}
