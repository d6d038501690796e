package app

import (
	"path/filepath"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

func TestSoakACheckIsAgreedToMendedAndHoldsBackAMerge(t *testing.T) {
	harness.OnlyInSoak(t)
	m := harness.Started(t, "")
	m.CommitFiles(m.Repo, ".rcd.toml", `check = 'cat answer; grep -q good answer; test ! -e clash'`)
	id := m.NewTitled("The task", harness.Write("answer", "FAIL <b>lexer</b>\n"), harness.Say("Written."))
	m.AllowNext(id)
	phone := browser.Pair(m)
	phone.See("Run the project's check?", "grep -q good answer", "not checked")
	phone.Check("check-asking")
	phone.Tap("Always run it")
	phone.See("The check failed", "FAIL <b>lexer</b>", "Exit code 1", "· check failed")
	phone.Check("check-failed")
	browser.Enter(phone, "The task")
	phone.See("The check failed", "Exit code 1 · the check")
	phone.Check("check-session")
	phone.Tap("Have it fixed")
	m.AwaitText(id, protocol.KindUser, "FAIL <b>lexer</b>")
	m.AwaitTurns(id, 2)
	phone.Tap("Back")

	m.PlayTurn(id, harness.Write("answer", "good\n"))
	phone.See("Ready for review", "check passed")
	phone.Tap("Review")
	phone.See("The check passed")
	m.Run("exec", id, "--", "touch", "more")
	phone.See("The check passed, but the files have changed")
	phone.Check("check-stale")
	phone.Tap("Run the check")
	phone.SeeNo("the files have changed")
	phone.See("The check passed")

	before := m.Session(id).Check.Item
	phone.Tap("More")
	phone.Tap("Check the files now")
	m.AwaitSession(id, "another result", func(s protocol.Session) bool { return s.Settled() && s.Check.Item != before })

	phone.Tap("Commit…")
	phone.Tap("Commit")
	m.CommitFiles(m.Repo, "clash", "text")
	phone.Tap("Merge…")
	phone.Tap("Merge")
	phone.See("The check fails on what main would become")
	phone.Check("check-merge")
	expect.NoFile(t, m.Repo, "answer")
	phone.Tap("Merge without the check")
	phone.See("Merged into main")
	expect.Equal(t, "main's file", m.ReadFile(filepath.Join(m.Repo, "answer")), "good\n")
}
