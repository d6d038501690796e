package lsp

import (
	"context"
	"maps"
	"slices"
	"time"
)

// A change can break any file that imports it through others, and in a large project that is more than a caller can
// wait for. So those files queue, nearest first. Each check takes its share, and says how many it has left.
const (
	// distantBatch is how many of them are asked about at once. The first batch goes with the changed files.
	distantBatch = 20
	// distantShare is how long one check goes on to further batches. An agent waits that long after an edit.
	distantShare = time.Second
	// distantLimit is how long a check in the background goes on taking shares.
	distantLimit = 2 * time.Minute
)

// queueDistant puts the files that the latest changes may have broken from afar in front of those that still wait.
func (c *client) queueDistant() {
	changed := slices.Sorted(maps.Keys(c.spreading))
	clear(c.spreading)
	if len(changed) == 0 || c.dialect == goplsCommand { // which checks the whole module by itself
		return
	}
	direct, further := c.dependents(changed)
	queue := slices.Concat(further, c.distant)
	if slices.ContainsFunc(changed, func(path string) bool { return !c.handles(path) }) {
		queue = append(queue, slices.Sorted(maps.Keys(c.sources.files))...) // a project file bears on every source
	}
	taken := set{}
	for _, path := range slices.Concat(changed, direct) {
		taken[path] = true
	}
	c.distant = slices.DeleteFunc(queue, func(path string) bool {
		needless := taken[path] || !c.handles(path) || !c.sources.has(path)
		taken[path] = true
		return needless
	})
}

// collectShare is collect for as many of the first paths as distantShare allows. It returns how many those were.
func (c *client) collectShare(ctx context.Context, paths []string) (done int, _ error) {
	for began := time.Now(); done < len(paths) && time.Since(began) < distantShare; {
		batch := paths[done:min(len(paths), done+distantBatch)]
		if err := c.collect(ctx, batch); err != nil {
			return done, err
		}
		done += len(batch)
	}
	return done, nil
}
