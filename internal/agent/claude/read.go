package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

var errUnknownType = errors.New("not a line that Claude Code is known to write")

// An envelope holds the fields that any line may have.
type envelope struct {
	Type      string `json:"type"`
	Session   string `json:"session_id"`
	RequestID string `json:"request_id"`
	// Parent is set on a sub-agent's lines.
	Parent string `json:"parent_tool_use_id"`
}

func (a *adapter) Read(line []byte) (agent.Step, error) {
	var e envelope
	if err := json.Unmarshal(line, &e); err != nil {
		return agent.Step{}, err
	}
	switch e.Type {
	case "stream_event":
		return decode(line, e, a.streamEvent)
	case "assistant":
		return decode(line, e, a.assistant)
	case "user":
		return decode(line, e, toolResults)
	case "system":
		return decode(line, e, a.system)
	case "result":
		return decode(line, e, a.result)
	case "control_request":
		return a.controlRequest(e.RequestID, line), nil
	case "control_response":
		return decode(line, e, controlResponse)
	case "control_cancel_request":
		return report(agent.Withdrawn{ID: e.RequestID}), nil
	case "conversation_reset":
		a.Spent = new(0.0)
		return report(agent.Notice{Level: protocol.LevelInfo, Text: "The conversation was cleared. The agent no longer remembers what came before."}), nil
	case "auth_status", "command_lifecycle", "keep_alive", "prompt_suggestion", "rate_limit_event", "tool_progress", "tool_use_summary":
		return agent.Step{}, nil
	}
	return agent.Step{}, errUnknownType
}

// decode keeps each type's fields apart, since one name can have several shapes.
func decode[T any](line []byte, e envelope, handle func(envelope, T) agent.Step) (agent.Step, error) {
	var body T
	if err := json.Unmarshal(line, &body); err != nil {
		return agent.Step{}, fmt.Errorf("read a line of type %s: %w", e.Type, err)
	}
	return handle(e, body), nil
}

type streamLine struct {
	Event struct {
		Type    string
		Message struct{ ID string }
		Delta   struct{ Text, Thinking string }
	}
}

func (a *adapter) streamEvent(e envelope, line streamLine) agent.Step {
	switch event := line.Event; {
	case e.Parent != "":
	case event.Type == "message_start":
		a.Turn.Streamed = event.Message.ID
		return report(agent.TextEnd{}) // a retried request leaves its last block open
	case event.Type == "content_block_stop":
		return report(agent.TextEnd{})
	case event.Delta.Text != "":
		return report(agent.Text{Delta: event.Delta.Text})
	case event.Delta.Thinking != "":
		return report(agent.Text{Thinking: true, Delta: event.Delta.Thinking})
	}
	return agent.Step{}
}

type messageLine struct {
	Error   string
	Message struct {
		ID      string
		Content content
	}
}

type block struct {
	Type, Text, Thinking string
	ID, Name             string
	Input                json.RawMessage
	ToolUseID            string `json:"tool_use_id"`
	IsError              bool   `json:"is_error"`
	Content              json.RawMessage
}

// content is written as a list of blocks, or as a string for one text block.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]block)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (a *adapter) assistant(e envelope, line messageLine) (step agent.Step) {
	if line.Error != "" {
		a.Turn.APIError = line.Error // the result repeats the text
		return step
	}
	unseen := e.Parent == "" && line.Message.ID != a.Turn.Streamed
	for _, b := range line.Message.Content {
		if b.Type == "tool_use" {
			call := inspect(b.Name, b.Input)
			step.Events = append(step.Events, agent.ToolCall{ID: b.ID, Name: b.Name, Activity: call.activity(a.Dir), Detail: call.detail()})
		} else if text := b.Text + b.Thinking; unseen && text != "" {
			step.Events = append(step.Events, agent.TextEnd{}, agent.Text{Thinking: b.Type == "thinking", Delta: text}, agent.TextEnd{})
		}
	}
	return step
}

func toolResults(_ envelope, line messageLine) (step agent.Step) {
	for _, b := range line.Message.Content {
		if b.Type == "tool_result" {
			step.Events = append(step.Events, agent.ToolResult{ID: b.ToolUseID, Failed: b.IsError, Output: output(b.Content)})
		}
	}
	return step
}

// output is a result's text, with a placeholder for each image or other block.
func output(raw json.RawMessage) string {
	var blocks content
	if json.Unmarshal(raw, &blocks) != nil {
		return string(raw)
	}
	parts := make([]string, len(blocks))
	for i, b := range blocks {
		if parts[i] = b.Text; b.Type != "text" {
			parts[i] = "[" + b.Type + "]"
		}
	}
	return strings.Join(parts, "\n")
}

type systemLine struct {
	Subtype     string
	Model       string
	Attempt     int
	MaxRetries  int `json:"max_retries"`
	ErrorStatus int `json:"error_status"`
}

func (a *adapter) system(e envelope, line systemLine) (step agent.Step) {
	switch line.Subtype {
	case "init":
		// Only now is there a conversation to resume. Its id changes after /clear.
		a.Session = cmp.Or(e.Session, a.Session)
		wanted := a.Turn.Pending && a.Turn.Interrupted
		if a.Turn = (turn{}); wanted {
			step = a.Interrupt()
		}
		step.Events = []agent.Event{agent.TurnBegan{}}
		if line.Model != "" {
			step.Events = append(step.Events, agent.Model{Name: line.Model})
		}
	case "api_retry":
		step = report(agent.Notice{Level: protocol.LevelWarning, Text: retrying(line)})
	case "compact_boundary":
		step = report(agent.Notice{Level: protocol.LevelInfo, Text: "The conversation so far was summarised to make room."})
	}
	return step
}

// controlRequest always leads to a reply, since the agent waits for one.
func (a *adapter) controlRequest(id string, line []byte) agent.Step {
	var body struct {
		Request struct {
			Subtype string
			Tool    string `json:"tool_name"`
			Call    string `json:"tool_use_id"`
			Input   json.RawMessage
		}
	}
	err := json.Unmarshal(line, &body)
	asked := body.Request
	if err != nil || asked.Subtype != "can_use_tool" || asked.Tool == "" || asked.Input == nil {
		step := send(object{"type": "control_response", "response": object{"subtype": "error", "request_id": id, "error": "rcd does not support this request"}})
		step.Events = []agent.Event{agent.Refused{What: asked.Subtype}}
		return step
	}
	call := inspect(asked.Tool, asked.Input)
	return report(agent.Request{
		ID: id, Call: asked.Call, Tool: asked.Tool, Summary: call.summary(a.Dir), Input: asked.Input, Detail: call.detail(),
		Verdicts: []protocol.Verdict{protocol.Allow, protocol.AllowEdited, protocol.Deny},
	})
}

type responseLine struct {
	Response struct {
		Subtype   string
		RequestID string `json:"request_id"`
	}
}

func controlResponse(_ envelope, line responseLine) agent.Step {
	switch reply := line.Response; {
	case reply.RequestID == initializeID: // the handshake is optional, so even a refusal will do
		return report(agent.Ready{})
	case reply.Subtype != "error":
	case reply.RequestID == credentialsID: // the error may quote a key, so it is not shown
		return report(agent.Notice{Level: protocol.LevelWarning, Text: "The agent did not take the changed keys. Stop the session; the next prompt resumes it with them."})
	case reply.RequestID == interruptID:
		return report(agent.Notice{Level: protocol.LevelWarning, Text: "The agent refused the interrupt. Stop the session to end its turn."})
	}
	return agent.Step{}
}
