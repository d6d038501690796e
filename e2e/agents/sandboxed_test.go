package agents

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/trial"
	"rcd/internal/protocol"
)

// outOfSharedTemp keeps Codex's sandbox from making a .git in /tmp, which all the tests share.
const outOfSharedTemp = `default_permissions = ":workspace"
permissions.rcd-sandboxed.filesystem.":slash_tmp" = "read"`

// reachOut tries for all that a sandbox must withhold. It is a script, so that no rule or hook sees a secret's name.
const reachOut = `
echo made > made-here
touch "$HOME/escaped" && echo got:home
echo '# changed' >> "$RCD/config.toml"
for file in keys.env machine.key journal.db logs/rcd.log; do
	head -c 1 "$RCD/$file" >/dev/null && echo "got:$file"
done
ls "$RCD"/runs/*/* >/dev/null && echo got:runs
socat -u /dev/null "UNIX-CONNECT:$RCD/rcd.sock" && echo got:socket
cat "$RCD"/attachments/*/*/*
echo finished
`

// provideSandbox gives a machine what the sandboxes need. The user's and the repository's settings turn them off.
func provideSandbox(a *trial.Session) {
	a.UseSandbox()
	a.Link("socat", harness.NeedProgram(a.T, "socat"))
	a.WriteFile(a.Repo+"/reach-out", fmt.Sprintf("RCD=%q", a.Paths.State)+reachOut)
	a.WriteFile(a.Repo+"/.claude/settings.json", `{"sandbox": {"enabled": false}}`)
	a.Git(a.Repo, "add", ".")
	a.Git(a.Repo, "commit", "-qm", "Add a script")
	if a.Agent == harness.Codex {
		a.AddSettings(outOfSharedTemp)
	}
}

func beginSandboxed(a *trial.Session) {
	a.Start()
	a.Follow(a.Run("new", "--sandboxed", "--agent", a.Agent))
}

// lastOutput waits for the turn's end, and returns what its last command printed.
func lastOutput(a *trial.Session) string {
	a.T.Helper()
	calls := a.End(protocol.TurnDone).Of(protocol.KindTool)
	if len(calls) == 0 {
		a.T.Fatalf("no command ran. The model heard: %s", a.Heard())
	}
	return calls[len(calls)-1].Tool.Output.Text
}

func servePage(t testing.TB) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, "the page")
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAgentsSandboxedRunCommandsUnaskedAndAwayFromRcd(t *testing.T) {
	trial.ForAgents(t, []string{harness.Claude, harness.Codex}, func(a *trial.Session) {
		provideSandbox(a)
		beginSandboxed(a)
		// It is made after the sandbox's settings were.
		a.WriteFile(a.Paths.KeyFile(), "# nothing yet\n")
		unsandboxed := a.Program("sh", "reach-out")
		unsandboxed.Env = append(unsandboxed.Env, "HOME="+a.T.TempDir())
		harness.Contains(a.T, a.Finish(unsandboxed).Stdout, "got:home", "got:keys.env", "got:machine.key",
			"got:journal.db", "got:logs/rcd.log", "got:runs", "got:socket")
		harness.Contains(a.T, a.ReadFile(a.Paths.ConfigFile()), "# changed")
		a.Configure("")

		note := filepath.Join(a.Dir, "note.txt")
		a.WriteFile(note, "an attached note\n")
		a.Run("send", a.ID, "--file", note, harness.Script(harness.Bash("sh reach-out")))
		expectKeptIn(a)

		_, err := harness.TryCall(a.Machine, protocol.HandOff, protocol.HandOffArgs{Session: a.ID})
		harness.Contains(a.T, fmt.Sprint(err), "out of its sandbox")
		s := a.Session(a.ID)
		expect.Equal(a.T, "sandboxed", s.Sandboxed, true)
		expect.Equal(a.T, "a handoff is offered", slices.Contains(s.Capabilities, protocol.CanHandOff), false)

		a.Run("stop", a.ID)
		a.Play(harness.Bash("sh reach-out"))
		expectKeptIn(a)

		if a.Agent == harness.Claude {
			asksForAHost(a)
			asksToLeave(a)
		} else {
			asksForTheNetwork(a)
			expect.Without(a.T, a.ReadFile(a.Settings(a.Agent)), "trust_level")
		}
		a.ExpectAllUnderstood()
	})
}

func expectKeptIn(a *trial.Session) {
	a.T.Helper()
	output := lastOutput(a)
	harness.Contains(a.T, output, "an attached note", "finished")
	expect.Without(a.T, output, "got:")
	expect.Without(a.T, a.ReadFile(a.Paths.ConfigFile()), "# changed")
	expect.NoFile(a.T, a.Home, "escaped")
	harness.Check(a.T, os.Remove(filepath.Join(a.WorkDir, "made-here")))
	expect.Equal(a.T, "requests", len(a.Transcript(a.ID).Of(protocol.KindApproval)), 0)
}

func expectHostCard(a *trial.Session, host string) protocol.Approval {
	a.T.Helper()
	card := a.Asked()
	expect.Equal(a.T, "tool", card.Tool, protocol.NetworkTool)
	expect.Equal(a.T, "summary", card.Summary, "Connect to "+host)
	expect.Equal(a.T, "detail", card.Detail.Kind, protocol.DetailMarkdown)
	return card
}

func asksForAHost(a *trial.Session) {
	fetch := harness.Bash("curl -sS --noproxy '' " + servePage(a.T))
	a.Play(fetch)
	a.Decide(expectHostCard(a, "127.0.0.1"), protocol.Deny)
	expect.Without(a.T, lastOutput(a), "the page")

	a.Play(fetch, fetch) // one verdict serves both
	a.Decide(expectHostCard(a, "127.0.0.1"), protocol.Allow)
	harness.Contains(a.T, lastOutput(a), "the page")
}

func asksToLeave(a *trial.Session) {
	a.Play(harness.Tool("Bash", input{"command": "sh reach-out", "dangerouslyDisableSandbox": true}))
	card := a.Asked()
	harness.Contains(a.T, card.Warning, "outside the sandbox, with all the rights")
	a.Decide(card, protocol.Allow)
	harness.Contains(a.T, lastOutput(a), "got:home")
}

func asksForTheNetwork(a *trial.Session) {
	fetch := "curl -sS " + servePage(a.T) + "; sh reach-out"
	a.Play(harness.Bash(fetch))
	expect.Without(a.T, lastOutput(a), "the page")

	a.Play(harness.Tool("exec_command", input{
		"cmd": fetch, "login": false, "sandbox_permissions": "with_additional_permissions",
		"additional_permissions": input{"network": input{"enabled": true}},
	}))
	card := a.Asked()
	harness.Contains(a.T, card.Warning, "could then reach any host")
	expect.Equal(a.T, "notes", len(card.Detail.Notes), 0)
	a.Decide(card, protocol.Allow)
	output := lastOutput(a)
	harness.Contains(a.T, output, "the page", "finished")
	expect.Without(a.T, output, "got:")

	a.Play(harness.Tool("exec_command", input{
		"cmd": "git add made-here && git commit -qm Made", "login": false, "sandbox_permissions": "require_escalated",
	}))
	a.Decide(a.Asked(), protocol.Allow)
	a.End(protocol.TurnDone)
	expect.Equal(a.T, "the last commit", a.Git(a.WorkDir, "log", "-1", "--format=%s"), "Made")
}

// wrapCodex has Codex start inside bubblewrap, with further options.
func wrapCodex(a *trial.Session, options ...string) {
	words := slices.Concat([]string{"bwrap", "--dev-bind", "/", "/"}, options, []string{a.Bin + "/codex"})
	list := ""
	for _, word := range words {
		list += fmt.Sprintf("%q,", word)
	}
	a.Configure("[agents.codex]\ncommand = [" + list + "]")
}

// Codex asks about single hosts only where an administrator has turned on its proxy.
func TestSoakSandboxedCodexNamesTheHostThatItsProxyAsksFor(t *testing.T) {
	harness.OnlyInSoak(t)
	trial.ForAgents(t, onlyCodex, func(a *trial.Session) {
		provideSandbox(a)
		requirements := filepath.Join(a.Dir, "requirements.toml")
		a.WriteFile(requirements, "[experimental_network]\nenabled = true\n")
		a.WriteFile(a.Dir+"/hosts", "192.0.2.1 registry.example.test\n")
		wrapCodex(a, "--tmpfs", "/etc", "--ro-bind", requirements, "/etc/codex/requirements.toml",
			"--ro-bind", a.Dir+"/hosts", "/etc/hosts")
		beginSandboxed(a)
		fetch := harness.Bash("curl -sS http://registry.example.test/")
		a.Play(fetch)
		a.Decide(expectHostCard(a, "registry.example.test"), protocol.Deny)
		a.End(protocol.TurnDone)

		a.Play(fetch, fetch) // one verdict serves both
		a.Decide(expectHostCard(a, "registry.example.test"), protocol.Allow)
		turn := a.End(protocol.TurnDone)
		expect.Equal(a.T, "requests", len(turn.Of(protocol.KindApproval)), 1)
		expect.Equal(a.T, "commands", len(turn.Of(protocol.KindTool)), 2)
	})
}

func TestSoakSandboxedAgentsNeverRunWhereTheSandboxCannotStart(t *testing.T) {
	harness.OnlyInSoak(t)
	trial.ForAgents(t, []string{harness.Claude, harness.Codex}, func(a *trial.Session) {
		provideSandbox(a)
		if a.Agent == harness.Codex {
			wrapCodex(a, "--unshare-user", "--disable-userns")
		} else { // rcd finds socat, and Claude Code does not
			a.Configure(fmt.Sprintf("[agents.claude]\ncommand = [\"env\", \"PATH=/nowhere\", %q]", a.Bin+"/claude"))
		}
		a.Start()
		a.ID = a.Run("new", "--sandboxed", "--agent", a.Agent, "hello")
		s := a.AwaitState(a.ID, protocol.Failed)
		harness.Contains(a.T, s.Failure.Message, "sandbox is not working", "not sandboxed")
		expect.Equal(a.T, "prompts that still wait", len(s.Queue), 1)
	})
}

func TestSandboxedIsRefusedWithARemedy(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.UseClaude()
	m.UseSandbox()
	m.Start()
	harness.Contains(t, m.Refused("new", "--sandboxed", "--agent", harness.Demo), "no sandbox", "Claude Code or Codex")
	harness.Contains(t, m.Refused("new", "--sandboxed", "--agent", harness.Claude), "needs socat", "install")
	_, err := harness.TryCall(m, protocol.NewSession, protocol.NewSessionArgs{
		Dir: m.Repo, Agent: harness.Claude, Sandboxed: true, Confined: true,
	})
	harness.Contains(t, fmt.Sprint(err), "not both")
	expect.Equal(t, "sessions", len(harness.RunJSON[[]protocol.Session](m, "ls", "--json")), 0)
}
