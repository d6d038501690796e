package checks

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

func TestWaitingPrintsTheFinalAnswerAndSaysHowTheWorkEnded(t *testing.T) {
	p := started(t, "check = 'judge'\ncheck_retries = 1")
	long := strings.Repeat("A long answer. ", 5000) + "\nIts end."
	first := p.Try("new", "--wait", "--agent", harness.Fake, harness.Script(harness.Think("Hm."), harness.Say(long)))
	wantExit(t, first, 0)
	id, answer, _ := strings.Cut(first.Stdout, "\n")
	expect.Equal(t, "the whole answer is printed", answer == long+"\n", true)

	send := func(approvals int, steps ...harness.Step) harness.Result {
		await := p.inBackground("send", "--wait", id, harness.Script(steps...))
		for range approvals {
			p.AllowNext(id)
		}
		return await()
	}
	p.advise(harness.Say("Looking."), harness.Write("answer", "good"), harness.Say("Mended."))
	mended := send(2, harness.Write("answer", "bad"), harness.Say("Written."))
	wantExit(t, mended, 0)
	expect.Equal(t, "the answer after a retry", mended.Stdout, "Mended.\n")

	p.advise(harness.Say("I cannot."))
	failed := send(1, harness.Write("answer", "bad"))
	wantExit(t, failed, 5, "the answer is wrong")
	expect.Equal(t, "the answer", failed.Stdout, "I cannot.\n")

	other := p.IdleSession().ID
	wantExit(t, p.Try("wait", other, id), 0, "warning: check failed")
	wantExit(t, p.Try("wait", "--for", "settled", other, id), 5, id)
	wantExit(t, p.Try("wait", "--for", "working", other, "nobody"), 1, "nobody")

	await := p.inBackground("send", "--wait", other, harness.Script(harness.Bash("true")))
	p.AwaitApproval(other)
	p.Run("interrupt", other)
	wantExit(t, await(), 4, "interrupted")

	died := send(0, harness.Exit(9))
	wantExit(t, died, 3)
	expect.Equal(t, "the answer of a turn that had none", died.Stdout, "")
	wantExit(t, p.Try("wait", "--for", "settled", other, id), 4, other, id)
}

func TestWaitingEndsWhenARequestExpires(t *testing.T) {
	m := harness.Started(t, `approval_timeout = "1s"`)
	result := m.Try("new", "--wait", "--agent", harness.Fake, harness.Script(harness.Bash("touch made")))
	wantExit(t, result, 6, "expired", "touch made")
}

func TestSoakWaitingPrintsTheAnswerToItsOwnPrompt(t *testing.T) {
	harness.OnlyInSoak(t)
	p := started(t, "")
	id := p.IdleSession().ID
	await := p.inBackground("send", "--wait", id, harness.Script(harness.Bash("true"), harness.Say("Mine.")))
	p.AwaitApproval(id)
	p.Send(id, harness.Script(harness.Say("Another's."), harness.Exit(1)))
	p.Run("restart")
	p.AllowNext(id)
	result := await()
	wantExit(t, result, 0)
	expect.Equal(t, "the answer", result.Stdout, "Mine.\n")

	p.Send(id, harness.Script(harness.Bash("true")))
	p.AwaitApproval(id)
	await = p.inBackground("send", "--wait", id, "behind it")
	p.AwaitSession(id, "the prompt to queue", func(s protocol.Session) bool { return len(s.Queue) > 0 })
	p.Run("interrupt", id)
	wantExit(t, await(), 4, "did not run")
}

func TestSoakAShutdownEndsTheWaitAsAStop(t *testing.T) {
	harness.OnlyInSoak(t)
	p := started(t, "")
	id := p.IdleSession().ID
	await := p.inBackground("send", "--wait", id, harness.Script(harness.Bash("true")))
	p.AwaitApproval(id)
	p.Shutdown()
	wantExit(t, await(), 4, "stopped")
	p.Start()
	wantExit(t, p.Try("wait", "--for", "settled", id), 4, "stopped in the middle of its turn")
}
