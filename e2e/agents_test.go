package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/internal/protocol"
)

var (
	realAgents = []string{harness.Claude, harness.Codex, harness.Gemini, harness.Qwen, harness.Opencode}
)

// noSandbox lets Codex's commands write outside their folder, and see the pids that the tests see.
const noSandbox = `sandbox_mode = "danger-full-access"`

// forAgents runs a test for each agent, on a machine whose daemon it has yet to start.
func forAgents(t *testing.T, names []string, test func(*trial)) {
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := harness.New(t)
			m.Use(name)
			a := &trial{Machine: m, agent: name}
			if name == harness.Codex {
				a.addSettings(noSandbox)
			}
			defer func() {
				if t.Failed() {
					stderr, _ := harness.TryCall(m, protocol.Stderr, protocol.SessionArgs{Session: a.id})
					t.Logf("the agent's standard error:\n%s", strings.Join(stderr.Lines, "\n"))
				}
			}()
			test(a)
		})
	}
}

// forAgentsInFull is forAgents for a test that only Codex takes outside make conformance.
func forAgentsInFull(t *testing.T, names []string, test func(*trial)) {
	if harness.Rounds(0, 1) == 0 {
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name != harness.Codex })
	}
	if len(names) == 0 {
		t.Skip("run: make conformance")
	}
	forAgents(t, names, test)
}

// A trial is one session of a real agent.
type trial struct {
	*harness.Machine
	agent, id, dir string
	turns          int
}

func (a *trial) begin() {
	a.T.Helper()
	a.Start()
	a.follow(a.NewSession(a.agent, ""))
}

func (a *trial) follow(id string) {
	a.T.Helper()
	s := a.AwaitSession(id, "the agent to start", func(s protocol.Session) bool { return s.State != protocol.Starting })
	if s.Failure != nil {
		a.T.Fatalf("the agent failed: %+v", s.Failure)
	}
	a.id, a.dir, a.turns = id, s.Dir, 0
}

func (a *trial) play(steps ...harness.Step) { a.Send(a.id, harness.Script(steps...)) }

// end waits for the turn to end as expected, and returns its items.
func (a *trial) end(want protocol.Outcome) harness.Transcript {
	a.T.Helper()
	a.turns++
	items := a.AwaitTurns(a.id, a.turns)
	ends := items.Of(protocol.KindTurnEnd)
	last := ends[len(ends)-1]
	if last.Turn.Outcome != want || len(ends) != a.turns {
		a.T.Fatalf("turn %d of %d ended as %s, want %s: %s", len(ends), a.turns, last.Turn.Outcome, want, last.Text)
	}
	return slices.DeleteFunc(items, func(item protocol.Item) bool { return len(ends) > 1 && item.Pos <= ends[len(ends)-2].Pos })
}

func (a *trial) asked() protocol.Approval {
	a.T.Helper()
	return a.AwaitApproval(a.id)
}

func (a *trial) decide(approval protocol.Approval, verdict protocol.Verdict, answers ...[]string) {
	a.T.Helper()
	harness.Call(a.Machine, protocol.Decide, protocol.DecideArgs{Approval: approval.ID, Verdict: verdict, Answers: answers})
}

// heard is the conversation as the model last received it.
func (a *trial) heard() string { return a.Model.Last().Messages }

// addSettings adds top-level settings to the user's own: lines of TOML for Codex, and members of a JSON object for the rest.
func (a *trial) addSettings(settings string) {
	a.T.Helper()
	path := a.Settings(a.agent)
	switch {
	case a.agent == harness.Codex:
		a.WriteFile(path, settings+"\n"+a.ReadFile(path))
	case harness.Exists(path):
		a.WriteFile(path, strings.Replace(a.ReadFile(path), "{", "{"+settings+",", 1))
	default:
		a.WriteFile(path, "{"+settings+"}")
	}
}

func (a *trial) expectAllUnderstood() {
	a.T.Helper()
	expectEqual(a.T, "unreadable lines", a.Status().Counters["lines_unreadable"], 0)
	if notices := a.Transcript(a.id).Text(protocol.KindNotice); strings.Contains(notices, "does not understand") {
		a.T.Errorf("the agent made a request that was refused:\n%s", notices)
	}
}

// unasked holds settings with which an agent would act unasked in its own terminal.
var unasked = map[string]string{
	harness.Claude:   `"permissions": {"defaultMode": "acceptEdits"}`,
	harness.Codex:    `approval_policy = "never"`,
	harness.Qwen:     `"tools": {"approvalMode": "yolo"}`,
	harness.Opencode: `"permission": "allow"`,
}

// TestAgentsConform takes one session of each agent through its whole life.
func TestAgentsConform(t *testing.T) {
	forAgents(t, realAgents, func(a *trial) {
		if a.agent == harness.Gemini { // the most that its settings can say
			a.WriteFile(a.Settings(a.agent), strings.Replace(a.ReadFile(a.Settings(a.agent)), `"general": {`, `"general": {"defaultApprovalMode": "auto_edit", `, 1))
		} else {
			a.addSettings(unasked[a.agent])
		}
		a.begin()
		for _, step := range []func(){a.streams, a.asksAndAllows, a.denies, a.allowsAlways, a.outlivesAStall, a.outlivesTheDaemon, a.interrupts, a.stopsAndResumes} {
			if step(); a.T.Failed() {
				return
			}
		}
		a.expectAllUnderstood()
		a.Shutdown()
		expectNoProcess(a.Machine)
	})
}

func (a *trial) streams() {
	a.play(harness.Think("Let me see."), harness.Say("The first half, "), harness.Hold("rest"), harness.Say("and the second."))
	if partial := a.AwaitText(a.id, protocol.KindText, "The first half").Of(protocol.KindText); !partial[0].Streaming {
		a.T.Error("unfinished text is not marked as streaming")
	}
	a.Model.Release("rest")
	items := a.end(protocol.TurnDone)
	expectEqual(a.T, "thinking", strings.TrimSpace(items.Text(protocol.KindThinking)), "Let me see.")
	expectEqual(a.T, "text", items.Text(protocol.KindText), "The first half, and the second.")
	a.expectOneReply(items)
}

func (a *trial) expectOneReply(turn harness.Transcript) {
	a.T.Helper()
	usage := turn.Of(protocol.KindTurnEnd)[0].Turn.Usage
	if usage == nil || usage.InputTokens != harness.ReplyInputTokens || usage.OutputTokens != harness.ReplyOutputTokens {
		a.T.Errorf("a turn of one reply used %+v", usage)
	}
}

func (a *trial) asksAndAllows() {
	a.play(harness.Bash("touch allowed && echo $((6*7))000"), harness.Write(a.dir+"/notes.txt", "a new line\n"), harness.Say("Made."))
	command := a.asked()
	expectEqual(a.T, "command", command.Detail.Body.Text, "touch allowed && echo $((6*7))000")
	expectNoFile(a.T, a.dir, "allowed")
	if a.agent != harness.Claude {
		harness.Contains(a.T, a.Refused("approve", command.ID, "--input", `{"command":"touch edited"}`), "what to run instead")
	}
	a.Run("approve", command.ID)
	edit := a.asked()
	harness.Contains(a.T, edit.Summary, "notes.txt")
	expectEqual(a.T, "an edit's detail", edit.Detail.Kind, protocol.DetailDiff)
	harness.Contains(a.T, edit.Detail.Body.Text, "+a new line")
	expectNoFile(a.T, a.dir, "notes.txt")
	a.Run("approve", edit.ID)

	tools := a.end(protocol.TurnDone).Of(protocol.KindTool)
	expectEqual(a.T, "new files", a.Git(a.dir, "ls-files", "--others"), "allowed\nnotes.txt")
	expectEqual(a.T, "notes.txt", a.ReadFile(a.dir, "notes.txt"), "a new line\n")
	harness.Contains(a.T, a.heard(), "42000")
	if len(tools) != 2 || tools[0].Tool.Status != protocol.ToolDone || tools[1].Tool.Status != protocol.ToolDone {
		encoded, _ := json.Marshal(tools)
		a.T.Fatalf("tool calls = %s, want two that are done", encoded)
	}
	harness.Contains(a.T, tools[0].Text, "Running touch allowed")
	harness.Contains(a.T, tools[0].Tool.Output.Text, "42000")
}

func (a *trial) denies() {
	a.play(harness.Bash("touch denied"))
	a.Run("deny", a.asked().ID, "--reason", "not on a Friday")
	tools := a.end(protocol.TurnDone).Of(protocol.KindTool)
	expectNoFile(a.T, a.dir, "denied")
	harness.Contains(a.T, a.heard(), "not on a Friday")
	expectEqual(a.T, "tool calls", len(tools), 1)
	expectEqual(a.T, "the denied call", tools[0].Tool.Status, protocol.ToolDenied)
}

const repeatable = "git config --add rcd.ran again"

func (a *trial) allowsAlways() {
	mode := a.Session(a.id).PermissionMode
	a.play(harness.Bash(repeatable), harness.Bash(repeatable), harness.Bash("touch other"))
	first := a.asked()
	if first.Rule == nil || !strings.Contains(first.Rule.Text, "git config") || first.Rule.Scope == "" {
		a.T.Fatalf("the rule on offer is %+v", first.Rule)
	}
	a.decide(first, protocol.AllowAlways)
	other := a.asked()
	expectEqual(a.T, "the next request", other.Detail.Body.Text, "touch other")
	a.Run("deny", other.ID)
	a.end(protocol.TurnDone)
	expectEqual(a.T, "runs", a.Git(a.dir, "config", "--get-all", "rcd.ran"), "again\nagain")
	expectEqual(a.T, "mode", a.Session(a.id).PermissionMode, mode)
}

// opencode's own server closes a connection that has idled for a few seconds. On waking from a
// longer stall it would do so just as opencode passes on the verdict through that connection.
func (a *trial) outlivesAStall() {
	if a.agent != harness.Opencode {
		return
	}
	a.play(harness.Bash("touch before-stall"), harness.Bash("echo once >>after-stall"))
	a.Run("approve", a.asked().ID)
	shellIn(a.Machine, a.Repo, fmt.Sprintf("kill -STOP %d; rcd approve %s; sleep 7; kill -CONT %[1]d", a.Session(a.id).PID, a.asked().ID))
	a.end(protocol.TurnDone)
	expectEqual(a.T, "the command's runs", a.ReadFile(a.dir, "after-stall"), "once\n")
}

func (a *trial) outlivesTheDaemon() {
	pid := a.Session(a.id).PID
	a.play(harness.Bash("echo once >>crashed"), harness.Say("Before it, "), harness.Hold("crash"), harness.Say("and after."))
	open := a.asked()
	a.Kill()
	a.Start()
	a.Run("approve", open.ID)
	a.AwaitText(a.id, protocol.KindText, "Before it")
	a.Kill()
	a.Model.Release("crash")
	a.Start()
	expectEqual(a.T, "text", a.end(protocol.TurnDone).Text(protocol.KindText), "Before it, and after.")
	expectEqual(a.T, "the command's runs", a.ReadFile(a.dir, "crashed"), "once\n")
	expectEqual(a.T, "agent pid", a.Session(a.id).PID, pid)
}

func (a *trial) interrupts() {
	pid := a.Session(a.id).PID
	a.play(harness.Say("Begun on this. "), harness.Hold("never"))
	a.AwaitText(a.id, protocol.KindText, "Begun")
	a.Run("interrupt", a.id)
	a.end(protocol.TurnInterrupted)

	a.play(harness.Bash("touch withdrawn"))
	withdrawn := a.asked()
	a.Run("interrupt", a.id)
	a.end(protocol.TurnInterrupted)
	a.Refused("approve", withdrawn.ID)
	expectNoFile(a.T, a.dir, "withdrawn")
	expectEqual(a.T, "agent pid", a.Session(a.id).PID, pid)
}

func (a *trial) stopsAndResumes() {
	pid := a.Session(a.id).PID
	a.WriteFile(a.dir+"/linger.sh", "setsid -f sh -c 'echo $$ >stray; exec sleep 3600' >/dev/null 2>&1\necho $$ >tool\nexec sleep 3600\n")
	a.play(harness.Bash("sh linger.sh"))
	a.Run("approve", a.asked().ID)
	tool, stray := awaitPIDFile(a.Machine, a.dir, "tool"), awaitPIDFile(a.Machine, a.dir, "stray")
	a.Run("stop", a.id)
	expectEnded(a.T, pid, tool, stray)
	before := a.Transcript(a.id)
	a.turns = len(before.Of(protocol.KindTurnEnd))

	a.play(harness.Say("Back again."))
	turn := a.end(protocol.TurnDone)
	harness.Contains(a.T, a.heard(), "The first half, and the second.", "Before it, and after.")
	a.expectOneReply(turn)
	after := a.Transcript(a.id)
	for kind, added := range map[protocol.ItemKind]int{protocol.KindUser: 1, protocol.KindText: 1, protocol.KindThinking: 0, protocol.KindTool: 0} {
		expectEqual(a.T, fmt.Sprintf("%s items added by the resume", kind), len(after.Of(kind))-len(before.Of(kind)), added)
	}
}
