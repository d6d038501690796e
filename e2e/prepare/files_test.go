package prepare

import (
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

const spareReadme = ".spare-*/*/README.md"

// By default only the files are written ahead, and that runs no program which the repository chooses.
func TestByDefaultNothingRunsUntilStart(t *testing.T) {
	m := harness.Started(t, "")
	m.CommitFiles(m.Repo, ".gitattributes", "*.big filter=big\n", "a.big", "pointer\n",
		".rcd.toml", `setup = 'echo setup >>"$HOME/ran"; echo $RCD_BRANCH >set-up'`)
	m.Shell(m.Repo, `git config filter.big.smudge 'echo smudge >>"$HOME/ran"; cat'; mkdir -p .git/hooks
		for hook in post-checkout post-index-change reference-transaction; do
			printf '#!/bin/sh\necho %s >>"$HOME/ran"\n' $hook >.git/hooks/$hook; chmod +x .git/hooks/$hook
		done`)

	p := newTypist(m, harness.Fake)
	p.types("F")
	awaitFile(m, spareReadme)
	expect.Equal(t, "refs", m.Git(m.Repo, "for-each-ref", "--format=%(refname)"), "refs/heads/main")
	p.leaves()
	m.AwaitCount("preparations_abandoned", 1)
	expect.Equal(t, "something ran", harness.Exists(m.Home, "ran"), false)
	expectNothing(m)

	p.types("F")
	s := p.starts("Fix the login")
	m.AwaitCount("preparations_used", 1)
	m.AwaitTurns(s.ID, 1)
	expect.Equal(t, "what ran", m.Shell(m.Home, "grep -e smudge -e post-checkout -e setup ran | xargs"),
		"smudge post-checkout setup")
	expect.Equal(t, "the filtered file", m.ReadFile(s.Dir, "a.big"), "pointer\n")
	expectOrdinary(p, s.ID)
}

func TestFilesOfAnOlderCommitAreNotUsed(t *testing.T) {
	m := harness.Started(t, "")
	p := newTypist(m, harness.Fake)
	p.types("F")
	awaitFile(m, spareReadme)
	m.CommitFiles(m.Repo, "README.md", "newer\n")
	s := p.starts("Fix the login")
	expect.Equal(t, "the file", m.ReadFile(s.Dir, "README.md"), "newer\n")
	m.AwaitCount("preparations_stale", 1)
}

func TestAFolderWithNoConsentIsNotPreparedAndStartSaysWhy(t *testing.T) {
	m := harness.Started(t, startEarly)
	p := newTypist(m, harness.Fake)
	p.args.Dir = m.NewRepo("other")
	p.types("Fix the login")
	m.AwaitCount("preparations_failed", 1)
	expectNothing(m)
	_, want := harness.TryCall(m, protocol.NewSession, p.args)
	_, got := p.tryStart()
	expect.Equal(t, "the refusal", got.Error(), want.Error())
}

func TestStartGoesOnWithoutAPreparationThatFailed(t *testing.T) {
	m := harness.Started(t, "")
	p := newTypist(m, harness.Fake)
	p.args.Base = "later"
	p.types("Fix the login")
	m.AwaitCount("preparations_failed", 1)
	m.Git(m.Repo, "branch", "later")
	m.AwaitTurns(p.starts("Fix the login").ID, 1)
	m.AwaitCount("preparations_unready", 1)
}

func TestFilesThatACrashLeftAreDeleted(t *testing.T) {
	m := harness.Started(t, "")
	newTypist(m, harness.Fake).types("F")
	awaitFile(m, spareReadme)
	m.Kill()
	m.Start()
	m.AwaitCount("preparations_abandoned", 1)
	expectNothing(m)
}
