package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
	"rcd/internal/base/version"
	"rcd/internal/protocol"
)

const (
	// askAlways asks about every command. One that the sandbox stops at once runs again outside it.
	askAlways = `"untrusted"`
	// askToLeave runs commands in the sandbox, and asks only to leave it.
	askToLeave = `"on-request"`

	// importedTurns is how much of an imported thread is shown. The model has all of it.
	importedTurns = 100

	// leavingSandbox tells the model how to run a command outside the sandbox. Codex says this itself under askToLeave,
	// but not under askAlways.
	leavingSandbox = `If a command needs more than the sandbox gives, such as the network or a git commit, ` +
		`set its sandbox_permissions to "require_escalated". The user is asked either way.`
)

// hello returns the parameters of the handshake. It asks for the experimental API, which has modes and questions.
func hello() object {
	return object{
		"clientInfo":   object{"name": "rcd", "version": version.Version},
		"capabilities": object{"experimentalApi": true},
	}
}

func (a *adapter) Start(launch agent.Launch) ([]string, agent.Step) {
	a.run = run{
		Dir: launch.Dir, Model: launch.Model, Thread: cmp.Or(a.Kept, launch.Import), Fork: launch.Fork,
		Importing: a.Kept == "" && launch.Import != "", AwaitsLogin: launch.LogIn, Guarded: len(launch.Secrets) > 0,
		Confined: launch.Confined,
	}
	args := slices.Concat([]string{subcommand}, toolFlags(launch.Tools), guardFlags(launch.Secrets))
	if launch.Confined { // it would fetch its catalog of plugins from GitHub at every start, and so raise a card
		args = append(args, "--config=features.plugins=false")
	}
	if launch.HasKeys { // it would save its whole environment in ~/.codex, and leave it there if it is killed
		args = append(args, "--config=features.shell_snapshot=false")
	}
	a.Profiled = launch.Sandboxed != nil
	args = append(args, sandboxFlags(launch.Sandboxed)...)
	if launch.LogIn {
		args = append(args, loginInMemory)
	}
	return args, rpc.Call(initializeID, "initialize", hello())
}

func (a *adapter) greeted(m rpc.Message) agent.Step {
	if m.Error != nil {
		return fail("Codex refused the handshake", m.Error)
	}
	step := rpc.Notify("initialized", object{})
	if a.AwaitsLogin {
		return step
	}
	return step.Then(a.readSettings())
}

func (a *adapter) readSettings() agent.Step {
	return rpc.Call(configID, "config/read", object{"cwd": a.Dir}).Then(rpc.Call(modelsID, "model/list", object{}))
}

// configured chooses the approval policy. Codex has none that both asks about
// every command and keeps it in the sandbox, so a sandbox that the user named wins.
func (a *adapter) configured(m rpc.Message) agent.Step {
	var result struct {
		Config struct {
			Policy      *json.RawMessage `json:"approval_policy"`
			Sandbox     string           `json:"sandbox_mode"`
			Permissions string           `json:"default_permissions"`
			Guidance    string           `json:"developer_instructions"`
		}
	}
	if err := m.Into(&result); err != nil {
		return fail("Codex could not read its settings", err)
	}
	if a.Profiled {
		a.Policy = json.RawMessage(askToLeave)
		return a.checkSandbox()
	}
	a.Policy = json.RawMessage(askAlways)
	switch named := cmp.Or(result.Config.Permissions, result.Config.Sandbox); {
	case a.Confined:
	case named == "":
		a.Guidance = strings.TrimSpace(result.Config.Guidance + "\n\n" + leavingSandbox)
	case !strings.HasSuffix(named, "danger-full-access"):
		a.Policy = *cmp.Or(result.Config.Policy, new(json.RawMessage(askToLeave)))
	}
	return a.trustGuard()
}

// trustGuard opens the thread, once Codex has been told to run the guard.
func (a *adapter) trustGuard() agent.Step {
	if a.Guarded {
		return rpc.Call(hooksID, "hooks/list", object{"cwds": []string{a.Dir}})
	}
	return a.open()
}

func (a *adapter) open() agent.Step {
	// Left to itself, Codex may have a model review requests in a person's place.
	config := object{}
	params := object{"cwd": a.Dir, "approvalPolicy": a.Policy, "approvalsReviewer": "user", "config": config}
	if a.GuardTrust != nil {
		config["hooks.state"] = a.GuardTrust
	}
	if a.Confined {
		params["sandbox"] = "danger-full-access"
		config["projects"] = object{a.Dir: object{"trust_level": "trusted"}}
	}
	if a.Model != "" {
		params["model"] = a.Model
	}
	if a.Profiled {
		params["permissions"] = profile
	}
	if a.Guidance != "" {
		params["developerInstructions"] = a.Guidance
	}
	if a.Guidance != "" || a.Profiled {
		// The user has consented to the workspace, so mark it as trusted. Otherwise an allowed command could not write
		// in its own folder, or under the profile Codex would save that mark in the user's settings.
		config["projects"] = object{a.Dir: object{"trust_level": "trusted"}}
	}
	if a.Thread == "" && a.Fork == "" {
		return rpc.Call(openID, "thread/start", params)
	}
	params["excludeTurns"] = true
	if a.Fork != "" {
		params["threadId"] = a.Fork
		return rpc.Call(openID, "thread/fork", params)
	}
	return a.call(openID, "thread/resume", params)
}

func (a *adapter) opened(m rpc.Message) (step agent.Step) {
	var result struct {
		Thread            struct{ ID string }
		Model             string
		ReasoningEffort   *string
		Sandbox           struct{ Type string }
		CollaborationMode struct{ Mode string }
		Profile           struct{ ID string } `json:"activePermissionProfile"`
	}
	forking := a.Fork != ""
	a.Fork = ""
	switch err := m.Into(&result); {
	case err == nil:
	case forking:
		return agent.Report(agent.NotForked{}).Then(a.open())
	case a.Thread != "" && strings.Contains(err.Error(), "no rollout found"):
		a.Kept, a.Thread, a.Importing = "", "", false
		notice := warn("Codex no longer has this conversation. " +
			"This is a new one in the same folder, which knows nothing of what came before.")
		return notice.Then(a.open())
	default:
		return fail("Codex could not open the conversation", err)
	}
	a.Kept, a.Thread, a.Guidance = a.Thread, result.Thread.ID, ""
	a.Model, a.Effort, a.Mode = result.Model, result.ReasoningEffort, cmp.Or(result.CollaborationMode.Mode, askingMode)
	// A thread can bring settings of its own, so only now is it known whether anything confines it.
	a.Sandboxed = result.Sandbox.Type == "readOnly" || result.Sandbox.Type == "workspaceWrite"
	if a.Profiled && (!a.Sandboxed || result.Profile.ID != profile) {
		return sandboxRefused("it opened the conversation without rcd's permission profile")
	}
	if !a.Sandboxed {
		a.Policy = json.RawMessage(askAlways)
	}
	step = agent.Report(agent.Offer{Modes: modes}, agent.Model{Name: a.Model}, mode(a.Mode))
	if string(a.Policy) != askAlways && a.Kept == "" && !a.Profiled {
		step.Events = append(step.Events, agent.Notice{
			Level: protocol.LevelInfo,
			Text: "Codex keeps the sandbox and approval policy that you gave it, " +
				"so what stays inside the sandbox runs unasked.",
		})
	}
	if a.Importing {
		return step.Then(a.askHistory())
	}
	return step.Then(agent.Report(agent.Ready{}))
}

func (a *adapter) askHistory() agent.Step {
	return a.call(historyID, "thread/turns/list", object{"itemsView": "full", "limit": importedTurns})
}

// replay shows an imported thread, whose turns come newest first.
func (a *adapter) replay(m rpc.Message) (step agent.Step) {
	var page struct {
		Data       []struct{ Items []item }
		NextCursor string
	}
	if err := m.Into(&page); err != nil {
		step = warn("What was said in the terminal cannot be shown: " + err.Error())
	} else if page.NextCursor != "" {
		step = warn(fmt.Sprintf("Only the last %d turns are shown. The agent remembers the rest.", len(page.Data)))
	}
	for _, past := range slices.Backward(page.Data) {
		for _, it := range past.Items {
			line := itemLine{a.Thread, it}
			step = step.Then(a.itemStarted(line)).Then(a.itemCompleted(line))
		}
	}
	a.Importing = false
	return step.Then(agent.Report(agent.Ready{}))
}

func fail(what string, cause error) agent.Step {
	message := fmt.Sprintf("%s (%v). Run codex in a terminal to see what it needs.", what, cause)
	return agent.Report(agent.Failed{Message: message})
}
