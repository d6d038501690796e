package soak

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

// An errand is one use of a feature, from its start to its end. It goes on across crashes of the daemon.
// It returns its check, which runs once the daemon stays up, and removes the sessions that the errand made.
type errand func(round int) (check func())

// errands are all the features that have processes, timers or listeners of their own.
type errands []errand

// prepareErrands gives a machine with no daemon yet the programs that the errands need.
func prepareErrands(m *harness.Machine) {
	m.UseClaude()
	m.OnboardClaude()
	m.Env["CLAUDE_CODE_TMPDIR"] = m.Home // what is left in TMPDIR counts against rcd
	m.UseSandbox()
	m.UseNode()
	m.WriteFile(m.Home+"/.bashrc", "PS1='ready$ '\n")
}

func newErrands(m *harness.Machine) errands {
	return errands{
		terminalErrand(m), previewErrand(m), confinedErrand(m), deskErrand(m), checkErrand(m), scheduleErrand(m),
	}
}

// begin starts every errand at once. finish waits for them, and checks what they did.
func (all errands) begin(round int) (finish func()) {
	var running sync.WaitGroup
	checks := make([]func(), len(all))
	for i, run := range all {
		running.Go(func() { checks[i] = run(round) })
	}
	return func() {
		running.Wait()
		for _, check := range checks {
			if check != nil { // the errand has failed the test already
				check()
			}
		}
	}
}

func beginSession(m *harness.Machine, args protocol.NewSessionArgs, steps ...harness.Step) string {
	args.Agent, args.Prompt = harness.Fake, harness.Script(steps...)
	return insist(m, protocol.NewSession, args).ID
}

func sessionsWhere(m *harness.Machine, met func(protocol.Session) bool) []protocol.Session {
	all := insist(m, protocol.ListSessions, protocol.ListArgs{}).Sessions
	return slices.DeleteFunc(all, func(s protocol.Session) bool { return !met(s) })
}

// expectOnly checks that a repeated command made no second session of a title, and removes the one.
func expectOnly(m *harness.Machine, title, id string) {
	titled := sessionsWhere(m, func(s protocol.Session) bool { return s.Title == title })
	expect.Equal(m.T, "sessions with the title "+title, len(titled), 1)
	m.Run("rm", id)
}

// openShell checks that the receipt names a terminal that runs, wherever a crash came.
func openShell(m *harness.Machine, session string) string {
	id := insist(m, protocol.OpenShell, protocol.OpenShellArgs{Session: session, Cols: 100, Rows: 30}).ID
	running := insist(m, protocol.GetSession, protocol.SessionArgs{Session: session}).Shells
	if !slices.ContainsFunc(running, func(shell protocol.Shell) bool { return shell.ID == id }) {
		m.T.Fatalf("the receipt names terminal %s, and these run: %+v", id, running)
	}
	return id
}

// terminalErrand types into a terminal that lasts throughout, and into one that it opens and closes.
func terminalErrand(m *harness.Machine) errand {
	session := m.AwaitState(m.NewSession(harness.Fake, ""), protocol.Idle)
	lasting, lastingPID, lines := openShell(m, session.ID), "", 0
	// use returns the name of the file in which the shell has noted its process id.
	use := func(shell string) (note string) {
		typeInto(m, protocol.AttachShell, session.ID, shell, func() (line, answer string) {
			lines++
			note = fmt.Sprint(m.Dir, "/typed-", lines)
			return fmt.Sprintf("seq 20000; echo $$ >>%s; echo end-$((%d))\r", note, lines), fmt.Sprint("end-", lines)
		})
		return note
	}
	return func(int) func() {
		brief := openShell(m, session.ID)
		notes := [2]string{use(lasting), use(brief)}
		insist(m, protocol.CloseShell, protocol.ShellArgs{Session: session.ID, Shell: brief})
		watch(m, session.ID, "one terminal", func(s protocol.Session) bool { return len(s.Shells) == 1 })
		return func() {
			if lastingPID == "" {
				lastingPID = m.ReadFile(notes[0])
			}
			expect.Equal(m.T, "the lasting shell's note", m.ReadFile(notes[0]), lastingPID)
			expect.Ended(m.T, m.AwaitPIDFile(notes[1]))
			harness.Eventually(m.T, "one terminal's folder", func() bool { return entries(m.Paths.Terminals()) == 1 })
		}
	}
}

// confinedErrand has an agent commit in a new sandbox, with a terminal beside it.
func confinedErrand(m *harness.Machine) errand {
	return func(round int) func() {
		id := beginSession(m, protocol.NewSessionArgs{Dir: m.Repo, Title: "confined", Confined: true},
			harness.Bash(fmt.Sprintf("echo %d >>inside; git add inside; git commit -qm Inside", round)))
		s := watch(m, id, "the turn's end", func(s protocol.Session) bool { return s.Settled() && s.LastTurn != nil })
		typeInto(m, protocol.AttachShell, id, openShell(m, id), func() (line, answer string) {
			return "echo subject=$(git log -1 --format=%s)\r", "subject=Inside"
		})
		insist(m, protocol.Stop, protocol.SessionArgs{Session: id})
		return func() {
			expect.Outcomes(m.T, m.Transcript(id), protocol.TurnDone)
			expect.Equal(m.T, "what came out of the sandbox",
				m.Git(m.Repo, "show", s.Branch+":inside"), fmt.Sprint(round))
			expectOnly(m, "confined", id)
		}
	}
}

// checkErrand has a check fail, the agent mend that unasked, and the work merged.
func checkErrand(m *harness.Machine) errand {
	repo := m.NewRepo("checked")
	m.WriteFile(m.Home+"/advice", harness.Script(harness.Bash("echo good >>answer; git commit -qam Mend"))+"\n")
	m.CommitFiles(repo, ".rcd.toml", "check_retries = 2\n"+
		`check = 'sleep 0.2; tail -1 answer | grep -q good || { cat "$HOME/advice"; exit 1; }'`)
	m.Run("run", "--yes", repo)
	landed := ""
	return func(round int) func() {
		id := beginSession(m, protocol.NewSessionArgs{Dir: repo, Title: "checked"},
			harness.Bash(fmt.Sprintf("echo %d >>answer; git add answer; git commit -qm Try", round)))
		allowNext(m, id)
		allowNext(m, id)
		watch(m, id, "a pass", func(s protocol.Session) bool {
			return s.Settled() && s.Check != nil && s.Check.State == protocol.CheckPassed
		})
		m.CommitFiles(repo, "colleague", fmt.Sprint(round)) // so that the merge has a check of its own
		// After a crash between the merge and its receipt, the repeat finds nothing to merge.
		merged, refusal := persist(m, protocol.Merge, protocol.MergeArgs{Session: id})
		if refusal != nil {
			harness.Contains(m.T, refusal.Message, "already has every commit")
		}
		return func() {
			landed += fmt.Sprintf("%d\ngood\n", round)
			expect.Equal(m.T, fmt.Sprintf("the file after %+v", merged), m.ReadFile(repo, "answer"), landed)
			expect.Equal(m.T, "the checkout's changes", m.Git(repo, "status", "--porcelain"), "")
			expect.Outcomes(m.T, m.Transcript(id), protocol.TurnDone, protocol.TurnDone)
			expectOnly(m, "checked", id)
			m.Run("trash", "purge", "--yes", id)
			expect.Equal(m.T, "checkouts that are left", entries(repo+"/.git/worktrees"), 0)
		}
	}
}

// keptRuns is how many sessions of a schedule's runs stay, of those that changed nothing.
const keptRuns = 5

// scheduleErrand has one schedule come due, and starts a run of another whose old runs are tidied away.
func scheduleErrand(m *harness.Machine) errand {
	add := func(when protocol.AddScheduleArgs, title string, step harness.Step) protocol.ScheduleArgs {
		when.New = protocol.NewSessionArgs{Dir: m.Repo, Agent: harness.Fake, Title: title, Prompt: harness.Script(step)}
		return protocol.ScheduleArgs{Schedule: insist(m, protocol.AddSchedule, when).ID}
	}
	lastRun := func(of protocol.ScheduleArgs, met func(protocol.ScheduledRun) bool) (run protocol.ScheduledRun) {
		harness.Eventually(m.T, "a schedule's run", func() bool {
			for _, s := range insist(m, protocol.ListSchedules, protocol.None{}).Schedules {
				if s.ID == of.Schedule && len(s.Runs) > 0 {
					run = s.Runs[len(s.Runs)-1]
				}
			}
			return met(run)
		})
		return run
	}
	idle := add(protocol.AddScheduleArgs{Cron: "@yearly"}, "idle", harness.Say("Nothing to do."))
	insist(m, protocol.PauseSchedule, idle)
	runIdle := func() {
		id := insist(m, protocol.RunSchedule, idle).ID
		lastRun(idle, func(r protocol.ScheduledRun) bool {
			return r.Session == id && r.Outcome == protocol.RunUnchanged
		})
	}
	for range keptRuns {
		runIdle()
	}
	return func(int) func() {
		log := m.Dir + "/scheduled"
		soon := protocol.AddScheduleArgs{At: time.Now().Add(2 * time.Second).Format(time.RFC3339Nano)}
		once := add(soon, "scheduled", harness.Bash("touch made; echo ran >>"+log))
		runIdle()
		id := lastRun(once, func(r protocol.ScheduledRun) bool { return r.Session != "" }).Session
		allowNext(m, id)
		lastRun(once, func(r protocol.ScheduledRun) bool { return r.Outcome == protocol.RunChanged })
		insist(m, protocol.RemoveSchedule, once)
		return func() {
			expect.Equal(m.T, "the schedule's runs", strings.Count(m.ReadFile(log), "ran"), 1)
			harness.Check(m.T, os.Remove(log))
			expect.Equal(m.T, "schedules", len(insist(m, protocol.ListSchedules, protocol.None{}).Schedules), 1)
			expectOnly(m, "scheduled", id)
			harness.Eventually(m.T, "the oldest idle run to be tidied away", func() bool {
				runs := sessionsWhere(m, func(s protocol.Session) bool { return s.Schedule == idle.Schedule })
				return len(runs) == keptRuns
			})
		}
	}
}
