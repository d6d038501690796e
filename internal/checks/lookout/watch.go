package lookout

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"rcd/internal/base/dirwatch"
	"rcd/internal/base/disk"
	"rcd/internal/worktree"
	"rcd/internal/worktree/site"
)

// settleTime lets a burst of writes end before the files are compared, and bounds what a busy writer can cost.
const settleTime = 500 * time.Millisecond

// folders says which of the paths that the kernel reports are a session's.
type folders struct {
	top string
	// skipped holds the paths that git ignores, and rcd's own, which a comparison itself writes to.
	skipped map[string]bool
}

func (f *folders) covers(path string) bool {
	if f == nil || !disk.Within(path, f.top) {
		return false
	}
	for ; len(path) > len(f.top); path = filepath.Dir(path) {
		if f.skipped[path] || filepath.Base(path) == ".git" {
			return false
		}
	}
	return true
}

func foldersOf(ctx context.Context, tree worktree.Tree) (*folders, error) {
	at := site.Site(tree)
	status, err := at.ReadingIndex(ctx).FullStatus(ctx, at.Scope())
	f := &folders{top: filepath.Join(at.Path, at.Scope()), skipped: map[string]bool{}}
	for _, path := range status.Ignored {
		f.skipped[filepath.Join(at.Path, path)] = true
	}
	for _, path := range at.Withheld {
		f.skipped[path] = true
	}
	return f, err
}

// watch reports whether every later change to the session's files will stir the post. It is safe to repeat, and must
// be repeated after a change, which may have added a folder.
func (l *Lookout) watch(ctx context.Context, p *post, tree worktree.Tree) bool {
	l.mu.Lock()
	refused := p.refused
	l.mu.Unlock()
	if refused {
		return false
	}
	f, err := foldersOf(ctx, tree)
	if err == nil {
		err = filepath.WalkDir(f.top, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || !entry.IsDir(): // the watch on its parent covers what is gone or unreadable
				return nil
			case !f.covers(path):
				return fs.SkipDir
			case !l.add(p, f, path):
				return errUnwatchable
			}
			return ctx.Err()
		})
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.posts[p.id] == p && (err != nil || p.folders != f) {
		l.counters.Inc(countUnwatched)
		l.unwatchLocked(p)
		p.refused = true
	}
	return p.folders != nil
}

var errUnwatchable = errors.New("a folder cannot be watched")

// add watches one of a post's folders.
func (l *Lookout) add(p *post, f *folders, dir string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.posts[p.id] != p {
		return false
	}
	if l.watcher == nil {
		w := dirwatch.New()
		if w == nil {
			return false
		}
		l.watcher = w
		l.life.Go(func() { l.listen(w) })
	}
	p.folders = f
	return l.watcher.Add(dir, dir)
}

// unwatchLocked lets go of the folders that only this post needs. Sessions in one directory share theirs.
func (l *Lookout) unwatchLocked(p *post) {
	if p.folders == nil {
		return
	}
	top := p.folders.top
	p.folders, p.watched = nil, false
	var others []*folders
	for _, other := range l.posts {
		if other.folders != nil {
			others = append(others, other.folders)
		}
	}
	if others == nil {
		l.closeLocked(l.watcher)
	} else if l.watcher != nil {
		l.watcher.Forget(func(dir string) bool {
			return disk.Within(dir, top) && !slices.ContainsFunc(others, func(f *folders) bool { return f.covers(dir) })
		})
	}
}

func (l *Lookout) closeLocked(w *dirwatch.Watcher) {
	if w == nil || w != l.watcher {
		return
	}
	w.Close()
	l.watcher = nil
	for _, p := range l.posts {
		p.folders, p.watched = nil, false
	}
}

// listen has the files compared whenever they have changed, so that a screen which is open hears of it.
func (l *Lookout) listen(w *dirwatch.Watcher) {
	ctx := l.life.Work
	defer context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.closeLocked(w)
	})()
	for w.Await() {
		select {
		case <-time.After(settleTime):
		case <-ctx.Done():
		}
		l.drain()
	}
}

// drain takes what the kernel has queued, and calls for a comparison wherever that concerns a post. The kernel queues
// an event before the write returns, so a post that is quiet afterwards has missed no edit.
func (l *Lookout) drain() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.watcher == nil {
		return
	}
	stir := func(concerned func(*folders) bool) {
		for _, p := range l.posts {
			if !p.stirred && concerned(p.folders) {
				p.stirred = true
				l.doubtLocked(p)
			}
		}
	}
	complete := l.watcher.Drain(func(path string, _, _ bool) {
		stir(func(f *folders) bool { return f.covers(path) })
	})
	if !complete {
		stir(func(f *folders) bool { return f != nil })
	}
}
