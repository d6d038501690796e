package prepare

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
)

// withStartHook returns a running machine whose Claude Code notes each start in its folder, and tells the model.
func withStartHook(t *testing.T, settings string) *harness.Machine {
	harness.OnlyInSoak(t)
	m := harness.NewWithClaude(t)
	m.UseSandbox()
	m.Configure(settings)
	m.CommitFiles(m.Repo, ".claude/settings.json", `{"hooks": {"SessionStart": [{"hooks": [{"type": "command",
		"command": "echo started | tee -a hooked ~/hooked; echo The hook saw $(git branch --show-current)"}]}]}}`)
	m.Start()
	return m
}

func TestSoakClaudeCodesStartHookWaitsForStartByDefault(t *testing.T) {
	m := withStartHook(t, "")
	p := newTypist(m, harness.Claude)
	p.types(task)
	awaitFile(m, spareReadme)

	// Code may run early for this one. By the time that it has, the first has had longer to do the same.
	clock := newTypist(m, harness.Claude)
	clock.args.Confined = true
	clock.types("The clock")
	awaitFile(m, "*/the-clock/hooked")
	expect.Equal(t, "the hook ran", harness.Exists(m.Home, "hooked"), false)
	expect.Equal(t, "Claude Code ran", harness.Exists(m.Home, ".claude.json"), false)

	m.AwaitTurns(p.starts(task).ID, 1)
	m.AwaitCount("preparations_used", 1)
	expect.Equal(t, "starts", m.ReadFile(m.Home, "hooked"), "started\n")
}

func TestSoakClaudeCodeStartsEarlyWhereItMay(t *testing.T) {
	for name, settings := range map[string]string{"with leave": startEarly, "confined": ""} {
		t.Run(name, func(t *testing.T) {
			m := withStartHook(t, settings)
			p := newTypist(m, harness.Claude)
			p.args.Confined = settings == ""
			prepare := func() {
				p.types(task)
				awaitFile(m, "*/"+slug+"/hooked")
				awaitAgent(m)
			}

			prepare()
			p.leaves()
			m.AwaitCount("preparations_abandoned", 1)
			expectNothing(m)
			own := m.Home + "/.claude/"
			expect.Equal(t, "Claude Code's files", filesUnder(own+"projects", own+"session-env", own+"sessions"), "")
			expect.Equal(t, "the hook left its sandbox", harness.Exists(m.Home, "hooked"), !p.args.Confined)

			prepare()
			expect.Equal(t, "calls of the model", len(m.Model.Requests()), 0)
			s := p.starts(task)
			m.AwaitCount("preparations_used", 1)
			m.AwaitTurns(s.ID, 1)
			expect.Equal(t, "starts", m.ReadFile(s.Dir, "hooked"), "started\n")
			expect.Equal(t, "what the model heard", strings.Count(m.Model.Last().Messages, "The hook saw rcd/"+slug), 1)
			expectOrdinary(p, s.ID)
		})
	}
}
