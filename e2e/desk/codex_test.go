package desk

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tmux"
	"rcd/internal/agent"
	"rcd/internal/agent/codex"
	"rcd/internal/base/unixsock"
	"rcd/internal/protocol"
)

var codexProgram = terminalProgram{
	agent: harness.Codex, field: "› ", dialog: "Yes, proceed",
	run: func(command string) harness.Step {
		return harness.Tool("exec_command", map[string]any{
			"cmd": command, "login": false, "sandbox_permissions": "require_escalated", "justification": "A test.",
		})
	},
}

// newCodexDesk has Codex trust the repository, as if a person had agreed to that before.
func newCodexDesk(t *testing.T) *sharedDesk {
	d := newSharedDesk(t, codexProgram)
	settings := d.Settings(harness.Codex)
	d.WriteFile(settings, d.ReadFile(settings)+fmt.Sprintf("projects.%q.trust_level = \"trusted\"\n", d.Repo))
	d.Start()
	return d
}

func (d *sharedDesk) trustFolder() {
	d.T.Helper()
	const choice = "1. Trust and continue"
	d.w.Await(choice)
	harness.Contains(d.T, d.Session(d.id).Desk.Obstacle, "asks something on its screen")
	pressUntilGone(d.w, "Enter", choice)
}

func TestCodexIsSharedByTheDeskAndThePhone(t *testing.T) {
	d := newSharedDesk(t, codexProgram)
	d.Start()
	d.launch("codex", "-m", "m2", "-c", `developer_instructions="My own words."`)
	d.trustFolder()
	expect.Equal(t, "model", d.awaitMode("default").Model, "m2")
	d.promptAndAnswerFromEachSide()
	harness.Contains(t, asked(d.Machine, "two script:"), "My own words.")
	d.answerFromBothSides("three")
	d.expectNoStrangerAtTheSocket()

	d.typePrompt("four", harness.Say("Before"), harness.Hold("away"), harness.Say(" and after."),
		d.run("echo alone >>ran"), harness.Say("Fourth."))
	d.AwaitText(d.id, protocol.KindText, "Before")
	d.w.Close()
	d.Kill()
	d.Model.Release("away")
	d.Start()
	d.AllowNext(d.id)
	d.awaitTurn()
	d.launch("attach", d.id)
	d.w.Await("Fourth.")
	d.interruptFromThePhone("five")
	d.w.Await("interrupted")
	d.w.Press("BTab")
	d.awaitMode("plan")

	items := d.Transcript(d.id)
	expect.Equal(t, "prompts", firstWords(items), "one two three four five")
	expect.Equal(t, "answers", strings.ReplaceAll(items.Text(protocol.KindText), "\nOK.", ""),
		"Asked.\nFirst.\nSecond.\nBefore and after.\nFourth.")
	expect.Equal(t, "calls", len(items.Of(protocol.KindTool)), 4)
	expect.Equal(t, "what ran", d.ReadFile(d.Repo, "ran"), "phone\ndesk\nalone\n")
	expect.Equal(t, "checkpoints", checkpoints(d.Machine, d.id), "one two three four five")
	expectRewindToTheDesksTurn(d.Machine, d.id, "ran")
	expectNoteOfTheRewind(d.Machine, d.id, d.typePrompt)
	d.turns += 2
	d.typeLine("/quit")
	d.resumeWithoutTheDesk("four")
}

func TestSoakCodexIsFollowedFromOneConversationToAnother(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newCodexDesk(t)
	d.handOff()
	d.trustFolder() // which is the worktree
	d.w.Await("On the phone.")
	d.awaitMode("default")
	d.typeLine("/new")
	d.AwaitText(d.id, protocol.KindNotice, "a new conversation")
	d.sendPrompt("fresh", harness.Say("In the new one."))
	d.awaitTurn()
	d.w.Await("In the new one.")
	expect.Without(t, asked(d.Machine, "fresh script:"), "before script:")

	d.typeLine("/resume")
	d.w.Await("Resume a previous session", "before script:")
	d.w.Press("Down")
	d.w.Await("2 / 2")
	d.w.Press("Enter")
	d.AwaitText(d.id, protocol.KindNotice, "another conversation")
	d.sendPrompt("back", harness.Say("In the old one."))
	expect.Equal(t, "prompts", firstWords(d.awaitTurn()), "before fresh back")
	d.w.Await("In the old one.")
	d.typeLine("/quit")
	d.resumeWithoutTheDesk("back", "fresh script:")
}

func TestSoakCodexResumesWithItsPastAndItsFlags(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newCodexDesk(t)
	d.launch("codex", "first "+harness.Script(harness.Say("Once.")))
	d.AwaitTurns(d.id, 1)
	d.awaitMode("default")
	d.typeLine("/quit")
	d.AwaitState(d.id, protocol.Stopped)
	d.Run("rm", d.id)

	prompt := "last " + harness.Script(harness.Say("Again."))
	d.launch("codex", "resume", "--last", "-s", "read-only", "-a", "never", prompt)
	items := d.AwaitTurns(d.id, 1)
	expect.Equal(t, "prompts", firstWords(items), "first last")
	expect.Equal(t, "answers", items.Text(protocol.KindText), "Once.\nAgain.")
	d.awaitMode("never-ask")
	harness.Contains(t, asked(d.Machine, "last script:"), "`sandbox_mode` is `read-only`")
}

func TestSoakCodexTakesItsArgumentsAsItDoesBare(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newCodexDesk(t)
	for args, want := range map[string][]string{
		"login status":     {"API key configured", "[exit 0]"},
		"exec hello":       {"OK.", "[exit 0]"},
		"--sandbox wrong":  {"invalid value 'wrong'", "[exit 2]"},
		"--enable no_such": {"Unknown feature flag", "[exit 1]"},
	} {
		open(d.Machine, append([]string{"codex"}, strings.Fields(args)...)...).Await(want...)
	}

	d.WriteFile(d.Home+"/.codex/mine.config.toml", `model = "m2"`)
	d.launch("codex", "-p", "mine")
	d.w.Await("m2")
	harness.Contains(t, fmt.Sprint(d.Processes()), "--no-daemon -p mine")
	d.Run("stop", d.id)

	added := d.NewRepo("added")
	d.launch("codex", "-a", "never", "--sandbox=workspace-write", "--add-dir", added,
		"first "+harness.Script(d.run("touch escaped"), harness.Say("Not asked.")))
	d.sendPrompt("second")
	items := d.AwaitTurns(d.id, 2)
	expect.Equal(t, "prompts", firstWords(items), "first second")
	harness.Contains(t, d.Refused("send", d.id, "/compact"), "only on its own screen")
	expect.Equal(t, "requests", verdicts(items), "")
	expect.NoFile(t, d.Repo, "escaped")
	harness.Contains(t, asked(d.Machine, "first script:"), added)
	expect.Equal(t, "unguarded", d.awaitMode("never-ask").Unguarded, true)
	d.typeLine("/quit")
	d.AwaitState(d.id, protocol.Stopped)

	d.launch("codex", "--yolo")
	d.awaitMode("full-access")
	d.typeLine("/permissions")
	d.w.Await("1. Ask for approval")
	d.w.Press("1")
	d.awaitMode("default")
	d.typeLine("/new")
	d.AwaitText(d.id, protocol.KindNotice, "a new conversation")
	d.sendPrompt("asks", d.run("touch asked"))
	d.awaitRequest(d.dialog)
}

func TestSoakCodexsPlansAndQuestionsAreAnsweredFromEitherSide(t *testing.T) {
	harness.OnlyInSoak(t)
	const dialog = "Implement this plan?"
	plan := harness.Say("<proposed_plan>\nDo it.\n</proposed_plan>")
	d := newCodexDesk(t)
	d.launch("codex")
	for _, side := range []string{"phone", "desk"} {
		d.awaitMode("default")
		pressUntil(d.w, "BTab", "plan mode", func(string) bool { return d.Session(d.id).PermissionMode == "plan" })
		d.awaitMode("plan")
		d.sendPrompt(side, plan)
		if request := d.awaitRequest(dialog); side == "phone" {
			d.Run("approve", request.ID)
		} else {
			d.w.Press("Enter")
			d.turns++ // the desk's approval is a prompt of its own
		}
		d.awaitTurn()
		d.awaitGone(dialog)
	}
	heard := asked(d.Machine, "desk script:")
	expect.Equal(t, "approvals that the model got", strings.Count(heard, "Implement the plan."), 2)

	d.awaitMode("default")
	d.w.Press("BTab")
	d.awaitMode("plan")
	d.sendPrompt("question", harness.Tool("request_user_input", map[string]any{"questions": []any{map[string]any{
		"id": "q", "header": "H", "question": "Which one?", "options": []any{
			map[string]any{"label": "left", "description": "L"}, map[string]any{"label": "right", "description": "R"},
		},
	}}}))
	d.Run("answer", d.awaitRequest("enter to submit").ID, "right")
	items := d.awaitTurn()
	d.awaitGone("enter to submit")
	expect.Equal(t, "verdicts", verdicts(items), "allowed by rcd, allowed by desk, allowed by rcd")
}

// expectNoStrangerAtTheSocket tries the socket from outside the terminal program, where the agent's commands are too.
func (d *sharedDesk) expectNoStrangerAtTheSocket() {
	d.T.Helper()
	conn, err := unixsock.Dial(filepath.Join(d.HolderFolder(d.id), "desk", d.agent))
	harness.Check(d.T, err)
	defer func() { _ = conn.Close() }()
	harness.Check(d.T, conn.SetDeadline(time.Now().Add(harness.Patience)))
	_, _ = conn.Write([]byte("GET /rpc HTTP/1.1\r\nHost: codex\r\n\r\n")) // the host may have hung up already
	if n, _ := conn.Read(make([]byte, 1)); n > 0 {
		d.T.Error("a stranger was answered")
	}
	harness.Eventually(d.T, "the count", func() bool { return d.Status().Counters["agent_requests_refused"] == 1 })
}

func TestSoakCodexGoesOnAfterItsServerHasDied(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newCodexDesk(t)
	d.launch("codex", "first "+harness.Script(harness.Say("Begun."), harness.Hold("never")))
	d.AwaitText(d.id, protocol.KindText, "Begun.")
	writers := codex.Driver.(agent.Locator).Writers(agent.Place{Env: []string{"HOME=" + d.Home}})
	expect.Equal(t, "app-servers", len(writers), 1)
	writers[0].Signal(syscall.SIGKILL)
	d.awaitTurn()
	d.sendPrompt("second", harness.Say("Back."))
	expect.Outcomes(t, d.awaitTurn(), protocol.TurnCut, protocol.TurnDone)
	d.w.Await("Back.")
}

func TestSoakCodexIsTakenOverUnlessItIsAServer(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newCodexDesk(t)
	bare := tmux.Open(d.Machine, 100, 30, "codex", "--no-daemon", "bare "+harness.Script(harness.Say("Noted.")))
	bare.Await("Noted.", "Worked for")
	listed := harness.RunJSON[[]protocol.Conversation](d.Machine, "import", "--json")
	expect.Equal(t, "conversations", len(listed), 1)
	harness.Contains(t, d.Refused("import", listed[0].ID), "is open in codex (pid ", "--take-over")
	expect.Without(t, bare.Screen(), "[exit")
	d.id = strings.TrimSpace(d.Try("import", "--take-over", listed[0].ID).Stdout)
	bare.Await("[exit")
	d.sendPrompt("taken", harness.Say("Mine."))
	d.awaitTurn()
	harness.Contains(t, asked(d.Machine, "taken script:"), "Noted.")
	d.Run("stop", d.id)
	d.AwaitState(d.id, protocol.Stopped)

	socket := filepath.Join(d.Dir, "server")
	tmux.Open(d.Machine, 100, 30, "codex", "app-server", "--listen", "unix://"+socket)
	harness.Eventually(t, "the server", func() bool { return harness.Exists(socket) })
	prompt := "served " + harness.Script(harness.Say("Served."))
	tmux.Open(d.Machine, 100, 30, "codex", "--remote", "unix://"+socket, prompt).Await("Served.", "Worked for")
	listed = harness.RunJSON[[]protocol.Conversation](d.Machine, "import", "--json")
	expect.Equal(t, "conversations", len(listed), 1)
	harness.Contains(t, d.Refused("import", "--take-over", listed[0].ID), "rcd does not end a server")
}
