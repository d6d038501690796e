package supervisor

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

const (
	// maxScriptOutput is how much of the end of a setup's or teardown's output is kept.
	maxScriptOutput = 1 << 20
	// scriptRefresh is how often, at most, clients get the end of the output of one that runs.
	scriptRefresh = 250 * time.Millisecond
)

// RunCommand runs a command of the workspace's settings, within their time limit.
func (s *runner) RunCommand(
	ctx context.Context, tree worktree.Tree, settings worktree.Settings, name, command string,
) (ending string, err error) {
	limited, cancel := settings.Limit(ctx)
	defer cancel()
	env := s.Record().Ports.Env()
	return s.runScript(ctx, name, command, func(out io.Writer) error { return tree.Run(limited, command, env, out) })
}

// runScript shows work in the transcript as a tool call whose output streams. It returns the end of that output.
func (s *runner) runScript(
	ctx context.Context, name, command string, work func(out io.Writer) error,
) (ending string, _ error) {
	if err := s.change(func(c *session.Change) { c.Scripts().Begin(name, command) }); err != nil {
		return "", err
	}
	out := plain.NewLiveTail(maxScriptOutput)
	done := make(chan struct{})
	var streaming sync.WaitGroup
	show := func() {
		ending := out.Last(session.MaxPart)
		_ = s.change(func(c *session.Change) { c.Scripts().Show(ending) }) // a later one makes up for a lost one
	}
	streaming.Go(func() { out.Follow(done, scriptRefresh, show) })
	outcome := work(out)
	close(done)
	streaming.Wait()
	status := protocol.ToolDone
	switch {
	case outcome != nil && ctx.Err() != nil:
		status = protocol.ToolInterrupted
	case outcome != nil:
		status = protocol.ToolFailed
	}
	err := s.change(func(c *session.Change) {
		c.Scripts().End(command, out.Last(maxScriptOutput), uint64(out.Dropped()), status)
	})
	return s.d.keys.Masker().Mask(out.Last(session.MaxHead)), cmp.Or(outcome, err)
}
