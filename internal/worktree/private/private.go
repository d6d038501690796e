// Package private keeps the repository that a confined session sees in place of the real one.
//
// It borrows the real one's objects, and has its own refs, index and settings. The agent can write all of it, so rcd
// runs git on it only in the sandbox, and takes from it only objects, which it checks as it would a stranger's.
// Every function here does nothing for a session that is not confined.
package private

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"rcd/internal/cell/layer"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// A repository is a private one, open for one operation, under the lock that keeps others away.
type repository struct {
	site  site.Site
	layer layer.Layer
	// files leads no symlink out of the repository.
	files *os.Root
}

// with calls use with the session's private repository, which it makes if there is none.
func with(ctx context.Context, t site.Site, use func(repository) error) error {
	l, confined := t.Layer()
	if !confined {
		return nil
	}
	unlock, err := t.LockPrivate(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := errors.Join(t.CheckFiles(), os.MkdirAll(l.Git(), 0o700), os.Chmod(l.Git(), 0o700)); err != nil {
		return err
	}
	files, err := os.OpenRoot(l.Git())
	if err != nil {
		return err
	}
	defer func() { _ = files.Close() }()
	r := repository{t, l, files}
	if r.line("HEAD") == "" {
		if err := r.create(ctx); err != nil {
			return err
		}
	}
	return use(r)
}

// create writes HEAD last, so that it is done again after a crash, or after the agent has deleted it all.
func (r repository) create(ctx context.Context) error {
	outside := r.site.Outside()
	facts, err := outside.Words(ctx, "rev-parse", "--show-object-format", "HEAD", "--symbolic-full-name", "HEAD")
	if err != nil {
		return err
	}
	if len(facts) != 3 {
		return git.Unreadable(strings.Join(facts, " "))
	}
	format, head, branch := facts[0], facts[1], facts[2]
	refs, err := r.sharedRefs(ctx, branch)
	if err != nil {
		return err
	}
	if err := r.holdStart(ctx, refs, head); err != nil {
		return err
	}
	var packed strings.Builder
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		packed.WriteString(refs[name] + " " + name + "\n")
	}
	pointer := "ref: " + branch
	if branch == "HEAD" {
		pointer = head
	} else {
		err = r.write(branch, strings.NewReader(head+"\n"))
	}
	err = errors.Join(err, r.files.MkdirAll("refs/heads", 0o777), r.copyFromOutside(), r.linkToShown(),
		r.write("packed-refs", strings.NewReader(packed.String())),
		r.write("config", strings.NewReader(r.ownSettings(format))),
		r.noteRefs(refs), r.note(noteAgreed, head), r.note(noteOwn, branch), r.renewHooks(),
		r.note(noteIndex, r.indexVersion()), r.note(noteStaged, digestOf(head, nil)))
	if err != nil {
		return err
	}
	return r.write("HEAD", strings.NewReader(pointer+"\n"))
}

// holdStart makes all that a new repository begins with safe from git gc outside.
func (r repository) holdStart(ctx context.Context, shared map[string]string, head string) error {
	start := maps.Clone(shared)
	start["base"] = cmp.Or(r.site.Base, head)
	// What an earlier private repository was given has gone with it.
	if err := errors.Join(r.note(noteAgreed, ""), r.lend(ctx, start)); err != nil {
		return err
	}
	return r.give(ctx, head)
}

func (r repository) ownSettings(format string) (text string) {
	for _, s := range []git.Setting{
		{Key: "core.repositoryformatversion", Value: "1"}, {Key: "core.logallrefupdates", Value: "true"},
		{Key: "extensions.objectformat", Value: format}, {Key: "gc.auto", Value: "0"},
		// Or git gc inside would drop every object that it can borrow for now.
		{Key: "extensions.preciousobjects", Value: "true"},
		{Key: "include.path", Value: filepath.Join(r.layer.Shown(), shownSettings)},
	} {
		text += s.Text()
	}
	return text
}

func (r repository) copyFromOutside() (failure error) {
	admin, common := filepath.Dir(r.site.IndexPath()), r.site.CommonDir()
	sources := map[string]string{
		"index": admin, "info/sparse-checkout": admin, "shallow": common, "info/exclude": common,
		"info/attributes": common,
	}
	shared, _ := filepath.Glob(filepath.Join(admin, "sharedindex.*"))
	for _, path := range shared {
		sources[filepath.Base(path)] = admin
	}
	for name, folder := range sources {
		source, err := os.Open(filepath.Join(folder, name))
		if err != nil {
			continue // only the index is always there
		}
		info, err := source.Stat()
		if err == nil {
			// By the index's time, git knows which of its entries it cannot trust.
			err = errors.Join(r.write(name, source), r.files.Chtimes(name, info.ModTime(), info.ModTime()))
		}
		failure = errors.Join(failure, err, source.Close())
	}
	return failure
}

// linkToShown leads whatever names the real repository through files of rcd's, which follow that when it is moved.
func (r repository) linkToShown() (failure error) {
	for _, name := range []string{"objects/info/" + shownAlternates, "git-crypt"} {
		target := filepath.Join(r.layer.Shown(), filepath.Base(name))
		failure = errors.Join(failure, r.clear(name), r.files.Symlink(target, name))
	}
	return failure
}

func (r repository) clear(name string) error {
	return errors.Join(r.files.MkdirAll(filepath.Dir(name), 0o777), r.files.RemoveAll(name))
}

func (r repository) write(name string, content io.Reader) error {
	if err := r.clear(name); err != nil {
		return err
	}
	file, err := r.files.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// open returns a regular file, and never waits, as it would for a named pipe.
func (r repository) open(name string) (*os.File, error) {
	file, err := r.files.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(errors.New(name+" is not a file"), file.Close())
	}
	return file, nil
}

// line returns a short file's text, or "" if there is none.
func (r repository) line(name string) string {
	const longest = 4 << 10
	file, err := r.open(name)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, longest))
	return strings.TrimSpace(string(text))
}
