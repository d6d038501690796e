package claude

import (
	"strings"
	"time"

	"rcd/internal/agent"
	"rcd/internal/base/plain"
)

// A request comes through a hook at once, but its prompt through the conversation's file, which Claude Code writes when
// it has the time. A request cannot wait long for that, so the prompt's own hook stands in for a file that is late.

// A latePrompt is what a channel knows of the last prompt while the file lacks it.
type latePrompt struct {
	// owed is the prompt that the transcript lacks too. shown is the start of the one that it got from the hook.
	owed, shown string
}

func (p *latePrompt) noteHooked(hook deskHook) {
	p.owed = ""
	if typed := prompted(content{{Type: "text", Text: hook.Prompt}}); typed != nil {
		p.owed = typed[0].(agent.Prompted).Text
	}
}

// isRepeat takes a prompt from the file, and reports whether the transcript has it already.
func (p *latePrompt) isRepeat(logged string) bool {
	shown := p.shown
	p.shown = ""
	// Claude Code files a command under its main name.
	isCommand := strings.HasPrefix(shown, "/") && strings.HasPrefix(logged, "/")
	if shown != "" && (isCommand || strings.Contains(squeezed(logged), shown)) {
		return true
	}
	p.owed = ""
	return false
}

// reportOwedPromptLocked begins the turn of a request, if the file has yet to.
func (c *channel) reportOwedPromptLocked() {
	text := c.late.owed
	if text == "" || c.log.inTurn {
		return
	}
	c.log.grew = time.Now()
	c.reportLocked(append([]agent.Event{agent.Prompted{Text: text}}, c.log.begin()...)...)
	c.late = latePrompt{shown: plain.Head(squeezed(text), markedStart)}
}
