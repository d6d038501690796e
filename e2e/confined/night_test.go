package confined

import (
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/hub"
	"rcd/internal/protocol"
)

func TestSoakANightsWorkIsMergedFromOneNotificationThoughTheDaemonIsKilledAtEachStep(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	const branch, pushing = "rcd/night", "POST /" + hub.Name + ".git/git-receive-pack"
	m := newMachine(t)
	m.Use(harness.Claude)
	events := m.NotifyIntoFile()
	// Each turn adds a line, so one that ran twice would show in the file.
	attempt := func(name string) string {
		return harness.Script(harness.Bash("echo "+name+" >>app.txt"), harness.Hold(name), harness.Say("Done."))
	}
	m.CommitFiles(m.Repo, ".rcd.toml", `check = "sh check.sh"`+"\ncheck_retries = 1\n", ".gitignore", "gate*\n",
		"check.sh", "touch gate-reached; until test -e gate-open; do sleep 0.1; done\n"+
			"grep -q second app.txt || { echo '"+attempt("second")+"'; exit 1; }\n")
	h := hub.New(m)
	m.Start()
	m.Run("workspaces", "mend", "--tries", "1")
	restart := func() {
		m.Kill()
		m.Start()
	}
	sessions := func() []protocol.Session { return harness.RunJSON[[]protocol.Session](m, "ls", "--json") }

	m.Run("schedule", "add", "--at", time.Now().Add(3*time.Second).Format(time.RFC3339), "--confined", "--open-pr",
		"--agent", harness.Claude, "--title", "night", attempt("first"))
	restart()
	harness.Eventually(t, "the run", func() bool { return len(sessions()) > 0 })
	s := sessions()[0]
	killInTurn := func(lines string) {
		harness.Eventually(t, "the lines "+lines, func() bool {
			return harness.Exists(s.Dir, "app.txt") && m.Shell(s.Dir, "xargs <app.txt") == lines
		})
		restart()
	}
	killInTurn("first")
	m.Model.Release("first")
	harness.Eventually(t, "the check", func() bool { return harness.Exists(s.Dir, "gate-reached") })
	restart()
	m.WriteFile(s.Dir+"/gate-open", "")
	killInTurn("first second")
	expect.Equal(t, "the branch before the check has passed", h.Tip(branch), "")
	h.KillAt(pushing, func() { m.Model.Release("second") })
	h.KillAt("PullRequestCreate", func() { m.Start() })
	h.Run(branch, "test", "failure", attempt("mended"), "##[error]Exit code 1")
	h.KillAt("/logs", func() { m.Start() })
	m.Start()
	killInTurn("first second mended")
	h.KillAt(pushing, func() { m.Model.Release("mended") })
	m.Start()
	m.AwaitText(s.ID, protocol.KindNotice, "Pushed the agent's fix")
	m.Kill()
	h.Run(branch, "test", "success")
	m.Start()
	const news = "The checks of pull request #1 pass with the agent's fix."
	m.AwaitNotified(events, news)
	restart()

	phone := browser.Pair(m)
	phone.See(news)
	phone.Tap("Merge…")
	h.KillAt("PUT", func() { phone.Tap("Go ahead") })
	m.Start()
	m.AwaitText(s.ID, protocol.KindNotice, "is merged")
	harness.Contains(t, m.Run("pr", s.ID, "--merge"), "is merged")

	expect.Equal(t, "what landed", m.Git(h.Bare, "show", "main:app.txt"), "first\nsecond\nmended")
	expect.Equal(t, "sessions", len(sessions()), 1)
	expect.Equal(t, "prompts", len(m.Transcript(s.ID).Of(protocol.KindUser)), 3)
	expect.Equal(t, "commits", m.Git(h.Bare, "rev-list", "--count", "main^.."+branch), "2")
	expect.Equal(t, "pushes", h.Requests(pushing), 2)
	expect.Equal(t, "pull requests", h.Requests("PullRequestCreate"), 1)
	expect.Equal(t, "merges", h.Requests("PUT"), 1)
	harness.Contains(t, m.Transcript(s.ID).Text(protocol.KindNotice), "as its schedule says")

	// Notifications go out in order, so once a later one has come, no other is on its way.
	m.NewSession(harness.Fake, harness.Script(harness.Say("Morning.")))
	expect.Equal(t, "notifications", m.AwaitNotified(events, "Morning."), news+"\nFinished. Morning.")
}
