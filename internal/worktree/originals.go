package worktree

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"rcd/internal/protocol"
)

// maxOriginals keeps a checkpoint's originals, once encoded, within maxGitOutput.
const maxOriginals = 32 << 20

// An original is what git would not give back of a file that a revert or rewind replaces:
// its permissions, and its bytes if line endings or a filter such as nbstripout change them.
// Repositories store these as JSON.
type original struct {
	Path []byte      `json:"path"`
	Perm fs.FileMode `json:"perm"`
	// Content is nil when git's is right.
	Content []byte `json:"content"`
}

func (t Tree) originalsRef(checkpoint int) string { return t.ref(fmt.Sprint("originals/", checkpoint)) }

// storeOriginals compares the files with a trial checkout of them from index,
// and returns the blob that makes up the difference, or "" if there is none.
func (t Tree) storeOriginals(ctx context.Context, index scratchIndex, paths []string) (string, error) {
	files := map[string]fs.FileInfo{}
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		info, err := os.Lstat(filepath.Join(t.Path, path))
		seen := files[path] != nil
		files[path] = info
		return seen || err != nil || !info.Mode().IsRegular() || info.Size() > maxRecordedFile
	})
	if len(paths) == 0 {
		return "", nil
	}
	trial := index.path + ".trial/"
	if _, err := index.write(ctx, paths, "checkout-index", "--prefix="+trial, "-z", "--stdin"); err != nil {
		return "", err
	}
	var originals []original
	var total int64
	for _, path := range paths {
		o, onDisk := original{Path: []byte(path), Perm: files[path].Mode().Perm()}, filepath.Join(t.Path, path)
		given, err := os.Lstat(trial + path)
		if err != nil {
			return "", err
		}
		if !sameContent(onDisk, trial+path) {
			if total += files[path].Size(); total > maxOriginals {
				return "", protocol.Errorf(protocol.CodeLimit, "this could not be undone: git's filters or line endings would alter over 32 MiB of the files, such as %q", path).
					Fix("revert fewer files at a time, or move the large ones away; nothing was changed")
			}
			if o.Content, err = os.ReadFile(onDisk); err != nil {
				return "", err
			}
		}
		if o.Content != nil || given.Mode().Perm() != o.Perm {
			originals = append(originals, o)
		}
	}
	encoded, err := json.Marshal(originals)
	if err != nil || len(originals) == 0 {
		return "", err
	}
	return t.repo().input(string(encoded)).line(ctx, "hash-object", "-w", "--stdin")
}

func sameContent(a, b string) bool {
	sumA, errA := digest(a)
	sumB, errB := digest(b)
	return errA == nil && errB == nil && bytes.Equal(sumA, sumB)
}

func digest(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return sum.Sum(nil), err
}

func (t Tree) loadOriginals(ctx context.Context, checkpoint int) ([]original, error) {
	blob, err := t.repo().lookup(ctx, "rev-parse", "--quiet", "--verify", t.originalsRef(checkpoint))
	if blob == "" {
		return nil, err
	}
	encoded, err := t.repo().output(ctx, "cat-file", "blob", blob)
	if err != nil {
		return nil, err
	}
	var originals []original
	err = json.Unmarshal([]byte(encoded), &originals)
	return originals, err
}

// putOriginals corrects the files that applying the changes has just written.
func (t Tree) putOriginals(originals []original, changes []change) error {
	written := map[string]bool{}
	for _, c := range changes {
		written[c.to.path] = c.to.mode == fileMode || c.to.mode == programMode
	}
	for _, o := range originals {
		if !written[string(o.Path)] {
			continue
		}
		var err error
		path := filepath.Join(t.Path, string(o.Path))
		if o.Content != nil {
			err = os.WriteFile(path, o.Content, o.Perm)
		}
		if err = cmp.Or(err, os.Chmod(path, o.Perm.Perm())); err != nil {
			return err
		}
	}
	return nil
}
