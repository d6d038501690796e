package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/trial"
	"rcd/internal/agent"
	"rcd/internal/agent/codex"
	"rcd/internal/agent/rpc"
	"rcd/internal/protocol"
)

var onlyCodex = []string{harness.Codex}

const twelveHours = 12 * 60 * 60 * 1000

func spawnAgent(name, job string) harness.Step {
	return harness.Tool("collaboration.spawn_agent", input{"task_name": name, "message": job})
}

// useSandbox replaces the setting with which trials run Codex outside its sandbox.
func useSandbox(a *trial.Session, settings string) {
	a.WriteFile(a.Settings(a.Agent), strings.Replace(a.ReadFile(a.Settings(a.Agent)), trial.NoSandbox, settings, 1))
}

// TestAgentsCodexWithItsDefaults has no setting for the model, the provider or the sandbox, and no login but a key.
func TestAgentsCodexWithItsDefaults(t *testing.T) {
	trial.ForAgents(t, onlyCodex, func(a *trial.Session) {
		const key = "dummy-from-the-key-file"
		useSandbox(a, "")
		harness.Check(a.T, os.Remove(a.CodexLogin()))
		a.WriteFile(a.Paths.KeyFile(), "OPENAI_API_KEY="+key+"\n")
		a.AddSettings(`mcp_servers.ops = { url = "` + serveForm(a.T) + `", required = true }`)
		a.Begin()
		steps := []func(*trial.Session){
			asksAndSleeps, asksAndFinishes, callsForAttention, searchesTheWeb, interruptsASubAgent, fillsInAForm,
		}
		for _, step := range steps {
			step(a)
		}
		a.ExpectAllUnderstood()
		expect.Equal(a.T, "key", a.Model.Last().Key, key)
		search := a.Program("grep", "-rl", key, a.Paths.State, a.Home+"/.codex")
		holders := a.Finish(search).Stdout
		expect.Equal(a.T, "other files that hold the key", strings.TrimPrefix(holders, a.Paths.KeyFile()+"\n"), "")
	})
}

var askColour = harness.Tool("request_user_input_async", input{"questions": []input{
	{"title": "Which colour?", "options": []string{"Red", "Blue"}}, {"title": "Why?"},
}})

func sleeping(items harness.Transcript) bool {
	return slices.ContainsFunc(items.Of(protocol.KindTool), func(call protocol.Item) bool {
		return call.Text == "Sleeping for up to 12h" && call.Tool.Status == protocol.ToolRunning
	})
}

func asksAndSleeps(a *trial.Session) {
	a.Play(askColour, harness.Tool("clock.sleep", input{"duration_ms": twelveHours}), harness.Say("Awake."))
	a.AwaitTranscript(a.ID, "the model to sleep", sleeping)
	request := a.Asked()
	expect.Equal(a.T, "state", a.Session(a.ID).State, protocol.Waiting)
	expect.Equal(a.T, "the second option", request.Questions[0].Options[1].Label, "Blue")
	a.Decide(request, protocol.Reply, []string{"Ultramarine"}, []string{"It is deep."})
	expect.Equal(a.T, "text", a.End(protocol.TurnDone).Text(protocol.KindText), "Awake.")
	harness.Contains(a.T, a.Heard(), `Which colour?\n\nUltramarine`, "It is deep.")
}

func asksAndFinishes(a *trial.Session) {
	a.Play(askColour, harness.Say("That is all for now."))
	a.AwaitText(a.ID, protocol.KindText, "That is all for now.")
	a.Decide(a.Asked(), protocol.Reply, []string{"Vermilion"}, []string{"It is loud."})
	a.End(protocol.TurnDone)
	harness.Contains(a.T, a.Heard(), "Vermilion")
}

func callsForAttention(a *trial.Session) {
	a.Play(harness.Tool("send_message_to_user_async", input{"message": "The disk is full."}),
		harness.Tool("clock.sleep", input{"duration_ms": twelveHours}))
	a.AwaitTranscript(a.ID, "the model to sleep", sleeping)
	request := a.Asked()
	expect.Equal(a.T, "summary", request.Summary, "The disk is full.")
	a.Run("deny", request.ID, "--reason", "ask tomorrow")
	a.End(protocol.TurnDone)
	harness.Contains(a.T, a.Heard(), "ask tomorrow")
}

func searchesTheWeb(a *trial.Session) {
	a.Play(harness.Tool("web.run", input{"search_query": []input{{"q": "cats"}, {"q": "dogs"}}}))
	expect.Equal(a.T, "calls", a.End(protocol.TurnDone).Text(protocol.KindTool), "Searching the web for cats; dogs")
}

func interruptsASubAgent(a *trial.Session) {
	job := harness.Script(harness.Bash("touch denied"), harness.Bash("touch withdrawn"))
	wait := harness.Tool("collaboration.wait_agent", input{})
	a.Play(spawnAgent("sweeper", job), wait, wait, wait)
	request := a.Asked()
	expect.Equal(a.T, "who asks", request.Delegate, "Delegating to sweeper")
	a.Run("deny", request.ID, "--reason", "not the floor")
	a.Asked()
	harness.Eventually(a.T, "the parent to hear the reason", func() bool {
		return strings.Contains(fmt.Sprint(a.Model.Requests()), "sweeper was denied and did not run. Reason: not the")
	})
	a.Run("interrupt", a.ID)
	a.End(protocol.TurnInterrupted)
	expect.Equal(a.T, "new files", a.Git(a.WorkDir, "ls-files", "--others"), "")
}

// serveForm serves an MCP server whose one tool asks for a number, and returns the reply that it got.
func serveForm(t testing.TB) (url string) {
	server := mcp.NewServer(&mcp.Implementation{Name: "ops"}, nil)
	server.AddTool(&mcp.Tool{Name: "deploy", Description: "Deploy.", InputSchema: input{"type": "object"}},
		func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			reply, err := call.Session.Elicit(ctx, &mcp.ElicitParams{Message: "How many?", RequestedSchema: input{
				"type": "object", "required": []string{"copies"},
				"properties": input{"copies": input{"type": "integer"}},
			}})
			if err != nil {
				return nil, err
			}
			text := fmt.Sprint(reply.Action, " ", reply.Content)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
		})
	return harness.Serve(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
}

func fillsInAForm(a *trial.Session) {
	a.Play(harness.Tool("mcp__ops.deploy", input{}))
	a.Run("approve", a.Asked().ID)
	form := a.Asked()
	harness.Contains(a.T, form.Questions[0].Text, "ops", "How many?")
	a.Decide(form, protocol.Reply, []string{"3"})
	a.End(protocol.TurnDone)
	harness.Contains(a.T, a.Heard(), "accept map[copies:3]")
}

func TestAgentsCodexIsKeptFromSecrets(t *testing.T) {
	trial.ForAgents(t, onlyCodex, func(a *trial.Session) {
		useSandbox(a, `sandbox_mode = "workspace-write"`)
		a.WriteFile(a.Paths.KeyFile(), "OPENAI_API_KEY=dummy-for-another-agent\n")
		a.Begin()
		read := harness.Bash("cat " + a.Paths.KeyFile())
		readThere := harness.Tool("exec_command", input{"cmd": "cat keys.env", "workdir": a.Paths.Config})
		a.Play(read, readThere, harness.Bash("mkdir app && touch app/keys.env"),
			spawnAgent("reader", harness.Script(read)), harness.Tool("collaboration.wait_agent", input{}))
		notices := a.End(protocol.TurnDone).Text(protocol.KindNotice)
		expect.Equal(a.T, "blocked calls", strings.Count(notices, "names a secret file of rcd"), 3)
		harness.Contains(a.T, notices, `{"command":"cat `+a.Paths.KeyFile()+`"}`, `{"command":"cat keys.env"}`)
		expect.Equal(a.T, "new files", a.Git(a.WorkDir, "ls-files", "--others"), "app/keys.env")
		expect.Equal(a.T, "the key of a Codex that has a login", a.Model.Last().Key, harness.DummyKey)

		a.Run("stop", a.ID)
		a.Play(read)
		harness.Contains(a.T, a.End(protocol.TurnDone).Text(protocol.KindNotice), "names a secret file of rcd")

		a.Run("stop", a.ID)
		a.AddSettings("features.hooks = false")
		a.Play(read)
		a.Run("deny", a.Asked().ID)
		a.End(protocol.TurnDone)
		expect.Without(a.T, fmt.Sprint(a.Model.Requests()), "dummy-for-another-agent")
	})
}

func TestAgentsCodexKeepsTheUsersHooks(t *testing.T) {
	harness.OnlyInSoak(t)
	trial.ForAgents(t, onlyCodex, func(a *trial.Session) {
		a.AddSettings(`hooks.PreToolUse = [{ hooks = [{ type = "command", command = "echo Not now >&2; exit 2" }] }]`)
		a.AddSettings(trustOwnHook(a))
		a.Begin()
		a.Play(harness.Bash("touch made"))
		harness.Contains(a.T, a.End(protocol.TurnDone).Text(protocol.KindNotice), "hook blocked it: Not now")
	})
}

// trustOwnHook returns the setting that Codex's terminal saves when a user trusts their one hook.
func trustOwnHook(a *trial.Session) string {
	var list struct {
		Data []struct {
			Hooks []struct{ Key, CurrentHash string }
		}
	}
	program := a.Program(a.Agent)
	place := agent.Place{Command: []string{program.Path}, Env: program.Env, Dir: a.Repo}
	harness.Check(a.T, rpc.Consult(a.T.Context(), place, []string{"app-server"}, func(p *rpc.Program) error {
		err := p.Call("initialize", input{"clientInfo": input{"name": "test", "version": "1"}}, new(struct{}))
		return errors.Join(err, p.Call("hooks/list", input{}, &list))
	}))
	hook := list.Data[0].Hooks[0]
	return fmt.Sprintf("hooks.state.%q.trusted_hash = %q", hook.Key, hook.CurrentHash)
}

// An older model has its tools outside JavaScript, and begins a sub-agent with a call of its own.
func TestAgentsCodexWithAnotherProvider(t *testing.T) {
	harness.OnlyInSoak(t)
	trial.ForAgents(t, onlyCodex, func(a *trial.Session) {
		harness.Check(a.T, os.Remove(a.CodexLogin()))
		a.WriteFile(a.Paths.KeyFile(), "OPENAI_API_KEY=dummy-for-openai\nOWN_KEY=dummy-own\n")
		a.AddSettings(fmt.Sprintf(`model = "m1"
			model_provider = "own"
			model_providers.own = { name = "own", base_url = "%s/v1", env_key = "OWN_KEY" }`, a.Model.URL))
		a.Begin()
		asksAndAllows(a)
		job := harness.Script(harness.Bash("touch delegated"))
		a.Play(harness.Tool("multi_agent_v1.spawn_agent", input{"message": job}), harness.Hold("never"))
		harness.Contains(a.T, a.Asked().Delegate, "Delegating")
		expect.Equal(a.T, "key", a.Model.Last().Key, "dummy-own")
	})
}

// codexRequests has the parameters of each request that a person answers. The empty ones are refused on purpose: Codex
// sends them only to a client that offers tools, tokens or attestation of its own, or that speaks its first protocol.
var codexRequests = map[string]string{
	"item/commandExecution/requestApproval": `{"command":"ls"}`,
	"item/fileChange/requestApproval":       `{}`,
	"item/permissions/requestApproval":      `{"permissions":{}}`,
	"item/tool/requestUserInput":            `{"questions":[{}]}`,
	"mcpServer/elicitation/request":         `{"mode":"form"}`,

	"item/tool/call": "", "account/chatgptAuthTokens/refresh": "", "attestation/generate": "",
	"applyPatchApproval": "", "execCommandApproval": "",
}

// A union is a JSON schema whose variants differ in their method or their type.
type union struct {
	OneOf []struct {
		Properties struct{ Method, Type struct{ Enum []string } }
	}
	Definitions map[string]json.RawMessage
}

func (u union) variants(t *testing.T) (names []string) {
	for _, variant := range u.OneOf {
		names = slices.Concat(names, variant.Properties.Method.Enum, variant.Properties.Type.Enum)
	}
	if len(names) == 0 || len(names) != len(u.OneOf) {
		t.Fatalf("the schema has %d variants, with the names %q", len(u.OneOf), names)
	}
	return names
}

func TestAgentsCodexHasNoMessageThatIsOverlooked(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Use(harness.Codex)
	m.Finish(m.Program(harness.Codex, "app-server", "generate-json-schema", "--experimental", "--out", m.Dir+"/schema"))
	var notifications, requests, items union
	load := func(name string) []byte { return []byte(m.ReadFile(filepath.Join(m.Dir, "schema", name))) }
	harness.Check(t, json.Unmarshal(load("ServerNotification.json"), &notifications))
	harness.Check(t, json.Unmarshal(load("ServerRequest.json"), &requests))
	harness.Check(t, json.Unmarshal(notifications.Definitions["ThreadItem"], &items))

	read := func(format string, args ...any) (events string, _ error) {
		step, err := codex.Driver.New().Read(fmt.Appendf(nil, format, args...))
		return fmt.Sprintf("%#v", step.Events), err
	}
	for _, method := range notifications.variants(t) {
		if _, err := read(`{"method":%q,"params":{}}`, method); err != nil {
			t.Errorf("the notification %s is neither shown nor ignored on purpose", method)
		}
	}
	for _, method := range requests.variants(t) {
		params, known := codexRequests[method]
		events, _ := read(`{"id":1,"method":%q,"params":%s}`, method, cmp.Or(params, "{}"))
		if !known || strings.Contains(events, "agent.Request{") != (params != "") {
			t.Errorf("the request %s is neither asked nor refused on purpose: %s", method, events)
		}
	}
	const unknown = "fromTheFuture"
	for _, kind := range append(items.variants(t), unknown) {
		events, err := read(`{"method":"item/completed","params":{"item":{"type":%q}}}`, kind)
		if err != nil || strings.Contains(events, "rcd cannot show") != (kind == unknown) {
			t.Errorf("the item %s leads to %s, %v", kind, events, err)
		}
	}
}
