package claude

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/sharing"
	"rcd/internal/protocol"
)

// The pauses between looks at what Claude Code has written, which it announces to nobody.
const (
	busyPoll = 40 * time.Millisecond
	idlePoll = time.Second
	// restAfter is how long after the last output or key the looks become rare.
	restAfter = 3 * time.Second
)

// NewChannel implements agent.Sharer.
func (driver) NewChannel(desk agent.Desk) agent.Channel {
	return &channel{desk: desk, obstacle: starting}
}

// DeskCapabilities implements agent.Sharer. An input cannot be edited, since no hook could tell the model.
func (driver) DeskCapabilities() []protocol.Capability {
	return []protocol.Capability{
		protocol.CanAllowAlways, protocol.CanWithdrawRule, protocol.CanQuestion, protocol.CanPlan,
		protocol.CanListTasks, protocol.CanDelegate,
	}
}

// TakesCommands implements agent.CommandTaker.
func (driver) TakesCommands() {}

// A channel follows Claude Code's terminal program. The conversation's file says what was said, hooks bring the
// requests, and the screen shows whether a prompt may be typed.
type channel struct {
	desk   agent.Desk
	launch agent.DeskLaunch
	ctx    context.Context

	// mu is taken before the desk's keyboard.
	mu sync.Mutex
	// log is nil until Claude Code has named its conversation.
	log *conversationLog
	// requests holds those whose calls have no result yet, oldest first.
	requests []*deskRequest
	asked    int
	calls    recentCalls
	// lastCovered is when a dialog was last seen.
	lastCovered time.Time
	// escapes is how often Esc may still be pressed to end the turn.
	escapes int
	// lastPress is when rcd last did that, or answered a dialog.
	lastPress time.Time
	// lastCall is when a tool was last about to run, and so to open a dialog.
	lastCall time.Time
	// obstacle and mode are as last reported.
	obstacle, mode string
	// pasted is when a phone's prompt was last typed. typed is that too, but only until Claude Code is seen to have it.
	pasted, typed time.Time
	// words is that prompt, until the conversation's file has it.
	words string
	late  latePrompt
	// activity is what Claude Code's own note says that it is doing.
	activity activity
}

func (c *channel) Open(ctx context.Context, launch agent.DeskLaunch) (agent.Place, error) {
	c.ctx, c.launch = ctx, launch
	socket := filepath.Join(launch.Private, "hooks")
	args, err := withHooks(launch, socket)
	if err == nil {
		err = sharing.ServeHooks(ctx, c.desk, socket, c.serveHook)
	}
	place := launch.Place
	if err != nil { // deny rules need no hook
		place.Command = slices.Concat(place.Command, asFlags(secretRules(launch.Secrets)), launch.Args)
		return place, err
	}
	go c.watch()
	place.Command = append(place.Command, args...)
	return place, nil
}

// watch keeps up with Claude Code until it has exited.
func (c *channel) watch() {
	for lastChange := time.Now(); ; {
		screen, changed := c.desk.Look()
		c.mu.Lock()
		if c.ctx.Err() != nil {
			c.mu.Unlock()
			return
		}
		c.catchUpLocked(screen)
		c.typeVerdictLocked()
		c.escapeLocked()
		busy := c.log != nil && c.log.inTurn || slices.ContainsFunc(c.requests, (*deskRequest).isPending) ||
			time.Since(lastChange) < restAfter
		c.mu.Unlock()

		time.Sleep(busyPoll)
		pause := idlePoll
		if busy {
			pause = busyPoll
		}
		select {
		case <-changed:
			lastChange = time.Now()
		case <-time.After(pause):
		case <-c.ctx.Done():
		}
	}
}

func (c *channel) catchUpLocked(screen agent.Screen) {
	if c.log != nil {
		c.activity.refresh(c.launch.Env, c.log.id)
		c.readLogLocked()
		c.followRequestsLocked(screen)
		c.noticeSilentEndLocked()
		c.noticeUnloggedPromptLocked()
	}
	if mode := modeOn(screen); mode != "" {
		c.reportModeLocked(mode)
	}
	c.reportObstacleLocked(c.obstacleLocked(screen))
}

func (c *channel) readLogLocked() {
	for events := range c.log.read() {
		c.reportLocked(events...)
	}
	c.reportLocked(c.log.readDelegates()...)
}

// reportLocked reports the conversation's events, with what follows from them for requests and a phone's prompt.
func (c *channel) reportLocked(events ...agent.Event) {
	var all []agent.Event
	for _, event := range events {
		switch e := event.(type) {
		case agent.Prompted:
			if !c.late.isRepeat(e.Text) {
				all = append(all, c.attributeLocked(e)...)
			}
			continue
		case agent.ToolCall:
			c.calls.noteLogged(e.ID)
		case agent.Settled:
			c.calls.noteEnded(e.ID)
			all = append(all, c.settleLocked(e)...)
			continue
		case agent.TurnEnd:
			c.escapes = 0
		}
		all = append(all, event)
	}
	c.desk.Report(all...)
}

// noticeSilentEndLocked ends a turn that has left no end in the file, as one does that is interrupted early.
func (c *channel) noticeSilentEndLocked() {
	if c.log.inTurn && c.activity.idleFor(silentEnd) && time.Since(c.log.grew) > silentEnd {
		c.reportLocked(c.log.endUnmarked()...)
	}
}

// silentEnd is longer than Claude Code puts off writing to the file.
const silentEnd = time.Second

func (c *channel) reportModeLocked(mode string) {
	if mode != c.mode && len(mode) <= maxID {
		c.mode = mode
		c.desk.Report(modeEvent(mode))
	}
}

func (c *channel) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.log != nil {
		c.readLogLocked()
	}
}
