package lsp

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// maxPretended bounds the changed files whose original text is shown to a server to learn the baseline.
const maxPretended = 40

// A baseline records which diagnostics were there before one session's changes, as far as that is known.
type baseline struct {
	// changed holds the files that the session has changed.
	changed set
	// old holds, by file, the fingerprints of the diagnostics that it had before.
	old map[string]map[uint32]bool
	// complete says that old is exhaustive, so that a file which is not in it was clean.
	complete bool
	// broken holds the files that had new diagnostics at the last check.
	broken []string
}

// learnBaseline finds out which of a file's diagnostics were there before the session, the first time that the file has
// any. To do so it briefly shows the server the original text of the changed files. Where that cannot work, all
// diagnostics count as new.
func (c *client) learnBaseline(ctx context.Context, s Session, base *baseline, checked []string) error {
	findings := c.heard.snapshot()
	var doubtful []string
	for _, path := range slices.Concat(checked, slices.Sorted(maps.Keys(findings))) {
		if base.old[path] == nil {
			base.old[path] = map[uint32]bool{}
			if findings[path] != nil && !base.complete && c.handles(path) {
				doubtful = append(doubtful, path)
			}
		}
	}
	base.complete = c.dialect == goplsCommand
	// A server that only pushes diagnostics may read the disk and ignore the text that it is shown.
	if doubtful == nil || c.dialect == detect && !c.asks() {
		return nil
	}
	originals, known := c.originals(ctx, s)
	if !known {
		return nil
	}
	if len(originals) > 0 {
		if err := c.pretend(originals); err != nil {
			return err
		}
		if err := c.collect(ctx, doubtful); err != nil {
			return err
		}
		findings = c.heard.snapshot()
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
	_, err := c.refresh(ctx, base, nil, 0) // a distant file would have no baseline yet
	return err
}

// pretend shows the server other texts of some files, until the next sync.
func (c *client) pretend(texts map[string]string) (err error) {
	if c.dialect == freshOpen {
		err = c.closeAll()
	}
	for path, text := range texts {
		c.stale[path], c.unchecked[path] = true, true
		err = errors.Join(err, c.put(path, document{text, true}))
	}
	if c.dialect == freshOpen { // open them again, now that every header which they may include is in place
		for path, text := range texts {
			err = errors.Join(err, c.close(path), c.put(path, document{text, true}))
		}
	}
	return err
}

// originals returns the text that each changed file had at the start. known is false if sending texts cannot reproduce
// that state, as when a file was deleted or a project file changed.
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
		originals[path], err = changes.Original(ctx, path)
		if err != nil {
			return nil, false
		}
	}
	return originals, true
}
