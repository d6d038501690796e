package agents

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/trial"
	"rcd/internal/protocol"
)

type input = map[string]any

// features holds what is checked of a session whose agent declares a capability, in order.
var features = []struct {
	capability protocol.Capability
	check      func(*trial.Session)
}{
	{protocol.CanTitle, getsATitle},
	{protocol.CanReportCost, reportsCost},
	{protocol.CanSeeImages, seesAnImage},
	{protocol.CanListCommands, runsACommand},
	{protocol.CanListTasks, listsTasks},
	{protocol.CanDelegate, delegates},
	{protocol.CanSetMode, changesMode},
	{protocol.CanQuestion, asksAQuestion},
	{protocol.CanPlan, proposesAPlan},
	{protocol.CanSetModel, changesModel},
	{protocol.CanWithdrawRule, withdrawsARule},
	{protocol.CanHandOff, handsOff},
}

// TestAgentsDoWhatTheyDeclare leaves out Claude Code, whose features the tests of session control drive.
func TestAgentsDoWhatTheyDeclare(t *testing.T) {
	trial.ForAgentsInFull(t, trial.OtherAgents, func(a *trial.Session) {
		switch a.Agent {
		case harness.Codex:
			a.AddSettings("tools.update_plan.enabled = true")
		case harness.Qwen:
			a.AddSettings(`"tools": {"todoWrite": {"enabled": true}}`)
		}
		a.Begin()
		unchecked := a.Session(a.ID).Capabilities
		for _, feature := range features {
			if i := slices.Index(unchecked, feature.capability); i >= 0 {
				a.T.Log("checking", feature.capability)
				feature.check(a)
				unchecked = slices.Delete(unchecked, i, i+1)
			}
		}
		for _, capability := range unchecked {
			// These have tests of their own.
			if !slices.Contains([]protocol.Capability{
				protocol.CanAllowAlways, protocol.CanImport, protocol.CanLogIn, protocol.CanSandbox,
			}, capability) {
				a.T.Errorf("nothing checks the capability %s", capability)
			}
		}
		a.ExpectAllUnderstood()
	})
}

func getsATitle(a *trial.Session) {
	a.Send(a.ID, "name this")
	a.End(protocol.TurnDone)
	a.AwaitSession(a.ID, "the model's title", func(s protocol.Session) bool { return s.Title == harness.SideAnswer })
}

func reportsCost(a *trial.Session) {
	const each = (harness.ReplyInputTokens*1 + harness.ReplyOutputTokens*5) / 1e6 // at the prices in its settings
	a.Run("stop", a.ID)
	a.Send(a.ID, "what does this cost?")
	usage := a.End(protocol.TurnDone).Of(protocol.KindTurnEnd)[0].Turn.Usage
	if usage == nil || usage.CostUSD == nil || *usage.CostUSD < 0.99*each || *usage.CostUSD > 1.01*each {
		a.T.Errorf("a turn after a resume used %+v, want a cost of %v", usage, each)
	}
}

func seesAnImage(a *trial.Session) {
	sendPicture(a)
	harness.Contains(a.T, a.Heard(), "image/png", "iVBORw0KGgo")
}

func offer(a *trial.Session) protocol.Offer {
	return harness.Call(a.Machine, protocol.GetOffer, protocol.SessionArgs{Session: a.ID})
}

func runsACommand(a *trial.Session) {
	name := map[string]string{harness.Gemini: "about", harness.Qwen: "status", harness.Opencode: "init"}[a.Agent]
	harness.Eventually(a.T, "the agent to list /"+name, func() bool {
		return slices.ContainsFunc(offer(a).Commands, func(c protocol.Choice) bool { return c.ID == name })
	})
	a.Send(a.ID, "/"+name)
	answer := a.End(protocol.TurnDone).Text(protocol.KindText)
	// opencode expands a slash command into a prompt for the model.
	if a.Agent == harness.Opencode {
		harness.Contains(a.T, a.Heard(), "AGENTS.md")
	} else {
		harness.Contains(a.T, answer, pinned[a.Agent])
	}
}

func listsTasks(a *trial.Session) {
	a.Play(map[string]harness.Step{
		harness.Codex: harness.Tool("update_plan", input{
			"plan": []input{{"step": "Sweep", "status": "in_progress"}},
		}),
		harness.Qwen: harness.Tool("todo_write", input{
			"todos": []input{{"id": "1", "content": "Sweep", "status": "in_progress"}},
		}),
		harness.Opencode: harness.Tool("todowrite", input{
			"todos": []input{{"content": "Sweep", "status": "in_progress", "priority": "high"}},
		}),
	}[a.Agent])
	lists := a.End(protocol.TurnDone).Of(protocol.KindTasks)
	if len(lists) != 1 || !slices.Equal(lists[0].Tasks, []protocol.Task{{Text: "Sweep", Status: protocol.TaskActive}}) {
		a.T.Errorf("task lists = %+v", lists)
	}
}

func delegates(a *trial.Session) {
	job := harness.Script(harness.Bash("touch delegated"), harness.Say("The helper "), harness.Say("is done."))
	if a.Agent == harness.Codex {
		a.Play(spawnAgent("helper", job), harness.Tool("collaboration.wait_agent", input{}))
	} else {
		a.Play(harness.Tool("agent", input{
			"description": "Help", "subagent_type": "general-purpose", "run_in_background": false, "prompt": job,
		}))
		delegation := a.Asked()
		harness.Contains(a.T, delegation.Warning, "edit files without asking")
		a.Run("approve", delegation.ID)
	}
	request := a.Asked()
	expect.Equal(a.T, "the sub-agent's command", request.Detail.Body.Text, "touch delegated")
	a.Run("approve", request.ID)
	a.AwaitText(a.ID, protocol.KindText, "The helper is done.")
	items := a.End(protocol.TurnDone)
	var nested []protocol.ItemKind
	for _, item := range items {
		if item.Parent == items.Of(protocol.KindTool)[0].ID {
			nested = append(nested, item.Kind)
		}
	}
	if !slices.Equal(nested, []protocol.ItemKind{protocol.KindTool, protocol.KindApproval, protocol.KindText}) ||
		!harness.Exists(a.WorkDir, "delegated") {
		a.T.Errorf("under the parent call are %v, want the sub-agent's call, request and answer", nested)
	}
}

func set(a *trial.Session, model, mode string) {
	a.T.Helper()
	harness.Call(a.Machine, protocol.Set, protocol.SetArgs{Session: a.ID, Model: model, PermissionMode: mode})
}

func changesMode(a *trial.Session) {
	asking := a.Session(a.ID).PermissionMode
	if a.Agent == harness.Gemini || a.Agent == harness.Qwen {
		_, err := harness.TryCall(a.Machine, protocol.Set, protocol.SetArgs{Session: a.ID, PermissionMode: "yolo"})
		expect.Code(a.T, err, protocol.CodeForbidden)
	}
	set(a, "", "plan")
	expect.Equal(a.T, "mode", a.Session(a.ID).PermissionMode, "plan")
	if a.Agent == harness.Codex { // its plan mode is an instruction to the model
		a.Send(a.ID, "think first")
		a.End(protocol.TurnDone)
		harness.Contains(a.T, a.Heard(), "Plan Mode")
	} else {
		a.Play(harness.Write(a.WorkDir+"/early.txt", "x"))
		expect.Equal(a.T, "text", a.End(protocol.TurnDone).Text(protocol.KindText), "OK.")
		expect.NoFile(a.T, a.WorkDir, "early.txt")
	}
	set(a, "", asking)
}

func asksAQuestion(a *trial.Session) {
	question := input{"id": "colour", "header": "Colour", "question": "Which colour?",
		"multiSelect": false, "options": []input{
			{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cold"},
		}}
	tool := "request_user_input"
	if a.Agent == harness.Qwen {
		tool = "ask_user_question"
		delete(question, "id")
	} else {
		delete(question, "multiSelect")
	}
	// Codex has this tool only in plan mode.
	set(a, "", "plan")
	a.Play(harness.Tool(tool, input{"questions": []input{question}}))
	request := a.Asked()
	if request.Kind != protocol.AskQuestion || request.Questions[0].Text != "Which colour?" ||
		request.Questions[0].Options[1].Label != "Blue" {
		a.T.Fatalf("the request is %+v", request)
	}
	a.Decide(request, protocol.Reply, []string{"Ultramarine"})
	a.End(protocol.TurnDone)
	harness.Contains(a.T, a.Heard(), "Ultramarine")
}

func proposesAPlan(a *trial.Session) {
	propose := harness.Tool("exit_plan_mode", input{"plan": "# Sweep the floor"})
	if a.Agent == harness.Codex {
		propose = harness.Say("<proposed_plan>\n# Sweep the floor\n</proposed_plan>")
	}
	set(a, "", "plan")
	a.Play(propose)
	a.Run("deny", a.Asked().ID, "--reason", "mop it too")
	a.End(protocol.TurnDone)
	harness.Contains(a.T, a.Heard(), "mop it too")
	expect.Equal(a.T, "mode after a refusal", a.Session(a.ID).PermissionMode, "plan")

	a.Play(propose)
	a.Asked()
	a.Run("interrupt", a.ID)
	a.End(protocol.TurnInterrupted)

	a.Play(propose)
	request := a.Asked()
	expect.Equal(a.T, "kind", request.Kind, protocol.AskPlan)
	harness.Contains(a.T, request.Detail.Body.Text, "# Sweep the floor")
	a.Decide(request, protocol.Allow)
	a.End(protocol.TurnDone)
	harness.Contains(a.T, a.Heard(),
		map[string]string{harness.Codex: "Implement the plan.", harness.Qwen: "User approved"}[a.Agent])
	expect.Equal(a.T, "mode after approval", a.Session(a.ID).PermissionMode, "default")
}

func changesModel(a *trial.Session) {
	settings := a.ReadFile(a.Settings(a.Agent))
	name := "m2"
	for _, model := range offer(a).Models {
		if strings.Contains(model.ID, "m2") {
			name = model.ID
		}
	}
	set(a, name, "")
	// The second round runs in a resumed agent.
	for range 2 {
		a.Send(a.ID, "which model?")
		a.End(protocol.TurnDone)
		expect.Equal(a.T, "model", a.Model.Last().Model, "m2")
		expect.Equal(a.T, "the model shown", a.Session(a.ID).Model, name)
		a.Run("stop", a.ID)
	}
	expect.Equal(a.T, "the user's own settings", a.ReadFile(a.Settings(a.Agent)), settings)
}

func withdrawsARule(a *trial.Session) {
	a.Play(harness.Bash(trial.Repeatable))
	request := a.Asked()
	a.Decide(request, protocol.AllowAlways)
	a.End(protocol.TurnDone)
	harness.Call(a.Machine, protocol.WithdrawRule, protocol.RuleArgs{Rule: request.ID})
	a.Play(harness.Bash(trial.Repeatable))
	a.Run("deny", a.Asked().ID)
	a.End(protocol.TurnDone)
	expect.Equal(a.T, "runs", a.Git(a.WorkDir, "config", "--get-all", "rcd.ran"), "again")
}

// unattended turns a command for an agent's terminal program into one that takes a single prompt and ends.
func unattended(a *trial.Session, args []string, prompt string) []string {
	switch a.Agent {
	case harness.Codex:
		return slices.Concat([]string{"exec"}, args, []string{prompt})
	case harness.Opencode:
		return slices.Concat([]string{"run"}, args, []string{prompt})
	case harness.Gemini:
		return append(args, "--skip-trust", "--prompt", prompt)
	}
	return append(args, "--prompt", prompt)
}

func inTerminal(a *trial.Session, dir string, args []string, prompt string) {
	a.T.Helper()
	terminal := a.Program(a.Agent, unattended(a, args, prompt)...)
	terminal.Dir, terminal.Env = dir, append(terminal.Env, "PWD="+dir)
	result := a.Finish(terminal)
	if result.Code != 0 {
		a.T.Fatalf("%q ended with %+v", terminal.Args, result)
	}
}

func handsOff(a *trial.Session) {
	handoff := harness.Call(a.Machine, protocol.HandOff, protocol.HandOffArgs{Session: a.ID, PID: os.Getpid()})
	inTerminal(a, handoff.Dir, handoff.Command[1:], "typed at the desk")
	harness.Contains(a.T, a.Heard(), "which model?", "typed at the desk")
	a.Send(a.ID, "and back")
	a.End(protocol.TurnDone)
	harness.Contains(a.T, a.Heard(), "typed at the desk", "and back")
}

func TestAgentsImportAConversation(t *testing.T) {
	trial.ForAgentsInFull(t, []string{harness.Codex, harness.Qwen, harness.Opencode}, func(a *trial.Session) {
		prompt := harness.Script(harness.Say("Said at the desk."))
		inTerminal(a, a.Repo, nil, prompt)
		a.Start()
		list := harness.Call(a.Machine, protocol.ListConversations, protocol.ConversationArgs{Dir: a.Repo})
		if len(list.Conversations) != 1 || list.Conversations[0].Agent != a.Agent || !list.Conversations[0].Live {
			a.T.Fatalf("the conversations are %+v, want the one that has just been had", list)
		}
		a.Follow(harness.Call(a.Machine, protocol.NewSession,
			protocol.NewSessionArgs{Dir: a.Repo, Import: list.Conversations[0].ID}).ID)
		past := a.Transcript(a.ID)
		expect.Equal(a.T, "earlier prompts", past.Text(protocol.KindUser), prompt)
		expect.Equal(a.T, "earlier answers", past.Text(protocol.KindText), "Said at the desk.")

		a.Play(harness.Bash("touch made"))
		a.Run("approve", a.Asked().ID)
		a.End(protocol.TurnDone)
		harness.Contains(a.T, a.Heard(), "Said at the desk.")
		expect.Equal(a.T, "new files", a.Git(a.Repo, "ls-files", "--others"), "made")
	})
}

// A row of the table in docs/agents.md begins with a capability's name in the protocol.
var capabilityRow = regexp.MustCompile("(?m)^\\| `(\\w+)` \\|[^|]+((?:\\| (?:yes|no) )+)\\|$")

func TestAgentsSupportWhatTheDocsSay(t *testing.T) {
	m := harness.Started(t, "[agents.other]\nprotocol = \"acp\"\ncommand = [\"other\"]")
	page := m.ReadFile(harness.Root(), "docs/agents.md")
	columns := append(slices.Clone(trial.Agents), "other")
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
		declared := slices.Sorted(slices.Values(listed.Capabilities))
		said := slices.Sorted(slices.Values(documented[listed.Name]))
		if len(declared) == 0 || !slices.Equal(declared, said) {
			t.Errorf("%s declares %v, and the docs say %v", listed.Name, declared, said)
		}
	}
}
