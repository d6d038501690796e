package cli

import (
	"fmt"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tmux"
	"rcd/e2e/harness/workbench"
	"rcd/internal/protocol"
)

func TestOneKeyAnswersTheRequestThatAttachShows(t *testing.T) {
	t.Parallel()
	s := workbench.Start(t)
	w := tmux.Open(s.Machine, 80, 24, "rcd", "attach", s.ID)
	w.Await("[idle]")
	w.Type("y")
	s.Send(s.ID, harness.Script(harness.Together(harness.Bash("touch first"), harness.Bash("touch second")),
		harness.Write("third", "a new line\n"), harness.Bash("touch fourth")))
	open := s.AwaitSession(s.ID, "two requests", func(now protocol.Session) bool { return len(now.Approvals) == 2 })
	allowed, denied := open.Approvals[0].Detail.Body.Text, open.Approvals[1].Detail.Body.Text
	screen := w.Await("│ "+allowed, "2 requests", "› y", "shift-tab to answer")
	expect.Without(t, screen, "│ "+denied)
	w.Type("y")
	w.Await("› yy")

	w.Press("BTab")
	w.Await("? Bash: Run "+allowed, "[y] allow")
	w.Type("y")
	w.Await("│ "+denied, "› yy")
	w.Press("C-u")
	w.Await("? Bash: Run "+denied, "[r] deny with a reason")
	w.Type("r")
	w.Await("reason:")
	w.Enter("not that one")

	code := attachCode(w, 3)
	harness.Contains(t, w.Styled(), "\x1b[32m+a new line")
	s.Run("approve", strings.ToUpper(code))
	harness.Contains(t, s.Refused("approve", code), "there is no approval")
	attachCode(w, 4)
	w.Press("Escape")
	w.Await("turn interrupted", "[idle]")
	s.WantChanged("added "+strings.TrimPrefix(allowed, "touch "), "added third")
	harness.Contains(t, s.FakeInput(), "not that one")
}

func TestAttachRendersAndLosesNothingTyped(t *testing.T) {
	t.Parallel()
	s := workbench.Start(t)
	s.Send(s.ID, "from the phone")
	s.AwaitTurns(s.ID, 1)
	w := tmux.Open(s.Machine, 80, 24, "rcd", "attach", s.ID)
	w.Await("turn done", "[idle]")
	w.Press("Up", "C-j")
	w.Paste("\tindented\n")
	log := strings.Repeat("a line of a long log\n", 300)
	w.Paste(log)
	w.Await("› from the phone", "[text 1, 6.2 KiB]")
	w.Enter("end")
	s.AwaitText(s.ID, protocol.KindUser, "from the phone\n\tindented\n"+log+"end")
	s.AwaitTurns(s.ID, 2)

	var list strings.Builder
	for i := range 100 {
		fmt.Fprintf(&list, "- item %d.\n", i)
	}
	const hostile = "\x1b]2;taken\a &#27;]2;taken&#7;\n"
	s.Send(s.ID, harness.Script(harness.Say(hostile+list.String()+"**bold** and `co"), harness.Hold("rest"),
		harness.Say("de`\n"+hostile)))
	w.Await("bold and `co")
	w.Type("half written")
	s.Model.Release("rest")
	w.Await("bold and code", "turn done", "[idle]", "› half written")
	harness.Contains(t, w.Styled(), "\x1b[1mbold", "\x1b[36mcode")
	harness.Contains(t, w.Scrollback(), strings.ReplaceAll(list.String(), "- ", "  • ")+"  bold and code\n")
	w.Await(`\x1b]2;taken\x07 \x1b]2;taken\x07`)
	expect.Without(t, w.Show("#{pane_title}"), "taken")

	s.Kill()
	w.Await("[offline]")
	w.Enter("")
	w.Type("never entered")
	w.Await("1 waiting to be sent", "› never entered")
	w.Press("C-c")
	screen := w.Await("not sent: half written", "not sent: never entered", "[exit 0]")
	expect.Without(t, screen, "[offline]")
	s.Start()
}

func TestAttachLandsOnlyWhatItShowed(t *testing.T) {
	t.Parallel()
	s := workbench.Start(t, "notes", "old\n")
	s.PutFiles(s.WorkDir, "notes", "reviewed\n")
	w := tmux.Open(s.Machine, 80, 24, "rcd", "attach", s.ID)
	w.Await("[idle]")
	w.Enter("/merge")
	w.Await("no commit that main lacks")
	w.Enter("/diff")
	w.Await("1 │ -old", "1 │ +reviewed", "q closes")
	s.Send(s.ID, "said meanwhile")
	s.AwaitTurns(s.ID, 1)
	w.Type("q")
	w.Await("said meanwhile", "turn done")

	yes := func(question string) {
		w.Await("? "+question, "[y] yes")
		w.Type("y")
	}
	w.Enter("/commit Too late")
	w.Await("Commit 1 file?")
	s.PutFiles(s.WorkDir, "notes", "<<<<<<< a\nchanged since\n=======\n>>>>>>> b\n")
	yes("Commit 1 file?")
	w.Await("has changed since it was reviewed")
	expect.Equal(t, "commits of unseen work", s.Review().Ahead, 0)

	w.Enter("/commit Rewrite the notes")
	w.Await("+changed since", "q goes on")
	w.Type("q")
	yes("Commit 1 file?")
	yes("Commit all the same?")
	w.Await("! Committed")
	w.Enter("/merge")
	w.Await("? Merge 1 commit into main?")
	w.Press("Escape")
	w.Await("into main? No.")
	expect.Equal(t, "the checkout after a no", s.ReadFile(s.Repo, "notes"), "old\n")
	w.Enter("/merge --squash Land the notes")
	yes("Squash 1 commit into main?")
	w.Await("! Squashed")
	expect.Equal(t, "the last commit", s.Git(s.Repo, "log", "-1", "--format=%s"), "Land the notes")
	harness.Contains(t, s.ReadFile(s.Repo, "notes"), "changed since")

	piped := s.Command("attach", s.ID)
	piped.Stdin = strings.NewReader("/commit\n")
	harness.Contains(t, s.Finish(piped).Stderr, "/commit is not a command")
}
