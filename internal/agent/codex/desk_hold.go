package codex

import (
	"fmt"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/sharing"
)

// holdFlag adds the hook in which a prompt waits for its checkpoint. To hold back the terminal program's turn/start
// would need no hook, but that program waits for the reply.
func holdFlag(command string) string {
	const format = `--config=hooks.UserPromptSubmit=[{hooks=[{type="command",command=%s,timeout=%d}]}]`
	return fmt.Sprintf(format, agent.JSON(command, ""), sharing.PromptHookSeconds)
}

func isDeskHook(source, command string) bool {
	return isGuard(source, command) || source == "sessionFlags" && strings.Contains(command, sharing.PromptSocket)
}

// beginsTurn leaves out the threads that make titles and answer side questions.
func (c *channel) beginsTurn(hook sharing.PromptHook) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.threads.find(hook.Conversation)
	return t != nil && t.isConversation
}
