package private

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// RenewHooks gives the private repository the real one's hooks as they are now. They are copies, so that a setup can
// install others beside them.
func RenewHooks(ctx context.Context, t site.Site) error {
	return with(ctx, t, repository.renewHooks)
}

func (r repository) renewHooks() error {
	const folder = "hooks"
	source := os.DirFS(r.site.CommonDir())
	var copied []string
	err := fs.WalkDir(source, folder, func(name string, entry fs.DirEntry, err error) error {
		info, statErr := fs.Stat(source, name)
		if err != nil || statErr != nil || !info.Mode().IsRegular() || strings.HasSuffix(name, ".sample") {
			return nil //nolint:nilerr // what cannot be read does not run outside either
		}
		if entry.Type() == fs.ModeSymlink && info.Mode()&0o111 == 0 {
			return nil // it may lead to any file of the user's
		}
		copied = append(copied, name)
		return r.copyHook(name, info.Mode().Perm())
	})
	for _, name := range git.SplitNUL(r.noted(noteHooks)) {
		if !slices.Contains(copied, name) {
			err = errors.Join(err, r.files.RemoveAll(name))
		}
	}
	return errors.Join(err, r.note(noteHooks, git.JoinNUL(copied)))
}

func (r repository) copyHook(name string, mode fs.FileMode) error {
	content, err := os.ReadFile(filepath.Join(r.site.CommonDir(), name))
	if err != nil {
		return err
	}
	if !r.holds(name, content) {
		err = r.write(name, bytes.NewReader(content))
	}
	return errors.Join(err, r.files.Chmod(name, mode))
}

func (r repository) holds(name string, content []byte) bool {
	file, err := r.open(name)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	held, _ := io.ReadAll(io.LimitReader(file, int64(len(content))+1))
	return bytes.Equal(held, content)
}
