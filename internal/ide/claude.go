package ide

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"rcd/internal/base/pattern"
)

const (
	// tabMark begins the name of each of rcd's diffs, and so of the buffers that show one.
	tabMark = "✻ [rcd] "
	// quitWithin is how long Neovim may go on answering after it has begun to quit, while other plug-ins wind down.
	quitWithin = 500 * time.Millisecond
)

var hasExtension = pattern.Lazy(`\.[[:alpha:]]\w*$`)

// claudeDialect is spoken by the extensions that are made for Claude Code.
type claudeDialect struct{ w *Window }

func (c claudeDialect) notified(method string, params json.RawMessage) bool {
	switch method {
	case "selection_changed":
		return c.selectionChanged(params)
	case "at_mentioned":
		return c.w.mentioned(params)
	}
	return method == "diagnostics_changed" || method == "log_event" // diagnostics are fetched when they are wanted
}

func (c claudeDialect) selectionChanged(params json.RawMessage) bool {
	var changed struct {
		Text, FilePath, FileURL string
		Selection               span
	}
	if json.Unmarshal(params, &changed) != nil {
		return false
	}
	notAFile := changed.FileURL != "" && !strings.HasPrefix(changed.FileURL, "file:")
	path := c.w.local(changed.FilePath)
	if notAFile || path == "" || c.isScratch(changed.FilePath, path, changed.Text) {
		return true
	}
	at := changed.Selection
	if strings.Contains(strings.ToLower(c.w.name), "emacs") { // Emacs counts from 1
		at = span{position{at.Start.Line - 1, at.Start.Character - 1}, position{at.End.Line - 1, at.End.Character - 1}}
	}
	now := focus{excerpt: c.w.excerpt(path, changed.Text), cursor: position{at.End.Line + 1, at.End.Character + 1}}
	now.first, now.last = at.lines()
	c.w.look(func(v *view) {
		v.setFocus(now)
		v.setFiles(append([]string{path}, v.files...))
	})
	return true
}

func (c claudeDialect) isNeovim() bool { return strings.Contains(strings.ToLower(c.w.name), "vim") }

// isScratch reports whether a buffer is no file. Neovim reports every buffer as one: the panes of a diff, terminals
// and file trees too. A file that has yet to be saved is known by its extension, or by text selected in it.
func (c claudeDialect) isScratch(name, path, selected string) bool {
	if strings.Contains(name, tabMark) || strings.HasSuffix(name, " (proposed)") {
		return true
	}
	if !c.isNeovim() {
		return false
	}
	return strings.Contains(name, "://") || selected == "" && !hasExtension().MatchString(name) && !exists(path)
}

func (c claudeDialect) showDiff(ctx context.Context, d Diff) (Result, error) {
	// Neovim's plug-in closes a tab only if its name has both of these symbols.
	tab := fmt.Sprintf("%s%s (%s) ⧉", tabMark, filepath.Base(d.Path), d.ID)
	path := c.w.m.host.toEditor(c.w.lock, d.Path)
	texts, err := c.w.ask(ctx, "openDiff", map[string]any{
		"old_file_path": path, "new_file_path": path, "new_file_contents": d.After, "tab_name": tab,
	})
	// The tab stays open after any answer. Closing a tab that is still unanswered rejects its diff, but by then nothing
	// waits for the verdict.
	answers := c.w.closeTab("close_tab", map[string]any{"tab_name": tab})
	switch {
	case err != nil:
		return Result{}, err
	case len(texts) == 2 && texts[0] == "FILE_SAVED":
		if !strings.HasSuffix(d.After, "\n") { // Neovim adds one
			texts[1] = strings.TrimSuffix(strings.TrimSuffix(texts[1], "\r\n"), "\n")
		}
		return Result{Outcome: Accepted, Text: texts[1]}, nil
	case len(texts) > 0 && (!answers || c.isQuitting()):
		// An editor that quits closes its tabs first, and reports that as it does a person's rejection.
		return Result{}, errLost
	case len(texts) > 0 && texts[0] == "DIFF_REJECTED":
		return Result{Outcome: Rejected}, nil
	case len(texts) > 0 && texts[0] == "TAB_CLOSED":
		return Result{Outcome: Closed}, nil
	}
	return Result{}, errors.New("its answer is no verdict")
}

func (c claudeDialect) isQuitting() bool {
	if !c.isNeovim() {
		return false
	}
	select {
	case <-c.w.life.Done():
		return true
	case <-time.After(quitWithin):
		return false
	}
}
