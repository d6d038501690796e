package claude

import (
	"encoding/json"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/sharing"
	"rcd/internal/base/disk"
)

// A deskHook is what Claude Code gives a hook. Any of the agent's processes could make one up, but would gain only the
// reply to that call.
type deskHook struct {
	Event        string `json:"hook_event_name"`
	Conversation string `json:"session_id"`
	File         string `json:"transcript_path"`
	Cwd, Model   string
	Mode         string `json:"permission_mode"`
	// Delegate is set in a sub-agent's calls.
	Delegate    string          `json:"agent_id"`
	Tool        string          `json:"tool_name"`
	Call        string          `json:"tool_use_id"`
	Input       json.RawMessage `json:"tool_input"`
	Suggestions json.RawMessage `json:"permission_suggestions"`
	Prompt      string
}

// label names the checkpoint before a prompt, which may be Claude Code's own, such as the news of a task's end.
func (h deskHook) label() string {
	if strings.HasPrefix(h.Prompt, taskEnd) {
		return "the end of a task in the background"
	}
	return pasted().ReplaceAllString(h.Prompt, "$1")
}

func (c *channel) serveHook(conn net.Conn) {
	var call deskHook
	if !sharing.ReadHook(c.desk, conn, &call) {
		return
	}
	c.mu.Lock()
	c.takeHookLocked(call)
	c.mu.Unlock()
	switch {
	case call.Event == "PermissionRequest":
		c.serveRequest(call, conn)
	case call.Event == "UserPromptSubmit" && call.Delegate == "" && !c.isAtWork():
		sharing.HoldPrompt(c.desk, conn, call.label())
	}
}

// isAtWork reports whether a turn is under way. Claude Code calls a prompt's hook as soon as that is typed, and a
// checkpoint then would hold half of the earlier prompt's work.
func (c *channel) isAtWork() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.log == nil || c.ctx.Err() != nil {
		return false
	}
	c.readLogLocked()
	return c.log.inTurn && !c.log.answered
}

func (c *channel) takeHookLocked(call deskHook) {
	if call.Delegate == "" {
		c.followLocked(call)
	} else if c.log != nil {
		c.log.followDelegate(call.Delegate)
	}
	switch {
	case call.Event == "PreToolUse":
		c.lastCall = time.Now()
		c.calls.noteHooked(call)
	case call.Event == "UserPromptSubmit" && call.Delegate == "":
		c.late.noteHooked(call)
	}
}

// followLocked turns to the conversation that a hook names, which changes with /clear and /resume.
func (c *channel) followLocked(call deskHook) {
	if call.Conversation == "" || len(call.Conversation) > maxID || !filepath.IsAbs(call.File) {
		return
	}
	path := fileOf(call.Conversation, call.File)
	if c.log != nil && c.log.id == call.Conversation {
		c.log.path = path // it moves with the program into a worktree of its own
	} else {
		c.turnToLocked(call.Conversation, path)
	}
	if call.Model != "" {
		c.desk.Report(agent.Model{Name: call.Model})
	}
	if call.Mode != "" {
		c.reportModeLocked(call.Mode)
	}
}

// fileOf corrects the path that a hook gives. For a conversation that began in another folder, that is where the file
// would be if it had begun in this one.
func fileOf(conversation, given string) string {
	if disk.Exists(given) || !plainID().MatchString(conversation) {
		return given
	}
	projects := filepath.Dir(filepath.Dir(given))
	found, _ := fs.Glob(os.DirFS(projects), "*/"+conversation+".jsonl") // the pattern is well formed
	if len(found) == 0 {
		return given
	}
	return filepath.Join(projects, found[0])
}

func (c *channel) turnToLocked(conversation, path string) {
	isFirst := c.log == nil
	if !isFirst {
		c.readLogLocked()
		c.reportLocked(c.log.endUnmarked()...)
		c.desk.Report(inform("The desk has turned to another conversation.").Events...)
	}
	c.log = newConversationLog(conversation, path, c.launch.Dir)
	past := c.log.skipPast()
	if shown := isFirst && conversation == c.launch.Conversation; !shown && len(past) > 0 {
		c.desk.Report(append(past, c.log.announce()...)...)
	}
}
