package checks

import (
	"path/filepath"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
)

func TestOpeningAWorkspaceNamesItsCheckAndTheTerminalShowsTheResult(t *testing.T) {
	p := unstarted(t, "check = 'judge'")
	panel := tmux.Open(p.Machine, 120, 60, "rcd", "run", "--lan=false", "--listen", "127.0.0.1:0")
	panel.Await("has a check", "judge", "Open it?")
	panel.Enter("y")
	panel.Await("May sessions use it?")
	panel.Enter("n")
	panel.Await("link connected")
	id := p.write("answer", "bad")
	panel.Await("check failed: Exit code 2")

	p.Run("commit", id)
	panel.Type("r")
	panel.Await("1 ahead of main", "check failed: Exit code 2")
	attach := tmux.Open(p.Machine, 100, 30, "rcd", "attach", id)
	attach.Await("$ the check: judge", "check failed: Exit code 2")
	attach.Enter("/merge")
	attach.Await("q goes on")
	attach.Type("q")
	attach.Await("Merge 1 commit into main?", "[y] yes")
	attach.Type("y")
	attach.Await("nothing was merged", "make the merge pass the check?")
	expect.NoFile(t, p.Repo, "answer")
	p.Run("shutdown")
}

func TestSoakTheFirstUseUnderARootNamesTheCheck(t *testing.T) {
	harness.OnlyInSoak(t)
	p := started(t, "")
	repo := p.NewRepo("root/app")
	p.CommitFiles(repo, ".rcd.toml", "check = 'judge'")
	p.Run("roots", "add", "--yes", filepath.Dir(repo))
	harness.Contains(t, p.Refused("new", "--dir", repo), "Check, after each turn", "judge")
	id := p.Run("new", "--yes", "--dir", repo, "--agent", harness.Fake, harness.Script(harness.Write("answer", "good")))
	expect.Equal(t, "result", p.settle(id).Check.State, protocol.CheckPassed)
}

func TestSoakAScheduledRunIsCheckedAndMended(t *testing.T) {
	harness.OnlyInSoak(t)
	p := started(t, "check = 'judge'\ncheck_retries = 1")
	p.advise(harness.Write("answer", "good"))
	schedule := p.Run("schedule", "add", "--cron", "0 3 1 1 *", "--agent", harness.Fake,
		harness.Script(harness.Write("answer", "bad")))
	p.Run("schedule", "run", schedule)
	sessions := harness.RunJSON[[]protocol.Session](p.Machine, "ls", "--json")
	s := p.settle(sessions[0].ID)
	expect.Equal(t, "result", s.Check.State, protocol.CheckPassed)
	expect.Equal(t, "retries", s.Check.Retries, 1)
}
