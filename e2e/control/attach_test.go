package control

import (
	"regexp"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
)

func TestControlFromAttach(t *testing.T) {
	m := harness.Started(t, "")
	id := m.NewSession(harness.Demo, "")
	dir := m.AwaitState(id, protocol.Idle).Dir
	w := tmux.Open(m, 110, 60, "rcd", "attach", id)
	w.Await("[idle]")
	codes, shown := regexp.MustCompile(`\? code (\w+), for`), 0
	nextCode := func() (code string) {
		shown++
		w.Until("the next request", func(string) bool {
			if all := codes.FindAllStringSubmatch(w.Scrollback(), -1); len(all) >= shown {
				code = all[shown-1][1]
			}
			return code != ""
		})
		return code
	}
	complete := func(typed, want string) {
		w.Type(typed + "\t")
		w.Await("› " + want)
	}
	w.Enter("/model")
	w.Enter("/mode")
	w.Enter("/commands")
	w.Await("Writes at once", "default (in use)", "Keeps a task list")
	complete("/model in", "/model instant")
	w.Enter("")
	w.Await("terminal set the model to instant")
	w.Enter("/mode bypassPermissions")
	w.Await("skips approvals")

	complete("/as", "/ask")
	w.Enter("")
	code := nextCode()
	w.Await("Which flowers shall I plant?", "3. Lilies")
	w.Enter("/answer " + code + " deep purple")
	w.Enter("/answer " + code + " 1,3")
	w.Await("You chose Roses, Lilies, in deep purple.")

	w.Enter("/delegate")
	code = nextCode()
	w.Await("┆ I am the sub-agent", "from a sub-agent: Delegating: Write the note", "Write(rcd-demo.md)",
		"for this session, until its agent stops")
	w.Enter("/always " + code)
	w.Await("The sub-agent has finished.")
	w.Enter("/tasks")
	w.Await("[x] Write the note")
	harness.Contains(t, m.ReadFile(dir, "rcd-demo.md"), "- /delegate\n- /tasks\n")
	m.AwaitTurns(id, 3)
	w.Enter("/rules")
	rule := controlJSON[[]protocol.SavedRule](m, "rules")[0]
	w.Await(rule.ID)
	w.Enter("/rules withdraw " + rule.ID)
	w.Await("Stopped to withdraw a rule")

	picture, _ := controlPicture(m)
	w.Enter("/attach " + picture)
	w.Await("1 attached]")
	complete("see @read", "see @README.md")
	w.Enter("")
	nextCode() // the rule is gone
	w.Await("see @README.md [shot.png]", "I was sent 1 image")
	w.Enter("later, please")
	w.Enter("/interrupt")
	m.AwaitTurns(id, 4)
	w.Enter("/queue")
	w.Await("paused terminal later, please")
	w.Enter("/queue take " + m.Session(id).Queue[0].ID[:4])
	w.Await("› later, please")
	w.Press("C-u")

	w.Enter("/plan")
	w.Enter("/accept " + nextCode())
	m.AwaitTurns(id, 5)
	expect.Equal(t, "mode", m.Session(id).PermissionMode, "acceptEdits")
	harness.Contains(t, m.ReadFile(dir, "rcd-demo.md"), "- /plan\n")
	w.Enter("/limit")
	w.Await("usage limit, which resets at", "only pretended")
	w.Enter("/audit")
	w.Enter("/cost")
	w.Enter("/rename Garden")
	w.Await("allow_with_edits", "withdraw_rule", "all turns")
	m.AwaitSession(id, "the new title", func(s protocol.Session) bool { return s.Title == "Garden" })
	w.Enter("/help")
	w.Await("/quit")
}

func TestControlATerminalIsShownWhatItAgreesTo(t *testing.T) {
	m := harness.Started(t, "")
	id := m.NewSession(harness.Demo, "")
	m.Run("set", id, "--model", "instant")
	m.Send(id, "/ask")
	m.Send(id, "a note")
	m.AwaitApproval(id)
	w := tmux.Open(m, 100, 40, "rcd", "answer", id)
	w.Await("2. White", "Your answer:")
	w.Enter("2")
	w.Await("3. Lilies")
	w.Enter("tulips")
	m.AwaitText(id, protocol.KindText, "You chose Tulips, in White.")

	approve := "rcd approve --always " + m.AwaitApproval(id).ID
	w = tmux.Open(m, 100, 40, "sh", "-c", approve+"; echo again; "+approve)
	w.Await("Write(rcd-demo.md)", "until its agent stops", "save the rule?")
	w.Enter("n")
	w.Await("still open", "again")
	expect.Equal(t, "rules after a no", m.Run("rules", "--json"), "[]")
	w.Enter("y")
	m.AwaitTurns(id, 2)
	harness.Contains(t, m.Run("rules"), "Write(rcd-demo.md)")
	m.Run("stop", id)
	expect.Equal(t, "rules after the agent's end", m.Run("rules", "--json"), "[]")

	m.Run("set", id, "--permission-mode", "dontAsk", "--model", "steady")
	m.Send(id, "/delegate")
	tools := m.AwaitTurns(id, 3).Of(protocol.KindTool)
	harness.Contains(t, tools[len(tools)-1].Tool.Output.Text, "No rule allows this")
	expect.Equal(t, "model set while stopped", m.Session(id).Model, "steady")
}
