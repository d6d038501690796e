package forge

import (
	"os"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/hub"
	"rcd/internal/protocol"
)

// newNight is a bench with no session yet. events is the file of its notifications.
func newNight(t *testing.T) (b bench, events string) {
	t.Parallel()
	b.Machine = harness.New(t)
	events = b.NotifyIntoFile()
	b.hub = hub.New(b.Machine)
	b.Start()
	return b, events
}

// leave starts a session that is to open a pull request, and whose agent asks to run command.
func (b *bench) leave(title, command string) {
	b.T.Helper()
	b.ID = b.Run("new", "--open-pr", "--agent", harness.Fake, "--title", title, harness.Script(harness.Bash(command)))
}

func (b bench) awaitSettled() protocol.Session {
	b.T.Helper()
	return b.AwaitSession(b.ID, "the end of its work", func(s protocol.Session) bool {
		return s.LastTurn != nil && s.Settled()
	})
}

func TestFinishedWorkBecomesOnePullRequestWhichAPersonMerges(t *testing.T) {
	b, events := newNight(t)
	b.leave("work", "echo one >app.txt")
	b.hub.KillAt("PullRequestCreate", b.allow)
	b.hub.Run(branch, "test", "success")
	b.Start()
	b.awaitNews("is open, and its checks pass")
	expect.Without(t, b.AwaitNotified(events, "its checks pass"), "Finished")
	expect.Equal(t, "pull requests", b.hub.Requests("PullRequestCreate"), 1)
	expect.Equal(t, "commits", b.Git(b.hub.Bare, "log", "--format=%s", "main.."+branch), "work")
	b.AwaitText(b.ID, protocol.KindNotice, "as was chosen when the session began")

	harness.Contains(t, b.Run("pr", b.ID, "--merge"), "Merged pull request #1", "squash")
	expect.Equal(t, "what landed", b.Git(b.hub.Bare, "show", "main:app.txt"), "one")
	expect.Equal(t, "whether the merge is no news", b.awaitNews("is merged").News.Quiet, true)
}

func TestSoakAnOpeningStopsWhereAPersonMustLook(t *testing.T) {
	harness.OnlyInSoak(t)
	b, events := newNight(t)
	held := func(title, command, why string) {
		t.Helper()
		b.leave(title, command)
		b.allow()
		news := b.awaitSettled().Unpublished
		if news == nil {
			t.Fatalf("%s was not held: %s", title, b.Transcript(b.ID).Text(protocol.KindNotice))
		}
		harness.Contains(t, news.Text, why)
		b.AwaitNotified(events, news.Text)
	}
	held("ci", "mkdir .github; echo skip >.github/ci.yml", "CI's configuration in .github/ci.yml")
	held("branch", "git switch -qc other; echo 1 >a", "has left the branch")
	held("nested", "echo 1 >a; git init -q sub; git -C sub commit -q --allow-empty -m x", "change to sub")
	held("markers", `printf '<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n' >a`, "markers")

	b.leave("stopped", "echo 1 >a")
	b.AwaitApproval(b.ID)
	b.Run("interrupt", b.ID)
	b.AwaitText(b.ID, protocol.KindNotice, "will not open a pull request")
	b.awaitSettled()
	b.PutFiles(b.Session(b.ID).Dir, "a", "1\n")
	b.Run("send", "--wait", b.ID, "go on")

	b.leave("idle", "true")
	b.allow()
	expect.Equal(t, "whether the choice outlasts a turn with no change", b.awaitSettled().OpenPR, true)
	expect.Equal(t, "whether a fork has it", b.Session(b.Run("fork", b.ID)).OpenPR, false)
	b.PutFiles(b.Session(b.ID).Dir, "a", "1\n")
	b.Run("send", "--wait", b.ID, "go on")
	expect.Equal(t, "pull requests after --wait", b.hub.Requests("PullRequestCreate"), 1)

	schedule := b.Run("schedule", "add", "--cron", "@yearly", "--open-pr", "--agent", harness.Fake, "look around")
	b.Run("schedule", "run", schedule)
	b.AwaitMachine("a run that changed nothing", func(protocol.Machine) bool {
		runs := harness.Call(b.Machine, protocol.ListSchedules, protocol.None{}).Schedules[0].Runs
		return len(runs) == 1 && runs[0].Outcome == protocol.RunUnchanged
	})

	b.CommitFiles(b.Repo, "private.txt", "not for the forge\n")
	held("private", "echo 1 >a", "commits of main that you have not pushed")
	expect.Counted(b.Machine, "forge_openings_held", 5)

	b.CommitFiles(b.Repo, ".rcd.toml", `check = "false"`)
	b.Git(b.Repo, "push", "-q", b.hub.Bare, "main")
	b.Git(b.Repo, "update-ref", "refs/remotes/origin/main", "main")
	b.leave("failing", "echo 1 >a")
	b.allow()
	expect.Equal(t, "the check", b.awaitSettled().Check.State, protocol.CheckAsking)
	b.Try("check", "--yes", b.ID)
	expect.Equal(t, "the check", b.awaitSettled().Check.State, protocol.CheckFailed)
	expect.Equal(t, "pushes", b.hub.Requests("POST /"+hub.Name+".git/git-receive-pack"), 1)

	harness.Contains(t, b.Refused("new", "--open-pr", "--agent", harness.Fake, "--agent", harness.Fake, "x"), "several")
	b.Git(b.Repo, "remote", "remove", "origin")
	harness.Contains(t, b.Refused("schedule", "add", "--cron", "@daily", "--open-pr", "x"), "no remote")
	harness.Check(t, os.Remove(b.Bin+"/gh"))
	harness.Contains(t, b.Refused("new", "--open-pr", "x"), "gh is not on")
}

func TestSoakOnlyTheReviewedCommitIsMerged(t *testing.T) {
	harness.OnlyInSoak(t)
	b := newBench(t)
	b.Run("pr", b.ID)
	refused := func(why string, flags ...string) {
		t.Helper()
		harness.Contains(t, b.Refused(append([]string{"pr", b.ID, "--merge"}, flags...)...), why)
	}
	refused("choose squash", "--method", "rebase")
	b.hub.SetMergeState(1, "blocked")
	refused("requires is missing", "--yes")
	b.hub.SetMergeState(1, "clean")
	b.CommitFiles(b.WorkDir, "more.txt", "1\n")
	refused("push them first")
	b.Run("push", b.ID)
	expect.Equal(t, "requests to merge", b.hub.Requests("PUT"), 0)

	b.hub.After("GET /api/v3/repos/"+hub.Name+"/pulls/1/reviews", func() {
		b.hub.After("GET /api/v3/repos/"+hub.Name+"/pulls/1", func() { b.hub.Push(branch, branch, "late.txt", "1\n") })
	})
	before := b.hub.Tip("main")
	refused("Head branch was modified")
	refused("review lacks")
	b.Run("pull", b.ID)
	b.hub.Run(branch, "test", "failure")
	refused("Checks have failed: test")
	expect.Equal(t, "main", b.hub.Tip("main"), before)
	b.Run("pr", b.ID, "--merge", "--yes")
	expect.Equal(t, "what landed", b.Git(b.hub.Bare, "show", "main:late.txt"), "1")
}

func TestSoakACommentInAResolvedThreadIsNotNew(t *testing.T) {
	harness.OnlyInSoak(t)
	b := newBench(t)
	b.Run("pr", b.ID)
	b.hub.Remark(1, hub.Writer, "app.txt", "one", "Settled already")
	expect.Equal(t, "new comments", b.status().Comments, 1)
	b.hub.Resolve(1)
	expect.Equal(t, "new comments", b.status().Comments, 0)
	b.hub.Remark(1, hub.Writer, "app.txt", "one", "Still open")
	b.Run("pr", b.ID, "--send", "comments")
	sent := prompt(b.Machine, b.ID, 1)
	harness.Contains(t, sent, "Still open")
	expect.Without(t, sent, "Settled already")
}

func TestSoakAppHasAPullRequestOpenedAndMergesIt(t *testing.T) {
	harness.OnlyInSoak(t)
	b, _ := newNight(t)
	phone := browser.Pair(b.Machine)
	b.leave("ci", "mkdir .github; echo skip >.github/ci.yml")
	b.allow()
	phone.See("No pull request was opened, since the work changes CI's configuration")
	phone.Check("open-pr-held")
	phone.Tap("Dismiss")

	phone.Tap("New session")
	phone.Choose("Agent", harness.Fake)
	phone.Type("Prompt", harness.Script(harness.Bash("echo one >app.txt")))
	phone.Tap("More choices")
	phone.Type("Title", "work")
	phone.Tap("Open a pull request when done")
	phone.Check("open-pr-new")
	phone.Tap("Start")
	phone.Tap("Allow")
	phone.See("#1 open")
	b.ID = "work"
	b.hub.Run(branch, "test", "success")
	b.status()
	phone.Tap("Back")
	phone.See("Pull request #1 is open, and its checks pass.")
	phone.Check("open-pr-card")
	phone.Tap("Merge…")
	phone.See("Merge pull request #1?")
	phone.Check("open-pr-merge")
	phone.Tap("Go ahead")
	phone.See("Move to trash")
	expect.Equal(t, "what landed", b.Git(b.hub.Bare, "show", "main:app.txt"), "one")
}
