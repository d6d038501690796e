package private

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// mirrorIndex gives the real worktree the versions and the conflicts that are staged inside, so that reviews, commits,
// reverts, forks and the trash know of them.
func (r repository) mirrorIndex(ctx context.Context) error {
	version := r.indexVersion()
	if version == r.noted(noteIndex) {
		return nil
	}
	head := r.noted(noteAgreed)
	staged, err := r.staged(ctx, head)
	if err != nil {
		return err
	}
	if digest := digestOf(head, staged); digest != r.noted(noteStaged) {
		if err := r.stageOutside(ctx, head, staged); err != nil {
			return err
		}
		if err := r.note(noteStaged, digest); err != nil {
			return err
		}
	}
	return r.note(noteIndex, version)
}

// indexVersion changes with the private index, and with the commit that it is compared to.
func (r repository) indexVersion() string {
	version := r.noted(noteAgreed)
	if info, err := r.files.Lstat("index"); err == nil {
		version += fmt.Sprint(" ", info.ModTime().UnixNano(), info.Size())
	}
	return version
}

func digestOf(head string, staged []git.IndexEntry) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %q", head, staged)))
}

// staged lists the private index's differences from head. A removal has the absent mode, and so has a conflict, whose
// sides follow.
func (r repository) staged(ctx context.Context, head string) (entries []git.IndexEntry, _ error) {
	g := r.site.Inside()
	out, err := g.Output(ctx, "diff-index", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev",
		"--ita-invisible-in-index", "--ignore-submodules=none", head, "--")
	if err != nil {
		return nil, err
	}
	changes, err := git.ParseChanges(out)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	for _, c := range changes {
		entries = append(entries, git.IndexEntry{Entry: c.To, Stage: "0"})
	}
	sides, err := g.Unmerged(ctx)
	return append(entries, sides...), err
}

func (r repository) stageOutside(ctx context.Context, head string, entries []git.IndexEntry) error {
	var records, blobs []string
	for _, e := range entries {
		isBlob := slices.Contains([]string{git.FileMode, git.ProgramMode, git.SymlinkMode}, e.Mode)
		record := e.Mode + " " + e.ID + " " + e.Stage + "\t" + e.Path
		if !git.IsObjectID(e.ID) || !isBlob && e.Mode != git.SubmoduleMode && e.Mode != git.AbsentMode {
			return git.Unreadable(record)
		}
		if isBlob {
			blobs = append(blobs, e.ID+"^{blob}")
		}
		records = append(records, record)
	}
	if len(blobs) > 0 {
		if err := r.receive(ctx, blobs, head); err != nil {
			const format = "what the session has staged cannot be read: %s"
			return protocol.Errorf(protocol.CodeFailed, format, protocol.Reason(err)).
				Fix("ask the agent to stage it again, after: git reset")
		}
	}
	g := r.site.Work()
	if err := g.Run(ctx, "reset", "--quiet"); err != nil || len(records) == 0 {
		return err
	}
	return g.Input(git.JoinNUL(records)).Run(ctx, "update-index", "-z", "--index-info")
}

// Restage gives the session's own index the records of git update-index --index-info that the real one has had, and the
// blobs that they name.
func Restage(ctx context.Context, t site.Site, records, blobs []string) error {
	return with(ctx, t, func(r repository) error {
		if err := r.give(ctx, blobs...); err != nil {
			return err
		}
		err := t.Inside().Input(git.JoinNUL(records)).Run(ctx, "update-index", "-z", "--index-info")
		return errors.Join(err, r.note(noteStaged, ""))
	})
}
