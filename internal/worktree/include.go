package worktree

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/plain"
)

const includeFile = ".worktreeinclude"

// includeFolders returns those of the checkout's top and the workspace that have an include file.
func (t Tree) includeFolders() []string {
	return slices.DeleteFunc(slices.Compact([]string{t.sourceRoot(), realPath(t.Workspace)}), func(folder string) bool {
		return !exists(filepath.Join(folder, includeFile))
	})
}

// include copies the ignored files that folder's include file matches.
func (t Tree) include(ctx context.Context, folder string, out io.Writer) error {
	matched, err := t.matchIncludes(ctx, folder)
	if err != nil {
		return err
	}
	wanted, err := in(folder).ignored(ctx, matched)
	if err != nil {
		return err
	}
	target := t.Path + strings.TrimPrefix(folder, t.sourceRoot())
	// A secret that the session's branch does not ignore would end up in a commit.
	safe, err := in(target).ignored(ctx, wanted)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(t.scratchPath()), 0o700); err != nil {
		return err
	}
	for _, path := range safe {
		err := filepath.WalkDir(filepath.Join(folder, path), func(from string, entry fs.DirEntry, err error) error {
			if err = cmp.Or(err, ctx.Err()); err != nil || entry.IsDir() {
				return err
			}
			return t.copyIn(from, target+strings.TrimPrefix(from, folder), entry.Type())
		})
		if err != nil {
			return fmt.Errorf("copy what %s names: %w", includeFile, err)
		}
	}
	fmt.Fprintf(out, "%s matches %s: %s\n", includeFile, count(len(safe), "ignored file"), cmp.Or(someOf(safe), "none"))
	if skipped := len(wanted) - len(safe); skipped > 0 {
		Counters.Add("includes_skipped", uint64(skipped))
		left := slices.DeleteFunc(wanted, func(path string) bool {
			_, found := slices.BinarySearch(safe, path)
			return found
		})
		fmt.Fprintf(out, "Not copied, because this branch does not ignore them: %s\n", someOf(left))
	}
	return nil
}

// matchIncludes lets git apply the patterns, with folder as the top and no file tracked.
func (t Tree) matchIncludes(ctx context.Context, folder string) ([]string, error) {
	path := filepath.Join(folder, includeFile)
	if err := checkTyped(path); err != nil {
		return nil, err
	}
	patterns, err := plain.ReadFile(path)
	if err != nil {
		return nil, err
	}
	index, err := in(folder).with("GIT_DIR="+t.GitDir, "GIT_WORK_TREE="+folder).scratch("")
	if err != nil {
		return nil, err
	}
	defer index.close()
	lines := strings.FieldsFunc(string(patterns), func(r rune) bool { return r == '\r' || r == '\n' })
	if err := os.WriteFile(index.path+".patterns", []byte(strings.Join(lines, "\n")), 0o600); err != nil {
		return nil, err
	}
	return index.records(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+index.path+".patterns")
}

// ignored returns, in sorted order, those of the paths that are untracked and ignored.
func (g git) ignored(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	// The "./" keeps a leading colon from being read as pathspec magic.
	found, err := g.input("./"+strings.Join(paths, "\x00./")+"\x00").records(ctx, "check-ignore", "-z", "--stdin")
	if exitCode(err) == 1 {
		return nil, nil
	}
	for i, path := range found {
		found[i] = strings.TrimPrefix(path, "./")
	}
	slices.Sort(found)
	return found, err
}

// copyIn copies one file or symlink, whole or not at all, unless something is already there.
func (t Tree) copyIn(from, to string, kind fs.FileMode) error {
	if exists(to) || kind != fs.ModeSymlink && !kind.IsRegular() {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	if kind == fs.ModeSymlink {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err = cmp.Or(err, removeAll(t.scratchPath())); err != nil {
		return err
	}
	if reflink(source, t.scratchPath()) != nil {
		Counters.Inc("includes_copied_without_reflink")
		if err := writeNew(t.scratchPath(), source, 0o600); err != nil {
			return err
		}
	}
	if err := cmp.Or(os.Chmod(t.scratchPath(), info.Mode().Perm()), os.Chtimes(t.scratchPath(), info.ModTime(), info.ModTime())); err != nil {
		return err
	}
	return os.Rename(t.scratchPath(), to)
}
