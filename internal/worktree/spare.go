package worktree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/child"
	"rcd/internal/worktree/git"
)

// sparePrefix begins the name of a spare's folder. It lies among the worktrees, so that a rename can move its files.
const sparePrefix = ".spare-"

// ErrSparse says that a checkout has no use for a spare, which would hold the files that it leaves out.
var ErrSparse = errors.New("the checkout is sparse")

// A Spare holds a commit's files for a worktree that has no name yet. The repository knows nothing of it: it has no
// branch, ref or entry among the worktrees, and making it runs no hook or filter.
type Spare struct {
	folder, gitDir, commit string
	used                   bool
}

// The dot keeps a Finder from taking the files for a lost worktree.
func (s *Spare) files() string { return filepath.Join(s.folder, "files.new") }
func (s *Spare) index() string { return filepath.Join(s.folder, "index") }

func spareMarker(folder string) string { return "RCD_SPARE=" + folder }

// MakeSpare writes the files of a workspace's base below under. It leaves nothing on failure.
func MakeSpare(ctx context.Context, workspace, under, base string) (*Spare, error) {
	t, root, err := locateBase(ctx, workspace, base)
	if err != nil {
		return nil, err
	}
	sparse, err := git.In(root).Lookup(ctx, "config", "--type=bool", "--get", "core.sparseCheckout")
	if err != nil {
		return nil, err
	}
	if sparse == "true" {
		return nil, ErrSparse
	}
	settings, err := readCheckoutSettings(ctx, workspace)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(under, 0o700); err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp(disk.RealPath(under), sparePrefix)
	if err != nil {
		return nil, err
	}
	s := &Spare{folder: folder, gitDir: t.GitDir, commit: t.Base}
	if err := s.write(ctx, settings.workers); err != nil {
		return nil, errors.Join(err, s.Discard())
	}
	return s, nil
}

// write leaves out the files that have a filter, such as Git LFS, since that is a program. Create adds them.
func (s *Spare) write(ctx context.Context, workers string) error {
	if err := os.Mkdir(s.files(), 0o777); err != nil {
		return err
	}
	g := git.In(s.files()).Set(workers, "core.hooksPath="+os.DevNull, "core.splitIndex=false").With(
		"GIT_DIR="+s.gitDir, "GIT_WORK_TREE="+s.files(), "GIT_INDEX_FILE="+s.index(), spareMarker(s.folder),
		"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=") // a partial clone would fetch, with the program that it names
	if err := g.Run(ctx, "read-tree", "--no-sparse-checkout", s.commit); err != nil {
		return err
	}
	listErr, writeErr := git.Pipe(ctx,
		g, []string{"ls-files", "-z", "--", ":(attr:!filter)", ":(attr:-filter)"},
		g, []string{"checkout-index", "--index", "-z", "--stdin"})
	return cmp.Or(writeErr, listErr)
}

// Create is the function Create, with the same result. It is quicker if the spare has the tree's files.
func (s *Spare) Create(ctx context.Context, t Tree) error { return creation{t, s}.run(ctx) }

// Used reports whether Create has taken the files.
func (s *Spare) Used() bool { return s.used }

// fits reports whether the spare has the files that a planned tree begins with. A nil Spare fits none.
func (s *Spare) fits(t Tree) bool {
	return s != nil && !s.used && s.gitDir == t.GitDir && s.commit == cmp.Or(t.Start, t.Base) && !t.Confined()
}

// moveInto gives the files and their index to a worktree that was added with --no-checkout. After a failure the
// worktree is still one that a checkout can fill.
func (s *Spare) moveInto(t Tree) error {
	link, err := os.ReadFile(filepath.Join(t.Path, ".git"))
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(s.files(), ".git"), link, 0o666); err != nil {
		return err
	}
	empty := filepath.Join(s.folder, "empty.old")
	if err := os.Rename(t.Path, empty); err != nil {
		return err
	}
	if err := os.Rename(s.files(), t.Path); err != nil {
		return errors.Join(err, os.Rename(empty, t.Path))
	}
	// Git reads again every file that is as new as the index, in case it was changed since. None of these was.
	if err := os.Chtimes(s.index(), time.Time{}, time.Now()); err != nil {
		return err
	}
	return git.CopyIndex(s.index(), t.site().IndexPath())
}

// Discard deletes what is left of the spare, whether or not it was used.
func (s *Spare) Discard() error {
	child.EndMarked(spareMarker(s.folder))
	return disk.RemoveAll(s.folder)
}

// LeftSpares lists the spares below roots. Before a process has made any, they are those that a crash left.
func LeftSpares(roots []string) (left []*Spare) {
	for _, root := range roots {
		names, _ := fs.Glob(os.DirFS(root), sparePrefix+"*") // fails only for a bad pattern
		for _, name := range names {
			left = append(left, &Spare{folder: filepath.Join(disk.RealPath(root), name)})
		}
	}
	return left
}
