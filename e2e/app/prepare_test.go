package app

import (
	"path/filepath"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
)

func TestSoakAppPreparesASessionWhileItsPromptIsTyped(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	m := harness.New(t)
	m.Configure("start_early = true")
	m.CommitFiles(m.Repo, ".rcd.toml", `setup = 'echo ran >>set-up'`)
	gateway := browser.NewGateway(t)
	m.Start(append(gateway.Flags(), "--agent", harness.Fake)...)
	awaitSetUp := func(slug string) {
		t.Helper()
		harness.Eventually(t, "the setup of "+slug, func() bool {
			found, _ := filepath.Glob(filepath.Join(m.Paths.Worktrees(), "*", slug, "set-up"))
			return len(found) == 1
		})
	}
	phone := browser.Pair(m)
	phone.Tap("New session")
	phone.Type("Prompt", "Fix the menu")
	awaitSetUp("fix-the-menu")
	phone.Tap("Back")
	m.AwaitCount("preparations_abandoned", 1)
	phone.See("No sessions yet")
	expect.Equal(t, "branches", m.Git(m.Repo, "branch", "--list", "rcd/*"), "")

	// The draft is still there, and so is asked for again, as it is by a new connection.
	phone.Tap("New session")
	awaitSetUp("fix-the-menu")
	gateway.SetDown(true)
	m.AwaitCount("preparations_abandoned", 2)
	gateway.SetDown(false)
	awaitSetUp("fix-the-menu")

	phone.Type("Prompt", "Fix the login")
	awaitSetUp("fix-the-login")
	phone.Insert("\nIt fails whenever a name has an accent.")
	phone.Tap("Start")
	phone.See("OK.")
	m.AwaitCount("preparations_used", 1)
	expect.Equal(t, "setups", m.ReadFile(m.Session("fix-the-login").Dir, "set-up"), "ran\n")
	expect.Equal(t, "branches", m.Git(m.Repo, "branch", "--list", "rcd/*"), "+ rcd/fix-the-login")
}
