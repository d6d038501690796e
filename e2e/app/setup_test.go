package app

import (
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

func TestASuggestedSetupIsAcceptedInOneTapAndChangedLater(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.UseNpmProject()
	m.CommitFiles(m.Repo, "api/uv.lock", "")
	m.Start("--agent", harness.Fake)
	phone := browser.Pair(m)
	phone.Tap("New session")
	phone.Type("Prompt", harness.Script(harness.Say("Heard you.")))
	phone.See("npm ci", ".env", "needs uv")
	phone.Check("setup-suggested")
	phone.Tap("Use this setup")
	phone.See("npm ci · copies .env")
	phone.Check("setup-accepted")
	phone.Tap("Start")
	phone.See("Heard you.")
	dir := harness.RunJSON[[]protocol.Session](m, "ls", "--json")[0].Dir
	harness.Contains(t, m.Shell(dir, "node_modules/.bin/packer"), "built with KEY=1")

	phone.Tap("Back")
	phone.Tap("New session")
	phone.Tap("More choices")
	phone.TapText("npm ci · copies .env")
	phone.Type("Command to run", "make deps")
	phone.Type("Ignored files to copy", "../key")
	phone.Reload()
	phone.Tap("Save")
	phone.See("not a path inside the repository")
	phone.Check("setup-edited")
	phone.Type("Ignored files to copy", ".env.local")
	phone.Tap("Save")
	phone.Tap("More choices")
	phone.See("make deps · copies .env.local")

	m.Run("workspaces", "setup", "--forget")
	phone.Tap("No setup")
	phone.SeeNo("Use this setup")
	answered := harness.RunJSON[protocol.WorkspaceSetup](m, "workspaces", "setup", "--json")
	expect.Equal(t, "a refusal is kept", answered.Answer != nil && answered.Answer.Empty(), true)
}
