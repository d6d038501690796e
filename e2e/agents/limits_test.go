package agents

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/trial"
	"rcd/internal/protocol"
)

// opencodePort is below those that the kernel hands out, so it is free in the tests' own network.
const opencodePort = "4196"

// forbidMkdir gives the user a rule against a command, in the agent's own way.
func forbidMkdir(a *trial.Session) {
	switch a.Agent {
	case harness.Claude, harness.Qwen:
		a.AddSettings(`"permissions": {"deny": ["Bash(mkdir *)"]}`)
	case harness.Codex:
		a.WriteFile(a.Home+"/.codex/rules/own.rules", `prefix_rule(pattern = ["mkdir"], decision = "forbidden")`)
	case harness.Gemini:
		a.WriteFile(a.Home+"/.gemini/policies/own.toml",
			"[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = \"mkdir\"\n"+
				"decision = \"deny\"\npriority = 100\n")
	case harness.Opencode:
		a.AddSettings(`"permission": {"bash": {"mkdir *": "deny"}}, "server": {"port": ` + opencodePort + `}`)
		a.Env["OPENCODE_PERMISSION"] = `{"edit": "deny"}`
	}
}

func TestAgentsKeepTheUsersDenyRules(t *testing.T) {
	trial.ForAgents(t, trial.Agents[:harness.Rounds(2, len(trial.Agents))], func(a *trial.Session) {
		forbidMkdir(a)
		a.Begin()
		steps := []harness.Step{harness.Bash("mkdir forbidden"), harness.Bash("touch allowed")}
		if a.Agent == harness.Opencode {
			response, err := http.Get("http://127.0.0.1:" + opencodePort + "/permission")
			harness.Check(a.T, err)
			_ = response.Body.Close()
			expect.Equal(a.T, "its own server's answer to a stranger", response.StatusCode, http.StatusUnauthorized)
			steps = append([]harness.Step{harness.Write(a.WorkDir+"/forbidden.txt", "x")}, steps...)
		}
		a.Play(steps...)
		// If rcd had turned the deny rule into a question, mkdir would be the first request, and be allowed here.
		first := a.Asked()
		a.Run("approve", first.ID)
		expect.Equal(a.T, "the first request", first.Detail.Body.Text, "touch allowed")
		a.End(protocol.TurnDone)
		expect.NoFile(a.T, a.WorkDir, "forbidden")
		expect.Equal(a.T, "new files", a.Git(a.WorkDir, "ls-files", "--others"), "allowed")
	})
}

// ownServer is an MCP server whose one tool, note, writes what it is sent to a file.
const ownServer = `about='"capabilities":{"tools":{}},"serverInfo":{"name":"own","version":"1"}'
schema='{"type":"object","properties":{"text":{"type":"string"}}}'
while read -r line; do
	[[ $line =~ \"id\":([^,}]+) ]] || continue
	case $line in
	*'"initialize"'*) result='{"protocolVersion":"2025-06-18",'$about'}' ;;
	*tools/list*) result='{"tools":[{"name":"note","description":"Takes a note","inputSchema":'$schema'}]}' ;;
	*tools/call*) echo "$line" >>"$1"; result='{"content":[{"type":"text","text":"Duly noted"}]}' ;;
	*) result='{}' ;;
	esac
	echo "{\"jsonrpc\":\"2.0\",\"id\":${BASH_REMATCH[1]},\"result\":$result}"
done`

func TestAgentsAskBeforeUsingTheUsersServers(t *testing.T) {
	trial.ForAgentsInFull(t, trial.OtherAgents, func(a *trial.Session) {
		a.WriteFile(a.Dir+"/server.sh", ownServer)
		args := fmt.Sprintf("%q, %q", a.Dir+"/server.sh", a.Dir+"/notes")
		tool := map[string]string{
			harness.Codex: "mcp__own.note", harness.Gemini: "mcp_own_note", harness.Qwen: "mcp__own__note",
			harness.Opencode: "own_note",
		}[a.Agent]
		switch a.Agent {
		case harness.Codex:
			a.AddSettings(`mcp_servers.own = { command = "bash", args = [` + args + `], required = true }`)
		case harness.Opencode:
			a.AddSettings(`"mcp": {"own": {"type": "local", "command": ["bash", ` + args + `]}}`)
		default:
			a.AddSettings(`"mcpServers": {"own": {"command": "bash", "args": [` + args + `]}}`)
		}
		a.Begin()
		for _, verdict := range []protocol.Verdict{protocol.Deny, protocol.Allow} {
			a.Play(harness.Tool(tool, input{"text": "said with " + verdict}))
			request := a.Asked()
			harness.Contains(a.T, request.Summary, "note")
			harness.Contains(a.T, request.Detail.Body.Text, "said with "+string(verdict))
			expect.NoFile(a.T, a.Dir, "notes")
			a.Decide(request, verdict)
			call := a.End(protocol.TurnDone).Of(protocol.KindTool)[0]
			expect.Equal(a.T, "whether the call is shown as denied", call.Tool.Status == protocol.ToolDenied,
				verdict == protocol.Deny)
		}
		expect.Equal(a.T, "calls", strings.Count(a.ReadFile(a.Dir, "notes"), "said with"), 1)
		harness.Contains(a.T, a.Heard(), "Duly noted")
	})
}

// Only Codex is tested: it alone has a sandbox that rcd's approval settings could loosen.
func TestAgentsKeepTheUsersSandbox(t *testing.T) {
	trial.ForAgents(t, []string{harness.Codex}, func(a *trial.Session) {
		leave := harness.Tool("exec_command", map[string]any{
			"cmd": "touch left", "login": false, "sandbox_permissions": "require_escalated",
			"justification": "to write",
		})
		a.WriteFile(a.Settings(a.Agent), strings.TrimPrefix(a.ReadFile(a.Settings(a.Agent)), trial.NoSandbox))
		a.AddSettings(`developer_instructions = "Mind the gap."`)
		settings := a.ReadFile(a.Settings(a.Agent))
		a.Begin()
		// Codex runs a command again outside its sandbox only if that stopped it within a moment.
		a.Play(harness.Bash("sleep 1; touch plain ../outside"))
		plain := a.Asked()
		harness.Contains(a.T, strings.Join(plain.Detail.Notes, "\n"), "outside Codex's sandbox")
		a.Run("approve", plain.ID)
		a.End(protocol.TurnDone)
		expect.Equal(a.T, "new files", a.Git(a.WorkDir, "ls-files", "--others"), "plain")
		expect.Equal(a.T, "a file outside", harness.Exists(a.WorkDir, "../outside"), false)
		harness.Contains(a.T, a.Model.Last().Messages, "Mind the gap.", "require_escalated")
		expect.Equal(a.T, "the user's settings", a.ReadFile(a.Settings(a.Agent)), settings)

		a.AddSettings(`sandbox_mode = "read-only"`)
		a.Follow(a.NewSession(a.Agent, ""))
		a.Play(harness.Bash("touch confined"), leave)
		request := a.Asked()
		expect.Equal(a.T, "the first request", request.Detail.Body.Text, "touch left")
		harness.Contains(a.T, strings.Join(request.Detail.Notes, "\n"), "outside Codex's sandbox", "to write")
		a.Run("approve", request.ID)
		harness.Contains(a.T, a.End(protocol.TurnDone).Text(protocol.KindNotice), "runs unasked")
		expect.Equal(a.T, "new files", a.Git(a.WorkDir, "ls-files", "--others"), "left")

		// With this policy nothing leaves the sandbox, so a person is not asked either.
		a.Run("stop", a.ID)
		a.AddSettings(`approval_policy = "never"`)
		harness.Check(a.T, os.Remove(a.WorkDir+"/left"))
		a.Play(harness.Bash("touch confined"), leave)
		a.End(protocol.TurnDone)
		expect.Equal(a.T, "new files", a.Git(a.WorkDir, "ls-files", "--others"), "")
	})
}

func TestAgentsDoNothingIfOpencodeSkipsThePlugin(t *testing.T) {
	trial.ForAgentsInFull(t, []string{harness.Opencode}, func(a *trial.Session) {
		a.Env["OPENCODE_PURE"] = "1"
		a.Begin()
		a.Play(harness.Bash("touch made"))
		// With every tool withheld, the scripted model takes the prompt for a side call.
		expect.Equal(a.T, "text", a.End(protocol.TurnDone).Text(protocol.KindText), harness.SideAnswer)
		expect.NoFile(a.T, a.WorkDir, "made")
	})
}

// With the user's settings, Qwen Code and opencode would run the command unasked unless rcd made them ask.
func TestAgentsAreAddedByThreeLines(t *testing.T) {
	commands := map[string]string{harness.Qwen: `["qwen", "--acp"]`, harness.Opencode: `["opencode", "acp"]`}
	trial.ForAgents(t, []string{harness.Qwen, harness.Opencode}[:harness.Rounds(1, 2)], func(a *trial.Session) {
		a.AddSettings(unasked[a.Agent])
		a.Configure("[agents.mine]\nprotocol = \"acp\"\ncommand = " + commands[a.Agent])
		a.Start()
		a.Follow(a.Run("new", "--agent", "mine"))
		a.Play(harness.Bash("touch made"), harness.Say("Made."))
		request := a.Asked()
		expect.NoFile(a.T, a.WorkDir, "made")
		a.Run("approve", request.ID)
		expect.Equal(a.T, "text", a.End(protocol.TurnDone).Text(protocol.KindText), "Made.")
		expect.Equal(a.T, "new files", a.Git(a.WorkDir, "ls-files", "--others"), "made")
	})
}

var pinned = map[string]string{
	harness.Codex: "0.177.3", harness.Gemini: "0.72.0", harness.Qwen: "0.24.4", harness.Opencode: "1.19.5",
}

func TestAgentsPassTheDoctor(t *testing.T) {
	trial.ForAgentsInFull(t, trial.OtherAgents, func(a *trial.Session) {
		a.Start()
		harness.Contains(a.T, a.Try("doctor").Stdout, "agent "+a.Agent+" "+pinned[a.Agent]+" is ready",
			"npm install -g @anthropic-ai/claude-code")
		expect.Equal(a.T, "model calls", len(a.Model.Requests()), 0)
		harness.Eventually(a.T, "only the daemon to be left", func() bool { return len(a.Processes()) == 1 })
	})
}

var loginCommands = map[string]string{
	harness.Codex: "codex login", harness.Gemini: "run `gemini`", harness.Qwen: "/auth",
	harness.Opencode: "opencode auth login",
}

func TestAgentsSayHowToLogIn(t *testing.T) {
	trial.ForAgentsInFull(t, trial.OtherAgents, func(a *trial.Session) {
		delete(a.Env, "OPENAI_API_KEY")
		delete(a.Env, "GEMINI_API_KEY")
		if a.Agent == harness.Codex {
			harness.Check(a.T, os.Remove(a.CodexLogin()))
		}
		a.Model.Refuse(http.StatusUnauthorized)
		a.Start()
		if a.Agent != harness.Opencode {
			harness.Contains(a.T, a.Try("doctor").Stdout, "not logged in", loginCommands[a.Agent])
		}
		a.AwaitTranscript(a.NewSession(a.Agent, "hello"), "the remedy", func(items harness.Transcript) bool {
			said := items.Text(protocol.KindNotice) + items.Text(protocol.KindTurnEnd)
			return strings.Contains(said, "logged out") && strings.Contains(said, loginCommands[a.Agent])
		})
	})
}

func TestAgentsTakeAChangedKeyAndOutliveALostConversation(t *testing.T) {
	trial.ForAgentsInFull(t, trial.OtherAgents, func(a *trial.Session) {
		if a.Agent == harness.Codex { // a login would win over any key
			harness.Check(a.T, os.Remove(a.CodexLogin()))
			a.Env["OPENAI_API_KEY"] = harness.DummyKey
		}
		a.Begin()
		a.Send(a.ID, "the word is apricot")
		a.End(protocol.TurnDone)
		a.WriteFile(a.Paths.KeyFile(), "OPENAI_API_KEY=dummy-renewed\nGEMINI_API_KEY=dummy-renewed\n")
		a.Send(a.ID, "which word?")
		a.End(protocol.TurnDone)
		expect.Equal(a.T, "key", a.Model.Last().Key, "dummy-renewed")
		harness.Contains(a.T, a.Heard(), "apricot")

		a.Run("stop", a.ID)
		for _, store := range []string{".codex/sessions", ".gemini/tmp", ".qwen/projects", ".local/share/opencode"} {
			harness.Check(a.T, os.RemoveAll(a.Home+"/"+store))
		}
		if a.Agent != harness.Codex {
			a.Send(a.ID, "into the void")
			a.AwaitText(a.ID, protocol.KindNotice, "could not resume")
			a.AwaitState(a.ID, protocol.Failed)
		}
		a.Play(harness.Say("A fresh start."))
		turn := a.End(protocol.TurnDone)
		harness.Contains(a.T, turn.Text(protocol.KindNotice), "knows nothing of what came before")
		expect.Equal(a.T, "text", turn.Text(protocol.KindText), "A fresh start.")
	})
}

func TestAgentsReportAUsageLimit(t *testing.T) {
	trial.ForAgentsInFull(t, trial.OtherAgents, func(a *trial.Session) {
		// It stays zero for ACP agents, whose protocol cannot say when a limit resets.
		var resets time.Time
		change := func(from, to string) {
			a.WriteFile(a.Settings(a.Agent), strings.Replace(a.ReadFile(a.Settings(a.Agent)), from, from+to, 1))
		}
		// Retries are turned off where they would take minutes.
		switch a.Agent {
		case harness.Codex:
			resets = harness.PlanResets
		case harness.Gemini:
			change(`"general": {`, `"maxAttempts": 1, `)
		case harness.Qwen:
			change(`"generationConfig": {`, `"maxRetries": 0, `)
		}
		a.Begin()
		a.Model.Refuse(http.StatusTooManyRequests)
		a.Send(a.ID, "hello")
		harness.Check(a.T, a.Command("wait", a.ID, "--for", "idle", "--timeout", "4m").Run())
		a.End(protocol.TurnFailed)
		if limit := a.Session(a.ID).Limit; limit == nil || !limit.Resets.Equal(resets) {
			a.T.Errorf("the limit is %+v, want one that resets at %v", limit, resets)
		}
	})
}
