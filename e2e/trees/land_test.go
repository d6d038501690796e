package trees

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/workbench"
	"rcd/internal/protocol"
)

func TestCommitRunsHooksAndShowsTheirFailure(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Env["RCD_RELAY_SECRET"] = "not for children"
	m.Start()
	w := workbench.Open(m)
	harness.Contains(t, m.Refused("commit", w.ID), "nothing to commit")
	m.Shell(w.WorkDir, "echo staged >README.md; git add README.md; echo unstaged >README.md; echo n >new")
	before := wholeState(m, w.WorkDir)

	hook := m.Repo + "/.git/hooks/pre-commit"
	putScript(m, hook, `env >"$HOME/env"; setsid sleep 7001 >/dev/null 2>&1 & echo "lint: bad indent"; exit 1`)
	harness.Contains(t, m.Refused("commit", w.ID), "lint: bad indent")
	wantSame(t, "the worktree after a refused commit", wholeState(m, w.WorkDir), before)
	if env := m.ReadFile(m.Home, "env"); strings.Contains(env, "not for children") {
		t.Errorf("the hook saw a secret:\n%s", env)
	}
	wantNoProcess(m, "7001")

	putScript(m, hook, "true")
	lock := m.Git(w.WorkDir, "rev-parse", "--git-path", "index.lock")
	m.WriteFile(lock, "")
	harness.Contains(t, m.Refused("commit", w.ID), "another git command holds "+lock, "delete that file")
	w.WantChanged("modified README.md", "added new")
	harness.Check(t, os.Remove(lock))

	const message = "--amend $(touch x) `y`\n\n# kept"
	m.Run("commit", w.ID, "--message", message)
	wantSame(t, "the message", m.Git(w.WorkDir, "log", "-1", "--format=%B"), message)
	wantSame(t, "what is uncommitted", m.Git(w.WorkDir, "status", "--porcelain"), "")
}

func wantNoProcess(m *harness.Machine, word string) {
	m.T.Helper()
	for _, p := range m.Processes() {
		if strings.Contains(p.Command, word) {
			m.T.Errorf("still running: %s", p.Command)
		}
	}
}

func TestCommitsAndMergesAreSignedOrSayWhyNot(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Link("ssh-keygen", harness.NeedProgram(t, "ssh-keygen"))
	m.Shell(m.Repo, `ssh-keygen -q -t ed25519 -N "" -f ~/open; ssh-keygen -q -t ed25519 -N passphrase -f ~/locked
		git config gpg.format ssh; git config commit.gpgSign true; git config user.signingKey ~/locked`)
	putScript(m, m.Home+"/askpass", "sleep 7002")
	m.Env["SSH_ASKPASS"], m.Env["DISPLAY"] = m.Home+"/askpass", ":99"
	m.Start()
	w := workbench.Open(m)
	m.PutFiles(w.WorkDir, "a", "a\n")
	harness.Contains(t, m.Refused("commit", w.ID), "passphrase", "unlock the signing key")
	m.Git(m.Repo, "config", "user.signingKey", m.Home+"/open")
	m.Run("commit", w.ID)
	m.Run("merge", "--squash", w.ID)
	for _, dir := range []string{w.WorkDir, m.Repo} {
		harness.Contains(t, m.Git(dir, "cat-file", "commit", "HEAD"), "BEGIN SSH SIGNATURE", "\nwork")
	}
}

func TestMergeNeverTouchesUncommittedChanges(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t, "a", "base\n", "b", "base\n", "c", "base\n", ".gitignore", "local\n")
	harness.Contains(t, w.Refused("merge", w.ID), "main already has every commit")
	w.Shell(w.WorkDir, "echo agent >a; echo agent >new; echo agent >local; git add -f .; git commit -qm work")
	w.CommitFiles(w.Repo, "moved", "on\n")
	w.Git(w.Repo, "config", "merge.autoStash", "true")

	for _, c := range []struct{ make, undo, named string }{
		{"echo user >a", "git checkout -q a", ": a"},
		{"echo user >a; git add a", "git reset -q --hard", ": a"},
		{"echo user >new", "rm new", ": new"},
		{"echo user >local", "rm local", ": local"},
		{"mkdir local; echo user >local/x", "rm -r local", "local"},
		{"touch .git/index.lock", "rm .git/index.lock", "index.lock"},
	} {
		w.Shell(w.Repo, c.make)
		before := wholeState(w.Machine, w.Repo)
		harness.Contains(t, w.Refused("merge", w.ID), c.named)
		wantSame(t, "the main checkout after "+c.make, wholeState(w.Machine, w.Repo), before)
		w.Shell(w.Repo, c.undo)
	}

	w.Shell(w.Repo, "echo user >b; echo user >c; git add c; echo user >d")
	w.PutFiles(w.WorkDir, "draft", "uncommitted\n")
	harness.Contains(t, w.Try("merge", w.ID).Stderr, "1 uncommitted file")
	wantSame(t, "the merged file", w.ReadFile(w.Repo, "a"), "agent\n")
	wantSame(t, "the user's changes", w.Git(w.Repo, "status", "--porcelain"), "M b\nM  c\n?? d")
	wantSame(t, "the merge's second parent", w.Git(w.Repo, "rev-parse", "main^2"),
		w.Git(w.WorkDir, "rev-parse", "HEAD"))
}

func TestMergeThatFailsMidwayIsTakenBack(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t, "a", "base\n", "gone", "base\n", "z", "base\n", ".gitattributes", "z filter=fussy\n")
	w.Shell(w.WorkDir, "echo agent >a; echo agent >b; echo poison >z; rm gone; git add -A; git commit -qm work")
	w.Shell(w.Repo, `git config filter.fussy.smudge 'grep -v poison'; git config filter.fussy.clean cat
		git config filter.fussy.required true; echo user >README.md`)
	before := wholeState(w.Machine, w.Repo)
	harness.Contains(t, w.Refused("merge", w.ID), "fussy")
	wantSame(t, "the main checkout", wholeState(w.Machine, w.Repo), before)
	if n := w.Status().Counters["merges_taken_back"]; n != 1 {
		t.Errorf("merges_taken_back = %d, want 1", n)
	}
}

func TestConflictNamesTheFilesAndGoesToTheAgent(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t)
	w.CommitFiles(w.WorkDir, "README.md", "agent\n", "fine", "f\n")
	w.CommitFiles(w.Repo, "README.md", "user\n")
	before := wholeState(w.Machine, w.Repo) + wholeState(w.Machine, w.WorkDir)
	for _, command := range []string{"merge", "update"} {
		harness.Contains(t, w.Refused(command, w.ID), "conflict: README.md", "in 1 file", "--resolve")
	}
	wantSame(t, "both checkouts", wholeState(w.Machine, w.Repo)+wholeState(w.Machine, w.WorkDir), before)
	w.Refused("merge", "--resolve", w.ID)
	w.AwaitTurns(w.ID, 1)
	w.AwaitState(w.ID, protocol.Idle)
	harness.Contains(t, w.FakeInput(), "conflicts with main", "- README.md")

	w.Shell(w.WorkDir, "git merge main || true")
	harness.Contains(t, w.Refused("commit", w.ID), `"README.md" is still in conflict`)
	w.PutFiles(w.WorkDir, "README.md", "both\n")
	w.Run("commit", w.ID)
	w.Run("merge", w.ID)
	wantSame(t, "the resolved file", w.ReadFile(w.Repo, "README.md"), "both\n")
}

func TestMergeWaitsForARebaseToFinish(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t)
	w.CommitFiles(w.WorkDir, "a", "half\n")
	w.CommitFiles(w.WorkDir, "a", "whole\n")
	w.Shell(w.WorkDir, "git rebase -q --exec false main || true")
	harness.Contains(t, w.Refused("merge", w.ID), "in the middle of a rebase")
	wantAbsent(t, w.Repo, "a")
}

func TestMergeKeepsToFastForwardsIfThatIsTheRule(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t)
	w.Git(w.Repo, "config", "merge.ff", "only")
	w.CommitFiles(w.WorkDir, "a", "a\n")
	w.CommitFiles(w.Repo, "b", "b\n")
	harness.Contains(t, w.Refused("merge", w.ID), "merge.ff is only", "rebase")
	w.Git(w.WorkDir, "rebase", "-q", "main")
	w.Run("merge", w.ID)
	wantSame(t, "main", w.Git(w.Repo, "rev-parse", "main"), w.Git(w.WorkDir, "rev-parse", "HEAD"))
}

func TestSubmodulesFollowAnUpdateAndAMergeNamesTheirCommits(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	addSubmodule := func(name string) {
		m.Git(m.Repo, "-c", "protocol.file.allow=always", "submodule", "-q", "add", m.NewRepo(name), name)
		m.Git(m.Repo, "commit", "-qam", "Add "+name)
	}
	addSubmodule("lib")
	m.Start()
	w := workbench.Open(m)
	m.CommitFiles(m.Repo+"/lib", "newer", "never pushed\n")
	addSubmodule("added")
	m.Run("update", w.ID)
	wantSame(t, "the submodules' files", m.ReadFile(w.WorkDir, "lib/newer")+m.ReadFile(w.WorkDir, "added/README.md"),
		"never pushed\n# Example\n")
	w.WantChanged()
	m.Run("rm", w.ID)
	wantSame(t, "the work in the trash", strings.Join(m.Trash()[0].Holds, ", "), "")
	m.Run("restore", w.ID)

	m.CommitFiles(w.WorkDir+"/lib", "mine", "m\n")
	m.Run("commit", w.ID)
	harness.Contains(t, m.Refused("merge", w.ID), "lib would point at", "only this worktree has")
	harness.Contains(t, m.Try("merge", "--yes", w.ID).Stderr,
		"1 unpushed commit in the inner repository lib, which this leaves out")
}

func TestSquashingTwiceAndIntoABranchThatIsNotCheckedOut(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t)
	w.Git(w.Repo, "switch", "-q", "-c", "other")
	w.CommitFiles(w.WorkDir, "a", "1\n")
	w.CommitFiles(w.WorkDir, "a", "2\n")
	w.Run("merge", "--squash", "-m", "First", w.ID)
	harness.Contains(t, w.Refused("merge", "--squash", w.ID), "already has")
	w.CommitFiles(w.WorkDir, "a", "3\n")
	w.Run("merge", "--squash", "-m", "Second", w.ID)
	wantSame(t, "main's history", w.Git(w.Repo, "log", "--format=%s", "main"), "Second\nFirst\nStart")
	wantSame(t, "the file on main", w.Git(w.Repo, "show", "main:a"), "3")
	wantAbsent(t, w.Repo, "a")

	harness.Contains(t, w.Refused("merge", "--into=--force", w.ID), `no local branch "--force"`)
	w.Run("merge", "--into", "other", "--yes", w.ID)
	wantSame(t, "the file on the other branch", w.ReadFile(w.Repo, "a"), "3\n")
}

func TestPushAndPullRequest(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t)
	w.CommitFiles(w.WorkDir, "a", "a\n")
	harness.Contains(t, w.Refused("push", w.ID), "no remote")
	harness.Contains(t, w.Refused("pr", w.ID), "gh is not on rcd's PATH")
	remote := w.Dir + "/remote.git"
	w.Git(w.Dir, "init", "-q", "--bare", remote)
	w.Git(w.Repo, "remote", "add", "origin", remote)
	w.Run("push", w.ID)
	wantSame(t, "the remote's branch", w.Git(remote, "rev-parse", "rcd/work"), w.Git(w.WorkDir, "rev-parse", "HEAD"))

	w.CommitFiles(w.WorkDir, "b", "b\n")
	putScript(w.Machine, w.Bin+"/gh",
		`printf '%s\n' "$@" >"$HOME/asked"; cat >>"$HOME/asked"; echo https://forge.test/pull/7`)
	harness.Contains(t, w.Run("pr", w.ID, "--title=--web $(x)", "--body", "Why", "--draft"),
		"https://forge.test/pull/7")
	wantSame(t, "what gh was asked", w.ReadFile(w.Home, "asked"),
		"pr\ncreate\n--head=rcd/work\n--title=--web $(x)\n--body-file=-\n--base=main\n--draft\nWhy")
	pushed := w.Git(w.WorkDir, "rev-parse", "HEAD")
	wantSame(t, "the remote's branch", w.Git(remote, "rev-parse", "rcd/work"), pushed)
	putScript(w.Machine, w.Bin+"/gh", "echo 'run gh auth login' >&2; exit 4")
	loggedOut := w.Refused("pr", w.ID)
	harness.Contains(t, loggedOut, "is pushed", "gh is not logged in")
	expect.Equal(t, "times that it says to log in", strings.Count(loggedOut, "gh auth login"), 1)

	w.Git(w.WorkDir, "commit", "-q", "--amend", "-m", "Rewritten")
	harness.Contains(t, w.Refused("push", w.ID), "rejected")
	wantSame(t, "the remote's branch after a refused push", w.Git(remote, "rev-parse", "rcd/work"), pushed)
}

func TestGitNeverWaitsForAPassword(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	m := harness.New(t)
	putScript(m, m.Home+"/askpass", "sleep 7003")
	m.Env["GIT_ASKPASS"] = m.Home + "/askpass"
	m.Shell(m.Repo, fmt.Sprintf("git config core.askPass ~/askpass; git remote add origin %s/repo.git", server.URL))
	m.Start()
	harness.Contains(t, m.Refused("push", workbench.Open(m).ID), "nobody can answer git's prompts")
}
