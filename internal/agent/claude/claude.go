// Package claude adapts Claude Code's stream-json protocol to the agent seam.
package claude

import (
	"cmp"
	"encoding/json"

	"github.com/google/uuid"

	"rcd/internal/agent"
)

// Driver drives Claude Code, or any program with its flags and protocol.
var Driver agent.Driver = driver{}

type driver struct{}

func (driver) New() agent.Adapter { return &adapter{} }

// The ids of rcd's control requests. A fixed id for each kind is enough, since the kind alone decides how a reply is
// handled.
const (
	initializeID  = "rcd-initialize"
	interruptID   = "rcd-interrupt"
	credentialsID = "rcd-credentials"
	classifierID  = "rcd-classifier"
	guardID       = "rcd-guard"
	stopTaskID    = "rcd-stop-"
	switchID      = "rcd-switch"
	rereadID      = "rcd-reread"
)

// oauthToken is the one variable that a running Claude Code takes only through update_environment_variables.
const oauthToken = "CLAUDE_CODE_OAUTH_TOKEN"

type object = map[string]any

type adapter struct {
	Session string `json:"session,omitempty"`
	Dir     string `json:"dir,omitempty"`
	// Unprompted is the id that the conversation is to have, from when a start hook shows it until the first prompt.
	Unprompted string `json:"unprompted,omitempty"`
	// Shell is the folder that the last command left the shell in, where the next one runs.
	Shell string `json:"shell,omitempty"`
	// Apart is as in agent.Launch.
	Apart bool `json:"apart,omitempty"`
	// Sandboxed is set if the run's commands are to stay in Claude Code's sandbox.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// Spent is the running cost at the last result. It is unknown after a
	// resume, which may or may not restore Claude Code's own total.
	Spent *float64 `json:"spent,omitempty"`
	// Aside is what calls outside a turn, such as for a title, have cost since the last result. The next result
	// includes that, so it is subtracted there.
	Aside tally      `json:"aside,omitzero"`
	Title *titleCall `json:"title,omitempty"`
	Tasks []task     `json:"tasks,omitempty"`
	// Background holds the ids of the tool calls whose sub-agents are still running in the background.
	Background []string `json:"background,omitempty"`
	// Detached holds the ids of the tasks, commands among them, whose end no tool result will show.
	Detached []string `json:"detached,omitempty"`
	// Agents holds the ids of the tasks in the background that are sub-agents, or run some.
	Agents []string `json:"agents,omitempty"`
	// Jobs and Watching describe what is scheduled, and what waits inside Claude Code for something to happen.
	Jobs     string `json:"jobs,omitempty"`
	Watching string `json:"watching,omitempty"`
	// Warned identifies the last warning about a usage limit, which Claude Code repeats as the figure moves.
	Warned string `json:"warned,omitempty"`
	// Classifier is set while Claude Code may use its classifier. Entering is the mode that it is being switched to.
	Classifier bool   `json:"classifier,omitempty"`
	Entering   string `json:"entering,omitempty"`
	Turn       turn   `json:"turn,omitzero"`
}

type turn struct {
	// Pending is set from a prompt until Claude Code takes it up.
	Pending     bool `json:"pending,omitempty"`
	Interrupted bool `json:"interrupted,omitempty"`
	// Streamed is the id of the message whose text came as deltas. It comes again whole, and is then skipped.
	Streamed string `json:"streamed,omitempty"`
	// Reply counts the tokens of the latest model call, which is how full the context is.
	Reply tally  `json:"reply,omitzero"`
	Model string `json:"model,omitempty"`
	// APIError classifies the failure that the result will report.
	APIError string `json:"api_error,omitempty"`
	// Halted is set once a hook of the user's has stopped the turn.
	Halted bool `json:"halted,omitempty"`
}

func (a *adapter) Start(launch agent.Launch) ([]string, agent.Step) {
	var first agent.Step
	if a.Title != nil && !a.Title.Counted { // the last run ended before it could tell the cost
		first = report(agent.SideUsage{})
	}
	*a = adapter{Session: cmp.Or(a.Session, launch.Import), Dir: launch.Dir, Apart: launch.Apart, Tasks: a.Tasks}
	a.Sandboxed = launch.Sandboxed != nil
	args := []string{
		"-p", "--input-format", "stream-json", "--output-format", "stream-json",
		"--verbose", "--include-partial-messages",
		"--permission-prompt-tool", "stdio", "--permission-mode", "default",
	}
	if launch.Attachments != "" {
		args = append(args, "--add-dir="+launch.Attachments)
	}
	if mayBypass(launch) {
		args = append(args, "--allow-dangerously-skip-permissions")
	}
	if launch.Confined { // Claude Code could not make a sandbox of its own in there
		args = append(args, `--settings={"sandbox":{"enabled":false}}`)
	}
	if launch.Model != "" {
		args = append(args, "--model="+launch.Model)
	}
	args = append(args, denyFlags(launch.Secrets)...)
	args = append(args, toolFlags(launch.Tools)...)
	switch {
	case a.Session != "":
		args = append(args, "--resume="+a.Session)
	case launch.Fork != "":
		args = append(args, "--resume="+launch.Fork, "--fork-session")
	default:
		a.Spent = new(0.0)
	}
	// The settings go first, so that a refusal ends the run before the handshake makes it ready.
	first = first.Then(sandboxOn(launch))
	return args, first.Then(classifierOff()).Then(send(handshake(launch))).Then(guard(launch.Secrets))
}

func (a *adapter) Conversation() string { return a.Session }

// Forks implements agent.Forker.
func (*adapter) Forks() {}

// Continue implements agent.Continuer.
func (a *adapter) Continue(conversation string) { a.Session = conversation }

func (a *adapter) Prompt(text string) agent.Step {
	a.Turn = turn{Pending: true}
	return send(userMessage(text))
}

// Interrupt is put off until a pending prompt has begun its turn. Sent earlier, it would either miss the turn or cancel
// it without a result.
func (a *adapter) Interrupt() agent.Step {
	a.Turn.Interrupted = true
	if a.Turn.Pending {
		return agent.Step{}
	}
	// Without cancel_queued, an unread note about an edit would begin a new turn.
	return send(request(interruptID, object{"subtype": "interrupt", "cancel_queued": true}))
}

func (a *adapter) Credentials(changed map[string]string) [][]byte {
	apply := object{"subtype": "apply_flag_settings", "settings": object{"env": changed}}
	lines := []object{request(credentialsID, apply)}
	if token, ok := changed[oauthToken]; ok {
		lines = append(lines, object{
			"type": "update_environment_variables", "request_id": credentialsID, "variables": object{oauthToken: token},
		})
	}
	return send(lines...).Input
}

// userMessage builds a prompt's line. Its uuid lets an interrupt cancel it while it is queued.
func userMessage(content any) object {
	return object{
		"type": "user", "uuid": uuid.NewString(), "message": object{"role": "user", "content": content},
		"parent_tool_use_id": nil,
	}
}

func request(id string, body object) object {
	return object{"type": "control_request", "request_id": id, "request": body}
}

func response(id string, body any) object {
	return object{
		"type": "control_response", "response": object{"subtype": "success", "request_id": id, "response": body},
	}
}

func send(lines ...object) agent.Step { return agent.Send(lines...) }

func report(events ...agent.Event) agent.Step { return agent.Report(events...) }

func encode(value any) json.RawMessage { return json.RawMessage(agent.JSON(value, "")) }
