package trees

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/workbench"
	"rcd/internal/protocol"
)

func forkOf(w workbench.Bench, args ...string) workbench.Bench {
	w.T.Helper()
	id := w.Run(append([]string{"fork", w.ID}, args...)...)
	return workbench.Bench{Machine: w.Machine, ID: id, WorkDir: w.AwaitState(id, protocol.Idle).Dir}
}

// workOf describes a checkout's commit, index and files, less the ignored ones.
func workOf(m *harness.Machine, dir string) string {
	state := m.Shell(dir, "git rev-parse HEAD; git status --porcelain; git ls-files --stage")
	names := strings.Split(m.Shell(dir, "git ls-files -z -co --exclude-standard"), "\x00")
	slices.Sort(names)
	for _, name := range names {
		path := filepath.Join(dir, name)
		if info, err := os.Lstat(path); err == nil && !info.IsDir() {
			target, _ := os.Readlink(path)
			text, _ := os.ReadFile(path)
			if target != "" {
				text = nil
			}
			state += fmt.Sprintf("\n%q %v %q %q", name, info.Mode(), target, text)
		}
	}
	return state
}

func listed(m *harness.Machine) []protocol.Session {
	return harness.Call(m, protocol.ListSessions, protocol.ListArgs{}).Sessions
}

func TestAForkHasTheSameWorkAndGoesItsOwnWay(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t, ".gitignore", "ignored\n", ".gitattributes", "*.txt text\n", "gone", "x\n", "edited", "1\n")
	w.Turn(`echo c >committed; git add committed; git commit -qm one; rm gone; echo 2 >edited; git add edited
		echo 3 >edited; printf 'a\r\n' >crlf.txt; echo s >private; chmod 600 private; ln -s /etc link; echo i >ignored
		git init -q inner; git update-index --assume-unchanged README.md; echo hidden >README.md`)
	w.CommitFiles(w.Repo, "later", "main moves on\n")
	before := workOf(w.Machine, w.WorkDir)

	result := w.Try("fork", w.ID)
	harness.Contains(t, result.Stderr, "The fork lacks", "inner (a repository of its own)", "README.md (which git")
	f := workbench.Bench{Machine: w.Machine, ID: strings.TrimSpace(result.Stdout)}
	f.WorkDir = w.AwaitState(f.ID, protocol.Idle).Dir
	wantSame(t, "the original", workOf(w.Machine, w.WorkDir), before)
	lacking := strings.NewReplacer("?? inner/\n", "", `"hidden\n"`, `"# Example\n"`)
	wantSame(t, "the fork", workOf(w.Machine, f.WorkDir), lacking.Replace(before))
	expect.NoFile(t, f.WorkDir, "ignored")
	f.WantChanged("added committed", "deleted gone", "modified edited", "added crlf.txt", "added private", "added link")
	counted := w.AwaitSession(f.ID, "its changes", func(s protocol.Session) bool { return s.Changes != nil })
	expect.Equal(t, "the fork's count", counted.Changes.Files, 6)

	// The fork owes nothing to the original, and holds the commit that it took over as work of its own.
	w.Run("rm", w.ID)
	w.Run("trash", "purge", "--yes", w.ID)
	w.Git(w.Repo, "gc", "--quiet", "--prune=now")
	f.Turn("echo more >more")
	harness.Contains(t, w.FakeInput(), "You are taking over a conversation", "you now work in "+f.WorkDir)
	w.Run("rm", f.ID)
	harness.Contains(t, strings.Join(w.Trash()[0].Holds, ", "), "1 unmerged commit")
	w.Run("restore", f.ID)
	w.Run("commit", "--yes", "-m", "two", f.ID)
	w.Run("merge", "--yes", f.ID)
	expect.Equal(t, "main's files", w.Git(w.Repo, "ls-files", "committed", "more", "later", "gone"),
		"committed\nlater\nmore")
}

func TestAForkThatWouldNotBeTheSameIsRefused(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t)
	harness.Contains(t, w.Refused("fork", w.ID, "--agent", "nobody"), "nobody")
	w.Send(w.ID, harness.Script(harness.Bash("git commit -qm empty --allow-empty")))
	w.AwaitApproval(w.ID)
	harness.Contains(t, w.Refused("fork", w.ID), "in the middle of a turn")
	w.AllowNext(w.ID)
	w.AwaitState(w.ID, protocol.Idle)
	w.CommitFiles(w.Repo, "theirs", "x\n")
	w.Git(w.WorkDir, "merge", "--no-commit", "main")
	harness.Contains(t, w.Refused("fork", w.ID), "in the middle of a merge")
	expect.Equal(t, "sessions", len(listed(w.Machine)), 1)
}

func TestAForkOfTheUsersOwnFilesSharesThemOrGetsAWorktree(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start("--mode", "same-dir")
	w := workbench.Open(m)
	m.Send(w.ID, strings.Repeat("the task ", 4000))
	for range 4 {
		m.PlayTurn(w.ID, harness.Repeat(30, strings.Repeat("word ", 200)))
	}
	m.AwaitTurns(w.ID, 5)
	m.AwaitState(w.ID, protocol.Idle)
	f := forkOf(w)
	expect.Equal(t, "the fork's folder", f.WorkDir, m.Repo)
	harness.Contains(t, m.Transcript(f.ID).Text(protocol.KindNotice), "can collide", "its first prompt and")
	expect.Counted(m, "fork_recaps_cut", 1)
	harness.Contains(t, m.Refused("new", "--agent", harness.Fake, "--agent", harness.Fake, "x"), "a worktree each")

	m.Shutdown()
	m.Start("--mode", "worktree")
	m.Shell(m.Repo, "echo mine >README.md; echo new >new")
	before := workOf(m, m.Repo)
	apart := forkOf(w)
	wantSame(t, "the fork", workOf(m, apart.WorkDir), before)
	apart.WantChanged("modified README.md", "added new")
	apart.Turn("rm new")
	wantSame(t, "the user's files", workOf(m, m.Repo), before)
}

func TestRivalsGetOneTaskAndKeepingOneTrashesTheRest(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t, ".rcd.toml", `check = "test -e a"`)
	m, two := w.Machine, []string{"new", "--agent", harness.Fake, "--agent", harness.Fake}
	harness.Contains(t, m.Refused("new", "--agent", harness.Fake, "--agent", "nobody", "x"), "nobody")
	harness.Contains(t, m.Refused(two...), "the prompt is empty")
	expect.Equal(t, "sessions after the refusals", len(listed(m)), 1)

	m.WriteFile(m.Home+"/spec.txt", "the spec")
	task := harness.Script(harness.Write("a", "1\n"))
	ids := strings.Fields(m.Run(append(two, "--file", m.Home+"/spec.txt", task)...))
	expect.Equal(t, "ids printed", len(ids), 2)
	for _, id := range ids {
		m.AllowNext(id)
		file := m.AwaitTurns(id, 1).Of(protocol.KindUser)[0].Attachments[0]
		expect.Equal(t, "its file", m.ReadFile(m.Paths.Attachments(), id, file.ID, file.Name), "the spec")
		m.AwaitSession(id, "its changes", func(s protocol.Session) bool { return s.Changes != nil && s.Settled() })
	}
	fork := m.Run("fork", ids[1])
	table := m.Run("compare", ids[0])
	harness.Contains(t, table, ids[0], ids[1], fork, "passed", "+1 -0 in 1")
	expect.Without(t, table, w.ID)

	harness.Contains(t, m.Refused("keep", ids[1]), "move these to the trash?")
	expect.Equal(t, "in the trash before the answer", len(m.Trash()), 0)
	m.Run("keep", "--yes", ids[1])
	trash := m.Trash()
	expect.Equal(t, "in the trash", len(trash), 2)
	expect.Equal(t, "the trash", trash[0].ID+" "+trash[1].ID, ids[0]+" "+fork)
	m.Run("restore", ids[0])
	expect.Equal(t, "tries", len(harness.RunJSON[[]protocol.Session](m, "compare", "--json", ids[1])), 2)
}

func TestSoakForksOfRandomWorktreesAreIdentical(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	m := harness.New(t)
	m.CommitFiles(m.Repo, ".gitignore", "ignored/\n")
	m.Start()
	random := harness.Random(t)
	for compared, round := 0, 0; compared < 15; round++ {
		if round == 200 {
			t.Fatalf("only %d forks were whole", compared)
		}
		w := workbench.Open(m)
		randomState(m, w.WorkDir, random)
		if result := m.Try("fork", w.ID); result.Code != 0 {
			harness.Contains(t, result.Stderr, "in the middle of a")
		} else if !strings.Contains(result.Stderr, "The fork lacks") {
			dir := m.Session(strings.TrimSpace(result.Stdout)).Dir
			wantSame(t, "the fork", workOf(m, dir), workOf(m, w.WorkDir))
			compared++
		}
		for _, s := range listed(m) {
			m.Run("rm", s.ID)
		}
	}
}

func TestSoakCrashDuringAForkLeavesAWholeOneOrNothing(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	m := harness.New(t)
	wire := layTripwire(m)
	m.Start()
	w := workbench.Open(m)
	w.Turn("echo c >committed; git add committed; git commit -qm one; echo u >uncommitted")
	work, refs := workOf(m, w.WorkDir), m.Git(m.Repo, "for-each-ref")
	atEachGitCommand(t, func(at int) int {
		calls := wire.run(at, "fork", w.ID)
		for _, fork := range listed(m)[1:] {
			wantSame(t, "the fork", workOf(m, fork.Dir), work)
			m.Run("rm", fork.ID)
			m.Run("trash", "purge", "--yes", fork.ID)
		}
		wantSame(t, "the original", workOf(m, w.WorkDir), work)
		wantSame(t, "the refs", m.Git(m.Repo, "for-each-ref"), refs)
		return calls
	})
}

func TestSoakRivalsAreStartedOnceAcrossACrash(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	m := harness.New(t)
	wire := layTripwire(m)
	m.Start()
	args := protocol.NewSessionArgs{Agent: harness.Fake, Rivals: []string{harness.Fake}, Prompt: "the task"}
	atEachGitCommand(t, func(at int) (calls int) {
		c := m.Dial()
		command, err := c.Command(protocol.NewSession.Name, args)
		harness.Check(t, err)
		var created protocol.Created
		calls = wire.during(at, func() error { return c.Do(t.Context(), command, &created) })
		harness.Check(t, m.Dial().Do(t.Context(), command, &created))
		expect.Equal(t, "rivals", len(created.Rivals), 1)
		expect.Equal(t, "sessions", len(listed(m)), 2)
		for _, id := range []string{created.ID, created.Rivals[0]} {
			expect.Equal(t, "prompts", len(m.AwaitTurns(id, 1).Of(protocol.KindUser)), 1)
			m.Run("rm", id)
			m.Run("trash", "purge", "--yes", id)
		}
		return calls
	})
}

func TestSoakAScheduledRunIsStartedOnceAcrossACrash(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	m := harness.New(t)
	wire := layTripwire(m)
	m.Start()
	atEachGitCommand(t, func(at int) int {
		schedule := m.Run("schedule", "add", "--at", "2999-01-01 00:00", "--agent", harness.Fake, "the task")
		calls := wire.run(at, "schedule", "run", schedule)
		var runs []protocol.ScheduledRun
		harness.Eventually(t, "the run to end", func() bool {
			runs = harness.RunJSON[[]protocol.ScheduledRun](m, "schedule", "ls", "--json", schedule)
			return runs[0].Outcome != protocol.RunWorking
		})
		expect.Equal(t, "runs", len(runs), 1)
		expect.Equal(t, "the outcome", runs[0].Outcome, protocol.RunUnchanged)
		expect.Equal(t, "sessions", len(listed(m)), 1)
		expect.Equal(t, "prompts", len(m.Transcript(runs[0].Session).Of(protocol.KindUser)), 1)
		m.Run("schedule", "rm", schedule)
		m.Run("rm", runs[0].Session)
		m.Run("trash", "purge", "--yes", runs[0].Session)
		return calls
	})
}
