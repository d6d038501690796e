package codex

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
	"rcd/internal/agent/sharing"
	"rcd/internal/protocol"
)

// A thread is one that the terminal program has opened. Besides conversations, it opens threads to make titles and to
// answer side questions. Any other thread is a sub-agent's.
type thread struct {
	id string
	// link is the one whose app-server has it open.
	link *link
	// isConversation is set if the phone follows the desk into it, and shown once the transcript has its past.
	isConversation, shown bool
	// stored is set once Codex could resume it.
	stored   bool
	settings threadSettings
	// turn is the id of the turn in progress. awaitsTurn is set from the desk's prompt until its turn has begun.
	turn       string
	awaitsTurn bool
}

// threads lists the one that was noted longest ago first.
type threads []*thread

func (all threads) find(id string) *thread {
	return sharing.Find(all, func(t *thread) bool { return t.id == id })
}

// note returns a thread's entry, and adds it if there is none.
func (all *threads) note(id string) *thread {
	noted := cmp.Or(all.find(id), &thread{id: id})
	*all = sharing.Keep(slices.DeleteFunc(*all, func(t *thread) bool { return t == noted }), noted)
	return noted
}

// hear keeps up with every thread, since the desk may come back to any.
func (all threads) hear(m rpc.Message) {
	if m.Method != "turn/started" && m.Method != "turn/completed" && m.Method != "thread/settings/updated" {
		return
	}
	var line struct {
		turnLine
		ThreadSettings threadSettings
	}
	_ = json.Unmarshal(m.Params, &line) // without a thread's id, it changes nothing
	switch t := all.find(line.ThreadID); {
	case t == nil:
	case m.Method == "turn/started":
		t.turn, t.awaitsTurn, t.stored = line.Turn.ID, false, true
	case m.Method == "turn/completed":
		t.turn, t.awaitsTurn = "", false
	default:
		t.settings = line.ThreadSettings
	}
}

// threadSettings are as a thread is opened with them, or as they are changed.
type threadSettings struct {
	Cwd, Model, ApprovalsReviewer string
	Effort, ReasoningEffort       *string
	ApprovalPolicy                json.RawMessage
	Sandbox, SandboxPolicy        struct{ Type string }
	CollaborationMode             struct{ Mode string }
}

func (s threadSettings) sandbox() string { return cmp.Or(s.Sandbox.Type, s.SandboxPolicy.Type) }

func (s threadSettings) sandboxed() bool {
	return s.sandbox() == "readOnly" || s.sandbox() == "workspaceWrite"
}

// mode names the permissions in the words of Codex's own menu. Those that go furthest come first, since a plan does
// not limit them.
func (s threadSettings) mode() agent.Mode {
	switch collaboration := cmp.Or(s.CollaborationMode.Mode, askingMode); {
	case !s.sandboxed() && string(s.ApprovalPolicy) != askAlways:
		return agent.Mode{ID: "full-access"}
	case string(s.ApprovalPolicy) == `"never"`:
		return agent.Mode{ID: "never-ask"}
	case cmp.Or(s.ApprovalsReviewer, "user") != "user":
		return agent.Mode{ID: "approve-for-me"}
	case s.sandbox() == "readOnly" && collaboration == askingMode:
		return agent.Mode{ID: "read-only", Guarded: true}
	default:
		return mode(collaboration)
	}
}

// A terminalCall is a call of the terminal program that waits for its reply.
type terminalCall struct {
	link       *link
	id, method string
	thread     string
	// forDesk is set if the call opens a conversation for the person, as opposed to a thread for the program's own use.
	forDesk bool
}

// terminalCallsLocked notes a call of the terminal program, and returns the line to pass on.
func (c *channel) terminalCallsLocked(l *link, m rpc.Message, line []byte) []byte {
	var params struct {
		ThreadID, ThreadSource, TurnTrigger        string
		Ephemeral                                  bool
		Permissions, ApprovalPolicy, SandboxPolicy any
	}
	_ = json.Unmarshal(m.Params, &params) // the app-server judges them
	call := terminalCall{link: l, id: string(m.ID), method: m.Method, thread: params.ThreadID}
	switch t := c.threads.find(params.ThreadID); m.Method {
	case "thread/start", "thread/resume", "thread/fork":
		call.forDesk = !params.Ephemeral && cmp.Or(params.ThreadSource, "user") == "user"
		c.calls = sharing.Keep(c.calls, call)
		if !params.Ephemeral {
			return c.permittedLocked(m)
		}
	case "hooks/list":
		c.calls = sharing.Keep(c.calls, call)
	case "thread/settings/update":
		if params.Permissions != nil || params.ApprovalPolicy != nil || params.SandboxPolicy != nil {
			// What is chosen on the screen replaces the flags.
			maps.DeleteFunc(c.permissions, func(name string, _ any) bool { return name != addedRoots })
		}
	case "turn/start", "turn/steer":
		if t == nil || !t.isConversation {
			break
		}
		if params.TurnTrigger == "user" && (!c.follows(l) || c.adapter.Thread != t.id) {
			c.enterThreadLocked(l, t)
		}
		if c.follows(l) && c.adapter.Thread == t.id {
			c.deskSpeaksLocked(m)
		}
		t.awaitsTurn, c.owesPrompt = t.turn == "", false
		c.calls = sharing.Keep(c.calls, call)
	}
	return line
}

// permittedLocked gives a call that opens a thread the permissions of the user's flags.
func (c *channel) permittedLocked(m rpc.Message) []byte {
	params := paramsOf(m)
	// For its first thread the terminal program names the sandbox that the settings gave before the folder was trusted.
	// The app-server has the same settings, and reads them anew.
	if !slices.ContainsFunc(c.threads, func(t *thread) bool { return t.isConversation }) {
		delete(params, "sandbox")
	}
	if c.permissions["sandbox"] != nil { // a call may not have both
		delete(params, "permissions")
	}
	maps.Copy(params, c.permissions)
	return []byte(agent.JSON(object{"id": m.ID, "method": m.Method, "params": params}, ""))
}

// terminalAnsweredLocked takes the reply to a call of the terminal program, and returns it unless it is withheld.
func (c *channel) terminalAnsweredLocked(l *link, m rpc.Message, line []byte) []byte {
	i := slices.IndexFunc(c.calls, func(call terminalCall) bool { return call.link == l && call.id == string(m.ID) })
	if i < 0 {
		return line
	}
	call := c.calls[i]
	c.calls = slices.Delete(c.calls, i, i+1)
	if call.method == "hooks/list" {
		return withoutGuard(m, line)
	}
	var opened struct {
		threadSettings
		Thread struct{ ID, ParentThreadID string }
	}
	if m.Into(&opened) != nil {
		if t := c.threads.find(call.thread); t != nil {
			t.awaitsTurn = false
		}
		return line
	}
	if opened.Thread.ID == "" || opened.Thread.ParentThreadID != "" { // the desk only looks at a sub-agent
		return line
	}
	t := c.threads.note(opened.Thread.ID)
	t.settings, t.isConversation = opened.threadSettings, t.isConversation || call.forDesk
	t.link, t.stored = l, t.stored || call.method != "thread/start"
	origin := c.threads.find(call.thread)
	t.shown = t.shown || !t.stored || origin != nil && origin.shown
	if !call.forDesk || c.follows(l) && c.adapter.Thread == t.id {
		return line
	}
	lacksPast := !t.shown
	c.enterThreadLocked(l, t)
	if !lacksPast || l.withheld != nil {
		return line
	}
	l.withheld = slices.Clone(line)
	c.takeLocked(c.adapter.askHistory())
	return nil
}

// enterThreadLocked has the phone follow the desk into a thread.
func (c *channel) enterThreadLocked(l *link, t *thread) {
	next := &following{link: l, adapter: &adapter{}}
	var step agent.Step
	if c.following != nil {
		next.adapter.Warned = c.adapter.Warned
		c.leaveThreadLocked("The desk has left this conversation, whose turn now shows only on the agent's screen.")
		step = inform("The desk has begun a new conversation. The agent knows nothing of what came before.")
		if t.stored {
			step = inform("The desk has gone to another conversation.")
		}
	}
	if c.owesPrompt {
		time.AfterFunc(firstPromptWait, c.forgetOwedPrompt)
	}
	c.following, t.shown = next, true
	c.adapter.Thread = t.id
	c.takeLocked(step)
	c.showSettingsLocked()
	if t.turn != "" {
		c.adapter.Turn.ID = t.turn
		c.takeLocked(agent.Report(agent.TurnBegan{}))
	}
	c.reportConversationLocked()
}

// firstPromptWait is how long the terminal program may take to send its arguments' prompt, once it has a thread.
const firstPromptWait = 5 * time.Second

func (c *channel) forgetOwedPrompt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.owesPrompt = false
	c.reportObstacleLocked()
}

// reportConversationLocked names the thread that a later run resumes. Codex stores none before its first turn.
func (c *channel) reportConversationLocked() {
	var kept string
	if t := c.threads.note(c.adapter.Thread); t.stored {
		kept = t.id
	}
	if kept != c.kept {
		c.kept = kept
		c.desk.Report(agent.Conversing{ID: kept})
	}
}

// leaveThreadLocked closes what the phone has open. why is for a turn that is in progress.
func (c *channel) leaveThreadLocked(why string) {
	var step agent.Step
	for _, open := range c.cards {
		step.Events = append(step.Events, agent.Withdrawn{ID: open.request})
	}
	switch {
	case c.adapter.Turn.Held:
		step = step.Then(c.adapter.endTurn(agent.TurnEnd{Outcome: protocol.TurnDone}))
	case c.inTurn:
		step = step.Then(c.adapter.endTurn(agent.TurnEnd{Outcome: protocol.TurnCut, Message: why}))
	}
	c.takeLocked(step)
	c.following = nil
}

func (c *channel) showSettingsLocked() {
	s, a := c.threads.note(c.adapter.Thread).settings, c.adapter
	a.Dir, a.Model, a.Effort, a.Sandboxed = s.Cwd, s.Model, cmp.Or(s.Effort, s.ReasoningEffort), s.sandboxed()
	c.desk.Report(agent.Model{Name: s.Model}, s.mode())
}
