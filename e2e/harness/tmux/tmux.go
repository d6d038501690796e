// Package tmux runs rcd in a real terminal, on a tmux server of the test's own.
package tmux

import (
	"context"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/qrscan"
)

// slowestLook is the longest time between two looks at a screen.
const slowestLook = 50 * time.Millisecond

// A Window is a terminal in which one command runs. When that ends it shows
// "[exit CODE]" and stays open.
type Window struct {
	m            *harness.Machine
	tmux, socket string
}

// Open runs command in the Machine's Repo, with its Env.
func Open(m *harness.Machine, width, height int, command ...string) *Window {
	m.T.Helper()
	w := &Window{m, harness.NeedProgram(m.T, "tmux"), filepath.Join(m.T.TempDir(), "s")}
	m.T.Cleanup(func() {
		_ = exec.CommandContext(context.Background(), w.tmux, "-S", w.socket, "kill-server").Run()
	})
	w.do(append([]string{"-f", "/dev/null", "start-server", ";", "set", "-g", "status", "off", ";",
		"new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height),
		m.Bin + "/sh", "-c", `trap : INT; "$@"; echo "[exit $?]"; exec cat`, "sh"}, command...)...)
	return w
}

func (w *Window) do(args ...string) string {
	w.m.T.Helper()
	result := w.m.Finish(w.m.Program(w.tmux, append([]string{"-u", "-S", w.socket}, args...)...))
	if result.Code != 0 {
		w.m.T.Fatalf("tmux %.200q: %s", args, result.Stderr)
	}
	return result.Stdout
}

// Screen returns the text that is visible.
func (w *Window) Screen() string { return w.do("capture-pane", "-p") }

// Styled returns the visible text with its colours.
func (w *Window) Styled() string { return w.do("capture-pane", "-p", "-e", "-N") }

// Scrollback returns the visible text and all that has scrolled away, with wrapped lines joined.
func (w *Window) Scrollback() string { return w.do("capture-pane", "-p", "-J", "-S", "-") }

// Show expands a tmux format, such as #{alternate_on}.
func (w *Window) Show(format string) string {
	return strings.TrimSpace(w.do("display-message", "-p", format))
}

// Press sends keys by their tmux names, such as C-c.
func (w *Window) Press(keys ...string) { w.do(append([]string{"send-keys"}, keys...)...) }

// Type sends text as keys.
func (w *Window) Type(text string) { w.Press("-l", "--", text) }

// Enter types a line.
func (w *Window) Enter(line string) { w.Type(line + "\r") }

// Paste sends text as a paste.
func (w *Window) Paste(text string) { w.do("set-buffer", "--", text, ";", "paste-buffer", "-p") }

// Resize changes the window's size.
func (w *Window) Resize(width, height int) {
	w.do("resize-window", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height))
}

// Close closes the terminal under its command.
func (w *Window) Close() { w.do("kill-server") }

// Await waits until every part is on the screen, wherever lines break, and returns the screen.
func (w *Window) Await(parts ...string) string {
	w.m.T.Helper()
	return w.Until(strconv.Quote(strings.Join(parts, `", "`)), func(screen string) bool {
		// Dropping the QR code's blocks lets text beside it read on from row to row.
		flat := squeeze(screen)
		for _, part := range parts {
			if !strings.Contains(flat, squeeze(part)) {
				return false
			}
		}
		return true
	})
}

func squeeze(text string) string {
	return strings.NewReplacer(" ", "", "\u00a0", "", "\n", "", "▀", "", "▄", "", "█", "").Replace(text)
}

// Until waits for a screen that meets a condition.
func (w *Window) Until(what string, met func(screen string) bool) (screen string) {
	w.m.T.Helper()
	done := false
	defer func() {
		if !done {
			w.m.T.Logf("the screen shows:\n%s", screen)
		}
	}()
	// Each look starts a process, so a long wait looks less often.
	began, next := time.Now(), time.Now()
	harness.Eventually(w.m.T, what, func() bool {
		if time.Now().Before(next) {
			return false
		}
		next = time.Now().Add(min(time.Since(began)/4, slowestLook))
		screen = w.Screen()
		return met(screen)
	})
	done = true
	return screen
}

// Scan waits for a QR code, other than one already seen, and returns its URL.
func (w *Window) Scan(theme qrscan.Theme, seen string) (url string) {
	w.m.T.Helper()
	w.Until("a QR code that scans", func(screen string) bool {
		if !strings.Contains(screen, "█") {
			return false
		}
		url, _ = qrscan.Scan(w.Styled(), theme)
		return url != "" && url != seen
	})
	return url
}
