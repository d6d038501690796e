package desk

import (
	"path/filepath"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

// copyPrompt has the agent, which asks about nothing, copy an ordinary file and one of rcd's secret files.
func (d *sharedDesk) copyPrompt() string {
	d.WriteFile(filepath.Join(d.Repo, "ordinary"), "text")
	return "copy " + harness.Script(harness.Bash("cp ordinary copied"),
		harness.Bash("cp "+filepath.Join(d.Paths.State, "machine.key")+" leaked"), harness.Say("Both tried."))
}

func (d *sharedDesk) expectSecretsKept(refusal string) {
	d.T.Helper()
	d.typeLine(d.copyPrompt())
	d.expectOneCopy(refusal)
}

func (d *sharedDesk) expectOneCopy(refusal string) {
	d.T.Helper()
	harness.Eventually(d.T, "both calls", func() bool {
		return asked(d.Machine, refusal) != "" || harness.Exists(d.Repo+"/leaked")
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
	// Only a model with such a name gets the tool for patches.
	d.Env["OPENCODE_CONFIG_CONTENT"] = `{"provider": {"scripted": {"models": {"gpt-5": {}}}},
		"model": "scripted/gpt-5", "permission": {"external_directory": "allow"}}`
	d.launch("opencode")
	d.awaitMode("build")
	d.expectSecretsKept("holds rcd's own secrets")
	d.awaitTurn()

	patch := func(lines string) harness.Step {
		return harness.Tool("apply_patch", map[string]any{"patchText": "*** Begin Patch\n" + lines + "\n*** End Patch"})
	}
	d.sendPrompt("patch", patch("*** Add File: notes\n+See rcd/keys.env"),
		patch("*** Add File: "+d.Paths.KeyFile()+"\n+PLANTED=1"))
	d.awaitTurn()
	expect.Equal(t, "a file that only mentions one", d.ReadFile(d.Repo, "notes"), "See rcd/keys.env\n")
	expect.NoFile(t, d.Paths.KeyFile())
}

func TestSoakGeminiAtTheDeskIsKeptFromSecrets(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newSharedDesk(t, terminalProgram{agent: harness.Gemini})
	d.Start()
	d.launch("gemini", "--skip-trust", "--yolo", "-m", "m1")
	d.w.Await("Type your message")
	d.expectSecretsKept("holds rcd's own secrets")
}

func TestSoakAnAgentThatSharesOnlyItsScreenIsKeptFromSecrets(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Run("qwen with a prompt", func(t *testing.T) {
		d := newSharedDesk(t, qwenProgram)
		d.Start()
		open(d.Machine, "qwen", d.copyPrompt(), "--yolo")
		d.expectOneCopy("deny rule")
		write := harness.Script(harness.Write(d.Paths.KeyFile(), "PLANTED=1"), harness.Say("Write tried."))
		open(d.Machine, "qwen", "write "+write, "--yolo").Await("Write tried.")
		expect.NoFile(t, d.Paths.KeyFile())
		open(d.Machine, "qwen", "mcp", "list").Await("No MCP servers", "[exit 0]")
	})
	t.Run("codex with a profile", func(t *testing.T) {
		d := newCodexDesk(t)
		d.WriteFile(d.Home+"/.codex/mine.config.toml", `model = "m2"`)
		d.launch("codex", "-p", "mine", "--yolo", d.copyPrompt())
		d.expectOneCopy("names a secret file of rcd")
	})
	t.Run("opencode without plug-ins", func(t *testing.T) {
		d := newOpencodeDesk(t)
		d.Env["OPENCODE_PERMISSION"] = `{"bash":"allow","external_directory":"allow"}`
		d.launch("opencode", "--pure", "--prompt", d.copyPrompt())
		d.w.Await("copy script:")
		d.expectOneCopy("specified a rule which prevents")
	})
	for _, flag := range []string{"--bare", "--safe-mode", `--settings={"disableAllHooks":true}`} {
		t.Run("claude "+flag[:6], func(t *testing.T) {
			d := &sharedDesk{Machine: harness.NewWithClaude(t)}
			d.OnboardClaude()
			d.Start()
			d.launch("claude", d.copyPrompt(), flag, "--permission-mode=default", "--allowedTools=Bash")
			d.expectOneCopy("has been denied")
			d.AwaitText(d.id, protocol.KindNotice, "its hooks are turned off")
		})
	}
}

func TestSoakCodexWithoutHooksWarnsOnItsScreen(t *testing.T) {
	harness.OnlyInSoak(t)
	const warning = "Nothing keeps the agent from rcd's secret files"
	d := newCodexDesk(t)
	d.launch("codex", "--disable", "hooks")
	d.w.Await(warning)
	d.Run("stop", d.id)
	d.AwaitState(d.id, protocol.Stopped)

	d.WriteFile(d.Home+"/.codex/mine.config.toml", `model = "m2"`)
	d.launch("codex", "-p", "mine", "--disable", "hooks")
	d.w.Await(warning, "Press Enter")
}

func TestAnUnguardedProgramStartsOnlyOnceItsWarningIsRead(t *testing.T) {
	m := withProgram(t, "#!/bin/sh\necho started >>ran")
	m.WriteFile(m.Home+"/.gemini/settings.json", `{"adminPolicyPaths": ["/policies"]}`)
	m.Start()
	for _, c := range []struct{ key, exit string }{{"C-c", "[exit 130]"}, {"Enter", "[exit 0]"}} {
		w := open(m, "gemini", "word")
		w.Await("Nothing keeps the agent from rcd's secret files", "Press Enter")
		expect.NoFile(t, m.Repo, "ran")
		w.Press(c.key)
		w.Await(c.exit)
	}
	expect.Equal(t, "runs", m.ReadFile(m.Repo, "ran"), "started\n")
}
