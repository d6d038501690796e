package e2e

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/internal/protocol"
)

type input = map[string]any

// features holds what is checked of a session whose agent declares a capability, in order.
var features = []struct {
	capability protocol.Capability
	check      func(*trial)
}{
	{protocol.CanTitle, (*trial).getsATitle},
	{protocol.CanReportCost, (*trial).reportsCost},
	{protocol.CanSeeImages, (*trial).seesAnImage},
	{protocol.CanListCommands, (*trial).runsACommand},
	{protocol.CanListTasks, (*trial).listsTasks},
	{protocol.CanDelegate, (*trial).delegates},
	{protocol.CanSetMode, (*trial).changesMode},
	{protocol.CanQuestion, (*trial).asksAQuestion},
	{protocol.CanPlan, (*trial).proposesAPlan},
	{protocol.CanSetModel, (*trial).changesModel},
	{protocol.CanWithdrawRule, (*trial).withdrawsARule},
	{protocol.CanHandOff, (*trial).handsOff},
}

// TestAgentsDoWhatTheyDeclare leaves out Claude Code, whose features the tests of session control drive.
func TestAgentsDoWhatTheyDeclare(t *testing.T) {
	forAgentsInFull(t, otherAgents, func(a *trial) {
		switch a.agent {
		case harness.Codex:
			a.addSettings("tools.update_plan.enabled = true")
		case harness.Qwen:
			a.addSettings(`"tools": {"todoWrite": {"enabled": true}}`)
		}
		a.begin()
		unchecked := a.Session(a.id).Capabilities
		for _, feature := range features {
			if i := slices.Index(unchecked, feature.capability); i >= 0 {
				a.T.Log("checking", feature.capability)
				feature.check(a)
				unchecked = slices.Delete(unchecked, i, i+1)
			}
		}
		for _, capability := range unchecked {
			if capability != protocol.CanAllowAlways && capability != protocol.CanImport { // they have tests of their own
				a.T.Errorf("nothing checks the capability %s", capability)
			}
		}
		a.expectAllUnderstood()
	})
}

func (a *trial) getsATitle() {
	a.Send(a.id, "name this")
	a.end(protocol.TurnDone)
	a.AwaitSession(a.id, "the model's title", func(s protocol.Session) bool { return s.Title == harness.SideAnswer })
}

func (a *trial) reportsCost() {
	const each = (harness.ReplyInputTokens*1 + harness.ReplyOutputTokens*5) / 1e6 // at the prices in its settings
	a.Run("stop", a.id)
	a.Send(a.id, "what does this cost?")
	usage := a.end(protocol.TurnDone).Of(protocol.KindTurnEnd)[0].Turn.Usage
	if usage == nil || usage.CostUSD == nil || *usage.CostUSD < 0.99*each || *usage.CostUSD > 1.01*each {
		a.T.Errorf("a turn after a resume used %+v, want a cost of %v", usage, each)
	}
}

func (a *trial) seesAnImage() {
	var picture bytes.Buffer
	harness.Check(a.T, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 32))))
	data := base64.StdEncoding.EncodeToString(picture.Bytes())
	upload := harness.Call(a.Machine, protocol.Upload, protocol.UploadArgs{Name: "shot.png", Size: picture.Len(), Data: data})
	harness.Call(a.Machine, protocol.Send, protocol.SendArgs{Session: a.id, Text: "look", Attachments: []string{upload.ID}})
	a.end(protocol.TurnDone)
	harness.Contains(a.T, a.heard(), "image/png", "iVBORw0KGgo")
}

func (a *trial) offer() protocol.Offer {
	return harness.Call(a.Machine, protocol.GetOffer, protocol.SessionArgs{Session: a.id})
}

func (a *trial) runsACommand() {
	name := map[string]string{harness.Gemini: "about", harness.Qwen: "status", harness.Opencode: "init"}[a.agent]
	harness.Eventually(a.T, "the agent to list /"+name, func() bool {
		return slices.ContainsFunc(a.offer().Commands, func(c protocol.Choice) bool { return c.ID == name })
	})
	a.Send(a.id, "/"+name)
	answer := a.end(protocol.TurnDone).Text(protocol.KindText)
	if a.agent == harness.Opencode { // its commands are prompts
		harness.Contains(a.T, a.heard(), "AGENTS.md")
	} else {
		harness.Contains(a.T, answer, pinned[a.agent])
	}
}

func (a *trial) listsTasks() {
	a.play(map[string]harness.Step{
		harness.Codex:    harness.Tool("update_plan", input{"plan": []input{{"step": "Sweep", "status": "in_progress"}}}),
		harness.Qwen:     harness.Tool("todo_write", input{"todos": []input{{"id": "1", "content": "Sweep", "status": "in_progress"}}}),
		harness.Opencode: harness.Tool("todowrite", input{"todos": []input{{"content": "Sweep", "status": "in_progress", "priority": "high"}}}),
	}[a.agent])
	lists := a.end(protocol.TurnDone).Of(protocol.KindTasks)
	if len(lists) != 1 || !slices.Equal(lists[0].Tasks, []protocol.Task{{Text: "Sweep", Status: protocol.TaskActive}}) {
		a.T.Errorf("task lists = %+v", lists)
	}
}

func (a *trial) delegates() {
	job := harness.Script(harness.Bash("touch delegated"), harness.Say("The helper "), harness.Say("is done."))
	if a.agent == harness.Codex {
		a.play(harness.Tool("multi_agent_v1.spawn_agent", input{"message": job}), harness.Hold("delegated"))
	} else {
		a.play(harness.Tool("agent", input{"description": "Help", "subagent_type": "general-purpose", "run_in_background": false, "prompt": job}))
		a.Run("approve", a.asked().ID)
	}
	request := a.asked()
	expectEqual(a.T, "the sub-agent's command", request.Detail.Body.Text, "touch delegated")
	a.Run("approve", request.ID)
	a.AwaitText(a.id, protocol.KindText, "The helper is done.")
	a.Model.Release("delegated")
	items := a.end(protocol.TurnDone)
	var nested []protocol.ItemKind
	for _, item := range items {
		if item.Parent == items.Of(protocol.KindTool)[0].ID {
			nested = append(nested, item.Kind)
		}
	}
	if !slices.Equal(nested, []protocol.ItemKind{protocol.KindTool, protocol.KindApproval, protocol.KindText}) || !harness.Exists(a.dir, "delegated") {
		a.T.Errorf("under the parent call are %v, want the sub-agent's call, request and answer", nested)
	}
}

func (a *trial) set(model, mode string) {
	a.T.Helper()
	harness.Call(a.Machine, protocol.Set, protocol.SetArgs{Session: a.id, Model: model, PermissionMode: mode})
}

func (a *trial) changesMode() {
	asking := a.Session(a.id).PermissionMode
	if a.agent == harness.Gemini || a.agent == harness.Qwen {
		_, err := harness.TryCall(a.Machine, protocol.Set, protocol.SetArgs{Session: a.id, PermissionMode: "yolo"})
		expectCode(a.T, err, protocol.CodeForbidden)
	}
	a.set("", "plan")
	expectEqual(a.T, "mode", a.Session(a.id).PermissionMode, "plan")
	if a.agent == harness.Codex { // its plan mode is an instruction to the model
		a.Send(a.id, "think first")
		a.end(protocol.TurnDone)
		harness.Contains(a.T, a.heard(), "Plan Mode")
	} else {
		a.play(harness.Write(a.dir+"/early.txt", "x"))
		expectEqual(a.T, "text", a.end(protocol.TurnDone).Text(protocol.KindText), "OK.")
		expectNoFile(a.T, a.dir, "early.txt")
	}
	a.set("", asking)
}

func (a *trial) asksAQuestion() {
	question := input{"id": "colour", "header": "Colour", "question": "Which colour?", "multiSelect": false, "options": []input{
		{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cold"},
	}}
	tool := "request_user_input"
	if a.agent == harness.Qwen {
		tool = "ask_user_question"
		delete(question, "id")
	} else {
		delete(question, "multiSelect")
	}
	a.set("", "plan") // Codex asks only there
	a.play(harness.Tool(tool, input{"questions": []input{question}}))
	request := a.asked()
	if request.Kind != protocol.AskQuestion || request.Questions[0].Text != "Which colour?" || request.Questions[0].Options[1].Label != "Blue" {
		a.T.Fatalf("the request is %+v", request)
	}
	a.decide(request, protocol.Reply, []string{"Ultramarine"})
	a.end(protocol.TurnDone)
	harness.Contains(a.T, a.heard(), "Ultramarine")
}

func (a *trial) proposesAPlan() {
	propose := harness.Tool("exit_plan_mode", input{"plan": "# Sweep the floor"})
	if a.agent == harness.Codex {
		propose = harness.Say("<proposed_plan>\n# Sweep the floor\n</proposed_plan>")
	}
	a.set("", "plan")
	a.play(propose)
	a.Run("deny", a.asked().ID, "--reason", "mop it too")
	a.end(protocol.TurnDone)
	harness.Contains(a.T, a.heard(), "mop it too")
	expectEqual(a.T, "mode after a refusal", a.Session(a.id).PermissionMode, "plan")

	a.play(propose)
	a.asked()
	a.Run("interrupt", a.id)
	a.end(protocol.TurnInterrupted)

	a.play(propose)
	request := a.asked()
	expectEqual(a.T, "kind", request.Kind, protocol.AskPlan)
	harness.Contains(a.T, request.Detail.Body.Text, "# Sweep the floor")
	a.decide(request, protocol.Allow)
	a.end(protocol.TurnDone)
	harness.Contains(a.T, a.heard(), map[string]string{harness.Codex: "Implement the plan.", harness.Qwen: "User approved"}[a.agent])
	expectEqual(a.T, "mode after approval", a.Session(a.id).PermissionMode, "default")
}

func (a *trial) changesModel() {
	settings := a.ReadFile(a.Settings(a.agent))
	name := "m2"
	for _, model := range a.offer().Models {
		if strings.Contains(model.ID, "m2") {
			name = model.ID
		}
	}
	a.set(name, "")
	for range 2 { // the second is a resume
		a.Send(a.id, "which model?")
		a.end(protocol.TurnDone)
		expectEqual(a.T, "model", a.Model.Last().Model, "m2")
		expectEqual(a.T, "the model shown", a.Session(a.id).Model, name)
		a.Run("stop", a.id)
	}
	expectEqual(a.T, "the user's own settings", a.ReadFile(a.Settings(a.agent)), settings)
}

func (a *trial) withdrawsARule() {
	a.play(harness.Bash(repeatable))
	request := a.asked()
	a.decide(request, protocol.AllowAlways)
	a.end(protocol.TurnDone)
	harness.Call(a.Machine, protocol.WithdrawRule, protocol.RuleArgs{Rule: request.ID})
	a.play(harness.Bash(repeatable))
	a.Run("deny", a.asked().ID)
	a.end(protocol.TurnDone)
	expectEqual(a.T, "runs", a.Git(a.dir, "config", "--get-all", "rcd.ran"), "again")
}

// unattended turns a command for an agent's terminal program into one that takes a single prompt and ends.
func (a *trial) unattended(args []string, prompt string) []string {
	switch a.agent {
	case harness.Codex:
		return slices.Concat([]string{"exec"}, args, []string{prompt})
	case harness.Opencode:
		return slices.Concat([]string{"run"}, args, []string{prompt})
	case harness.Gemini:
		return append(args, "--skip-trust", "--prompt", prompt)
	}
	return append(args, "--prompt", prompt)
}

func (a *trial) inTerminal(dir string, args []string, prompt string) {
	a.T.Helper()
	terminal := a.Program(a.agent, a.unattended(args, prompt)...)
	terminal.Dir, terminal.Env = dir, append(terminal.Env, "PWD="+dir)
	if result := a.Finish(terminal); result.Code != 0 {
		a.T.Fatalf("%q ended with %+v", terminal.Args, result)
	}
}

func (a *trial) handsOff() {
	handoff := harness.Call(a.Machine, protocol.HandOff, protocol.HandOffArgs{Session: a.id, PID: os.Getpid()})
	a.inTerminal(handoff.Dir, handoff.Command[1:], "typed at the desk")
	harness.Contains(a.T, a.heard(), "which model?", "typed at the desk")
	a.Send(a.id, "and back")
	a.end(protocol.TurnDone)
	harness.Contains(a.T, a.heard(), "typed at the desk", "and back")
}

func TestAgentsImportAConversation(t *testing.T) {
	forAgentsInFull(t, []string{harness.Codex, harness.Qwen, harness.Opencode}, func(a *trial) {
		prompt := harness.Script(harness.Say("Said at the desk."))
		a.inTerminal(a.Repo, nil, prompt)
		a.Start()
		list := harness.Call(a.Machine, protocol.ListConversations, protocol.ConversationArgs{Dir: a.Repo})
		if len(list.Conversations) != 1 || list.Conversations[0].Agent != a.agent || !list.Conversations[0].Live {
			a.T.Fatalf("the conversations are %+v, want the one that has just been had", list)
		}
		a.follow(harness.Call(a.Machine, protocol.NewSession, protocol.NewSessionArgs{Dir: a.Repo, Import: list.Conversations[0].ID}).ID)
		past := a.Transcript(a.id)
		expectEqual(a.T, "earlier prompts", past.Text(protocol.KindUser), prompt)
		expectEqual(a.T, "earlier answers", past.Text(protocol.KindText), "Said at the desk.")

		a.play(harness.Bash("touch made"))
		a.Run("approve", a.asked().ID)
		a.end(protocol.TurnDone)
		harness.Contains(a.T, a.heard(), "Said at the desk.")
		expectEqual(a.T, "new files", a.Git(a.Repo, "ls-files", "--others"), "made")
	})
}

// A row of the table in docs/agents.md begins with a capability's name in the protocol.
var capabilityRow = regexp.MustCompile("(?m)^\\| `(\\w+)` \\|[^|]+((?:\\| (?:yes|no) )+)\\|$")

func TestAgentsSupportWhatTheDocsSay(t *testing.T) {
	m := startedMachine(t, "[agents.other]\nprotocol = \"acp\"\ncommand = [\"other\"]")
	page := m.ReadFile(harness.Root(), "docs/agents.md")
	columns := append(slices.Clone(realAgents), "other")
	harness.Contains(t, page, "| "+strings.Join(columns, " | ")+" |")
	documented := map[string][]protocol.Capability{}
	for _, row := range capabilityRow.FindAllStringSubmatch(page, -1) {
		for i, cell := range strings.Fields(strings.ReplaceAll(row[2], "|", "")) {
			if cell == "yes" {
				documented[columns[i]] = append(documented[columns[i]], protocol.Capability(row[1]))
			}
		}
	}
	for _, listed := range m.Status().Agents {
		if listed.Name == harness.Fake || listed.Name == harness.Demo {
			continue
		}
		declared, said := slices.Sorted(slices.Values(listed.Capabilities)), slices.Sorted(slices.Values(documented[listed.Name]))
		if len(declared) == 0 || !slices.Equal(declared, said) {
			t.Errorf("%s declares %v, and the docs say %v", listed.Name, declared, said)
		}
	}
}
