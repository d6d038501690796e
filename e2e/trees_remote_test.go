package e2e

import (
	"testing"

	"rcd/e2e/harness"
	"rcd/internal/protocol"
)

// The laptop has a repository of its own, which none of this may read or change.
func TestWorkIsReviewedAndLandedFromAnotherMachine(t *testing.T) {
	t.Parallel()
	m := linkMachine(t, newLinkRelay(t).start().URL)
	m.WriteFile(m.Repo+"/.rcd.toml", `teardown = "touch ~/torn-down"`)
	laptop, w := linkLaptop(m), openBench(m)
	untouched := wholeState(laptop, laptop.Repo)
	on := func(args ...string) []string { return append([]string{"--machine", "desk"}, args...) }
	desk := func(args ...string) string { return laptop.Run(on(args...)...) }

	// The long file's diff takes many frames of the channel.
	w.turn("echo edited >README.md; echo stray >stray; seq 40000 >long")
	wantListed(t, decodeRun[protocol.Review](laptop, on("diff", "--json", w.id)...), "modified README.md", "added stray", "added long")
	wantSame(t, "the diff", desk("diff", w.id), m.Run("diff", w.id))
	wantSame(t, "the file", desk("show", w.id, "README.md"), "edited")
	harness.Contains(t, laptop.Refused(on("show", w.id, "../../../config.toml")...), "outside the session's directory")

	desk("rewind", w.id, "1")
	w.wantChanged()
	harness.Contains(t, desk("checkpoints", w.id), "rewind")
	desk("rewind", w.id, "2")
	desk("revert", w.id, "stray")
	desk("commit", w.id, "-m", "From afar")

	m.WriteFile(m.Repo+"/README.md", "mine\n")
	harness.Contains(t, laptop.Refused(on("merge", w.id)...), "would overwrite uncommitted changes")
	m.Git(m.Repo, "commit", "-qam", "Mine")
	harness.Contains(t, laptop.Refused(on("merge", "--resolve", w.id)...), "conflict: README.md", "asked to resolve")
	harness.Contains(t, m.AwaitTurns(w.id, 2).Text(protocol.KindUser), "conflicts with main")
	m.AwaitState(w.id, protocol.Idle)
	m.Git(m.Repo, "revert", "--no-edit", "HEAD")
	desk("update", w.id)
	desk("merge", "--squash", "-m", "Landed", w.id)
	wantSame(t, "what landed", m.Git(m.Repo, "show", "--format=%s", "--name-only"), "Landed\n\nREADME.md\nlong")

	m.Git(m.Dir, "init", "-q", "--bare", "origin")
	m.Git(m.Repo, "remote", "add", "origin", m.Dir+"/origin")
	desk("push", w.id)
	wantSame(t, "what was pushed", m.Git(m.Dir+"/origin", "rev-parse", "rcd/work"), m.Git(w.dir, "rev-parse", "HEAD"))

	before := wholeState(m, w.dir)
	desk("rm", w.id)
	wantAbsent(t, w.dir)
	wantAbsent(t, m.Home, "torn-down")
	harness.Contains(t, desk("trash"), "work")
	offer := harness.Call(m, protocol.Remove, protocol.RemoveArgs{Session: w.id}).Teardown
	desk("restore", w.id)
	wantSame(t, "the restored worktree", wholeState(m, w.dir), before)
	// A yes that was given before the restore must not be answered with "is in the trash".
	_, err := harness.TryCall(m, protocol.Remove, protocol.RemoveArgs{Session: w.id, Confirm: offer.Token})
	expectCode(t, err, protocol.CodeConflict)

	desk("clean")
	desk("trash", "purge", w.id)
	wantNoTrace(m)
	expectEqual(t, "whether the teardown ran", harness.Exists(m.Home, "torn-down"), true)
	wantSame(t, "the laptop's own repository", wholeState(laptop, laptop.Repo), untouched)
}
