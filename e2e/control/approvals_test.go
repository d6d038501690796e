package control

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

// controlJSON runs rcd, which must print one JSON value.
func controlJSON[T any](m *harness.Machine, args ...string) (value T) {
	m.T.Helper()
	harness.Check(m.T, json.Unmarshal([]byte(m.Run(append(args, "--json")...)), &value))
	return value
}

func TestControlClaudeAlwaysAllowsUntilWithdrawn(t *testing.T) {
	m := harness.NewWithClaude(t)
	m.WriteFile(m.Repo+"/.claude/settings.local.json",
		`{"env": {"MINE": "1"}, "permissions": {"allow": ["Bash(make test)"]}}`)
	m.Start()
	id := m.NewSession(harness.Claude, harness.Script(
		harness.Bash("git config demo.first 1"), harness.Bash("git config demo.second 2"),
		harness.Write("edited", "x")))
	first := m.AwaitApproval(id)
	expect.Equal(t, "rule", first.Rule.Text, "Bash(git config *)")
	harness.Contains(t, m.Try("approve", first.ID, "--always").Stderr, "Bash(git config *)",
		"this project and its worktrees")

	// Claude Code suggests accepting all edits here, which is a mode and no rule.
	edit := m.AwaitApproval(id)
	expect.Equal(t, "next request", edit.Tool, "Write")
	expect.Equal(t, "setting made unasked", m.Git(m.Repo, "config", "demo.second"), "2")
	harness.Contains(t, m.Refused("approve", edit.ID, "--always"), "allow_always")
	m.Run("deny", edit.ID, "--reason", "no files")
	m.AwaitTurns(id, 1)
	expect.Equal(t, "mode", m.Session(id).PermissionMode, "default")
	harness.Contains(t, m.ReadFile(m.Repo, ".claude/settings.local.json"), "Bash(git config *)")

	m.Run("restart")
	harness.Contains(t, m.Run("rules"), first.ID, "Bash(git config *)", "terminal")
	m.Run("rules", "withdraw", first.ID)
	settings := m.ReadFile(m.Repo, ".claude/settings.local.json")
	harness.Contains(t, settings, "MINE", "Bash(make test)")
	if strings.Contains(settings, "git config") {
		t.Errorf("the rule is still in %s", settings)
	}
	expect.Equal(t, "rules", m.Run("rules", "--json"), "[]")
	m.Send(id, harness.Script(harness.Bash("git config demo.third 3")))
	expect.Equal(t, "asked again", m.AwaitApproval(id).Detail.Body.Text, "git config demo.third 3")
	m.Run("interrupt", id)
	harness.Contains(t, m.Run("log", id, "--approvals"),
		"allow_always", "git config demo.first 1 → Bash(git config *)", "deny", "no files", "withdraw_rule", "closed")
}

func TestControlClaudeQuestionsPlansAndSubagents(t *testing.T) {
	m := harness.NewWithClaude(t)
	m.Start()
	question := func(text string, several bool) map[string]any {
		return map[string]any{"question": text, "header": "Choice", "multiSelect": several, "options": []map[string]any{
			{"label": "Oak", "description": "Slow"}, {"label": "Ash", "description": "Quick"},
		}}
	}
	id := m.NewSession(harness.Claude, harness.Script(harness.Tool("AskUserQuestion", map[string]any{
		"questions": []any{question("One?", false), question("Several?", true), question("Other?", false)},
	})))
	asked := m.AwaitApproval(id)
	expect.Equal(t, "kind", asked.Kind, protocol.AskQuestion)
	harness.Contains(t, m.Run("log", id), "Several?", "2. Ash: Quick")
	harness.Contains(t, m.Refused("approve", asked.ID), "rcd answer")
	harness.Contains(t, m.Refused("answer", asked.ID, "1"), "3 questions and 1 answers")
	harness.Contains(t, m.Refused("answer", asked.ID, "1,2", "1", "1"), "takes one answer")
	m.Run("answer", asked.ID, "2", "1, ash", "Birch, if you can")
	m.AwaitTurns(id, 1)
	harness.Contains(t, m.Model.Last().Messages, `One?\"=\"Ash`, `Several?\"=\"Oak, Ash`, "Birch, if you can")

	m.Run("set", id, "--permission-mode", "Plan")
	plan := harness.Tool("ExitPlanMode", map[string]any{"plan": "# Plant the oak"})
	m.Send(id, harness.Script(plan, plan, harness.Write("planted", "oak"), harness.Bash("git config demo.key 1")))
	proposed := m.AwaitApproval(id)
	expect.Equal(t, "kind", proposed.Kind, protocol.AskPlan)
	harness.Contains(t, proposed.Detail.Body.Text, "# Plant the oak")
	// A real model writes its plan to the file that it is told of.
	m.WriteFile(regexp.MustCompile(m.Home+`/.claude/plans/[\w-]+\.md`).FindString(m.Model.Last().Messages),
		"# Dig, then plant")
	m.Run("deny", proposed.ID, "--reason", "dig deeper")
	again := m.AwaitApproval(id)
	harness.Contains(t, again.Detail.Body.Text, "# Dig, then plant")
	harness.Contains(t, m.Model.Last().Messages, "dig deeper")
	m.Run("approve", again.ID, "--accept-edits")
	command := m.AwaitApproval(id)
	expect.Equal(t, "file written unasked", m.ReadFile(command.Dir, "planted"), "oak")
	expect.Equal(t, "mode", m.Session(id).PermissionMode, "acceptEdits")
	m.Run("deny", command.ID)
	m.AwaitTurns(id, 2)

	m.Send(id, harness.Script(harness.Tool("Agent", map[string]any{
		"description": "Water it", "prompt": harness.Script(harness.Say("Fetching water."),
			harness.Bash("git config demo.wet 1"), harness.Hold("dry"), harness.Say("Watered.")),
	})))
	nested := m.AwaitApproval(id)
	harness.Contains(t, nested.Delegate, "Water it")
	m.Run("approve", nested.ID)
	m.AwaitTurns(id, 3)
	harness.Contains(t, m.AwaitState(id, protocol.Idle).Activity, "In the background", "Water it")
	m.Model.Release("dry")
	items := m.AwaitTranscript(id, "the sub-agent's result", func(items harness.Transcript) bool {
		tools := items.Of(protocol.KindTool)
		return tools[len(tools)-2].Tool.Status == protocol.ToolDone
	})
	tools, approvals := items.Of(protocol.KindTool), items.Of(protocol.KindApproval)
	parent := tools[len(tools)-2]
	expect.Equal(t, "parent", parent.Tool.Name, "Agent")
	expect.Equal(t, "the call's parent", tools[len(tools)-1].Parent, parent.ID)
	expect.Equal(t, "the approval's parent", approvals[len(approvals)-1].Parent, parent.ID)
	expect.Equal(t, "the call's end", tools[len(tools)-1].Tool.Status, protocol.ToolDone)
	harness.Contains(t, m.Run("log", id), "  ┆   Fetching water.", "  ┆ * Bash", "  ┆ ? Bash")
}

func TestControlQuestionsOutliveTheTimeoutAndACrash(t *testing.T) {
	m := harness.Started(t, `approval_timeout = "50ms"`)
	id := m.NewSession(harness.Fake, harness.Script(harness.Together(
		harness.Tool("AskUserQuestion", map[string]any{"questions": []any{map[string]any{"question": "Why?"}}}),
		harness.Tool("ExitPlanMode", map[string]any{"plan": "Wait."}),
	)))
	m.AwaitSession(id, "both requests", func(s protocol.Session) bool { return len(s.Approvals) == 2 })
	// Another session's approval expires, which shows that the timeout has passed.
	m.AwaitTurns(m.NewSession(harness.Fake, harness.Script(harness.Bash("touch late"))), 1)
	m.Kill()
	m.Start()
	for _, open := range m.Session(id).Approvals {
		expect.Equal(t, "expires", open.Expires.IsZero(), true)
		if open.Kind == protocol.AskQuestion {
			harness.Contains(t, m.Refused("answer", open.ID, " "), "empty")
			m.Run("answer", open.ID, "Because")
		} else {
			harness.Contains(t, m.Refused("answer", open.ID, "yes"), "not a question", "rcd approve "+open.ID)
			m.Run("approve", open.ID)
		}
	}
	m.AwaitTurns(id, 1)
	harness.Contains(t, m.FakeInput(), `"answers":{"Why?":"Because"}`)
	harness.Contains(t, m.Run("log", "--approvals"), "expired", "touch late → Nobody answered", "reply",
		"Why? → Because", "Approve the plan")
}
