package store

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// anchorRef keeps the anchor from git gc.
const anchorRef = "start"

// Anchoring returns the instruction by which UpdateRefs keeps a worktree's base for its store. A store that finds
// this done has less to do.
func Anchoring(t site.Site) string { return "update " + t.Ref(anchorRef) + " " + t.Base }

// Make makes the store ahead of its first use. It does not look at the session's files, which need not exist yet.
func Make(ctx context.Context, t site.Site) error {
	s, err := Open(ctx, t)
	if err == nil {
		s.Close()
	}
	return err
}

// create is safe to repeat until it has saved the list.
func (s *Store) create(ctx context.Context) error {
	t := s.Site
	refs, err := t.Repo().Describe(ctx, append(formerPatterns(t), t.Ref(anchorRef))...)
	if err != nil {
		return err
	}
	kept := refs[t.Ref(anchorRef)]
	delete(refs, t.Ref(anchorRef))
	if err := s.chooseAnchor(ctx, kept.ID); err != nil {
		return err
	}
	if err := s.initRepository(ctx); err != nil {
		return err
	}
	old := map[string]string{}
	for name, ref := range refs {
		old[name] = ref.ID
	}
	if err := s.takeOver(ctx, old); err != nil {
		return err
	}
	if len(old) == 0 {
		if err := s.startNotes(kept); err != nil {
			return err
		}
	}
	s.Version = storeVersion
	if err := s.save(); err != nil {
		return err
	}
	return dropFormerRefs(ctx, t, old)
}

// chooseAnchor picks the commit to borrow from, and makes the ref that keeps it. That ref is now at kept, if anywhere.
func (s *Store) chooseAnchor(ctx context.Context, kept string) (err error) {
	t := s.Site
	switch {
	case t.InPlace:
		s.Anchor, err = t.Work().Commit(ctx, "HEAD")
	case kept == t.Base:
		s.Anchor = kept
	default:
		s.Anchor, err = t.Repo().Commit(ctx, t.Base)
	}
	if s.Anchor == "" || s.Anchor == kept {
		return err
	}
	return t.Repo().UpdateRefs(ctx, "update "+t.Ref(anchorRef)+" "+s.Anchor)
}

func (s *Store) initRepository(ctx context.Context) error {
	t := s.Site
	format, err := s.objectFormat(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(t.Store, "info"), 0o700); err != nil {
		return err
	}
	if err := s.own().Run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(t.Store, "info", "attributes"), []byte(NoConversion), 0o600); err != nil {
		return err
	}
	if err := os.MkdirAll(s.detailsDir(), 0o777); err != nil { // see allowedPerm
		return err
	}
	return s.writeEmptyTree(format)
}

// objectFormat names the repository's hash function, which the length of any id gives away.
func (s *Store) objectFormat(ctx context.Context) (string, error) {
	switch len(s.Anchor) {
	case 2 * sha1.Size:
		return "sha1", nil
	case 2 * sha256.Size:
		return "sha256", nil
	}
	return s.Site.Repo().Line(ctx, "rev-parse", "--show-object-format")
}

// The tree with no files as git hashes it, and as it stores it, which is with zlib.
const (
	emptyTree       = "tree 0\x00"
	storedEmptyTree = "x\x01+)JMU0`\x00\x00\n,\x02\x01"
)

func (s *Store) writeEmptyTree(format string) error {
	s.EmptyTree = fmt.Sprintf("%x", sha1.Sum([]byte(emptyTree)))
	if format == "sha256" {
		s.EmptyTree = fmt.Sprintf("%x", sha256.Sum256([]byte(emptyTree)))
	}
	path := s.objectPath(s.EmptyTree)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	_ = os.Remove(path) // an earlier try may have left it, and it is read-only
	return os.WriteFile(path, []byte(storedEmptyTree), 0o444)
}

// startNotes spares the first snapshots some look-ups: an empty store has all of its room, and a worktree begins with
// the files of the anchor, which kept may describe.
func (s *Store) startNotes(kept git.Ref) error {
	if err := s.noteRoom(s.Site.StoreLimit); err != nil || s.Site.InPlace || kept.ID != s.Anchor || kept.Tree == "" {
		return err
	}
	return s.saveMemo(memo{Head: kept.ID, Tree: kept.Tree})
}
