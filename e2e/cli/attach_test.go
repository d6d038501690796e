package cli

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
)

var attachCodes = regexp.MustCompile(`\? code (\w+), for`)

// attachCode waits for the nth request to be shown, and returns its code.
func attachCode(w *tmux.Window, n int) string {
	var shown [][]string
	w.Until(fmt.Sprint("request ", n), func(string) bool {
		shown = attachCodes.FindAllStringSubmatch(w.Scrollback(), -1)
		return len(shown) >= n
	})
	return shown[n-1][1]
}

func TestAttachPromptsAndAnswers(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	id := m.NewSession(harness.Fake,
		harness.Script(harness.Stderr("a warning"), harness.Say("earlier answer"), harness.Bash("echo first")))
	m.Run("approve", m.AwaitApproval(id).ID)
	m.AwaitTurns(id, 1)
	session := m.Session(id)

	w := tmux.Open(m, 100, 50, "rcd", "attach", session.Slug)
	w.Await(session.Dir, session.Branch, "recent", session.Activities[0].Text, "earlier answer", "→ first", "[idle]")
	w.Enter(harness.Script(harness.Say("half a "), harness.Hold("rest"), harness.Say("sentence"),
		harness.Bash("touch allowed"), harness.Bash("touch denied"), harness.Bash("touch original")))
	w.Await("half a")
	w.Type("typed 世界")
	m.Model.Release("rest")
	w.Await("half a sentence", "│ touch allowed", "› typed 世界")
	w.Press("C-u")
	w.Enter("/allow " + attachCode(w, 1))
	w.Enter("/deny " + attachCode(w, 2) + " not that one")
	w.Enter("/edit " + attachCode(w, 3))
	w.Await(`{"command":"touch original"}`)
	w.Enter("/edit " + attachCode(w, 3) + ` {"command":"touch edited"}`)
	m.AwaitTurns(id, 2)
	for name, want := range map[string]bool{"allowed": true, "denied": false, "original": false, "edited": true} {
		if harness.Exists(session.Dir, name) != want {
			t.Errorf("file %s exists: %v", name, !want)
		}
	}
	harness.Contains(t, m.FakeInput(), "not that one")

	w.Paste("two\nlines")
	w.Enter("")
	m.AwaitText(id, protocol.KindUser, "two\nlines")
	w.Enter("/stderr")
	w.Await("│ a warning")
	w.Enter(harness.Script(harness.Hold("forever")))
	m.Model.AwaitHold("forever")
	w.Enter("/interrupt")
	w.Await("turn interrupted")
	w.Press("C-c")
	w.Await("[exit 0]")
	if after := m.Session(id); after.PID != session.PID {
		t.Errorf("leaving changed the agent from pid %d to %d", session.PID, after.PID)
	}
}

func TestANewUserIsLedThroughTheDemoInASmallWindow(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start("--agent", harness.Demo)
	tmux.Open(m, 80, 24, "rcd", "new", "greet").Await("with: rcd attach", "[exit 0]")
	waiting := tmux.Open(m, 80, 24, "rcd", "wait", "greet")
	waiting.Await("waiting for an answer", "rcd attach")

	w := tmux.Open(m, 80, 24, "rcd", "attach", "greet")
	code := attachCode(w, 1)
	w.Type("/allow ")
	w.Resize(40, 12)
	w.Type(code)
	w.Await("› /allow " + code)
	w.Resize(80, 24)
	w.Enter("")
	w.Await("turn done", "[idle]")
	waiting.Await("[exit 0]")
	all := w.Scrollback()
	if strings.Contains(all, "[waiting]") || !harness.Exists(m.Session("greet").Dir, "rcd-demo.md") {
		t.Errorf("resizing left an old input line, or the file was not written:\n%s", all)
	}
}

func TestTypingAheadAnswersNoApproval(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	id := m.NewSession(harness.Fake, harness.Script(harness.Bash("touch first"), harness.Bash("touch second")))
	first := m.AwaitApproval(id)
	w := tmux.Open(m, 100, 50, "rcd", "attach", id)
	stale := attachCode(w, 1)
	w.Type("/allow " + stale)
	m.Run("deny", first.ID) // the phone was quicker, and another request takes its place
	attachCode(w, 2)
	for _, line := range []string{"", "", "y", "Yes", "yes, and more", "/allow", "/allow y", "/alow " + stale} {
		w.Enter(line)
	}
	w.Await("/alow is not a command", "does not name one open request", `"y" was not sent`, "still needs an answer")
	if s := m.Session(id); len(s.Approvals) != 1 || len(s.Queue) != 1 || harness.Exists(s.Dir, "second") {
		t.Errorf("open approvals: %d, queued prompts: %d; want 1 and 1", len(s.Approvals), len(s.Queue))
	}
}

func TestReadOnlyAttachSendsNothing(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	id := m.NewSession(harness.Fake,
		harness.Script(harness.Bash("touch made"), harness.Stderr("last words"), harness.Exit(3)))
	approval := m.AwaitApproval(id)
	w := tmux.Open(m, 100, 50, "rcd", "attach", "--read-only", id)
	w.Await("│ touch made", "[waiting, read-only]")
	w.Enter("a prompt")
	w.Enter("/allow " + approval.ID)
	w.Until("two refusals", func(screen string) bool { return strings.Count(screen, "view is read-only") == 2 })
	if s := m.Session(id); len(s.Approvals) != 1 || len(s.Queue) != 0 {
		t.Errorf("open approvals: %d, queued prompts: %d", len(s.Approvals), len(s.Queue))
	}
	m.Run("deny", approval.ID)
	w.Await("[denied by", "ended unexpectedly", "last words", "[failed, read-only]")
	m.Send(id, "go on")
	w.Await("OK.")
	m.Run("stop", id)
	screen := w.Await("Stopped.", "[stopped, read-only]")
	if strings.Count(screen, "last words") != 1 || strings.Count(screen, "resumes") != 1 {
		t.Errorf("the failure or the stop is not told once:\n%s", screen)
	}
	w.Press("C-d")
	w.Await("[exit 0]")
}

func TestAttachSurvivesACrashWithEverythingOnce(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	id := m.NewSession(harness.Fake,
		harness.Script(harness.Say("before\n"), harness.Hold("crash"), harness.Say("during\n"), harness.Bash("true")))
	w := tmux.Open(m, 100, 50, "rcd", "attach", id)
	w.Await("before")
	m.Kill()
	w.Await("not answering", "[offline]")
	w.Enter("typed while away")
	w.Await("1 waiting to be sent")
	m.Model.Release("crash")
	m.Start()
	code := attachCode(w, 1)
	m.Run("restart")
	w.Enter("/allow " + code)
	transcript := m.AwaitTurns(id, 2)
	w.Await("OK.")
	for _, text := range []string{"  before", "  during", "wants approval", "typed while away"} {
		if n := strings.Count(w.Scrollback(), text); n != 1 {
			t.Errorf("%q is shown %d times:\n%s", text, n, w.Scrollback())
		}
	}
	if prompts := transcript.Of(protocol.KindUser); len(prompts) != 2 {
		t.Errorf("the session got %d prompts, want 2", len(prompts))
	}
}

func TestPipedAttachRunsItsInputToTheEnd(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	id := m.NewSession(harness.Fake, "")
	pipe := func(input string) harness.Result {
		cmd := m.Command("attach", id)
		cmd.Stdin = strings.NewReader(input)
		return m.Finish(cmd)
	}
	result := pipe("\ufeff//compact\r\n\r\n/etc/hosts\r\n" +
		harness.Script(harness.Say("red \x1b[31m \x1b]52;c;eA==\a \u009b end")))
	harness.Contains(t, result.Stdout, `red \x1b[31m \x1b]52;c;eA==\x07 \x9b end`)
	if result.Code != 0 || strings.ContainsAny(result.Stdout, "\x1b\a\u009b") ||
		strings.Count(result.Stdout, "- turn done") != 3 {
		t.Errorf("exit %d with:\n%q", result.Code, result.Stdout)
	}
	prompts := m.Transcript(id).Text(protocol.KindUser)
	if !strings.HasPrefix(prompts, "/compact\n/etc/hosts\nscript:") {
		t.Errorf("the prompts were %q", prompts)
	}
	result = pipe("/allow nothing\n/exit\nnever sent\n")
	if result.Code == 0 || strings.Contains(result.Stdout, "never sent") ||
		!strings.Contains(result.Stderr, "does not name one open request") {
		t.Errorf("a refused line gave %+v", result)
	}
}

func TestLogIsWholeAndInOrder(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	const piece, pieces = "世界 \x1b[1m\u009b word\n", 70_000 // more than a page of history
	command := "seq 20000 # " + strings.Repeat("x", 2*protocol.MaxInline)
	prompt := harness.Script(harness.Think("hmm"),
		harness.Repeat(pieces/1000, strings.Repeat(piece, 1000)), harness.Bash(command))
	id := m.NewSession(harness.Fake, prompt)
	m.Run("approve", m.AwaitApproval(id).ID)
	m.AwaitTurns(id, 1)
	asking := m.NewSession(harness.Fake,
		harness.Script(harness.Together(harness.Write("a.txt", "a new line\n"),
			harness.Bash("true\necho second line"))))
	m.AwaitSession(asking, "two requests", func(s protocol.Session) bool { return len(s.Approvals) == 2 })
	if text := m.Run("log", asking); strings.Count(text, "│ +a new line") != 1 ||
		strings.Count(text, "│ echo second line") != 1 {
		t.Errorf("what is asked about is not shown once:\n%s", text)
	}

	var items harness.Transcript
	output := m.Run("log", "--json", id)
	for line := range strings.Lines(output) {
		var item protocol.Item
		harness.Check(t, json.Unmarshal([]byte(line), &item))
		if len(items) > 0 && item.Seq <= items[len(items)-1].Seq {
			t.Errorf("seq %d follows %d", item.Seq, items[len(items)-1].Seq)
		}
		items = append(items, item)
	}
	if texts := items.Of(protocol.KindText); len(texts) != 1 || texts[0].Text != strings.Repeat(piece, pieces) {
		t.Errorf("the answer is in %d items, of %d bytes together", len(texts), len(texts.Text(protocol.KindText)))
	}
	tool, approval := items.Of(protocol.KindTool)[0].Tool, items.Of(protocol.KindApproval)[0].Approval
	if items[0].Text != prompt || tool.Detail.Body.Text != command ||
		!strings.Contains(string(approval.Input), command) || !strings.Contains(tool.Output.Text, "\n20000") {
		t.Error("the prompt, the command or its output is not whole")
	}

	text := m.Run("log", id)
	harness.Contains(t, text, "  ~ hmm", command, "→ 20000", "- turn done")
	if n := strings.Count(text, `世界 \x1b[1m\x9b word`); n != pieces || strings.ContainsAny(text+output, "\x1b\u009b") {
		t.Errorf("the text has %d of %d lines, or a raw control character", n, pieces)
	}
}

func TestAnAgentsLongLineNeverReachesTheLeftEdge(t *testing.T) {
	m := harness.Started(t, "")
	forgery := strings.Repeat("forged ", 30)
	id := m.NewSession(harness.Fake, "")
	w := tmux.Open(m, 60, 50, "rcd", "attach", id)
	w.Await("[idle]")
	m.Send(id, harness.Script(harness.Say(forgery), harness.Hold("rest"), harness.Say(forgery+"\n"+forgery+"\n"),
		harness.Bash("echo "+forgery)))
	w.Await("forged")
	m.Model.Release("rest")
	attachCode(w, 1)
	screen := w.Scrollback()
	unmarked := regexp.MustCompile(`(?m)^\S*(orged|ged|d) *forged|^forged`)
	if strings.Count(screen, "forged") < 4*30 || unmarked.MatchString(screen) ||
		!strings.Contains(screen, "\n  │ forged") {
		t.Errorf("the screen shows:\n%s", screen)
	}
}
