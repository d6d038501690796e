package store

import (
	"context"
	"errors"
	"os"
	"path"
	"sync"

	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/private"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/tell"
)

// A Snapshot is the files on disk, less the ignored ones, as a git tree in the store.
type Snapshot struct {
	memo
	Dirty   []git.DirtyPath
	Skipped []Skip
	// Unrecorded holds the files that are too large or too many. The tree has HEAD's version of each.
	Unrecorded []git.DirtyPath
}

// Detail returns what a checkpoint of the snapshot must keep beside its tree.
func (now *Snapshot) Detail() Detail {
	d := Detail{Skipped: now.Skipped}
	for _, file := range now.Files {
		if file.raw != "" {
			d.Exact = append(d.Exact, ExactFile{Path(file.Path), file.Mode, file.raw, file.perm})
		}
	}
	return d
}

// objects lists the roots of all that the snapshot needs, its tree first.
func (now *Snapshot) objects() []string { return append([]string{now.Tree}, now.Detail().Blobs()...) }

// Omissions lists the changes that a review cannot show.
func (now *Snapshot) Omissions() []protocol.Omission {
	var list []protocol.Omission
	for _, skipped := range now.Skipped {
		if skipped.Why != SkipIgnored && len(list) < tell.MaxListed {
			list = append(list, protocol.Omission{Path: skipped.Shown(), Reason: SkipWords[skipped.Why]})
		}
	}
	return list
}

// Shown returns the path as people read it.
func (s Skip) Shown() string { return tell.Path(path.Clean(string(s.Path))) }

func (now *Snapshot) noteSkipped(path string, why SkipReason, mark Stamp) {
	if why != SkipIgnored {
		tell.Counters.Inc("snapshot_paths_omitted")
	}
	now.Skipped = append(now.Skipped, Skip{Path(path), why, mark})
}

// OpenSnapshot records the files as they are now. The caller closes the store.
func OpenSnapshot(ctx context.Context, t site.Site) (*Store, *Snapshot, error) {
	if err := t.Check(); err != nil {
		return nil, nil, err
	}
	if err := private.Sync(ctx, t); err != nil {
		return nil, nil, err
	}
	s, err := Open(ctx, t)
	if err != nil {
		return nil, nil, err
	}
	now, err := s.snapshot(ctx)
	if err != nil {
		s.Close()
		return nil, nil, err
	}
	return s, now, nil
}

// errStaleMemo means that the rules by which the last snapshot read its files have changed.
var errStaleMemo = errors.New("the attributes have changed")

func (s *Store) snapshot(ctx context.Context) (*Snapshot, error) {
	now, err := s.takeSnapshot(ctx)
	_, gitFailed := errors.AsType[git.Failure](err)
	if ctx.Err() != nil || !gitFailed && !errors.Is(err, errStaleMemo) {
		return now, err
	}
	// A file may also have changed its kind under git's hands, or a power cut taken objects that the memo names.
	tell.Counters.Inc("snapshot_memos_dropped")
	s.ForgetMemo()
	return s.takeSnapshot(ctx)
}

// ForgetMemo makes the next snapshot read every uncommitted file again.
func (s *Store) ForgetMemo() { _ = os.Remove(s.memoPath()) }

func (s *Store) takeSnapshot(ctx context.Context) (*Snapshot, error) {
	scan := scan{store: s, now: &Snapshot{}}
	var recalling sync.WaitGroup
	recalling.Go(scan.recall)
	report, err := s.Site.ReadingIndex(ctx).FullStatus(ctx, s.Site.Scope())
	recalling.Wait()
	if err != nil {
		return nil, err
	}
	now := scan.now
	now.Head, now.Dirty = report.Head, report.Dirty
	for _, path := range report.Ignored {
		now.noteSkipped(path, SkipIgnored, 0)
	}
	candidates, err := s.withinLimits(now, scan.sort())
	if err != nil {
		return nil, err
	}
	if err := scan.read(ctx, candidates); err != nil {
		return nil, err
	}
	return now, scan.build(ctx)
}
