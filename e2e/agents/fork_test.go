package agents

import (
	"slices"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/trial"
	"rcd/internal/protocol"
)

// forkingAgents copy a conversation themselves. opencode offers to, but in another folder its tool calls then hang.
var forkingAgents = []string{harness.Claude, harness.Codex}

func TestAgentsGoOnInAForkAndLeaveTheOriginalAlone(t *testing.T) {
	trial.ForAgentsInFull(t, trial.Agents, goOnInAFork)
}

func goOnInAFork(a *trial.Session) {
	t := a.T
	a.Begin()
	a.Send(a.ID, "Remember the ALPHA. "+harness.Script(harness.Say("It is a bird.")))
	a.End(protocol.TurnDone)
	original, originalDir := a.ID, a.WorkDir

	a.Follow(a.Run("fork", original))
	a.Send(a.ID, "Now the BETA. "+harness.Script(harness.Bash("touch made-in-fork")))
	a.Decide(a.Asked(), protocol.Allow)
	a.End(protocol.TurnDone)
	harness.Contains(t, a.Heard(), "Remember the ALPHA.", "It is a bird.", "you now work in "+a.WorkDir)
	recapped := strings.Contains(a.Heard(), "You are taking over a conversation")
	expect.Equal(t, "a recap was sent", recapped, !slices.Contains(forkingAgents, a.Agent))
	expect.Equal(t, "the fork has the file", harness.Exists(a.WorkDir, "made-in-fork"), true)
	expect.NoFile(t, originalDir, "made-in-fork")
	expect.Equal(t, "answers shown", strings.Count(a.Transcript(a.ID).Text(protocol.KindText), "It is a bird."), 1)
	a.ExpectAllUnderstood()

	a.Run("stop", a.ID, original)
	a.Send(a.ID, "And the GAMMA. "+harness.Script(harness.Say("Yes.")))
	a.End(protocol.TurnDone)
	harness.Contains(t, a.Heard(), "Now the BETA.")
	expect.Equal(t, "times the past was heard", strings.Count(a.Heard(), "It is a bird."), 1)

	a.Send(original, "Go on. "+harness.Script(harness.Say("Yes.")))
	a.AwaitTurns(original, 2)
	harness.Contains(t, a.Heard(), "Remember the ALPHA.")
	expect.Without(t, a.Heard(), "BETA", "GAMMA")
}

// An agent copies a conversation as it is at that moment, which by then would be ahead of the fork's files.
func TestSoakAForkThatIsResumedBeforeItsFirstPromptKnowsNothingLater(t *testing.T) {
	harness.OnlyInSoak(t)
	trial.ForAgents(t, []string{harness.Claude, harness.Codex}, func(a *trial.Session) {
		a.Begin()
		a.Send(a.ID, "Remember the ALPHA.")
		a.End(protocol.TurnDone)
		fork := a.Run("fork", a.ID)
		a.AwaitState(fork, protocol.Idle)
		a.Run("stop", fork)
		a.Send(a.ID, "Now the BETA.")
		a.End(protocol.TurnDone)

		a.Send(fork, "And the GAMMA.")
		a.AwaitTurns(fork, 1)
		harness.Contains(a.T, a.Heard(), "Remember the ALPHA.", "And the GAMMA.")
		expect.Without(a.T, a.Heard(), "BETA")
		expect.Counted(a.Machine, "forks_recapped", 1)
	})
}

func TestSoakCodexTakesOverFromClaude(t *testing.T) {
	harness.OnlyInSoak(t)
	m := harness.New(t)
	m.Use(harness.Claude)
	m.Use(harness.Codex)
	m.Start()
	id := m.NewSession(harness.Claude, "")
	m.PlayTurn(id, harness.Write("half.txt", "half done\n"), harness.Say("Half is done."))
	m.AwaitState(id, protocol.Idle)

	fork := m.Run("fork", id, "--agent", harness.Codex, "Do the rest. "+harness.Script(harness.Say("All done.")))
	expect.Outcomes(t, m.AwaitTurns(fork, 1), protocol.TurnDone)
	harness.Contains(t, m.Model.Last().Messages, "Half is done.", "half.txt", "Do the rest.")
	expect.Equal(t, "the file", m.ReadFile(m.Session(fork).Dir, "half.txt"), "half done\n")
}

func TestSoakAForkWhoseOriginalGoesOnDuringItsSetupKnowsNothingLater(t *testing.T) {
	harness.OnlyInSoak(t)
	trial.ForAgents(t, []string{harness.Claude}, func(a *trial.Session) {
		a.Shell(a.Home, "mkfifo gate")
		a.WriteFile(a.Repo+"/.rcd.toml", `setup = 'case $RCD_BRANCH in *fork) cat "$HOME/gate";; esac'`)
		a.Begin()
		a.Send(a.ID, "Remember the ALPHA.")
		a.End(protocol.TurnDone)
		fork := a.Run("fork", a.ID, "--title", "fork", "And the GAMMA.")
		a.Send(a.ID, "Now the BETA.")
		a.End(protocol.TurnDone)

		a.Shell(a.Home, "echo >gate")
		a.AwaitTurns(fork, 1)
		harness.Contains(a.T, a.Heard(), "Remember the ALPHA.", "And the GAMMA.")
		expect.Without(a.T, a.Heard(), "BETA")
	})
}

func TestSoakAForkOfAConversationThatTheAgentHasLostGetsTheRecap(t *testing.T) {
	harness.OnlyInSoak(t)
	trial.ForAgents(t, forkingAgents, func(a *trial.Session) {
		a.Begin()
		a.Send(a.ID, "Remember the ALPHA.")
		a.End(protocol.TurnDone)
		a.Run("stop", a.ID)
		a.Shell(a.Home, "rm -rf .claude/projects .codex/sessions")

		fork := a.Run("fork", a.ID, "And the GAMMA.")
		expect.Outcomes(a.T, a.AwaitTurns(fork, 1), protocol.TurnDone)
		harness.Contains(a.T, a.Heard(), "You are taking over", "Remember the ALPHA.", "And the GAMMA.")
	})
}
