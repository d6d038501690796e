package worktree

import (
	"context"
	"fmt"
	"slices"

	"rcd/internal/plain"
	"rcd/internal/protocol"
)

const (
	// maxCheckpoints bounds a session's checkpoints; past it the oldest go.
	maxCheckpoints = 1000
	maxLabel       = 100
)

// A checkpoint is a commit under the session's refs, whose subject is "kind: label".
type checkpoint struct {
	protocol.Checkpoint
	tree string
}

func (t Tree) checkpointRef(number int) string { return t.ref(fmt.Sprint("checkpoints/", number)) }

// Checkpoint records the files before a turn. It touches no index, branch or stash.
func (t Tree) Checkpoint(ctx context.Context, prompt string) error {
	_, err := t.checkpointNow(ctx, protocol.BeforeTurn, prompt)
	return err
}

func (t Tree) checkpointNow(ctx context.Context, kind protocol.CheckpointKind, label string) (int, error) {
	now, err := t.snapshot(ctx)
	if err != nil {
		return 0, err
	}
	defer now.close()
	return t.keep(ctx, now.tree, "", kind, label)
}

// keep makes tree the next checkpoint, with the blob of its originals if it has one, and returns its number.
func (t Tree) keep(ctx context.Context, tree, originals string, kind protocol.CheckpointKind, label string) (int, error) {
	list, err := t.checkpoints(ctx)
	if err != nil {
		return 0, err
	}
	// With HEAD as its parent it also keeps commits that the agent later resets away.
	head, err := t.work().commit(ctx, "HEAD")
	if err != nil {
		return 0, err
	}
	commit, err := t.repo().record(ctx, tree, string(kind)+": "+plain.Short(label, maxLabel), head)
	if err != nil {
		return 0, err
	}
	number := 1
	if len(list) > 0 {
		number = list[len(list)-1].Number + 1
	}
	updates := []string{"create " + t.checkpointRef(number) + " " + commit}
	if originals != "" {
		updates = append(updates, "update "+t.originalsRef(number)+" "+originals)
	}
	for _, old := range list[:max(0, len(list)+1-maxCheckpoints)] {
		updates = append(updates, "delete "+t.checkpointRef(old.Number), "delete "+t.originalsRef(old.Number))
		Counters.Inc("checkpoints_dropped")
	}
	return number, t.repo().updateRefs(ctx, updates...)
}

// Checkpoints lists the session's checkpoints, oldest first.
func (t Tree) Checkpoints(ctx context.Context) ([]protocol.Checkpoint, error) {
	list, err := t.checkpoints(ctx)
	shown := make([]protocol.Checkpoint, len(list))
	for i, c := range list {
		shown[i] = c.Checkpoint
	}
	return shown, err
}

func (t Tree) checkpoints(ctx context.Context) ([]checkpoint, error) {
	out, err := t.repo().output(ctx, "for-each-ref", checkpointFormat, t.ref("checkpoints/"))
	if err != nil {
		return nil, err
	}
	return parseCheckpoints(out)
}

// findCheckpoint returns a checkpoint and the one after it, which may be zero.
func (t Tree) findCheckpoint(ctx context.Context, number int) (at, next checkpoint, err error) {
	list, err := t.checkpoints(ctx)
	if err != nil {
		return at, next, err
	}
	i := slices.IndexFunc(list, func(c checkpoint) bool { return c.Number == number })
	if i < 0 {
		return at, next, protocol.Errorf(protocol.CodeNotFound, "the session has no checkpoint %d", number).
			Fix("list them with: rcd checkpoints %s", t.Slug)
	}
	if i+1 < len(list) {
		next = list[i+1]
	}
	return list[i], next, nil
}
