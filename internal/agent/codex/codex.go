// Package codex adapts the JSON-RPC protocol of Codex's app-server to the agent seam.
package codex

import (
	"encoding/json"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
	"rcd/internal/protocol"
)

// Driver drives Codex, or any program with its subcommands and protocol.
var Driver agent.Driver = driver{}

type driver struct{}

func (driver) New() agent.Adapter { return &adapter{} }

func (driver) Capabilities() []protocol.Capability {
	return []protocol.Capability{
		protocol.CanAllowAlways, protocol.CanWithdrawRule, protocol.CanQuestion, protocol.CanPlan,
		protocol.CanListTasks, protocol.CanDelegate, protocol.CanSetModel, protocol.CanSetMode,
		protocol.CanSeeImages, protocol.CanImport, protocol.CanHandOff, protocol.CanLogIn, protocol.CanSandbox,
	}
}

func (driver) Handoff(command []string, conversation, _ string) []string {
	return append(slices.Clip(command), "resume", "--", conversation)
}

func (driver) Login(command []string) []string {
	return append(slices.Clip(command), "login", "--device-auth")
}

const subcommand = "app-server"

// The ids of rcd's JSON-RPC calls. A fixed id for each kind is enough, since two of a kind are never open at once.
const (
	initializeID = "initialize"
	loginID      = "login"
	configID     = "config"
	hooksID      = "hooks"
	modelsID     = "models"
	openID       = "open"
	historyID    = "history"
	turnID       = "turn"
	switchID     = "switch"
	// interruptID is followed by the thread, if that is a sub-agent's.
	interruptID = "interrupt"
	// steerID is followed by the id of the request that was denied.
	steerID = "steer-"
)

type object = rpc.Object

type adapter struct {
	agent.Rigid
	// Kept is the thread to resume. Codex stores none before its first turn.
	Kept string `json:"kept,omitempty"`
	// Warned holds the last few notices, which Codex repeats with every start or turn.
	Warned []string `json:"warned,omitempty"`
	run
}

// run is the part of the adapter's state that describes one process of Codex. Start resets it.
type run struct {
	Dir       string `json:"dir,omitempty"`
	Thread    string `json:"thread,omitempty"`
	Importing bool   `json:"importing,omitempty"`
	Model     string `json:"model,omitempty"`
	Mode      string `json:"mode,omitempty"`
	// Fork is the thread to copy, until Codex has answered that.
	Fork string `json:"fork,omitempty"`
	// AwaitsLogin is set until Codex has taken the key that it is to log in with.
	AwaitsLogin bool `json:"awaits_login,omitempty"`
	// Guarded says that Codex was started with the guard, and GuardTrust is the setting that lets the guard run.
	Guarded    bool            `json:"guarded,omitempty"`
	GuardTrust json.RawMessage `json:"guard_trust,omitempty"`
	// Confined is as in agent.Launch.
	Confined bool `json:"confined,omitempty"`
	// Effort is the user's reasoning effort. It is sent with each change of mode, which would otherwise reset it.
	Effort *string `json:"effort,omitempty"`
	// Wanted is the change of model or mode that Codex has yet to answer.
	Wanted wanted `json:"wanted,omitzero"`
	// Policy is the approval policy of every turn. Sandboxed says whether Codex runs commands in a sandbox.
	Policy    json.RawMessage `json:"policy,omitempty"`
	Sandboxed bool            `json:"sandboxed,omitempty"`
	// Profiled is set if the thread must run under rcd's permission profile, as a sandboxed session's does.
	Profiled bool `json:"profiled,omitempty"`
	// Guidance holds the developer instructions for a thread that is being opened in Codex's default sandbox.
	Guidance string `json:"guidance,omitempty"`
	// Resets is when the usage limit that is nearest to full begins again, in Unix seconds.
	Resets int64 `json:"resets,omitempty"`
	// Counted is the thread's running total of tokens. A report with the same total is a repeat.
	Counted   int64      `json:"counted,omitempty"`
	Delegates []delegate `json:"delegates,omitempty"`
	Turn      turn       `json:"turn,omitzero"`
}

func (a *adapter) Conversation() string { return a.Kept }

// Forks implements agent.Forker.
func (*adapter) Forks() {}

// Continue implements agent.Continuer.
func (a *adapter) Continue(conversation string) { a.Kept = conversation }

func (a *adapter) Read(line []byte) (agent.Step, error) {
	m, err := rpc.Parse(line)
	switch {
	case err != nil:
		return agent.Step{}, err
	case m.IsRequest():
		return a.request(m), nil
	case m.Method == "":
		return a.reply(m)
	}
	return a.notification(m)
}

func (a *adapter) reply(m rpc.Message) (agent.Step, error) {
	switch id := m.Answers(); {
	case id == initializeID:
		return a.greeted(m), nil
	case id == loginID:
		return a.loggedIn(m), nil
	case id == hooksID:
		return a.hooksListed(m), nil
	case id == sandboxCheckID:
		return a.sandboxChecked(m), nil
	case id == configID:
		return a.configured(m), nil
	case id == modelsID:
		return offerModels(m), nil
	case id == openID:
		return a.opened(m), nil
	case id == historyID:
		return a.replay(m), nil
	case id == turnID:
		return a.turnAccepted(m), nil
	case id == switchID:
		return a.switched(m), nil
	case strings.HasPrefix(id, askAside):
		return a.asideSteered(m), nil
	case strings.HasPrefix(id, steerID) && m.Error != nil:
		text := "The reason for the denial did not reach Codex (" + m.Error.Error() + "). Send it as a prompt."
		return warn(text), nil
	case strings.HasPrefix(id, steerID), strings.HasPrefix(id, interruptID):
		// An interrupt fails only when the turn is over.
		return agent.Step{}, nil
	}
	return agent.Step{}, rpc.ErrUnknown
}

func (a *adapter) call(id, method string, params object) agent.Step {
	params["threadId"] = a.Thread
	return rpc.Call(id, method, params)
}
