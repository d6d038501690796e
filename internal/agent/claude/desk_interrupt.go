package claude

import (
	"slices"
	"time"
)

const (
	escapeKey = "\x1b"
	// maxEscapes allows for a first Esc that only closes a menu, or leaves vim's insert mode.
	maxEscapes = 3
	// pressLag is how long a key of rcd's may take to work. Two of Esc closer together would open a menu.
	pressLag = 1500 * time.Millisecond
)

// Interrupt implements agent.Channel.
func (c *channel) Interrupt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	screen, _ := c.desk.Look()
	c.catchUpLocked(screen)
	if c.log != nil && c.log.inTurn {
		c.escapes = maxEscapes
		c.escapeLocked()
	}
}

// escapeLocked presses Esc while a turn is to end. Between turns that key would clear what was typed, and in a
// request's dialog it would pass for the desk's answer.
func (c *channel) escapeLocked() {
	asking := slices.ContainsFunc(c.requests, (*deskRequest).isPending)
	if c.escapes == 0 || asking || c.activity.status == "idle" || time.Since(c.lastPress) < pressLag {
		return
	}
	c.escapes--
	c.lastPress = time.Now()
	c.desk.Keyboard(func(press func(string)) { press(escapeKey) })
}
