package lsp

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// maxPretended bounds the files that are put back to learn what was there before.
const maxPretended = 40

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

// learnBaseline finds out which diagnostics of a file were there before the session, the first time that it has any.
// For a moment it shows the server the changed files as they were. Where that cannot tell, all count as new.
func (c *client) learnBaseline(ctx context.Context, s Session, base *baseline, checked []string) error {
	findings := c.heard.snapshot()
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
	_, err := c.refresh(ctx, base, nil)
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
	if c.dialect == freshOpen { // once more, now that all which they may include is in place
		for path, text := range texts {
			err = errors.Join(err, c.close(path), c.put(path, document{text, true}))
		}
	}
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
