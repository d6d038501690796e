package lsp

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"rcd/internal/plain"
	"rcd/internal/protocol"
)

// maxPretended bounds the files that are put back to learn what was there before.
const maxPretended = 40

// A Diagnostic has a fingerprint that stays when its line moves.
type Diagnostic struct {
	protocol.Diagnostic
	fingerprint uint32
	// inChanged says that the session has changed its file.
	inChanged bool
}

// A baseline is what one session started from, as far as that is known.
type baseline struct {
	// changed holds the files that the session has changed.
	changed set
	// old holds the fingerprints that each file had before.
	old map[string]map[uint32]bool
	// complete says that a file which old lacks was clean.
	complete bool
	// broken holds the files that had new diagnostics at the last check.
	broken []string
}

// check returns all that the server finds in the session's files as they are now.
func (c *client) check(ctx context.Context, s Session, named []string) (Result, error) {
	base := c.sessions[s.ID]
	if base == nil {
		base = &baseline{changed: set{}, old: map[string]map[uint32]bool{}}
		// This server has not seen the session's earlier work. Where that is not recorded, it begins with what is named.
		changes, _ := s.Changes(ctx)
		named = slices.Concat(named, slices.DeleteFunc(changes.Paths, func(path string) bool { return !c.watches(path) }))
		c.sessions[s.ID] = base
	}
	for _, path := range named {
		if !base.changed[path] {
			base.changed[path], c.unchecked[path] = true, true
		}
	}
	checked, err := c.refresh(ctx, base, named)
	if err == nil {
		err = c.learnBaseline(ctx, s, base, checked)
	}
	if err != nil {
		return Result{}, err
	}
	return c.result(base), nil
}

// refresh checks what has changed, what depends on that, and what was broken.
func (c *client) refresh(ctx context.Context, base *baseline, named []string) ([]string, error) {
	if err := c.sync(named); err != nil {
		return nil, err
	}
	edited := slices.Sorted(maps.Keys(c.unchecked))
	targets := slices.Concat(edited, base.broken)
	if slices.ContainsFunc(edited, func(path string) bool { return !c.handles(path) }) {
		targets = slices.Concat(targets, slices.Collect(maps.Keys(base.old)), slices.Collect(maps.Keys(base.changed)))
	}
	if c.dialect != goplsCommand {
		targets = append(targets, c.folder.dependents(edited, c.handles)...)
	}
	for _, path := range edited {
		base.changed[path] = true
	}
	targets = slices.DeleteFunc(targets, func(path string) bool { return !c.handles(path) })
	slices.Sort(targets)
	targets = slices.Compact(targets)
	err := c.collect(ctx, targets)
	if len(targets) == 0 && c.dialect == goplsCommand {
		err = c.runGoplsCommand(ctx, nil)
	}
	if err == nil {
		clear(c.unchecked)
	}
	return targets, err
}

// learnBaseline finds out which diagnostics of a file were there before the session, the first time that it has any.
// For a moment it shows the server the changed files as they were. Where that cannot tell, all count as new.
func (c *client) learnBaseline(ctx context.Context, s Session, base *baseline, checked []string) error {
	findings, _, _ := c.heard.snapshot()
	var doubtful []string
	for _, path := range slices.Concat(checked, slices.Sorted(maps.Keys(findings))) {
		if base.old[path] == nil {
			if base.old[path] = map[uint32]bool{}; findings[path] != nil && !base.complete && c.handles(path) {
				doubtful = append(doubtful, path)
			}
		}
	}
	base.complete = c.dialect == goplsCommand
	// A server that only pushes may read the disk whatever it is shown.
	if doubtful == nil || c.dialect == detect && !c.asks() {
		return nil
	}
	originals, known := c.originals(ctx, s)
	if !known {
		return nil
	}
	for path, text := range originals {
		if c.stale[path], c.unchecked[path] = true, true; c.put(path, document{text, true}) != nil {
			return errEnded
		}
	}
	if len(originals) > 0 {
		if err := c.collect(ctx, doubtful); err != nil {
			return err
		}
		findings, _, _ = c.heard.snapshot()
	}
	for _, path := range doubtful {
		if text, edited := originals[path]; !edited || text != "" {
			for _, d := range c.describe(path, findings[path]) {
				base.old[path][d.fingerprint] = true
			}
		}
	}
	if len(originals) == 0 {
		return nil
	}
	base.broken = slices.Concat(base.broken, doubtful)
	_, err := c.refresh(ctx, base, nil)
	return err
}

// originals returns the text that each changed file had at the start, if text alone can show that state.
func (c *client) originals(ctx context.Context, s Session) (_ map[string]string, known bool) {
	changes, err := s.Changes(ctx)
	paths := slices.DeleteFunc(changes.Paths, func(path string) bool { return !c.watches(path) })
	if err != nil || len(paths) > maxPretended {
		return nil, false
	}
	originals := map[string]string{}
	for _, path := range paths {
		if _, err := c.folder.read(path); err != nil || !c.handles(path) {
			return nil, false
		}
		if originals[path], err = changes.Original(ctx, path); err != nil {
			return nil, false
		}
	}
	return originals, true
}

func (c *client) result(base *baseline) Result {
	findings, overflowed, noise := c.heard.snapshot()
	result := Result{Checked: true}
	base.broken = nil
	for _, path := range slices.Sorted(maps.Keys(findings)) {
		if c.folder.files[path] == nil && c.open[path] == nil && c.watches(path) {
			continue // deleted, or in a folder that is not the project's own
		}
		for _, d := range c.describe(path, findings[path]) {
			if d.Old, d.inChanged = base.old[path][d.fingerprint], base.changed[path]; !d.Old {
				base.broken = append(base.broken, path)
			}
			result.Diagnostics = append(result.Diagnostics, d)
		}
	}
	base.broken = slices.Compact(base.broken)
	if unread := slices.Sorted(maps.Keys(c.unread)); len(unread) > 0 {
		result.Unknown = fmt.Sprintf("%s was not checked: %s", plain.Short(unread[0], maxMessageText), c.unread[unread[0]])
	}
	if overflowed {
		result.Unknown = fmt.Sprintf("it found over %d problems, and the rest were dropped", maxFindings)
	}
	if noise != "" {
		result.Warning = "it wrote " + noise + ", which was skipped"
	}
	return result
}

func (c *client) describe(path string, findings []finding) (diagnostics []Diagnostic) {
	lines, repeats := c.lines(path), map[string]int{}
	for _, f := range findings {
		start := position{max(0, f.Range.Start.Line), f.Range.Start.Character}
		line := lineAt(lines, start.Line)
		d := Diagnostic{Diagnostic: protocol.Diagnostic{
			Path: path, Line: start.Line + 1, Column: toColumn(line, start.Character),
			Level: levelOf(f.Severity), Source: f.Source, Code: codeText(f.Code), Message: f.Message,
		}}
		key := strings.Join([]string{string(d.Level), d.Source, d.Code, d.Message, strings.TrimSpace(line)}, "\n")
		repeats[key]++
		hash := fnv.New32a()
		fmt.Fprint(hash, key, repeats[key])
		d.fingerprint = hash.Sum32()
		diagnostics = append(diagnostics, d)
	}
	return diagnostics
}

func levelOf(severity int) protocol.Level {
	switch {
	case severity <= severityError: // the protocol lets a server leave it out
		return protocol.LevelError
	case severity == severityWarning:
		return protocol.LevelWarning
	}
	return protocol.LevelInfo
}

func codeText(code json.RawMessage) string {
	var text string
	if json.Unmarshal(code, &text) != nil {
		text = string(code)
	}
	return plain.Line(text)
}
