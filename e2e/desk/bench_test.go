package desk

import (
	"os/exec"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/measure"
	"rcd/internal/protocol"
)

const claudePrompt = "❯"

func benchMachine(b *testing.B) *harness.Machine {
	m := measure.Machine(b)
	m.UseClaude()
	m.OnboardClaude()
	m.Env["TERM"] = "xterm-256color"
	m.Start()
	return m
}

func reportExcess(b *testing.B, viaRcd, bare []time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(measure.ReportSpread(b, "rcd", viaRcd)-measure.ReportSpread(b, "bare", bare), "over-bare-ms")
}

// BenchmarkDeskStart starts Claude Code through a running daemon and bare, in turn, and waits for its prompt.
func BenchmarkDeskStart(b *testing.B) {
	const rounds = 30
	m := benchMachine(b)
	start := func(cmd *exec.Cmd) time.Duration {
		began := time.Now()
		k := measure.OnTerminal(b, cmd)
		k.Answers("", claudePrompt)
		took := time.Since(began)
		k.Answers("/exit", "exit")
		k.Answers("\r", "")
		harness.Check(b, cmd.Wait())
		return took
	}
	start(m.Program("claude")) // its first run writes settings
	var viaRcd, bare []time.Duration
	for b.Loop() {
		for range rounds {
			viaRcd = append(viaRcd, start(m.Command("claude")))
			m.AwaitState(newest(m).ID, protocol.Stopped)
			bare = append(bare, start(m.Program("claude")))
		}
	}
	reportExcess(b, viaRcd, bare)
}

// BenchmarkDeskEcho types into Claude Code's field, through rcd and bare in turn. It also gives the host's memory.
func BenchmarkDeskEcho(b *testing.B) {
	const keysEach, betweenKeys = 200, 40 * time.Millisecond
	m := benchMachine(b)
	keyboards := [2]measure.Keyboard{
		measure.OnTerminal(b, m.Command("claude")), measure.OnTerminal(b, m.Program("claude")),
	}
	for _, k := range keyboards {
		k.Answers("", claudePrompt)
	}
	time.Sleep(measure.Settling)
	var samples [2][]time.Duration
	for b.Loop() {
		for range keysEach {
			for i, k := range keyboards {
				time.Sleep(betweenKeys) // Claude Code would put off a frame that came too soon after the last
				samples[i] = append(samples[i], k.Answers("Z", "Z"))
			}
		}
	}
	reportExcess(b, samples[0], samples[1])
	b.ReportMetric(measure.MemoryMiB(m, "Anonymous", newest(m).PID), "host-anon-MiB")
}

func newest(m *harness.Machine) (last protocol.Session) {
	for _, s := range harness.Call(m, protocol.ListSessions, protocol.ListArgs{}).Sessions {
		if s.Created.After(last.Created) {
			last = s
		}
	}
	return last
}
