package checks

import (
	"path/filepath"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

// exclusive passes on either of the files left and right, and fails on both.
const exclusive = `check = '''
judge
if [ -e left ] && [ -e right ]; then echo they clash; exit 1; fi
'''`

// committed returns a session that has committed a file, and passed its check.
func (p project) committed(path string) protocol.Session {
	p.T.Helper()
	id := p.write(path, "text")
	s := p.settle(id)
	expect.Equal(p.T, "result", s.Check.State, protocol.CheckPassed)
	p.Run("commit", id)
	return s
}

func (p project) awaitActivity(id, activity string) {
	p.T.Helper()
	p.AwaitSession(id, activity, func(s protocol.Session) bool { return s.Activity == activity })
}

func TestSessionsThatPassAloneAndFailTogetherDoNotBreakMain(t *testing.T) {
	p := started(t, exclusive)
	p.CommitFiles(p.Repo, "answer", "good")
	first, left, right := p.committed("first"), p.committed("left"), p.committed("right")

	harness.Contains(t, p.Run("merge", first.ID), "It passed the check")
	expect.Equal(t, "runs, when exactly the checked files land", len(p.runs()), 3)

	p.Shell(p.Repo, "git checkout -qb unchecked; git rm -q .rcd.toml; git commit -qm 'No check here'")
	release := p.hold()
	leftMerge := p.inBackground("merge", left.ID)
	p.awaitRuns(4)
	rightMerge := p.inBackground("merge", "--squash", right.ID)
	p.awaitActivity(right.ID, "Waiting for earlier merges into main")
	release()
	wantExit(t, leftMerge(), 0)
	wantExit(t, rightMerge(), 1, "they clash", "nothing was merged", "--no-check")
	landed := func() string { return p.Git(p.Repo, "ls-tree", "--name-only", "main", "left", "right") }
	expect.Equal(t, "main's files", landed(), "left")
	expect.Equal(t, "the session's own result", p.Session(right.ID).Check.State, protocol.CheckPassed)
	expect.NoFile(t, p.runs()[4])
	p.AwaitCount("merges_refused_by_check", 1)

	p.Run("merge", "--no-check", right.ID)
	expect.Equal(t, "main's files", landed(), "left\nright")
	expect.Equal(t, "runs", len(p.runs()), 5)

	p.Send(right.ID, harness.Script(harness.Write("left", "text")))
	expect.Equal(t, "result with the workspace elsewhere", p.settle(right.ID).Check.State, protocol.CheckFailed)
}

func TestAMergeIsCheckedOnWhatLandsWhateverHappensMeanwhile(t *testing.T) {
	p := started(t, exclusive)
	p.CommitFiles(p.Repo, "answer", "good")
	s := p.committed("left")
	p.CommitFiles(p.Repo, "other", "text")
	before := p.Git(p.Repo, "rev-parse", "main")

	release := p.hold()
	merge := p.inBackground("merge", s.ID)
	p.awaitRuns(2)
	p.Kill()
	wantExit(t, merge(), 1)
	p.Start()
	expect.Equal(t, "main after a crash", p.Git(p.Repo, "rev-parse", "main"), before)
	expect.NoFile(t, p.runs()[1])

	merge = p.inBackground("merge", "--resolve", s.ID)
	p.awaitRuns(3)
	p.CommitFiles(p.Repo, "right", "committed by hand while the check runs")
	release()
	wantExit(t, merge(), 1, "they clash")
	expect.NoFile(t, p.Repo, "left")
	p.settle(s.ID)
	harness.Contains(t, p.FakeInput(), "Merge main into this branch", "they clash")
}

// An environment such as Python's holds absolute paths, by which a check could test the session's code instead.
func TestAMergesCheckHasCopiesOfTheIgnoredFilesThatLeadToTheMergedCode(t *testing.T) {
	p := started(t, `check = '''
judge
env/tool >env/built; cat env/link >>env/built
git diff --exit-code HEAD; git describe --tags; test ! -e uncommitted
if grep merged env/built >"$HOME/seen"; then git tag made-by-the-check; fi
'''`)
	p.CommitFiles(p.Repo, "answer", "good", ".gitignore", "env/\n", "code", "old\n")
	p.Git(p.Repo, "tag", "v1")
	s := p.IdleSession()
	p.Shell(s.Dir, `mkdir env; echo "cat $PWD/code" >env/tool; chmod +x env/tool; ln -s "$PWD/code" env/link`)
	p.CommitFiles(s.Dir, "feature", "text")
	p.PutFiles(s.Dir, "uncommitted", "text")
	p.CommitFiles(p.Repo, "code", "merged\n")

	p.Run("merge", "--yes", s.ID)
	expect.Equal(t, "what the check saw", strings.Fields(p.ReadFile(p.Home, "seen"))[1], "merged")
	expect.NoFile(t, filepath.Join(s.Dir, "env", "built"))
	expect.Equal(t, "the user's tags", p.Git(p.Repo, "tag"), "v1")
}

func TestSoakAMergeAsksAboutANewCheckAndCanBeStopped(t *testing.T) {
	harness.OnlyInSoak(t)
	p := started(t, "")
	s := p.settle(p.write("answer", "good"))
	p.Run("commit", s.ID)
	p.CommitFiles(p.Repo, ".rcd.toml", "check = 'judge'")
	wantExit(t, p.Try("merge", s.ID), 1, "asks nobody", "judge")
	expect.Equal(t, "runs before consent", len(p.runs()), 0)

	release := p.hold()
	merge := p.inBackground("merge", "--yes", s.ID)
	p.awaitRuns(1)
	p.Run("stop", s.ID)
	wantExit(t, merge(), 1)
	expect.NoFile(t, p.Repo, "answer")
	release()
	harness.Contains(t, p.Run("merge", s.ID), "It passed the check")
}

func TestSoakAMergesCheckHasTheSubmodulesOrSaysWhyNot(t *testing.T) {
	harness.OnlyInSoak(t)
	p := unstarted(t, "check = 'grep one lib/file'")
	lib := p.NewRepo("lib")
	p.CommitFiles(lib, "file", "one")
	p.Git(p.Repo, "config", "--global", "protocol.file.allow", "always")
	p.Git(p.Repo, "submodule", "add", lib, "lib")
	p.CommitFiles(p.Repo, "other", "text")
	p.Start()
	first, second := p.committed("first"), p.committed("second")
	p.CommitFiles(p.Repo, "other", "changed")
	harness.Contains(t, p.Run("merge", first.ID), "It passed the check")

	p.CommitFiles(filepath.Join(p.Repo, "lib"), "file", "two")
	p.CommitFiles(p.Repo, "other", "changed again")
	wantExit(t, p.Try("merge", second.ID), 1, "submodule lib at another commit")
	expect.NoFile(t, p.Repo, "second")
}

func TestSoakFilesThatTheCheckChangesAreNamedAndDoNotLandUnchanged(t *testing.T) {
	harness.OnlyInSoak(t)
	p := started(t, "check = 'sed s/UGLY/pretty/ a.txt >new; mv new a.txt; echo x >coverage.out'")
	id := p.write("a.txt", "UGLY\n")
	const named = "the check itself changed a.txt, coverage.out"
	wantExit(t, p.Try("wait", id, "--for", "settled"), 7, named)
	harness.Contains(t, p.Run("log", id), named)

	p.Run("exec", id, "--", "sh", "-c", "rm coverage.out; echo UGLY >a.txt")
	p.Run("commit", id)
	wantExit(t, p.Try("merge", id), 1, "The check rewrote a.txt, which main")
	expect.NoFile(t, p.Repo, "a.txt")

	p.Run("exec", id, "--", "sh", "-c", "echo pretty >a.txt")
	p.Run("commit", id)
	harness.Contains(t, p.Run("merge", id), "It passed the check")
}

func TestAMergeThatChangesTheDependenciesIsSetUpBeforeItsCheck(t *testing.T) {
	p := started(t, `setup = 'cp package-lock.json installed; echo ran >>"$HOME/setups"'
check = 'test "$(cat package-lock.json)" = "$(cat installed)"'`)
	p.CommitFiles(p.Repo, ".gitignore", "installed\n", "package-lock.json", "one")
	s := p.IdleSession()
	p.CommitFiles(s.Dir, "feature", "text")
	p.CommitFiles(p.Repo, "code", "main's")
	p.Run("merge", "--yes", s.ID)
	expect.Equal(t, "setups with the same dependencies", p.ReadFile(p.Home, "setups"), "ran\n")

	p.CommitFiles(s.Dir, "feature", "more")
	p.CommitFiles(p.Repo, "package-lock.json", "two")
	p.Shell(p.Repo, "git checkout -qb aside; echo 'setup = \"false\"' >.rcd.toml; git commit -qam aside")
	p.Run("merge", "--yes", s.ID)
	expect.Equal(t, "what landed", p.Git(p.Repo, "show", "main:feature"), "more")
	expect.Equal(t, "what the session has installed", p.ReadFile(s.Dir, "installed"), "one")
}
