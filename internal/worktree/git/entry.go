package git

import (
	"context"
)

// An Entry is one version of a path.
type Entry struct{ Mode, ID, Path string }

// An IndexEntry has a stage other than "0" while its path is in conflict.
type IndexEntry struct {
	Entry
	Stage string
}

// Unmerged lists every side of each path in conflict.
func (g Command) Unmerged(ctx context.Context) ([]IndexEntry, error) {
	return g.Entries(ctx, "--unmerged")
}

// Entries lists the index's entries that options of git ls-files pick, such as --stage.
func (g Command) Entries(ctx context.Context, which ...string) ([]IndexEntry, error) {
	out, err := g.Output(ctx, append([]string{"ls-files", "-z"}, which...)...)
	if err != nil {
		return nil, err
	}
	return parseEntries(out)
}
