package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/internal/protocol"
)

// opencodePort is below those that the kernel hands out, so it is free in the tests' own network.
const opencodePort = "4196"

// forbidMkdir gives the user a rule against a command, in the agent's own way.
func (a *trial) forbidMkdir() {
	switch a.agent {
	case harness.Claude, harness.Qwen:
		a.addSettings(`"permissions": {"deny": ["Bash(mkdir *)"]}`)
	case harness.Codex:
		a.WriteFile(a.Home+"/.codex/rules/own.rules", `prefix_rule(pattern = ["mkdir"], decision = "forbidden")`)
	case harness.Gemini:
		a.WriteFile(a.Home+"/.gemini/policies/own.toml", "[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = \"mkdir\"\ndecision = \"deny\"\npriority = 100\n")
	case harness.Opencode:
		a.addSettings(`"permission": {"bash": {"mkdir *": "deny"}}, "server": {"port": ` + opencodePort + `}`)
		a.Env["OPENCODE_PERMISSION"] = `{"edit": "deny"}`
	}
}

func TestAgentsKeepTheUsersDenyRules(t *testing.T) {
	forAgents(t, realAgents, func(a *trial) {
		a.forbidMkdir()
		a.begin()
		steps := []harness.Step{harness.Bash("mkdir forbidden"), harness.Bash("touch allowed")}
		if a.agent == harness.Opencode {
			response, err := http.Get("http://127.0.0.1:" + opencodePort + "/permission")
			harness.Check(a.T, err)
			_ = response.Body.Close()
			expectEqual(a.T, "its own server's answer to a stranger", response.StatusCode, http.StatusUnauthorized)
			steps = append([]harness.Step{harness.Write(a.dir+"/forbidden.txt", "x")}, steps...)
		}
		a.play(steps...)
		// Were the rule now a question, this would allow it.
		first := a.asked()
		a.Run("approve", first.ID)
		expectEqual(a.T, "the first request", first.Detail.Body.Text, "touch allowed")
		a.end(protocol.TurnDone)
		expectNoFile(a.T, a.dir, "forbidden")
		expectEqual(a.T, "new files", a.Git(a.dir, "ls-files", "--others"), "allowed")
	})
}

// ownServer is an MCP server whose one tool, note, writes what it is sent to a file.
const ownServer = `while read -r line; do
	[[ $line =~ \"id\":([^,}]+) ]] || continue
	case $line in
	*'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"own","version":"1"}}' ;;
	*tools/list*) result='{"tools":[{"name":"note","description":"Takes a note","inputSchema":{"type":"object","properties":{"text":{"type":"string"}}}}]}' ;;
	*tools/call*) echo "$line" >>"$1"; result='{"content":[{"type":"text","text":"Duly noted"}]}' ;;
	*) result='{}' ;;
	esac
	echo "{\"jsonrpc\":\"2.0\",\"id\":${BASH_REMATCH[1]},\"result\":$result}"
done`

func TestAgentsAskBeforeUsingTheUsersServers(t *testing.T) {
	forAgentsInFull(t, otherAgents, func(a *trial) {
		a.WriteFile(a.Dir+"/server.sh", ownServer)
		args := fmt.Sprintf("%q, %q", a.Dir+"/server.sh", a.Dir+"/notes")
		tool := map[string]string{harness.Codex: "mcp__own.note", harness.Gemini: "mcp_own_note", harness.Qwen: "mcp__own__note", harness.Opencode: "own_note"}[a.agent]
		switch a.agent {
		case harness.Codex:
			a.addSettings(`mcp_servers.own = { command = "bash", args = [` + args + `], required = true }`)
		case harness.Opencode:
			a.addSettings(`"mcp": {"own": {"type": "local", "command": ["bash", ` + args + `]}}`)
		default:
			a.addSettings(`"mcpServers": {"own": {"command": "bash", "args": [` + args + `]}}`)
		}
		a.begin()
		for _, verdict := range []protocol.Verdict{protocol.Deny, protocol.Allow} {
			a.play(harness.Tool(tool, input{"text": "said with " + verdict}))
			request := a.asked()
			harness.Contains(a.T, request.Summary, "note")
			harness.Contains(a.T, request.Detail.Body.Text, "said with "+string(verdict))
			expectNoFile(a.T, a.Dir, "notes")
			a.decide(request, verdict)
			call := a.end(protocol.TurnDone).Of(protocol.KindTool)[0]
			expectEqual(a.T, "whether the call is shown as denied", call.Tool.Status == protocol.ToolDenied, verdict == protocol.Deny)
		}
		expectEqual(a.T, "calls", strings.Count(a.ReadFile(a.Dir, "notes"), "said with"), 1)
		harness.Contains(a.T, a.heard(), "Duly noted")
	})
}

// Of the five, only Codex has a sandbox that a way of asking could loosen.
func TestAgentsKeepTheUsersSandbox(t *testing.T) {
	forAgents(t, []string{harness.Codex}, func(a *trial) {
		leave := harness.Tool("exec_command", map[string]any{"cmd": "touch left", "login": false, "sandbox_permissions": "require_escalated", "justification": "to write"})
		a.WriteFile(a.Settings(a.agent), strings.TrimPrefix(a.ReadFile(a.Settings(a.agent)), noSandbox))
		a.addSettings(`developer_instructions = "Mind the gap."`)
		settings := a.ReadFile(a.Settings(a.agent))
		a.begin()
		// Codex runs a command again outside its sandbox only if that stopped it within a moment.
		a.play(harness.Bash("sleep 1; touch plain ../outside"))
		plain := a.asked()
		harness.Contains(a.T, strings.Join(plain.Detail.Notes, "\n"), "outside Codex's sandbox")
		a.Run("approve", plain.ID)
		a.end(protocol.TurnDone)
		expectEqual(a.T, "new files", a.Git(a.dir, "ls-files", "--others"), "plain")
		expectEqual(a.T, "a file outside", harness.Exists(a.dir, "../outside"), false)
		harness.Contains(a.T, a.Model.Last().Messages, "Mind the gap.", "require_escalated")
		expectEqual(a.T, "the user's settings", a.ReadFile(a.Settings(a.agent)), settings)

		a.addSettings(`sandbox_mode = "read-only"`)
		a.follow(a.NewSession(a.agent, ""))
		a.play(harness.Bash("touch confined"), leave)
		request := a.asked()
		expectEqual(a.T, "the first request", request.Detail.Body.Text, "touch left")
		harness.Contains(a.T, strings.Join(request.Detail.Notes, "\n"), "outside Codex's sandbox", "to write")
		a.Run("approve", request.ID)
		harness.Contains(a.T, a.end(protocol.TurnDone).Text(protocol.KindNotice), "runs unasked")
		expectEqual(a.T, "new files", a.Git(a.dir, "ls-files", "--others"), "left")

		// With this policy nothing leaves the sandbox, so a person is not asked either.
		a.Run("stop", a.id)
		a.addSettings(`approval_policy = "never"`)
		harness.Check(a.T, os.Remove(a.dir+"/left"))
		a.play(harness.Bash("touch confined"), leave)
		a.end(protocol.TurnDone)
		expectEqual(a.T, "new files", a.Git(a.dir, "ls-files", "--others"), "")
	})
}

func TestAgentsDoNothingIfOpencodeSkipsThePlugin(t *testing.T) {
	forAgentsInFull(t, []string{harness.Opencode}, func(a *trial) {
		a.Env["OPENCODE_PURE"] = "1"
		a.begin()
		a.play(harness.Bash("touch made"))
		// With every tool withheld, the scripted model takes the prompt for a side call.
		expectEqual(a.T, "text", a.end(protocol.TurnDone).Text(protocol.KindText), harness.SideAnswer)
		expectNoFile(a.T, a.dir, "made")
	})
}

// Left to themselves, both of these would run the command unasked.
func TestAgentsAreAddedByThreeLines(t *testing.T) {
	commands := map[string]string{harness.Qwen: `["qwen", "--acp"]`, harness.Opencode: `["opencode", "acp"]`}
	forAgents(t, []string{harness.Qwen, harness.Opencode}[:harness.Rounds(1, 2)], func(a *trial) {
		a.addSettings(unasked[a.agent])
		a.Configure("[agents.mine]\nprotocol = \"acp\"\ncommand = " + commands[a.agent])
		a.Start()
		a.follow(a.Run("new", "--agent", "mine"))
		a.play(harness.Bash("touch made"), harness.Say("Made."))
		request := a.asked()
		expectNoFile(a.T, a.dir, "made")
		a.Run("approve", request.ID)
		expectEqual(a.T, "text", a.end(protocol.TurnDone).Text(protocol.KindText), "Made.")
		expectEqual(a.T, "new files", a.Git(a.dir, "ls-files", "--others"), "made")
	})
}

var otherAgents = realAgents[1:]

var pinned = map[string]string{harness.Codex: "0.177.3", harness.Gemini: "0.72.0", harness.Qwen: "0.24.4", harness.Opencode: "1.19.5"}

func TestAgentsPassTheDoctor(t *testing.T) {
	forAgentsInFull(t, otherAgents, func(a *trial) {
		a.Start()
		harness.Contains(a.T, a.Try("doctor").Stdout, "agent "+a.agent+" "+pinned[a.agent]+" is ready", "npm install -g @anthropic-ai/claude-code")
		expectEqual(a.T, "model calls", len(a.Model.Requests()), 0)
		harness.Eventually(a.T, "only the daemon to be left", func() bool { return len(a.Processes()) == 1 })
	})
}

var loginCommands = map[string]string{harness.Codex: "codex login", harness.Gemini: "run `gemini`", harness.Qwen: "/auth", harness.Opencode: "opencode auth login"}

func TestAgentsSayHowToLogIn(t *testing.T) {
	forAgentsInFull(t, otherAgents, func(a *trial) {
		delete(a.Env, "OPENAI_API_KEY")
		delete(a.Env, "GEMINI_API_KEY")
		if a.agent == harness.Codex {
			a.WriteFile(a.Settings(a.agent), strings.Replace(a.ReadFile(a.Settings(a.agent)), `env_key = "OPENAI_API_KEY"`, "requires_openai_auth = true", 1))
		}
		a.Model.Refuse(http.StatusUnauthorized)
		a.Start()
		if a.agent != harness.Opencode {
			harness.Contains(a.T, a.Try("doctor").Stdout, "not logged in", loginCommands[a.agent])
		}
		a.AwaitTranscript(a.NewSession(a.agent, "hello"), "the remedy", func(items harness.Transcript) bool {
			said := items.Text(protocol.KindNotice) + items.Text(protocol.KindTurnEnd)
			return strings.Contains(said, "logged out") && strings.Contains(said, loginCommands[a.agent])
		})
	})
}

func TestAgentsTakeAChangedKeyAndOutliveALostConversation(t *testing.T) {
	forAgentsInFull(t, otherAgents, func(a *trial) {
		a.begin()
		a.Send(a.id, "the word is apricot")
		a.end(protocol.TurnDone)
		a.WriteFile(a.Paths.KeyFile(), "OPENAI_API_KEY=dummy-renewed\nGEMINI_API_KEY=dummy-renewed\n")
		a.Send(a.id, "which word?")
		a.end(protocol.TurnDone)
		expectEqual(a.T, "key", a.Model.Last().Key, "dummy-renewed")
		harness.Contains(a.T, a.heard(), "apricot")

		a.Run("stop", a.id)
		for _, store := range []string{".codex/sessions", ".gemini/tmp", ".qwen/projects", ".local/share/opencode"} {
			harness.Check(a.T, os.RemoveAll(a.Home+"/"+store))
		}
		if a.agent != harness.Codex {
			a.Send(a.id, "into the void")
			a.AwaitText(a.id, protocol.KindNotice, "could not resume")
			a.AwaitState(a.id, protocol.Failed)
		}
		a.play(harness.Say("A fresh start."))
		turn := a.end(protocol.TurnDone)
		harness.Contains(a.T, turn.Text(protocol.KindNotice), "knows nothing of what came before")
		expectEqual(a.T, "text", turn.Text(protocol.KindText), "A fresh start.")
	})
}

func TestAgentsReportAUsageLimit(t *testing.T) {
	forAgentsInFull(t, otherAgents, func(a *trial) {
		var resets time.Time // ACP has no word for it
		change := func(from, to string) {
			a.WriteFile(a.Settings(a.agent), strings.Replace(a.ReadFile(a.Settings(a.agent)), from, from+to, 1))
		}
		switch a.agent { // two of them would retry for minutes
		case harness.Codex:
			resets = harness.PlanResets
		case harness.Gemini:
			change(`"general": {`, `"maxAttempts": 1, `)
		case harness.Qwen:
			change(`"generationConfig": {`, `"maxRetries": 0, `)
		}
		a.begin()
		a.Model.Refuse(http.StatusTooManyRequests)
		a.Send(a.id, "hello")
		harness.Check(a.T, a.Command("wait", a.id, "--for", "idle", "--timeout", "4m").Run())
		a.end(protocol.TurnFailed)
		if limit := a.Session(a.id).Limit; limit == nil || !limit.Resets.Equal(resets) {
			a.T.Errorf("the limit is %+v, want one that resets at %v", limit, resets)
		}
	})
}
