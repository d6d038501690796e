package schedules

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/remote/transport"
)

// notSoon is a daily time that is half a day away.
func notSoon() string { return fmt.Sprintf("0 %d * * *", (time.Now().Hour()+12)%24) }

func add(m *harness.Machine, args ...string) string {
	m.T.Helper()
	return m.Run(append([]string{"schedule", "add", "--agent", harness.Fake}, args...)...)
}

func schedules(m *harness.Machine) []protocol.Schedule {
	return harness.Call(m, protocol.ListSchedules, protocol.None{}).Schedules
}

func sessions(m *harness.Machine) []protocol.Session {
	return harness.Call(m, protocol.ListSessions, protocol.ListArgs{}).Sessions
}

// awaitRun waits until the nth run of the only schedule has an outcome.
func awaitRun(m *harness.Machine, n int, want protocol.RunOutcome) (run protocol.ScheduledRun) {
	m.T.Helper()
	m.AwaitMachine(fmt.Sprint("run ", n, " to be ", want), func(protocol.Machine) bool {
		runs := schedules(m)[0].Runs
		if len(runs) < n {
			return false
		}
		run = runs[n-1]
		return run.Outcome != protocol.RunWorking || want == protocol.RunWorking && run.Session != ""
	})
	expect.Equal(m.T, "the outcome of "+run.Text, run.Outcome, want)
	return run
}

var since = regexp.MustCompile(`"since": "[^"]*"`)

// missDays kills the daemon, and starts another as if some days had passed. No time runs twice, so a test that calls
// it again gives another number.
func missDays(m *harness.Machine, days int) {
	m.Kill()
	then := time.Now().AddDate(0, 0, -days).UTC().Format(time.RFC3339)
	m.WriteFile(m.Paths.Schedules(), since.ReplaceAllString(m.ReadFile(m.Paths.Schedules()), `"since": "`+then+`"`))
	m.Start()
}

func TestAScheduleRunsAtItsTimeWithNewsFlagsAndOnlyOnce(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	events := m.NotifyIntoFile()
	m.Git(m.Repo, "branch", "release")
	m.CommitFiles(m.Repo, "only-on-main", "x\n")
	m.WriteFile(m.Home+"/spec.txt", "the spec")
	m.Start()
	soon := time.Now().Add(time.Second).Format(time.RFC3339Nano)
	id := add(m, "--at", soon, "--title", "Nightly", "--base", "release", "--file", m.Home+"/spec.txt",
		harness.Script(harness.Write("made", "x\n"), harness.Say("Made it.")))

	s := m.Session(awaitRun(m, 1, protocol.RunWorking).Session)
	expect.Equal(t, "the session", s.Title+" "+s.Schedule, "Nightly "+id)
	expect.NoFile(t, s.Dir, "only-on-main")
	m.AwaitApproval(s.ID)
	m.Kill()
	m.Start()
	m.AllowNext(s.ID)
	expect.Equal(t, "the answer", awaitRun(m, 1, protocol.RunChanged).Text, "Made it.")
	harness.Eventually(t, "a notification", func() bool { return strings.Contains(m.ReadFile(events), "Made it.") })
	prompts := m.Transcript(s.ID).Of(protocol.KindUser)
	expect.Equal(t, "prompts", len(prompts), 1)
	expect.Equal(t, "its sender", prompts[0].By.Name, "a schedule")
	expect.Equal(t, "sessions", len(sessions(m)), 1)
	expect.Equal(t, "it is over", schedules(m)[0].Next.IsZero(), true)

	// Each run gets the file as it was, whatever an earlier one did to its copy.
	file := prompts[0].Attachments[0]
	m.WriteFile(strings.Join([]string{m.Paths.Attachments(), s.ID, file.ID, file.Name}, "/"), "spoilt")
	again := m.Run("schedule", "run", id)
	expect.Equal(t, "its file", m.ReadFile(m.Paths.Attachments(), again, file.ID, file.Name), "the spec")
	m.Run("schedule", "rm", id)
	expect.NoFile(t, m.Paths.Attachments(), "scheduled", id)
	expect.Equal(t, "sessions once it is removed", len(sessions(m)), 2)
}

func TestSoakRunsDoNotFollowTheCheckoutToAnotherBranch(t *testing.T) {
	harness.OnlyInSoak(t)
	m := harness.Started(t, "")
	m.Git(m.Repo, "tag", "v1")
	task := harness.Script(harness.Say("Done."))
	added := m.Try("schedule", "add", "--agent", harness.Fake, "--at", "2099-01-01 07:00", task)
	harness.Contains(t, added.Stderr, "Runs start from main, not confined.")
	ids := []string{strings.TrimSpace(added.Stdout)}
	for _, base := range []string{"HEAD", "HEAD~0", "v1"} {
		ids = append(ids, add(m, "--at", "2099-01-01 07:00", "--base", base, task))
	}
	m.Git(m.Repo, "checkout", "-b", "wip")
	m.CommitFiles(m.Repo, "half-done", "x\n")
	for i, id := range ids {
		ran := m.Try("schedule", "run", id)
		harness.Contains(t, ran.Stderr, "still set for Thu 2099-01-01 07:00")
		s, file := m.Session(strings.TrimSpace(ran.Stdout)), fmt.Sprint("made", i)
		m.AwaitSession(s.ID, "its end", func(s protocol.Session) bool { return s.LastTurn != nil && s.Settled() })
		expect.NoFile(t, s.Dir, "half-done")
		m.CommitFiles(s.Dir, file, "x\n")
		m.Run("merge", "--yes", s.ID)
		expect.Equal(t, "on main", m.Git(m.Repo, "show", "main:"+file), "x")
	}
	m.Git(m.Repo, "checkout", "--detach")
	harness.Contains(t, m.Refused("schedule", "add", "--cron", "@daily", "--agent", harness.Fake, "x"), "no branch")
}

func TestMissedTimesMakeOneRunAndNoneWhileTheLastIsAtWork(t *testing.T) {
	m := harness.Started(t, "")
	id := add(m, "--cron", notSoon(), harness.Script(harness.Bash("true"), harness.Exit(3)))
	missDays(m, 3)
	first := awaitRun(m, 1, protocol.RunWorking).Session
	m.AwaitCount("schedule_runs_missed", 1)

	m.AwaitApproval(first)
	harness.Contains(t, m.Refused("schedule", "run", id), "still at work", "rcd stop "+first)
	missDays(m, 4)
	awaitRun(m, 2, protocol.RunSkipped)
	m.AwaitCount("schedule_runs_skipped", 1)
	m.AllowNext(first)
	awaitRun(m, 1, protocol.RunFailed)
	expect.Equal(t, "a failed run is quiet", m.Session(first).Quiet, false)
	harness.Contains(t, m.Run("schedule", "ls", id), first, "failed", "still at work")

	m.Run("schedule", "pause", id)
	missDays(m, 5)
	harness.Contains(t, m.Run("schedule", "ls"), id, "paused", " main ")
	m.Run("schedule", "resume", id)
	expect.Equal(t, "the pause is not made up", schedules(m)[0].Next.After(time.Now()), true)
	expect.Equal(t, "sessions", len(sessions(m)), 1)
}

func TestRunsThatChangeNothingAreNoNewsAndOnlyTheLastFewAreKept(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	events := m.NotifyIntoFile()
	m.WriteFile(m.Repo+"/.rcd.toml", `teardown = 'echo ran >>"$HOME/teardowns"'`)
	m.Start()
	id := add(m, "--cron", notSoon(), harness.Script(harness.Say("All is well.")))
	var ran []string
	for n := 1; n <= 8; n++ {
		ran = append(ran, m.Run("schedule", "run", id))
		expect.Equal(t, "the answer", awaitRun(m, n, protocol.RunUnchanged).Text, "All is well.")
		switch n {
		case 1: // a person takes this one up
			m.PlayTurn(ran[0], harness.Say("As you ask."))
			harness.Eventually(t, "its notification", func() bool { return m.ReadFile(events) != "" })
		case 2: // and leaves work in this one, behind rcd's back
			m.WriteFile(m.Session(ran[1]).Dir+"/notes", "mine")
		}
	}
	m.AwaitCount("schedule_runs_tidied", 2)

	var left []string
	for _, s := range sessions(m) {
		left = append(left, s.ID)
		expect.Equal(t, "quiet", s.Quiet, s.ID != ran[0])
		expect.Equal(t, "its agent runs", s.PID != 0, s.ID == ran[0] || s.ID == ran[7])
	}
	expect.Equal(t, "sessions", fmt.Sprint(left), fmt.Sprint(slices.Concat(ran[:1], ran[3:])))
	expect.Equal(t, "in the trash", len(m.Trash()), 1)
	expect.Equal(t, "the one in the trash", m.Trash()[0].ID, ran[1])
	expect.Equal(t, "teardowns", m.ReadFile(m.Home, "teardowns"), "ran\n")
	harness.Contains(t, m.ReadFile(events), "As you ask.")
	expect.Without(t, m.ReadFile(events), "All is well.")
	expect.Without(t, m.ReadFile(m.Paths.Schedules()), "All is well.")
}

func TestARunIsAtWorkUntilItsCheckHasEndedAndFailsWithIt(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Shell(m.Home, "mkfifo verdict")
	m.WriteFile(m.Repo+"/.rcd.toml", `check = 'exit $(cat "$HOME/verdict")'`)
	m.Start()
	id := add(m, "--cron", notSoon(), harness.Script(harness.Write("a", "x\n"), harness.Say("Done.")))
	run := m.Run("schedule", "run", id)
	m.AllowNext(run)
	m.AwaitSession(run, "its check", func(s protocol.Session) bool { return s.Check != nil })
	harness.Contains(t, m.Refused("schedule", "run", id), "still at work")
	m.Shell(m.Home, "echo 1 >verdict")
	expect.Equal(t, "its words", awaitRun(m, 1, protocol.RunFailed).Text, "The check failed. Done.")
}

func TestARunThatHasLandedItsWorkHasStillChangedSomething(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start("--mode", "same-dir")
	id := add(m, "--cron", notSoon(), harness.Script(harness.Bash("touch a; git add a; git commit -qm a")))
	m.AllowNext(m.Run("schedule", "run", id))
	awaitRun(m, 1, protocol.RunChanged)
}

func TestWhatCouldNotRunIsRefusedAtOnce(t *testing.T) {
	m := harness.Started(t, "")
	m.Git(m.Repo, "branch", "mine")
	for want, args := range map[string][]string{
		"is not a cron expression":     {"--cron", "61 * * * *", "x"},
		"has passed":                   {"--at", "2001-01-01 10:00", "x"},
		`"pm" could be a part`:         {"--at", "7:30", "pm", "fix", "it"},
		`"tomorrow" could be a part`:   {"--at", "7:30", "tomorrow", "fix it"},
		"whole expression in quotes":   {"--cron", "0", "7", "*", "*", "*", "x"},
		"either --cron or --at":        {"x"},
		"the prompt is empty":          {"--cron", "@daily"},
		"not a branch, tag or commit":  {"--cron", "@daily", "--base", "mian", "x"},
		"only one session can be on a": {"--cron", "@daily", "--branch", "mine", "x"},
		"with one agent":               {"--cron", "@daily", "--agent", harness.Fake, "x"},
		"sideways":                     {"--cron", "@daily", "--permission-mode", "sideways", "x"},
	} {
		harness.Contains(t, m.Refused(append([]string{"schedule", "add", "--agent", harness.Fake}, args...)...), want)
	}
	expect.NoFile(t, m.Paths.Schedules())
}

func hasProblem(text string) func(protocol.Machine) bool {
	return func(machine protocol.Machine) bool {
		return slices.ContainsFunc(machine.Problems, func(p protocol.Problem) bool {
			return strings.Contains(p.Message, text)
		})
	}
}

func TestAScheduleThatCannotRunSaysSo(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	events := m.NotifyIntoFile()
	m.Start()
	m.Git(m.Repo, "branch", "release")
	id := add(m, "--cron", notSoon(), "--base", "release", "x")
	m.Git(m.Repo, "branch", "-m", "release", "away")
	missDays(m, 3)
	harness.Contains(t, awaitRun(m, 1, protocol.RunRefused).Text, `"release" is not a branch`)
	m.AwaitMachine("a problem", hasProblem("could not start its session"))
	m.AwaitCount("schedule_runs_refused", 1)
	awaitEvent := func(text string) {
		harness.Eventually(t, "a notification", func() bool { return strings.Contains(m.ReadFile(events), text) })
	}
	awaitEvent("is not a branch")
	m.Refused("schedule", "run", id)
	m.Git(m.Repo, "branch", "-m", "away", "release")
	m.Run("schedule", "run", id)
	awaitEvent(`"settled"`)
	expect.Equal(t, "notifications", strings.Count(m.ReadFile(events), "is not a branch"), 1)
	expect.Equal(t, "the problem stays", hasProblem("schedule")(m.Status().Machine), false)

	// A field that this version does not know could be a restriction.
	m.Shutdown()
	newer := strings.Replace(m.ReadFile(m.Paths.Schedules()), `"prompt"`, `"caged": true, "prompt"`, 1)
	harness.Check(t, os.WriteFile(m.Paths.Schedules(), []byte(newer), 0o600))
	m.Start()
	m.AwaitMachine("a problem", hasProblem("no schedule runs"))
	harness.Contains(t, m.Refused("schedule", "add", "--cron", "@daily", "x"), "caged")
	expect.Equal(t, "the file", m.ReadFile(m.Paths.Schedules()), newer)
}

func TestARevokedDevicesScheduleStartsNothing(t *testing.T) {
	m := harness.Started(t, "")
	ctx, phone := network.NewDevice(m, "Pixel", transport.Options{}).Connect(t)
	args := protocol.AddScheduleArgs{Cron: notSoon(), New: protocol.NewSessionArgs{Agent: harness.Fake, Prompt: "x"}}
	added, err := client.Call(ctx, phone, protocol.AddSchedule, args)
	harness.Check(t, err)
	missDays(m, 3)
	awaitRun(m, 1, protocol.RunUnchanged)

	m.Run("devices", "revoke", phone.Hello.Device)
	expect.Equal(t, "paused", schedules(m)[0].Paused, true)
	missDays(m, 4)
	m.AwaitMachine("a problem", hasProblem("no longer paired"))
	expect.Equal(t, "sessions", len(sessions(m)), 1)
	m.Run("schedule", "resume", added.ID)
	expect.Equal(t, "paused once a person has resumed it", schedules(m)[0].Paused, false)
}

func TestSoakClaudeLeavesNothingThatKeepsAnUnchangedRun(t *testing.T) {
	harness.OnlyInSoak(t)
	m := harness.New(t)
	m.UseClaude()
	m.Start()
	task := harness.Script(harness.Bash("ls"), harness.Say("All is well."))
	id := m.Run("schedule", "add", "--cron", notSoon(), "--agent", harness.Claude, task)
	for n := 1; n <= 6; n++ {
		m.Run("schedule", "run", id)
		expect.Equal(t, "the answer", awaitRun(m, n, protocol.RunUnchanged).Text, "All is well.")
	}
	m.AwaitCount("schedule_runs_tidied", 1)
	expect.Equal(t, "sessions", len(sessions(m)), 5)
	expect.Equal(t, "in the trash", len(m.Trash()), 0)
}
