package rollback

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// endangered lists every file on disk that applying the entries would replace or delete.
func endangered(t site.Site, entries []git.Entry) ([]string, error) {
	files := git.PathSet{}
	for _, e := range entries {
		if e.Mode == git.AbsentMode {
			if t.HasFile(e.Path) {
				files[e.Path] = true
			}
			continue
		}
		path := t.FirstNonFolder(e.Path)
		err := filepath.WalkDir(filepath.Join(t.Path, path), func(found string, entry fs.DirEntry, err error) error {
			switch {
			case os.IsNotExist(err):
				return nil
			case err != nil:
				return err
			case entry.Name() == ".git":
				return protocol.Errorf(protocol.CodeConflict, "the repository %s is in the way of %q",
					filepath.Dir(found), e.Path).Fix("move it first")
			case !entry.IsDir():
				files[strings.TrimPrefix(found, t.Path+"/")] = true
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files.Sorted(), nil
}

// applyEntries makes the disk match the entries, as g would check them out. One with AbsentMode deletes a file.
func applyEntries(ctx context.Context, t site.Site, g git.Command, entries []git.Entry) error {
	var written []git.Entry
	for _, e := range entries {
		if e.Mode != git.AbsentMode {
			written = append(written, e)
		} else if err := deleteFile(t, e.Path); err != nil {
			return err
		}
	}
	if len(written) == 0 {
		return nil
	}
	index, err := g.WritingFiles().Scratch("")
	if err != nil {
		return err
	}
	defer index.Close()
	if err := index.Put(ctx, written); err != nil {
		return err
	}
	_, err = index.Write(ctx, nil, "checkout-index", "--all", "--force")
	return err
}

// deleteFile also deletes the folders that this leaves empty. It never follows a symlink or deletes a full folder.
func deleteFile(t site.Site, path string) error {
	if !t.HasFile(path) {
		return nil
	}
	return t.WithFiles(func(files *os.Root) error {
		if err := files.Remove(path); err != nil && !os.IsNotExist(err) {
			return err
		}
		for dir := filepath.Dir(path); dir != "." && dir+"/" != t.Folder() && files.Remove(dir) == nil; {
			dir = filepath.Dir(dir)
		}
		return nil
	})
}
