package claude

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rcd/internal/agent"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// Claude Code shows a sub-agent's dialog only once the request's hook has ended. So that hook is not kept waiting, and
// a verdict from the phone is typed into the dialog.

const (
	// maxMark bounds the words by which a dialog is recognised, so that they fit on the screen.
	maxMark = 300
	// dialogPatience is how long a verdict waits for its dialog before the person is told.
	dialogPatience = 10 * time.Second
)

// A typedVerdict is what a request needs whose verdict goes by the keyboard.
type typedVerdict struct {
	// mark is what its dialog must show, without spaces.
	mark string
	// key gives the verdict. It is empty until there is one, which was at given.
	key   string
	given time.Time
	// pressed is set once the key has been typed, warned once the person knows that it could not be, and over once
	// its dialog has gone.
	pressed, warned, over bool
}

func newTypedVerdict(hook deskHook) *typedVerdict {
	c := inspect(hook.Tool, hook.Input)
	mark := c.text(c.subject)
	if strings.HasSuffix(c.subject, "_path") {
		mark = filepath.Base(mark)
	}
	if mark == "" { // an MCP server's tool, which the dialog names without its prefixes
		mark = hook.Tool[strings.LastIndex(hook.Tool, "_")+1:]
	}
	return &typedVerdict{mark: plain.Head(squeezed(cmp.Or(mark, hook.Tool)), maxMark)}
}

// squeezed leaves out what depends on where the lines of a dialog break.
func squeezed(text string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(text, "│", " ")), "")
}

func (t *typedVerdict) take(verdict protocol.Verdict) {
	t.key, t.given = escapeKey, time.Now()
	if verdict == protocol.Allow {
		t.key = "1"
	}
}

// dialogOn returns the squeezed text of a dialog that asks for a permission and whose first choice allows it once.
func dialogOn(screen agent.Screen) string {
	top := len(screen.Rows) - 1
	for top >= 0 && !isRule(screen.Rows[top]) {
		top--
	}
	rows := screen.Rows[top+1:]
	allowsOnce := func(row string) bool { return strings.TrimLeft(row, " "+promptSign) == "1. Yes" }
	if top < 0 || !slices.ContainsFunc(rows, allowsOnce) {
		return ""
	}
	return squeezed(strings.Join(rows, " "))
}

// typeVerdictLocked answers the dialog on the screen, but only if each request that it could be about has that verdict.
func (c *channel) typeVerdictLocked() {
	if !slices.ContainsFunc(c.requests, (*deskRequest).hasKey) {
		return
	}
	c.desk.Keyboard(func(press func(string)) {
		screen, _ := c.desk.Look()
		fitting := c.fittingLocked(dialogOn(screen))
		settled := time.Since(screen.LastKey) > keyLag && time.Since(c.lastPress) > pressLag
		if len(fitting) == 0 || !settled {
			return
		}
		key := fitting[0].typed.key
		differs := func(r *deskRequest) bool { return !r.hasKey() || r.typed.key != key }
		if !slices.ContainsFunc(fitting, differs) {
			fitting[0].typed.pressed, c.lastPress = true, time.Now()
			press(key)
		}
	})
	for _, r := range c.requests {
		if t := r.typed; r.hasKey() && !t.pressed && !t.warned && time.Since(t.given) > dialogPatience {
			t.warned = true
			c.desk.Report(warn("Claude Code does not have this verdict yet, since rcd cannot find its dialog. " +
				"Answer it on the agent's screen: " + r.Summary).Events...)
		}
	}
}

// fittingLocked returns the unanswered requests that a dialog may be about.
func (c *channel) fittingLocked(dialog string) (fitting []*deskRequest) {
	for _, r := range c.requests {
		shown := strings.Contains(dialog, r.typed.mark)
		r.typed.over = r.typed.over || r.typed.pressed && !shown
		if shown && (r.open || r.hasKey()) {
			fitting = append(fitting, r)
		}
	}
	return fitting
}
