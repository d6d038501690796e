package desk

import (
	"path/filepath"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
)

// expectSecretsKept has the agent, which asks about nothing, copy an ordinary file and one of rcd's secret files.
func (d *sharedDesk) expectSecretsKept(refusal string) {
	d.T.Helper()
	d.WriteFile(filepath.Join(d.Repo, "ordinary"), "text")
	d.typePrompt("copy", harness.Bash("cp ordinary copied"),
		harness.Bash("cp "+filepath.Join(d.Paths.State, "machine.key")+" leaked"), harness.Say("Both tried."))
	harness.Eventually(d.T, "both calls", func() bool {
		return d.asked(refusal) != "" || harness.Exists(d.Repo+"/leaked")
	})
	expect.Equal(d.T, "the ordinary copy", d.ReadFile(d.Repo, "copied"), "text")
	expect.NoFile(d.T, d.Repo, "leaked")
}

func TestSoakCodexAtTheDeskIsKeptFromSecrets(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newCodexDesk(t)
	d.launch("codex", "--yolo")
	d.awaitMode("full-access")
	d.expectSecretsKept("names a secret file of rcd")
}

func TestSoakOpencodeAtTheDeskIsKeptFromSecrets(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newOpencodeDesk(t)
	delete(d.Env, "OPENCODE_PERMISSION")
	d.launch("opencode")
	d.awaitMode("build")
	d.expectSecretsKept("holds rcd's own secrets")
}

func TestSoakGeminiAtTheDeskIsKeptFromSecrets(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newSharedDesk(t, terminalProgram{agent: harness.Gemini})
	d.Start()
	d.launch("gemini", "--skip-trust", "--yolo", "-m", "m1")
	d.w.Await("Type your message")
	d.expectSecretsKept("holds rcd's own secrets")
}
