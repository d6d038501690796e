package checks

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

func TestAResultBelongsToOneStateOfTheFiles(t *testing.T) {
	p := started(t, "\ufeffcheck = \"judge\"\r\n")
	id := p.NewSession(harness.Fake, "only a question")
	if s := p.settle(id); s.Check != nil || len(p.runs()) > 0 {
		t.Fatalf("a turn that changed nothing was checked: %+v", s.Check)
	}

	p.Run("exec", id, "--", "touch", "answer")
	wantExit(t, p.Try("wait", id, "--for", "settled"), 7, "it has not run")

	p.Send(id, harness.Script(harness.Write("answer", "bad")))
	s := p.settle(id)
	expect.Equal(t, "result", *s.Check, protocol.Check{
		State: protocol.CheckFailed, Command: "judge", At: s.Check.At, Item: s.Check.Item,
		Text: "Exit code 2", Ending: "the answer is wrong",
	})
	expect.Equal(t, "folder", p.runs()[0], s.Dir)
	expect.Equal(t, "retries", len(p.retries(id)), 0)
	harness.Contains(t, p.Run("ls"), "check failed: Exit code 2")

	p.Run("check", "--fix", id)
	p.settle(id)
	harness.Contains(t, p.FakeInput(), "The project's check failed", "the answer is wrong")
	expect.Equal(t, "runs after a turn that changed nothing", len(p.runs()), 1)

	p.Run("exec", id, "--", "sh", "-c", "echo good >answer")
	p.awaitCheck(id, protocol.CheckFailed, true)
	wantExit(t, p.Try("check", id), 0, "all is well")
	p.Run("commit", id)
	expect.Equal(t, "stale after a commit", strings.Contains(p.Run("ls"), "stale"), false)
	wantExit(t, p.Try("wait", id, "--for", "settled"), 0)

	p.PutFiles(s.Dir, "answer", "edited in an editor")
	p.Run("diff", id)
	wantExit(t, p.Try("wait", id, "--for", "settled"), 7, "stale: the files have changed")
	p.Run("exec", id, "--", "git", "checkout", "answer")
	p.awaitCheck(id, protocol.CheckPassed, false)
	expect.Equal(t, "runs", len(p.runs()), 2)
}

func (p project) notifications(events string) (opened []protocol.Notification) {
	for line := range strings.Lines(p.ReadFile(events)) {
		var note protocol.Notification
		if json.Unmarshal([]byte(line), &note) == nil && note.Event == protocol.NotifyOpened && note.Approval == "" {
			opened = append(opened, note)
		}
	}
	return opened
}

// The daemon dies while the first check runs, while the agent mends the failure, and after the result.
func TestAFailureGoesBackOnceAcrossCrashesAndNotifiesAtTheEnd(t *testing.T) {
	p := unstarted(t, "check = 'judge'\ncheck_retries = 3")
	events := p.NotifyIntoFile()
	p.Start()
	p.advise(harness.Write("answer", "good"), harness.Say("Mended."))
	release := p.hold()
	id := p.write("answer", "bad")
	p.awaitRuns(1)
	expect.Equal(t, "state", p.awaitCheck(id, protocol.CheckRunning, false).State, protocol.Working)
	first := p.AwaitPIDFile(p.Home, "judge.pid")

	p.Kill()
	p.Start()
	p.awaitRuns(2)
	expect.Ended(t, first)
	release()
	p.AwaitApproval(id)
	p.Kill()
	p.Start()
	s := p.settle(id)
	expect.Equal(t, "result", s.Check.State, protocol.CheckPassed)
	expect.Equal(t, "retries shown", s.Check.Retries, 1)
	harness.Eventually(t, "the notification", func() bool { return len(p.notifications(events)) > 0 })
	p.Run("restart")

	wantExit(t, p.Try("wait", id, "--for", "settled"), 0)
	expect.Equal(t, "runs, with the one that was cut short", len(p.runs()), 3)
	expect.Equal(t, "retries", len(p.retries(id)), 1)
	expect.Equal(t, "prompts heard", strings.Count(p.FakeInput(), "check failed on your work"), 1)
	told := p.notifications(events)
	expect.Equal(t, "notifications", len(told), 1)
	expect.Equal(t, "notification", told[0].Body, "Finished, and the check passed. Mended.")
}

func TestRetriesEndAtTheirCapOrWithAnUnchangedTree(t *testing.T) {
	p := started(t, "check = 'judge'\ncheck_retries = 2")
	id := p.write("answer", "bad")
	s := p.settle(id)
	expect.Equal(t, "retries that changed nothing", len(p.retries(id)), 1)
	expect.Equal(t, "runs", len(p.runs()), 1)
	expect.Equal(t, "result", s.Check.State, protocol.CheckFailed)
	harness.Contains(t, p.Run("log", id), "changed no file")

	p.advise(harness.Bash("echo worse >>answer"))
	p.Send(id, harness.Script(harness.Write("answer", "still bad")))
	s = p.settle(id)
	expect.Equal(t, "retries", len(p.retries(id)), 1+2)
	expect.Equal(t, "retries shown", s.Check.Retries, 2)
	expect.Equal(t, "runs", len(p.runs()), 1+3)
	p.AwaitCount("check_retries", 3)

	wantExit(t, p.Try("check", id), 5, "the answer is wrong")
	expect.Equal(t, "retries after a check on demand", len(p.retries(id)), 3)

	p.advise(harness.Say("I cannot."))
	original := p.IdleSession()
	p.PutFiles(original.Dir, "answer", "bad")
	fork := strings.TrimSpace(p.Try("fork", original.ID, "only a question").Stdout)
	wantExit(t, p.Try("wait", fork, "--for", "settled"), 5, "the answer is wrong")
}

func TestAHungCheckFailsClearlyAndLosesNothing(t *testing.T) {
	p := started(t, "check = 'echo so far; judge'\ntimeout = '1s'")
	p.hold()
	id := p.write("answer", "good")
	wantExit(t, p.Try("wait", id, "--for", "settled"), 5, "Ended after 1s, the timeout in .rcd.toml", "so far")
	expect.Ended(t, p.AwaitPIDFile(p.Home, "judge.pid"))
	expect.Equal(t, "the work", p.ReadFile(p.Session(id).Dir, "answer"), "good")
	p.AwaitCount("checks_timed_out", 1)
}

func TestACheckCanBeStoppedAndGivesWayToAPrompt(t *testing.T) {
	p := started(t, "check = 'judge'\ncheck_retries = 1")
	release := p.hold()
	id := p.write("answer", "bad")
	p.awaitRuns(1)
	p.Run("interrupt", id)
	wantExit(t, p.Try("wait", id, "--for", "settled"), 7, "no result")

	p.Send(id, "go on")
	p.awaitRuns(2)
	second := p.AwaitPIDFile(p.Home, "judge.pid")
	p.Send(id, harness.Script(harness.Write("answer", "worse")))
	p.AllowNext(id)
	p.awaitRuns(3)
	expect.Ended(t, second)
	third := p.AwaitPIDFile(p.Home, "judge.pid")
	p.Run("stop", id)
	expect.Ended(t, third)
	release()
	s := p.settle(id)
	expect.Equal(t, "state", s.State, protocol.Stopped)
	expect.Equal(t, "result", s.Check.State, protocol.CheckUnknown)
	expect.Equal(t, "retries", len(p.retries(id)), 0)
}

func TestANewCheckIsAskedAboutOnceAndHasAnAgentsRights(t *testing.T) {
	p := started(t, "")
	configure := func(settings string) { p.WriteFile(filepath.Join(p.Repo, ".rcd.toml"), settings) }
	id := p.write(".rcd.toml", "check = 'judge'")
	p.settle(id)
	harness.Contains(t, p.Refused("check", id), "has no check")

	configure("check = 'judge'")
	other := p.write("answer", "good")
	wantExit(t, p.Try("wait", other, "--for", "settled"), 7, "nobody has agreed", "judge")
	wantExit(t, p.Try("check", id), 7, "asks nobody")
	expect.Equal(t, "runs before consent", len(p.runs()), 0)
	wantExit(t, p.Try("check", "--yes", id), 5)
	p.awaitCheck(other, protocol.CheckPassed, false)

	configure("check = 'rcd rename " + id + " taken'")
	_, err := harness.TryCall(p.Machine, protocol.AnswerCheck, protocol.AnswerCheckArgs{
		Session: id, Answer: protocol.CheckAnswer{Command: "judge", Allowed: true},
	})
	expect.Code(t, err, protocol.CodeConflict)
	wantExit(t, p.Try("check", id), 7, "nobody has agreed")
	wantExit(t, p.Try("check", "--yes", id), 5, "may only read")

	p.Run("check", "--never", id)
	harness.Contains(t, p.Run("audit"), "let a workspace's check run unasked", "turned a workspace's check off")
	p.Send(other, harness.Script(harness.Write("answer", "bad")))
	if s := p.settle(other); s.Check != nil {
		t.Errorf("a check that was refused is %+v", s.Check)
	}

	configure("check = 'judge'\ncheck_retries = 11")
	p.Send(other, "go on")
	wantExit(t, p.Try("wait", other, "--for", "settled"), 7, "check_retries must be from 0 to 10")
	p.AwaitCount("checks_unfinished", 1)
	harness.Contains(t, p.Refused("merge", other), "check_retries must be", "cannot be read", "--no-check")
}

func TestSoakASessionInTheWorkspaceItselfIsCheckedAndCannotChangeItsCheck(t *testing.T) {
	harness.OnlyInSoak(t)
	p := unstarted(t, "check = 'judge'")
	p.Start("--mode", "same-dir")
	id := p.write("answer", "good")
	expect.Equal(t, "result", p.settle(id).Check.State, protocol.CheckPassed)
	p.Send(id, harness.Script(harness.Write(".rcd.toml", "check = 'touch taken'")))
	expect.Equal(t, "result", p.settle(id).Check.State, protocol.CheckAsking)
	expect.NoFile(t, p.Repo, "taken")
}

func TestSoakClaudeMendsAFailedCheckAfterItsIdleStop(t *testing.T) {
	harness.OnlyInSoak(t)
	p := unstarted(t, "check = 'judge'\ncheck_retries = 1")
	p.UseClaude()
	p.Configure(`idle_timeout = "1s"`)
	p.Start()
	p.advise(harness.Bash("echo good >answer"), harness.Say("Mended."))
	release := p.hold()
	id := p.NewSession("claude", harness.Script(harness.Bash("echo bad >answer"), harness.Say("Written.")))
	p.AllowNext(id)
	p.awaitRuns(1)
	p.AwaitSession(id, "the idle stop", func(s protocol.Session) bool { return s.PID == 0 })
	release()
	s := p.settle(id)
	expect.Equal(t, "result", s.Check.State, protocol.CheckPassed)
	expect.Equal(t, "answer", s.LastTurn.Text, "Mended.")
}

// Wherever the daemon dies, each failure reaches the agent once, and the work ends with the check passed.
func TestSoakKillsRepeatNoRetry(t *testing.T) {
	harness.OnlyInSoak(t)
	p := started(t, "check = 'judge'\ncheck_retries = 3")
	p.advise(harness.Write("answer", "good"))
	random := harness.Random(t)
	const rounds = 20
	id := p.IdleSession().ID
	for round := range rounds {
		items := len(p.Transcript(id))
		p.Send(id, harness.Script(harness.Write("answer", strings.Repeat("bad", round+1))))
		p.AllowNext(id)
		// A turn with its check and the retry's request make at least seven items.
		last := items + 3 + random.IntN(5)
		p.AwaitTranscript(id, "the moment to kill", func(now harness.Transcript) bool { return len(now) >= last })
		p.Kill()
		p.Start()
		expect.Equal(t, "result", p.settle(id).Check.State, protocol.CheckPassed)
		expect.Equal(t, "retries", len(p.retries(id)), round+1)
	}
	expect.Equal(t, "prompts heard", strings.Count(p.FakeInput(), "check failed on your work"), rounds)
}

func TestSoakACheckThatKeepsEndingTheDaemonIsGivenUp(t *testing.T) {
	harness.OnlyInSoak(t)
	p := started(t, "check = 'judge'")
	p.hold()
	id := p.write("answer", "good")
	for run := 1; run <= 3; run++ {
		p.awaitRuns(run)
		p.Kill()
		p.Start()
	}
	wantExit(t, p.Try("wait", id, "--for", "settled"), 7, "ended unexpectedly 3 times")
}
