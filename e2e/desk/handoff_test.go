package desk

import (
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
)

// By themselves, Claude Code and Qwen Code start in a mode in which a model answers for the person.
func TestSoakAHandoffKeepsAModeThatAsks(t *testing.T) {
	harness.OnlyInSoak(t)
	for _, one := range []struct{ agent, mode string }{
		{harness.Claude, "plan"}, {harness.Qwen, "default"}, {harness.Opencode, "plan"},
	} {
		t.Run(one.agent, func(t *testing.T) {
			d := newSharedDesk(t, terminalProgram{agent: one.agent})
			if one.agent == harness.Claude {
				d.OnboardClaude()
			}
			d.Start()
			id := d.Run("new", "--agent", one.agent, "--permission-mode", one.mode,
				harness.Script(harness.Say("Away.")))
			d.AwaitTurns(id, 1)
			d.launch("handoff", id)
			d.w.Await("Away.")
			d.sendPrompt("next", harness.Say("Here."))
			d.awaitTurn()
			expect.Equal(t, "the mode at the desk", d.Session(id).PermissionMode, one.mode)
		})
	}
}
