package checks

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

func TestACheckOfYourOwnJudgesTurnsAndMergesUntilTheFileNamesOne(t *testing.T) {
	p := started(t, "")
	id := p.write("answer", "bad")
	p.settle(id)
	harness.Contains(t, p.Refused("check", id), "has no check", "--set")
	harness.Contains(t, p.Refused("check", id, "--set", "judge\x1b[2K"), "control character")

	p.Run("check", id, "--set", " judge\r\n")
	harness.Contains(t, p.Run("audit"), "let a workspace's check run unasked")
	p.Run("commit", id)
	harness.Contains(t, p.Refused("merge", id), "the answer is wrong")
	p.PlayTurn(id, harness.Write("answer", "good"))
	expect.Equal(t, "the check after a turn", p.awaitCheck(id, protocol.CheckPassed, false).Check.Command, "judge")

	p.Git(p.Repo, "switch", "-qc", "other")
	p.PlayTurn(id, harness.Write("more", "work"))
	p.settle(id)
	p.Run("check", id)
	p.Git(p.Repo, "switch", "-q", "main")

	p.Run("check", id, "--set", "")
	harness.Contains(t, p.Refused("check", id), "has no check")
	p.Run("check", id, "--set", "judge")
	p.CommitFiles(p.Repo, ".rcd.toml", "check = 'true'")
	wantExit(t, p.Try("check", id), 7, "nobody has agreed")
	harness.Contains(t, p.Refused("check", id, "--set", "judge"), ".rcd.toml decides")
}

func TestNeitherAnAgentNorAPersonWithoutTerminalsSetsACheck(t *testing.T) {
	p := unstarted(t, "")
	p.Configure("terminal = false")
	p.Start()
	id := p.IdleSession().ID
	p.PlayTurn(id, harness.Bash("rcd check "+id+" --set true 2>~/said"))
	harness.Contains(t, p.ReadFile(p.Home, "said"), "may only read")
	harness.Contains(t, strings.ToLower(p.Refused("check", id, "--set", "judge")), "terminal")
	harness.Contains(t, p.Refused("check", id), "has no check")
}
