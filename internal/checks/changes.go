package checks

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"rcd/internal/base/plain"
	"rcd/internal/worktree"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/tell"
)

// maxNames keeps a list of files short enough for a session's row.
const maxNames = 200

func names(paths []string) string { return plain.Short(tell.SomePaths(paths), maxNames) }

// changedBetween names the files that differ between two fingerprints. It is empty if git cannot tell.
func changedBetween(ctx context.Context, tree worktree.Tree, before, after string) string {
	from, _, _ := strings.Cut(before, "+")
	to, _, _ := strings.Cut(after, "+")
	if from == to || from == "" || to == "" {
		return ""
	}
	ctx, cancel := worktree.LimitRecording(ctx)
	defer cancel()
	changed, _ := site.Site(tree).Stored().Changed(ctx, from, to, "") // the result is stale with or without names
	return names(changed.Sorted())
}

// A seal notes the tracked files of a trial's checkout, to tell which of them the check rewrites. It reads them itself,
// because the check can write the checkout's repository, and so choose what git would run there.
type seal struct {
	root  *os.Root
	paths []string
	marks []mark
}

// A mark is what git would record of a file. It is zero for a file that is absent.
type mark struct {
	present bool
	kind    fs.FileMode
	size    int64
	content string
}

// sealTrial must come before the check runs. The caller closes the seal's root.
func sealTrial(ctx context.Context, tree worktree.Tree, trial worktree.Trial) (*seal, error) {
	paths, err := site.Site(tree).Repo().Records(ctx, "ls-tree", "-r", "-z", "--name-only", "--full-tree", trial.Tree)
	if err != nil {
		return nil, err
	}
	folder := tree.TrialPath()
	if layer, confined := site.Site(tree).Layer(); confined {
		folder = layer.Trial()
	}
	return sealFiles(ctx, folder, paths)
}

func sealFiles(ctx context.Context, folder string, paths []string) (*seal, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	s := &seal{root: root, paths: paths}
	for _, path := range paths {
		if ctx.Err() != nil {
			_ = root.Close()
			return nil, context.Cause(ctx)
		}
		found := s.outline(path)
		found.content = s.content(path, found)
		s.marks = append(s.marks, found)
	}
	return s, nil
}

// broken returns the files that are no longer as they were. One that was written again with the same bytes is.
func (s *seal) broken() (paths []string) {
	for i, path := range s.paths {
		was, now := s.marks[i], s.outline(path)
		if now.size == was.size { // a file of another size need not be read, however large it has grown
			now.content = s.content(path, now)
		}
		if now != was {
			paths = append(paths, path)
		}
	}
	return paths
}

// outline is a file's mark without its content.
func (s *seal) outline(path string) mark {
	const executable = 0o100
	info, err := s.root.Lstat(path)
	switch {
	case err != nil: // such as outside a sparse checkout
		return mark{}
	case info.Mode().IsRegular():
		return mark{present: true, kind: info.Mode() & executable, size: info.Size()}
	}
	return mark{present: true, kind: info.Mode().Type()}
}

// content stands for a file's bytes or a link's target, or else for the reason why they cannot be read.
func (s *seal) content(path string, outline mark) string {
	if outline.kind == fs.ModeSymlink {
		return fmt.Sprint(s.root.Readlink(path))
	}
	if outline.size == 0 {
		return ""
	}
	file, err := s.root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may have become a pipe since
	if err != nil {
		return err.Error()
	}
	defer func() { _ = file.Close() }()
	sum := sha256.New()
	if _, err := io.CopyN(sum, file, outline.size); err != nil {
		return err.Error()
	}
	return string(sum.Sum(nil))
}
