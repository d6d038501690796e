package soak

import (
	"context"
	"errors"
	"strings"
	"time"

	"rcd/e2e/harness"
	"rcd/internal/client"
	"rcd/internal/frame"
	"rcd/internal/protocol"
)

// The functions of this file outlast the daemon: each goes on with the next one, as the app would.

// reconnecting runs step, on a new connection each time that the daemon dies under it.
func reconnecting(m *harness.Machine, what string, step func(context.Context, *client.Client) error) {
	m.T.Helper()
	ctx, cancel := context.WithTimeout(m.T.Context(), harness.Patience)
	defer cancel()
	for pace := time.Tick(20 * time.Millisecond); ; <-pace {
		c, err := client.Dial(ctx, m.Paths.Socket())
		if err == nil {
			hangUp := context.AfterFunc(ctx, c.Close)
			err = step(ctx, c)
			hangUp()
			c.Close()
		}
		if err == nil {
			return
		}
		if ctx.Err() != nil || errors.As(err, new(*protocol.Error)) {
			m.T.Fatalf("%s: %v", what, err)
		}
	}
}

// insist is persist for a command that must succeed.
func insist[Args, Result any](m *harness.Machine, op protocol.Op[Args, Result], args Args) Result {
	m.T.Helper()
	result, refusal := persist(m, op, args)
	if refusal != nil {
		m.T.Fatalf("%s: %v", op.Name, refusal)
	}
	return result
}

// persist sends one command, unchanged, until it has a receipt.
func persist[Args, Result any](
	m *harness.Machine, op protocol.Op[Args, Result], args Args,
) (result Result, refusal *protocol.Error) {
	m.T.Helper()
	var command protocol.Command
	reconnecting(m, op.Name, func(ctx context.Context, c *client.Client) error {
		if command.ID == "" {
			command, _ = c.Command(op.Name, args)
		}
		err := c.Do(ctx, command, &result)
		if errors.As(err, &refusal) {
			return nil
		}
		return err
	})
	return result, refusal
}

// watch waits for a snapshot of a session that meets a condition.
func watch(m *harness.Machine, id, what string, met func(protocol.Session) bool) (last protocol.Session) {
	m.T.Helper()
	reconnecting(m, "waiting for "+what+" in session "+id, func(ctx context.Context, c *client.Client) error {
		_, err := client.Call(ctx, c, protocol.Watch, protocol.WatchArgs{})
		for err == nil {
			var message protocol.Message
			message, err = c.Next(ctx)
			if err == nil && message.Session != nil && message.Session.ID == id {
				last = *message.Session
				if met(last) {
					return nil
				}
			}
		}
		if ctx.Err() != nil {
			m.T.Logf("last seen: %+v", last)
		}
		return err
	})
	return last
}

// allowNext waits for a session's next request, and allows it.
func allowNext(m *harness.Machine, id string) {
	m.T.Helper()
	s := watch(m, id, "a request", func(s protocol.Session) bool { return len(s.Approvals) > 0 })
	insist(m, protocol.Decide, protocol.DecideArgs{Approval: s.Approvals[0].ID, Verdict: protocol.Allow})
}

// typeInto joins a terminal, types the line that next gives, and reads until that line's answer is on the screen.
// Keys that were on their way at a crash may be lost, so each new connection asks next for another line.
func typeInto(
	m *harness.Machine, op protocol.Op[protocol.AttachShellArgs, protocol.None], session, shell string,
	next func() (line, answer string),
) {
	m.T.Helper()
	args := protocol.AttachShellArgs{Session: session, Shell: shell, Cols: 100, Rows: 30}
	reconnecting(m, op.Name, func(ctx context.Context, c *client.Client) error {
		stream, err := client.OpenStream(ctx, c, op, args)
		if err != nil {
			return err
		}
		frames := frame.New(stream)
		line, answer := next()
		err = frames.Write(frame.Stdin, []byte(line))
		for shown := ""; err == nil && !strings.Contains(shown, answer); {
			var payload []byte
			_, payload, err = frames.Read()
			shown = shown[max(0, len(shown)-len(answer)):] + string(payload)
		}
		return err
	})
}
