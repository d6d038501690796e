package store

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// Up to journal version 3, checkpoints were commits in the user's repository, under these refs:
//
//	refs/rcd/ID/checkpoints/N  a commit on top of HEAD, whose subject is "kind: label"
//	refs/rcd/ID/originals/N    a JSON list of formerOriginal
//	refs/rcd/ID/base           for an in-place session, a commit of the files as it found them
//
// A new store takes them over.

type formerOriginal struct {
	Path []byte      `json:"path"`
	Perm fs.FileMode `json:"perm"`
	// Content is nil when git's is right.
	Content []byte `json:"content"`
}

// Migrate moves the session's checkpoints, and its pins if it is in the trash,
// out of the user's repository if any are there. It is safe to repeat.
func Migrate(ctx context.Context, t site.Site) error {
	if t.InTrash() {
		if err := StowPins(ctx, t); err != nil {
			return err
		}
	}
	old, err := formerRefs(ctx, t)
	if err != nil || len(old) == 0 {
		return err
	}
	s, err := Open(ctx, t)
	if err != nil {
		return err
	}
	defer s.Close()
	return dropFormerRefs(ctx, t, old) // in case a crash came just before the new store did that
}

func formerRefs(ctx context.Context, t site.Site) (map[string]string, error) {
	return t.Repo().Refs(ctx, formerPatterns(t)...)
}

func formerPatterns(t site.Site) []string {
	patterns := []string{t.Ref("checkpoints/"), t.Ref("originals/")}
	if t.InPlace {
		patterns = append(patterns, t.Ref("base"))
	}
	return patterns
}

func dropFormerRefs(ctx context.Context, t site.Site, old map[string]string) error {
	if err := t.Repo().UpdateRefs(ctx, git.Deletions(old)...); err != nil || len(old) == 0 || !t.Private {
		return err
	}
	// This repository is rcd's, so nobody else will collect the prompts that its commits hold.
	return t.Repo().Run(ctx, "prune", "--expire=now")
}

// takeOver fills a new store from the former refs.
func (s *Store) takeOver(ctx context.Context, old map[string]string) error {
	if len(old) == 0 {
		return nil
	}
	t := s.Site
	out, err := t.Repo().Output(ctx, "for-each-ref", checkpointFormat, t.Ref("checkpoints/"))
	if err != nil {
		return err
	}
	s.Checkpoints, err = parseCheckpoints(out)
	if err != nil {
		return err
	}
	var trees []string
	for _, c := range s.Checkpoints {
		trees = append(trees, c.Tree)
		if blob := old[t.Ref(fmt.Sprint("originals/", c.Number))]; blob != "" {
			if err := s.takeOverOriginals(ctx, c.Number, blob); err != nil {
				return err
			}
		}
	}
	if base := old[t.Ref("base")]; base != "" {
		s.Base = &Checkpoint{}
		s.Base.Tree, err = t.Repo().TreeOf(ctx, base)
		if err != nil {
			return err
		}
		trees = append(trees, s.Base.Tree)
	}
	_, err = s.KeepCopies(ctx, trees)
	return err
}

func (s *Store) takeOverOriginals(ctx context.Context, number int, blob string) error {
	encoded, err := s.Site.Repo().Output(ctx, "cat-file", "blob", blob)
	if err != nil {
		return err
	}
	var originals []formerOriginal
	if err := json.NewDecoder(strings.NewReader(encoded)).Decode(&originals); err != nil {
		return fmt.Errorf("read the originals of checkpoint %d: %w", number, err)
	}
	var d Detail
	for _, o := range originals {
		file := ExactFile{Path: Path(o.Path), Mode: git.FileMode, Perm: o.Perm}
		if o.Content != nil {
			file.Blob, err = s.own().Input(string(o.Content)).Line(ctx, "hash-object", "-w", "--stdin")
			if err != nil {
				return err
			}
		}
		d.Exact = append(d.Exact, file)
	}
	return s.saveDetail(number, d)
}

// The comma fills the place of a missing parent.
const checkpointFormat = "--format=%(refname:lstrip=-1) %(tree) %(parent), %(committerdate:unix) %(subject)"

// parseCheckpoints reads git for-each-ref in checkpointFormat, and sorts by number.
func parseCheckpoints(out string) ([]Checkpoint, error) {
	var list []Checkpoint
	for line := range strings.Lines(out) {
		f := git.Fields(strings.TrimSuffix(line, "\n"), 5)
		if f == nil {
			return nil, git.Unreadable(line)
		}
		number, _ := strconv.Atoi(f[0])
		seconds, err := strconv.ParseInt(f[3], 10, 64)
		if err != nil || number < 1 {
			return nil, git.Unreadable(line)
		}
		kind, label, _ := strings.Cut(f[4], ":")
		list = append(list, Checkpoint{protocol.Checkpoint{
			Number: number, Kind: protocol.CheckpointKind(kind), At: time.Unix(seconds, 0),
			Label: strings.TrimSpace(label),
		}, f[1], strings.TrimSuffix(f[2], ",")})
	}
	slices.SortFunc(list, func(a, b Checkpoint) int { return a.Number - b.Number })
	return list, nil
}
