package app

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

func TestAppSchedulesATaskWithNoCronSyntax(t *testing.T) {
	m := harness.Started(t, "")
	phone := browser.Pair(m)
	phone.Tap("New session")
	phone.Choose("Agent", harness.Fake)
	phone.Type("Prompt", "Look for outdated dependencies. "+harness.Script(harness.Say("All are up to date.")))
	phone.Tap("More choices")
	phone.Type("Title", "Dependencies")
	phone.Tap("Start later")
	phone.See("On the machine’s clock")
	phone.Check("start-later")
	phone.Choose("Repeat", "monthly")
	phone.Choose("Day", "15")
	phone.Tap("Add schedule")
	phone.See("Day 15 of every month at", "Base", "main", "Sandbox")
	added := harness.Call(m, protocol.ListSchedules, protocol.None{}).Schedules[0]
	expect.Equal(t, "the day", added.Next.Day(), 15)
	expect.Equal(t, "sessions", len(harness.Call(m, protocol.ListSessions, protocol.ListArgs{}).Sessions), 0)

	phone.Tap("Pause")
	phone.See("Paused")
	phone.Tap("Run now")
	phone.See("Changed nothing", "All are up to date.")
	phone.Check("schedules")
	phone.Tap("Remove")
	phone.Tap("Remove schedule")
	phone.See("No schedules")
	phone.Tap("Describe a task")
	expect.Equal(t, "the draft", phone.Value("Prompt"), "")
	phone.Await(`location.hash = "#/"`)
	phone.See("Nothing needs you", "Dependencies")
}

// withTwin starts a daemon that has a second fake agent.
func withTwin(t *testing.T) *harness.Machine {
	t.Parallel()
	m := harness.New(t)
	fake := m.ReadFile(m.Paths.ConfigFile())
	m.WriteFile(m.Paths.ConfigFile(), fake+"\n"+strings.Replace(fake, "agents.fake", "agents.twin", 1))
	m.WriteFile(m.Repo+"/.rcd.toml", `check = "true"`)
	m.Start()
	return m
}

func TestSoakAppGivesATaskToTwoAgentsAndKeepsOne(t *testing.T) {
	harness.OnlyInSoak(t)
	m := withTwin(t)
	phone := browser.Pair(m)
	phone.Tap("New session")
	phone.Choose("Agent", harness.Fake)
	phone.Type("Prompt", harness.Script(harness.Write("login.go", "a\nb\n"), harness.Say("The login test passes.")))
	phone.Tap("More choices")
	phone.Type("Title", "Mend the login")
	phone.Tap("twin")
	phone.Check("rivals")
	phone.Tap("Start")
	phone.See("Compare tries", "mend-the-login-2")
	m.AllowNext(m.Session("mend-the-login").ID)
	m.Run("deny", m.AwaitApproval(m.Session("mend-the-login-2").ID).ID)
	phone.See("1 file, +2 −0", "Passed", "Not run", "The login test passes.")
	phone.Check("tries")

	phone.Tap("Keep this one")
	phone.See("mend-the-login-2, by twin")
	phone.Tap("Go ahead")
	phone.See("Its other tries are in the trash.", "login.go")
	expect.Equal(t, "in the trash", m.Trash()[0].Slug, "mend-the-login-2")
}

func TestSoakAppForksAndGoesOnWithAnotherAgent(t *testing.T) {
	harness.OnlyInSoak(t)
	m := withTwin(t)
	phone, id := browser.OpenSession(m, "Mend the login.")
	m.PlayTurn(id, harness.Write("half", "x\n"), harness.Say("Half is done."))
	phone.Tap("Session menu")
	phone.Tap("Fork")
	phone.See("a copy of its files")
	phone.Check("fork")
	phone.Tap("Fork")
	phone.See("The task (fork)", "Half is done.", "Forked from another session.")
	phone.Check("forked")

	// The twin plays the last script in the recap, which is this answer.
	m.Send(id, harness.Script(harness.Say(harness.Script(harness.Say("The rest is done."))),
		harness.Raw(1, `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected"}}`),
		harness.Raw(1, `{"type":"result","is_error":true,"result":"No more for now."}`), harness.Hold("never")))
	phone.Await(`location.hash = "#/"`)
	phone.See("Usage limit reached")
	phone.Check("limit-card")
	phone.Tap("Go on with another agent")
	phone.Tap("twin")
	phone.Tap("Go on")
	phone.See("The task (twin)", "reached its usage limit", "The rest is done.")
	tries := harness.RunJSON[[]protocol.Session](m, "compare", "--json", id)
	expect.Equal(t, "its file", m.ReadFile(tries[2].Dir, "half"), "x\n")
	phone.Tap("Session menu")
	phone.Tap("Compare tries")
	phone.See("the-task-twin")
	phone.Await(`location.hash = "#/"`)
	phone.SeeNo("Usage limit reached")
}
