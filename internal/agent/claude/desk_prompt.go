package claude

import (
	"strings"
	"time"
	"unicode"

	"rcd/internal/agent"
	"rcd/internal/agent/sharing"
	"rcd/internal/base/plain"
)

// The reasons for which a prompt waits.
const (
	starting  = "Claude Code is starting, or asks something on its screen first"
	working   = "Claude Code is at work"
	covered   = "Claude Code's screen shows a dialog, or something else than its field for a prompt"
	halfTyped = "the field on Claude Code's screen has text that was not sent"
	keyed     = "somebody is typing on Claude Code's screen"
)

const (
	// keyLag is how long a key may take to show on the screen.
	keyLag = time.Second
	// dialogLag is how long a dialog may take to open once its tool is about to run.
	dialogLag = time.Second
	// pasteWait is how long Claude Code may take to show a paste, and logWait to write the prompt to its file.
	pasteWait = 5 * time.Second
	logWait   = 2 * time.Second
	// markedStart is how much of a prompt is compared, to know it again in the file.
	markedStart = 24
)

// clearKey is Ctrl-C, which empties the field.
const clearKey = "\x03"

// obstacleLocked says why a prompt could not be typed now. Whatever is not known to be safe is an obstacle.
func (c *channel) obstacleLocked(screen agent.Screen) string {
	field := boxOn(screen)
	switch {
	case c.log == nil:
		return starting
	case !field.found || !screen.TakesPaste || c.activity.status == "waiting":
		return covered
	case field.text != "" && !c.isLeftoverLocked(screen):
		return halfTyped
	case c.log.inTurn || !c.typed.IsZero() || time.Since(c.lastCall) < dialogLag,
		time.Since(c.lastCovered) < dialogLag: // what a dialog held up goes first, such as the prompt of the arguments
		return working
	case time.Since(screen.LastKey) < keyLag:
		return keyed
	}
	return ""
}

// isLeftoverLocked reports whether any text in the field is the phone's last prompt, which Claude Code puts back there
// after an early interrupt.
func (c *channel) isLeftoverLocked(screen agent.Screen) bool {
	return screen.LastKey.Before(c.pasted) && c.pasted.Before(c.lastPress)
}

func (c *channel) reportObstacleLocked(why string) {
	if why != c.obstacle {
		c.obstacle = why
		c.desk.Report(agent.Obstacle{Why: why})
	}
}

// Prompt types the text. Meanwhile no key gets through, and no tool gets past its hook to open a dialog.
func (c *channel) Prompt(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.desk.Keyboard(func(press func(string)) {
		if c.makeWayLocked(press) {
			c.typeLocked(text, press)
		} else {
			c.desk.Report(agent.PromptReturned{})
		}
	})
}

// makeWayLocked reports whether the field is ready for a prompt. If not, it has reported the obstacle.
func (c *channel) makeWayLocked(press func(string)) bool {
	screen, _ := c.desk.Look()
	c.catchUpLocked(screen)
	if c.obstacle != "" || boxOn(screen).isEmpty() {
		return c.obstacle == ""
	}
	c.pasted = time.Time{}
	press(clearKey)
	cleared := c.awaitField(box.isEmpty)
	if !cleared {
		c.reportObstacleLocked(halfTyped)
	}
	return cleared
}

func (c *channel) typeLocked(text string, press func(string)) {
	c.pasted = time.Now()
	press("\x1b[200~" + pasteable(text) + "\x1b[201~")
	if !c.awaitField(box.hasText) {
		c.desk.Report(agent.PromptTaken{})
		c.desk.Report(warn("Claude Code did not show this prompt, so rcd did not send it. " +
			"It may be in the field on the agent's screen.").Events...)
		return
	}
	press("\r")
	c.awaitField(func(field box) bool { return !field.hasText() })
	c.typed, c.words = time.Now(), text
	c.reportObstacleLocked(working)
}

// awaitField reports whether the field for a prompt came to meet a condition in time.
func (c *channel) awaitField(met func(box) bool) bool {
	return sharing.AwaitScreen(c.ctx, c.desk, pasteWait, func(screen agent.Screen) bool { return met(boxOn(screen)) })
}

// pasteable keeps a prompt text. A control character could end the paste, and a first ! would make it a shell command.
// The last space closes any list of completions, from which Enter would otherwise choose.
func pasteable(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
	if strings.HasPrefix(strings.TrimSpace(text), "!") {
		text = "\\" + strings.TrimSpace(text)
	}
	return text + " "
}

// attributeLocked tells the phone's prompt from one of the desk's that got into the file before it.
func (c *channel) attributeLocked(prompt agent.Prompted) []agent.Event {
	waiting := !c.typed.IsZero()
	isCommand := strings.HasPrefix(c.words, "/") && strings.HasPrefix(prompt.Text, "/")
	// Claude Code rewrites the paths of pictures, and files a command under its main name.
	start := plain.Head(squeezed(pasteable(c.words)), markedStart)
	if c.words == "" || !strings.Contains(squeezed(prompt.Text), start) && (!isCommand || !waiting) {
		return []agent.Event{prompt}
	}
	c.typed, c.words = time.Time{}, ""
	screen, _ := c.desk.Look()
	switch {
	case waiting:
		return []agent.Event{agent.PromptTaken{}}
	case isCommand: // it opened a dialog first, and is in the transcript since then
		return nil
	case screen.LastKey.Before(c.pasted): // nobody can have sent it again, so it has only reached the file late
		return nil
	}
	return []agent.Event{prompt}
}

// noticeUnloggedPromptLocked ends the wait for a prompt that leaves no entry, as some slash commands do.
func (c *channel) noticeUnloggedPromptLocked() {
	if !c.typed.IsZero() && time.Since(c.typed) > logWait && c.activity.status != "busy" {
		c.typed = time.Time{}
		c.desk.Report(agent.PromptTaken{})
	}
}
