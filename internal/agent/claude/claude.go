// Package claude adapts Claude Code's stream-json protocol to the agent seam.
package claude

import (
	"github.com/google/uuid"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

// Driver drives Claude Code, or any program with its flags and protocol.
var Driver agent.Driver = driver{}

type driver struct{}

func (driver) New() agent.Adapter { return &adapter{} }

// The ids of rcd's control requests. One of each kind is enough, since a reply
// matters only for its kind.
const (
	initializeID  = "rcd-initialize"
	interruptID   = "rcd-interrupt"
	credentialsID = "rcd-credentials"
)

// oauthToken is the one variable that Claude Code renews by a line of its own.
const oauthToken = "CLAUDE_CODE_OAUTH_TOKEN"

type object = map[string]any

type adapter struct {
	Session string `json:"session,omitempty"`
	Dir     string `json:"dir,omitempty"`
	// Spent is the running cost at the last result. It is unknown after a
	// resume, which may or may not restore Claude Code's own total.
	Spent *float64 `json:"spent,omitempty"`
	Turn  turn     `json:"turn,omitzero"`
}

type turn struct {
	// Pending is set from a prompt until Claude Code takes it up.
	Pending     bool `json:"pending,omitempty"`
	Interrupted bool `json:"interrupted,omitempty"`
	// Streamed is the message whose text came as deltas, and comes again whole.
	Streamed string `json:"streamed,omitempty"`
	// APIError classifies the failure that the result will report.
	APIError string `json:"api_error,omitempty"`
}

func (a *adapter) Start(launch agent.Launch) ([]string, agent.Step) {
	*a = adapter{Session: a.Session, Dir: launch.Dir}
	args := []string{
		"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
		"--permission-prompt-tool", "stdio", "--permission-mode", "default",
		// An approval cannot carry answers. Without the tool, the model asks in its reply.
		"--disallowedTools=AskUserQuestion",
	}
	if launch.Model != "" {
		args = append(args, "--model="+launch.Model)
	}
	if a.Session != "" {
		args = append(args, "--resume="+a.Session)
	} else {
		a.Spent = new(0.0)
	}
	return args, send(request(initializeID, object{"subtype": "initialize"}))
}

func (a *adapter) Conversation() string { return a.Session }

func (a *adapter) Prompt(text string) agent.Step {
	a.Turn = turn{Pending: true}
	return send(userMessage(text))
}

// Interrupt waits for a pending prompt to begin: an earlier one would either
// miss the turn or cancel it without a result.
func (a *adapter) Interrupt() agent.Step {
	if a.Turn.Interrupted = true; a.Turn.Pending {
		return agent.Step{}
	}
	// Without cancel_queued, an unread note about an edit would begin a new turn.
	return send(request(interruptID, object{"subtype": "interrupt", "cancel_queued": true}))
}

func (a *adapter) Answer(answer agent.Answer) agent.Step {
	switch answer.Verdict {
	case protocol.Allow:
		return send(response(answer.Request, object{"behavior": "allow", "updatedInput": answer.Input}))
	case protocol.AllowEdited:
		// Claude Code runs the edit but does not tell the model. The note goes
		// first, so that it joins this turn however fast the tool is.
		note := userMessage("I edited your " + answer.Tool + " call before I allowed it. It ran with this input instead of yours: " + agent.JSON(answer.Edited, ""))
		return send(note, response(answer.Request, object{"behavior": "allow", "updatedInput": answer.Edited}))
	}
	message := "This call was denied and did not run."
	if answer.Reason != "" {
		message += " Reason: " + answer.Reason
	}
	return send(response(answer.Request, object{"behavior": "deny", "message": message}))
}

func (a *adapter) Credentials(changed map[string]string) [][]byte {
	lines := []object{request(credentialsID, object{"subtype": "apply_flag_settings", "settings": object{"env": changed}})}
	if token, ok := changed[oauthToken]; ok {
		lines = append(lines, object{"type": "update_environment_variables", "request_id": credentialsID, "variables": object{oauthToken: token}})
	}
	return send(lines...).Input
}

// userMessage has a uuid, by which an interrupt can cancel it while it is queued.
func userMessage(text string) object {
	return object{"type": "user", "uuid": uuid.NewString(), "message": object{"role": "user", "content": text}, "parent_tool_use_id": nil}
}

func request(id string, body object) object {
	return object{"type": "control_request", "request_id": id, "request": body}
}

func response(id string, body object) object {
	return object{"type": "control_response", "response": object{"subtype": "success", "request_id": id, "response": body}}
}

func send(lines ...object) agent.Step { return agent.Send(lines...) }

func report(events ...agent.Event) agent.Step { return agent.Report(events...) }
