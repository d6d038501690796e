package worktree

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"rcd/internal/protocol"
)

// maxListed bounds the paths in one answer.
const maxListed = 10_000

// Review lists what changed since the base or, given a checkpoint, between it and the next.
func (t Tree) Review(ctx context.Context, checkpoint int) (protocol.Review, error) {
	if err := t.Check(); err != nil {
		return protocol.Review{}, err
	}
	var (
		stand    standing
		standErr error
		group    sync.WaitGroup
	)
	group.Go(func() { stand, standErr = t.standing(ctx) })
	now, err := t.snapshot(ctx)
	group.Wait()
	if err != nil {
		return protocol.Review{}, err
	}
	defer now.close()
	if standErr != nil {
		return protocol.Review{}, standErr
	}
	_, noGH := exec.LookPath("gh")
	review := protocol.Review{
		From: stand.base, To: now.tree, Files: []protocol.ChangedFile{}, Omitted: now.omitted,
		BaseBranch: t.BaseBranch, Ahead: stand.ahead, Behind: stand.behind, PullRequests: noGH == nil && !t.InPlace,
	}
	if checkpoint != 0 {
		at, next, err := t.findCheckpoint(ctx, checkpoint)
		if err != nil {
			return review, err
		}
		review.From, review.To = at.tree, cmp.Or(next.tree, now.tree)
	}
	changes, err := t.work().changes(ctx, review.From, review.To, t.scope(), "-M", "--numstat")
	if err != nil {
		return review, err
	}
	uncommitted := map[string]bool{}
	for _, path := range t.toCommit(now.dirty, changes) {
		uncommitted[path] = true
	}
	review.Uncommitted, review.More = len(uncommitted), max(0, len(changes)-maxListed)
	Counters.Add("review_files_unlisted", uint64(review.More))
	for _, c := range changes[:len(changes)-review.More] {
		file := c.file()
		file.Uncommitted = uncommitted[c.to.path] || uncommitted[c.from.path]
		review.Files = append(review.Files, file)
	}
	return review, nil
}

// Patch returns the diff between two states that Review named.
func (t Tree) Patch(ctx context.Context, args protocol.PatchArgs) (protocol.FileText, error) {
	if err := t.Check(); err != nil {
		return protocol.FileText{}, err
	}
	if !isObjectID(args.From) || !isObjectID(args.To) {
		return protocol.FileText{}, protocol.Errorf(protocol.CodeInvalid, "from and to are not those of a review").Fix("list the files again")
	}
	paths := []string{t.scope()}
	if args.Path != "" {
		path, err := t.ownPath(args.Path)
		oldPath, oldErr := t.ownPath(cmp.Or(args.OldPath, args.Path))
		if err = cmp.Or(err, oldErr); err != nil {
			return protocol.FileText{}, err
		}
		paths = []string{path, oldPath}
	}
	patch, err := t.work().upTo(protocol.MaxFileText).diffTrees(ctx, args.From, args.To, paths, "-M", "--patch")
	if errors.Is(err, errTooLarge) {
		return tooLarge(), nil
	}
	starting := func(prefix string) int { return strings.Count(patch, "\n"+prefix) }
	return fileText(patch, starting("+")+starting("-")-starting("+++ ")-starting("--- ")), err
}

// Read returns a file as it is on disk. No name or symlink leads it out of the session's directory.
func (t Tree) Read(name string) (protocol.FileText, error) {
	path, err := t.ownPath(name)
	if err = cmp.Or(t.Check(), err); err != nil {
		return protocol.FileText{}, err
	}
	root, err := os.OpenRoot(filepath.Join(t.Path, t.scope()))
	if err != nil {
		return protocol.FileText{}, err
	}
	defer root.Close()
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := root.OpenFile(strings.TrimPrefix(path, t.scope()), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return protocol.FileText{}, protocol.Errorf(protocol.CodeNotFound, "the session has no file %q", path)
	}
	if err != nil {
		return protocol.FileText{}, protocol.Errorf(protocol.CodeForbidden, "cannot read %q within the session's directory: %v", path, errors.Unwrap(err))
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return protocol.FileText{}, protocol.Errorf(protocol.CodeInvalid, "%q is not a regular file", path)
	}
	content, err := io.ReadAll(io.LimitReader(file, protocol.MaxFileText+1))
	if bytes.IndexByte(content, 0) >= 0 {
		return protocol.FileText{Binary: true}, err
	}
	return fileText(string(content), bytes.Count(content, []byte("\n"))), err
}

func fileText(text string, lines int) protocol.FileText {
	if encoded, _ := json.Marshal(text); lines > protocol.MaxFileLines || len(encoded) > protocol.MaxFileText {
		return tooLarge()
	}
	return protocol.FileText{Text: text}
}

func tooLarge() protocol.FileText {
	Counters.Inc("review_texts_too_large")
	return protocol.FileText{TooLarge: true}
}

// ownPath decodes a path from a client, and refuses one that is not the session's.
func (t Tree) ownPath(name string) (string, error) {
	if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		name = unquoted
	}
	path := filepath.Clean(name)
	if !filepath.IsLocal(name) || strings.Contains(name, "\x00") || !strings.HasPrefix(path+"/", t.scope()) {
		return "", protocol.Errorf(protocol.CodeForbidden, "%q is outside the session's directory", name).
			Fix("give the path as rcd diff --stat lists it")
	}
	return path, nil
}

func isObjectID(s string) bool {
	return (len(s) == 40 || len(s) == 64) && strings.Trim(s, "0123456789abcdef") == ""
}

// Unlanded totals the review, or returns nil if nothing is left to commit or merge.
func (t Tree) Unlanded(ctx context.Context) (*protocol.ChangeCount, error) {
	review, err := t.Review(ctx, 0)
	canLand := t.BaseBranch != "" || t.InPlace && !t.Private
	if err != nil || len(review.Files) == 0 || canLand && review.Uncommitted == 0 && review.Ahead == 0 {
		return nil, err
	}
	total := &protocol.ChangeCount{Files: len(review.Files) + review.More}
	for _, file := range review.Files {
		total.Added += file.Added
		total.Deleted += file.Deleted
	}
	return total, nil
}
