package supervisor

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"time"

	"go.uber.org/zap"

	"rcd/internal/addon"
	"rcd/internal/agent"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/sessionhandle"
	"rcd/internal/tools"
)

// toolsMargin lets rcd's own error, which names the cause, come before an agent gives up on a call.
const toolsMargin = 10 * time.Second

func toolsOf(addOns []addon.AddOn, s addon.Session) (offered []tools.Tool) {
	for _, addOn := range addOns {
		offered = append(offered, addOn.Tools(s)...)
	}
	return offered
}

// openToolsLocked prepares a run's MCP server. An agent that starts with no tool gets none, and both results are nil.
func (s *runner) openToolsLocked() (*agent.Tools, *os.File) {
	offered := toolsOf(s.d.addOns, s)
	if len(offered) == 0 {
		return nil, nil
	}
	port, address, err := sessionhandle.OpenPort()
	if err != nil {
		s.toolsFailedLocked(err)
		return nil, nil
	}
	mcp := &agent.Tools{Name: tools.Name, URL: "http://" + address + tools.Path, Token: rand.Text()}
	for _, tool := range offered {
		mcp.Deadline = max(mcp.Deadline, tool.Deadline+toolsMargin)
		if tool.ReadOnly || tool.AsksItself {
			mcp.ReadOnly = append(mcp.ReadOnly, tool.Name)
		}
	}
	return mcp, port
}

// serveTools serves the port that a run's holder keeps, until the run or the daemon ends.
func (s *runner) serveTools(handle *sessionhandle.Handle, token string) {
	listener, err := handle.Port()
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if sessionhandle.Held(s.d.runDir(s.id)) && s.handle == handle && !s.stopping {
			s.toolsFailedLocked(err)
		}
		return
	}
	s.withdrawAsks(s.Record().Asks()...) // their calls ended with the last daemon
	brief := func(ctx context.Context, files []string) string { return s.d.languages.Brief(ctx, s, files) }
	offered := func() []tools.Tool { return toolsOf(s.d.addOns, s) }
	mcp := &tools.Server{Session: s.id, Token: token, Tools: offered, Brief: brief, Counters: s.d.Counters}
	stopServing := mcp.Serve(listener)
	defer stopServing()
	select {
	case <-handle.Done():
	case <-s.d.life.Life.Done():
	}
}

func (s *runner) toolsFailedLocked(cause error) {
	s.d.Log.Warn("serve tools", zap.String("session", s.id), zap.Error(cause))
	_ = s.changeLocked(func(c *session.Change) {
		c.Count(countToolsUnserved)
		c.Notice(protocol.LevelWarning,
			"The agent goes without rcd's tools until it is stopped and resumed: "+cause.Error())
	})
}

// Ask implements addon.Session.
func (s *runner) Ask(ctx context.Context, what string, question agent.Request) error {
	var id string
	err := s.Update(func(c *session.Change) (err error) {
		id, err = c.Ask(question)
		if err != nil {
			return fmt.Errorf("%s was not allowed: %w", what, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for {
		changed := s.d.news.next()
		switch item, err := s.d.store.Item(id); {
		case err != nil:
			return s.d.store.Refusal(err)
		case item.Approval.State == protocol.ApprovalAllowed:
			return nil
		case item.Approval.State != protocol.ApprovalOpen:
			outcome := strings.TrimSpace(fmt.Sprintf("%s. %s", item.Approval.State, item.Approval.Reason))
			return fmt.Errorf("%s was not allowed: %s", what, outcome)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			s.withdrawAsks(id)
			return context.Cause(ctx)
		}
	}
}

// withdrawAsks closes approvals that no tool waits for any more. One that cannot be closed expires.
func (s *runner) withdrawAsks(ids ...string) {
	if len(ids) > 0 {
		_ = s.change(func(c *session.Change) { c.WithdrawAsks(ids) })
	}
}
