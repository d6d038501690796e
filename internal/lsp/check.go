package lsp

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"rcd/internal/base/plain"
)

// check returns all that the server finds in the session's files as they are now.
func (c *client) check(ctx context.Context, s Session, named []string) (Result, error) {
	base := c.sessions[s.ID]
	if base == nil {
		base = &baseline{changed: set{}, old: map[string]map[uint32]bool{}}
		// This server has not seen the session's earlier changes, so add them. If they cannot be listed, it starts from
		// the named files alone.
		changes, _ := s.Changes(ctx)
		watched := slices.DeleteFunc(changes.Paths, func(path string) bool { return !c.watches(path) })
		named = slices.Concat(named, watched)
		c.sessions[s.ID] = base
	}
	for _, path := range named {
		if !base.changed[path] {
			base.changed[path], c.unchecked[path], c.spreading[path] = true, true, true
		}
	}
	checked, err := c.refresh(ctx, base, named, distantBatch)
	if err != nil {
		return Result{}, err
	}
	done, err := c.collectShare(ctx, c.distant)
	checked, c.distant = append(checked, c.distant[:done]...), c.distant[done:]
	if err == nil {
		err = c.learnBaseline(ctx, s, base, checked)
	}
	if err != nil {
		return Result{}, err
	}
	return c.result(base), nil
}

// refresh checks what has changed, what imports that, what was broken, and at most that many of the distant files.
func (c *client) refresh(ctx context.Context, base *baseline, named []string, distant int) ([]string, error) {
	if err := c.sync(ctx, named); err != nil {
		return nil, err
	}
	edited := slices.Sorted(maps.Keys(c.unchecked))
	c.queueDistant()
	distant = min(distant, len(c.distant))
	targets := slices.Concat(edited, base.broken, c.distant[:distant])
	if slices.ContainsFunc(edited, func(path string) bool { return !c.handles(path) }) {
		targets = slices.AppendSeq(targets, maps.Keys(base.changed))
	}
	if c.dialect != goplsCommand {
		direct, _ := c.importers(edited)
		targets = append(targets, direct...)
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
		c.distant = c.distant[distant:]
	}
	return targets, err
}

func (c *client) result(base *baseline) Result {
	findings := c.heard.snapshot()
	result := Result{Checked: true, Unasked: len(c.distant)}
	base.broken = nil
	for _, path := range slices.Sorted(maps.Keys(findings)) {
		if !c.sources.has(path) && c.open[path] == nil && c.watches(path) {
			continue // deleted, or in a folder that is not the project's own
		}
		for _, d := range c.describe(path, findings[path]) {
			d.Old, d.inChanged = base.old[path][d.fingerprint], base.changed[path]
			if !d.Old {
				base.broken = append(base.broken, path)
			}
			result.Diagnostics = append(result.Diagnostics, d)
		}
	}
	base.broken = slices.Compact(base.broken)
	if result.Unasked > 0 {
		const format = "there was no time to check %d more file(s) that the changes may affect"
		result.Unknown = fmt.Sprintf(format, result.Unasked)
	}
	if unread := slices.Sorted(maps.Keys(c.unread)); len(unread) > 0 {
		result.Unknown = fmt.Sprintf("%s was not checked: %s",
			plain.Short(unread[0], maxMessageText), c.unread[unread[0]])
	}
	gap, noise := c.heard.faults()
	result.Unknown = cmp.Or(gap, result.Unknown)
	if noise != "" {
		result.Warning = "it wrote " + noise + ", which was skipped"
	}
	return result
}
