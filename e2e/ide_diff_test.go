package e2e

import (
	"fmt"
	"strings"
	"testing"

	"rcd/e2e/fakeide"
	"rcd/e2e/harness"
	"rcd/internal/protocol"
)

func TestEditorRacingAPhoneGivesOneVerdict(t *testing.T) {
	m, editor := withEditor(t, fakeide.ClaudeCode, "")
	id, rounds := m.NewSession(harness.Fake, ""), harness.Rounds(6, 100)
	for round := range rounds {
		name := fmt.Sprint("file", round)
		m.Send(id, harness.Script(harness.Write(name, "proposed\n")))
		diff, approval, phone := editor.AwaitDiff(), m.AwaitApproval(id), m.Dial()
		denial, err := phone.Command(protocol.Decide.Name, protocol.DecideArgs{Approval: approval.ID, Verdict: protocol.Deny})
		harness.Check(t, err)
		denied := make(chan error, 1)
		contenders := []func(){func() { diff.Accept("typed\n") }, func() { denied <- phone.Do(t.Context(), denial, &protocol.None{}) }}
		go contenders[round%2]()
		contenders[1-round%2]()
		err = <-denied
		m.AwaitTurns(id, round+1)
		if err == nil {
			expectNoFile(t, approval.Dir, name)
		} else {
			expectCode(t, err, protocol.CodeClosed)
			expectEqual(t, "the file", m.ReadFile(approval.Dir, name), "typed\n")
		}
		phone.Close()
	}
	expectEqual(t, "verdicts that reached the agent", strings.Count(m.FakeInput(), `"behavior"`), rounds)
}

func TestEditorFaultsAllowNothing(t *testing.T) {
	m, editor := withEditor(t, fakeide.Neovim, "")
	id, turns := m.NewSession(harness.Fake, ""), 0
	dir := m.Session(id).Dir
	propose := func(steps ...harness.Step) {
		m.AwaitTurns(id, turns)
		turns++
		m.Send(id, harness.Script(steps...))
	}
	stillOpen := func(notice string) {
		t.Helper()
		m.AwaitText(id, protocol.KindNotice, notice)
		m.Run("deny", m.AwaitApproval(id).ID)
	}
	noTabs := func() { harness.Eventually(t, "the tab to close", func() bool { return editor.Tabs() == 0 }) }

	propose(harness.Write("README.md", "proposed\n"))
	diff := editor.AwaitDiff()
	m.WriteFile(dir+"/README.md", "changed meanwhile\n")
	diff.Accept("typed\n")
	m.AwaitTurns(id, turns)
	expectEqual(t, "a file that changed under its diff", m.ReadFile(dir, "README.md"), "changed meanwhile\n")
	harness.Contains(t, m.FakeInput(), "changed while the user reviewed", `+typed`)

	propose(harness.Together(harness.Write("a", "\ufeffone\r\ntwo\r\n"), harness.Write("b", "\ufeffone\r\ntwo\r\n")))
	for _, text := range []string{"one\ntwo\n", "one\ntyped\ntwo\n"} {
		diff = editor.AwaitDiff()
		diff.Accept(text)
		want := "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
		harness.Eventually(t, "the mark and line ends to be kept", func() bool { return harness.Exists(diff.Path) && m.ReadFile(diff.Path) == want })
	}

	propose(harness.Write(m.Dir+"/outside", "text\n"))
	harness.Eventually(t, "a file outside to be passed over", func() bool { return m.Status().Counters["ide_diffs_unsupported"] == 1 })
	m.Run("deny", m.AwaitApproval(id).ID)

	propose(harness.Write(fakeide.Unsaved, "text\n"))
	stillOpen("file has unsaved changes")

	propose(harness.Write("interrupted", "text\n"))
	editor.AwaitDiff()
	m.Run("interrupt", id)
	noTabs()

	propose(harness.Write("kept", "text\n"))
	editor.AwaitDiff()
	m.Run("ide", "disable")
	expectEqual(t, "tabs after disable", editor.Tabs(), 0)
	m.Run("ide", "enable")
	editor.AwaitDiff()
	m.Run("restart")
	editor.AwaitDiff()
	greetings := editor.Heard("ide_connected")
	editor.TakeOver()
	stillOpen("another client has taken its connection")
	m.Run("run", "--ide") // which searches again
	m.Env["TERM_PROGRAM"] = "vscode"
	harness.Contains(t, m.Run("ide", "status"), "Not connected: Neovim", "another client", "rcd ide enable")
	expectEqual(t, "connections after a takeover", editor.Heard("ide_connected"), greetings)

	m.Run("ide", "enable")
	propose(harness.Write("kept", "text\n"))
	editor.AwaitDiff()
	editor.Quit()
	m.AwaitSession(id, "no editor", func(s protocol.Session) bool { return s.Editor == nil })
	m.Run("deny", m.AwaitApproval(id).ID)
	m.AwaitTurns(id, turns)
	expectEqual(t, "new files", m.Git(dir, "ls-files", "--others"), "a\nb")
	expectNoFile(t, m.Dir, "outside")
}

func TestEditorThatHangsLeavesTheApprovalOpen(t *testing.T) {
	m, editor := withEditor(t, fakeide.Gemini, "")
	editor.Hang()
	id := m.NewSession(harness.Fake, harness.Script(harness.Write("made", "text\n")))
	m.AwaitText(id, protocol.KindNotice, "gave no answer")
	harness.Contains(t, m.Run("ide", "status"), "Not connected", "gave no answer")
	allowNext(m, id)
	expectOutcomes(t, m.AwaitTurns(id, 1), protocol.TurnDone)
	expectEqual(t, "the file", m.ReadFile(m.Session(id).Dir, "made"), "text\n")
}

func TestEditorDiffsCanBeTurnedOff(t *testing.T) {
	m, editor := withEditor(t, fakeide.Qwen, "ide.diffs = false")
	id := m.NewSession(harness.Fake, harness.Script(harness.Write("made", "text\n")))
	allowNext(m, id)
	m.AwaitTurns(id, 1)
	editor.Select(m.Repo+"/a.go", 1, "text\n")
	awaitContext(m, id, "Selection")
	expectEqual(t, "diffs asked for", editor.Heard("openDiff"), 0)
}

func TestEditorWithClaudeCode(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.UseClaude()
	m.Env["CLAUDE_CODE_SSE_PORT"], m.Env["GEMINI_CLI_IDE_AUTH_TOKEN"] = "1", "secret"
	editor := startWithEditor(m, fakeide.ClaudeCode)
	id := m.NewSession(harness.Claude, "")
	editor.Select(m.Repo+"/README.md", 1, "the selected words\n")
	dir := awaitContext(m, id, "Selection").Dir
	m.WriteFile(dir+"/crlf.txt", "same\r\nsame\r\nold\r\nsame\r\nsame\r\nsame\r\n")
	m.Run("send", id, harness.Script(
		harness.Tool("mcp__rcd__editor_diagnostics", map[string]any{}),
		harness.Tool("Read", map[string]any{"file_path": dir + "/crlf.txt"}),
		harness.Tool("Edit", map[string]any{"file_path": dir + "/crlf.txt", "old_string": "old\nsame", "new_string": "new\nsame"}),
		harness.Write("written.txt", "one\r\n"),
		harness.Bash("env >variables"),
	))
	diff := editor.AwaitDiff()
	expectEqual(t, "the proposal", diff.Text, "same\r\nsame\r\nnew\r\nsame\r\nsame\r\nsame\r\n")
	typed := diff.Text + "typed $& \r\n"
	diff.Accept(typed)
	editor.AwaitDiff().Accept("one\r\ntwo  \r\n")
	m.Run("approve", m.AwaitSession(id, "the command", func(s protocol.Session) bool {
		return len(s.Approvals) == 1 && s.Approvals[0].Tool == "Bash"
	}).Approvals[0].ID)
	m.AwaitTurns(id, 1)
	expectEqual(t, "the edited file", m.ReadFile(dir, "crlf.txt"), typed)
	expectEqual(t, "the written file", m.ReadFile(dir, "written.txt"), "one\r\ntwo  \r\n")
	harness.Contains(t, m.Model.Last().Messages, "the selected words", "I edited your Edit call", "a b.go:3:5: error: undefined: x [vet] (in the user")
	expectWithout(t, m.Model.Last().Messages, "secret.go")
	expectWithout(t, m.ReadFile(dir, "variables"), "CLAUDE_CODE_SSE_PORT", "GEMINI_CLI_IDE")

	m.Run("set", id, "--permission-mode", "acceptEdits")
	m.Send(id, harness.Script(harness.Write("unasked.txt", "text\n")))
	m.AwaitTurns(id, 2)
	expectEqual(t, "an edit that is always allowed", m.ReadFile(dir, "unasked.txt"), "text\n")
	expectEqual(t, "diffs", editor.Heard("openDiff"), 2)
}

func TestEditorWritesForAnAgentThatTakesNoEdit(t *testing.T) {
	t.Parallel()
	agents := []string{harness.Codex, harness.Gemini, harness.Qwen, harness.Opencode}
	for _, agent := range agents[:harness.Rounds(1, len(agents))] {
		t.Run(agent, func(t *testing.T) {
			m := harness.New(t)
			m.Use(agent)
			editor := startWithEditor(m, fakeide.Qwen)
			id := m.NewSession(agent, "")
			dir := m.Session(id).Dir
			m.Send(id, harness.Script(harness.Write(dir+"/plain.txt", "as proposed\n"), harness.Write(dir+"/new/typed.txt", "proposed\n")))
			diff := editor.AwaitDiff()
			expectEqual(t, "the proposal", diff.Text, "as proposed\n")
			diff.Accept(diff.Text)
			editor.AwaitDiff().Accept("proposed\ntyped\n")
			m.AwaitTurns(id, 1)
			expectEqual(t, "the accepted file", m.ReadFile(dir, "plain.txt"), "as proposed\n")
			expectEqual(t, "the edited file", m.ReadFile(dir, "new/typed.txt"), "proposed\ntyped\n")
			harness.Contains(t, m.Model.Last().Messages, "Their version is on disk now", "+typed")
		})
	}
}
