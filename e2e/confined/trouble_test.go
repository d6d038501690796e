package confined

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

func TestSoakASessionPastItsDiskLimitCanDeleteTheCause(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	m := newMachine(t)
	m.Configure("[confine]\ndisk = '5 MiB'")
	m.Start()
	s := begin(m, "work", true)
	cut := m.Try("exec", s.ID, "--", "sh", "-c", "echo kept >~/kept; head -c 9000000 /dev/urandom >~/big; sleep 600")
	expect.Equal(t, "the exit code", cut.Code, 255)
	harness.Contains(t, cut.Stderr, "passed their 5.0 MiB", "The largest: ~/big (")
	expect.Equal(t, "past the limit", sh(m, s, "cat ~/kept"), "kept")
	m.AwaitText(s.ID, protocol.KindNotice, "ended again if they grow")
	harness.Contains(t, try(m, s, "head -c 20000000 /dev/urandom >~/more; sleep 600"), "~/more (")
	sh(m, s, "rm ~/big ~/more")
	m.PlayTurn(s.ID, harness.Say("Back."))
}

func TestSoakMistakesInWhatASandboxGetsAreNamed(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	m := newMachine(t)
	m.Configure("[confine]\nread = ['~/absent']")
	m.Start()
	harness.Contains(t, m.Try("doctor").Stdout, "confine.read lists "+m.Home+"/absent")
	s := begin(m, "work", true)
	harness.Contains(t, m.Refused("allow", s.ID, "com"), "not a whole host name")
	harness.Contains(t, m.Try("allow", s.ID, "https://One.example/x").Stderr, "may now connect to one.example.")

	good := m.ReadFile(m.Paths.ConfigFile())
	m.WriteFile(m.Paths.ConfigFile(), strings.Replace(good, "~/absent", m.Paths.State+"/..", 1))
	harness.Contains(t, m.Refused("restart"), "rcd's own files")
	harness.Contains(t, m.Try("doctor").Stdout, "rcd's own files")
	m.WriteFile(m.Paths.ConfigFile(), strings.Replace(good, "read =", "host =", 1))
	harness.Contains(t, m.Refused("restart"), "the keys of [confine] are: hosts,")
	m.WriteFile(m.Paths.ConfigFile(), good)
}

func TestSoakAScheduledRunWithWorkInTheSandboxAloneHasChangedSomething(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	m := newMachine(t)
	m.Start()
	for script, want := range map[string]protocol.RunOutcome{
		"git checkout -b fix; echo w >w; git add w; git commit -m w; git checkout -": protocol.RunChanged,
		"echo w >w; git stash -u": protocol.RunChanged,
		"git status":              protocol.RunUnchanged,
	} {
		id := m.Run("schedule", "add", "--cron", "@yearly", "--confined", "--agent", harness.Fake,
			harness.Script(harness.Bash(script)))
		m.Run("schedule", "run", id)
		var got protocol.RunOutcome
		m.AwaitMachine("an outcome", func(protocol.Machine) bool {
			got = harness.RunJSON[[]protocol.ScheduledRun](m, "schedule", "ls", "--json", id)[0].Outcome
			return got != protocol.RunWorking
		})
		expect.Equal(t, script, got, want)
	}
	harness.Contains(t, m.Run("schedule", "ls"), "confined")
}

func TestAnAgentWhoseProgramIsHiddenSaysThatItsSandboxMayBeWhy(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.WriteFile(m.Home+"/hidden/start", "exec fake-agent \"$@\"\n")
	m.WriteProgram(harness.Claude, "#!/bin/sh\n. "+m.Home+"/hidden/start\n")
	m.Start()
	failed := m.AwaitState(m.Run("new", "--confined", "--agent", harness.Claude), protocol.Failed)
	harness.Contains(t, failed.Failure.Message, "as it started in its sandbox", "not confined")
	awaitIdle(m, m.Run("new", "--agent", harness.Claude))
}
