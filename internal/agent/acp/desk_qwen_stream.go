package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/sharing"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// maxCompared bounds a file that is read to show what a write would change in it.
const maxCompared = 1 << 20

// A qwenStream turns the events of Qwen Code's dual output into rcd's.
type qwenStream struct {
	dir, conversation, model string
	// begun is set once Qwen Code has announced itself.
	begun bool
	// keyedLately says that somebody at the desk may have interrupted the turn.
	keyedLately bool
	// expected holds the phone's prompts, until Qwen Code has repeated them.
	expected []string
	cards    []*deskCard
	qwenTurn
}

type qwenTurn struct {
	inTurn, interrupted bool
	usage               *protocol.Usage
	// calls, counted and failure describe the model's current reply: whether it calls a tool, whether its tokens were
	// counted, which they are not if it is cut short, and its error.
	calls, counted bool
	failure        string
}

type qwenLine struct {
	Type, Subtype string
	Session       string `json:"session_id"`
	RequestID     string `json:"request_id"`
	Event         struct {
		Type  string
		Delta struct{ Text, Thinking string }
	}
	Message struct {
		Model   string
		Content []qwenBlock
		Usage   protocol.Usage
	}
	Request struct {
		Tool  string `json:"tool_name"`
		Call  string `json:"tool_use_id"`
		Input json.RawMessage
	}
	Response struct {
		Subtype   string
		RequestID string `json:"request_id"`
		Response  struct{ Allowed bool }
	}
}

type qwenBlock struct {
	Type, Text, ID, Name string
	Input, Content       json.RawMessage
	Call                 string `json:"tool_use_id"`
	Failed               bool   `json:"is_error"`
}

func (s *qwenStream) read(text []byte) agent.Step {
	var line qwenLine
	if len(text) >= maxQwenLine {
		return skipped("Qwen Code", fmt.Errorf("a message is over %d MiB", maxQwenLine>>20))
	}
	if err := decodeEvent(text, &line); err != nil {
		return skipped("Qwen Code", err)
	}
	switch line.Type {
	case "system":
		s.begun = true
	case "user":
		return s.user(line)
	case "stream_event":
		return s.streamed(line)
	case "assistant":
		return s.replied(line)
	case "control_request":
		return s.begin().Then(s.ask(line))
	case "control_response":
		return s.decided(line)
	}
	return agent.Step{}
}

func (s *qwenStream) begin() agent.Step {
	if s.inTurn {
		return agent.Step{}
	}
	s.qwenTurn = qwenTurn{inTurn: true}
	return agent.Report(agent.TurnBegan{})
}

// expect keeps a prompt of the phone's from showing twice.
func (s *qwenStream) expect(prompt string) {
	s.expected = sharing.Keep(s.expected, strings.TrimSpace(prompt))
}

// user takes a prompt, or the result of a call.
func (s *qwenStream) user(line qwenLine) (step agent.Step) {
	blocks := line.Message.Content
	if len(blocks) > 0 && blocks[0].Type == "tool_result" {
		result := agent.ToolResult{ID: blocks[0].Call, Failed: blocks[0].Failed, Output: text(blocks[0].Content)}
		return agent.Report(result)
	}
	if s.inTurn {
		step = s.endSilently()
	}
	if line.Session != s.conversation {
		if s.conversation != "" {
			step = step.Then(otherConversation())
		}
		s.conversation = line.Session
		step.Events = append(step.Events, agent.Conversing{ID: line.Session})
	}
	var typed string
	if len(blocks) > 0 { // further blocks hold the files that it names
		typed = blocks[0].Text
	}
	for _, expected := range s.expected {
		typed = s.without(expected, typed)
	}
	s.expected = nil
	if typed != "" {
		step.Events = append(step.Events, agent.Prompted{Text: typed})
	}
	return step.Then(s.begin())
}

// steered reports what joined a turn under way. That is the phone's prompt if the desk began a turn just before it.
func (s *qwenStream) steered(typed string) []agent.Event {
	if i := slices.Index(s.expected, strings.TrimSpace(typed)); i >= 0 {
		s.expected = slices.Delete(s.expected, i, i+1)
		return nil
	}
	if typed == "" {
		return nil
	}
	return []agent.Event{agent.Prompted{Text: typed}}
}

// without returns what the desk has typed of a prompt. Qwen Code joins prompts that wait together, and rewrites
// a slash command and the paths after an @.
func (s *qwenStream) without(expected, prompt string) string {
	if before, after, found := strings.Cut(prompt, expected); found {
		return strings.TrimSpace(before + after)
	}
	start, _, namesFile := strings.Cut(expected, "@")
	if namesFile && strings.HasPrefix(prompt, start) || strings.HasPrefix(expected, "/") && !s.keyedLately {
		return ""
	}
	return prompt
}

func (s *qwenStream) streamed(line qwenLine) agent.Step {
	switch delta := line.Event.Delta; line.Event.Type {
	case "message_start":
		step := s.begin()
		s.calls, s.counted, s.failure = false, false, ""
		return step
	case "content_block_delta":
		if strings.HasPrefix(delta.Text, "[API Error: ") {
			s.failure = plain.Short(delta.Text, maxNotes)
		} else if delta.Text != "" || delta.Thinking != "" {
			return agent.Report(agent.Text{Thinking: delta.Thinking != "", Delta: delta.Text + delta.Thinking})
		}
	case "message_stop":
		return s.stopped()
	}
	return agent.Step{}
}

// replied takes a whole part of the model's reply, whose text has been streamed.
func (s *qwenStream) replied(line qwenLine) agent.Step {
	step := agent.Report(agent.TextEnd{})
	if model := line.Message.Model; model != s.model {
		s.model = model
		step.Events = append(step.Events, agent.Model{Name: model})
	}
	if used := line.Message.Usage; used.InputTokens > 0 {
		s.counted, s.usage = true, cmp.Or(s.usage, &protocol.Usage{})
		s.usage.InputTokens += used.InputTokens
		s.usage.OutputTokens += used.OutputTokens
	}
	for _, block := range line.Message.Content {
		if block.Type != "tool_use" {
			continue
		}
		s.calls = true
		described, _ := s.call(block.ID, block.Name, block.Input).describe(s.dir)
		step.Events = append(step.Events, described)
		var input struct{ Todos []task }
		if block.Name == "todo_write" && json.Unmarshal(block.Input, &input) == nil {
			step = step.Then(tasks(input.Todos))
		}
	}
	return step
}

// call works out the diff of an edit, which the stream lacks. Where it cannot, the input is shown.
func (s *qwenStream) call(id, name string, input json.RawMessage) deskCall {
	made, t := deskCall{id: id, name: name, input: input}, toolCall{RawInput: input}
	path := t.field("file_path")
	if toolKinds[name] != "edit" || !filepath.IsAbs(path) {
		return made
	}
	var before []byte
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() && info.Size() <= maxCompared {
		before, err = os.ReadFile(path)
	} else if !os.IsNotExist(err) {
		return made
	}
	switch old := t.field("old_string"); {
	case err != nil && !os.IsNotExist(err):
	case name == "write_file":
		made.diff = agent.Diff(path, string(before), t.field("content"))
	case old != "" && strings.Count(string(before), old) == 1:
		made.diff = agent.Diff(path, string(before), strings.Replace(string(before), old, t.field("new_string"), 1))
	}
	return made
}

// stopped takes the end of a reply, which ends the turn unless it calls a tool.
func (s *qwenStream) stopped() agent.Step {
	switch {
	case !s.inTurn || s.calls:
		return agent.Step{}
	case s.failure != "":
		return s.end(agent.TurnEnd{Outcome: protocol.TurnFailed, Message: "Qwen Code failed: " + s.failure})
	case !s.counted && (s.interrupted || s.keyedLately):
		return s.end(agent.TurnEnd{Outcome: protocol.TurnInterrupted})
	}
	return s.end(agent.TurnEnd{Outcome: protocol.TurnDone})
}

// endSilently ends a turn of whose end Qwen Code says nothing. That follows an interrupt or a denial, and so a request
// that is still open was denied.
func (s *qwenStream) endSilently() (step agent.Step) {
	outcome := protocol.TurnInterrupted
	for _, card := range s.cards {
		if card.obeyed != "" {
			continue
		}
		card.obeyed = protocol.Deny
		if card.sent != protocol.Deny {
			step.Events = append(step.Events, card.deskWasFirst())
		} else if !s.interrupted {
			outcome = protocol.TurnDone
		}
	}
	return step.Then(s.end(agent.TurnEnd{Outcome: outcome}))
}

func (s *qwenStream) end(end agent.TurnEnd) agent.Step {
	end.Usage, s.qwenTurn = s.usage, qwenTurn{}
	return agent.Report(agent.TextEnd{}, end)
}

func (s *qwenStream) card(id string) *deskCard {
	return sharing.Find(s.cards, func(card *deskCard) bool { return card.id == id })
}

func (s *qwenStream) ask(line qwenLine) agent.Step {
	asked := line.Request
	if asked.Tool == "ask_user_question" { // a verdict cannot carry answers
		return warn("Qwen Code asks a question, which can be answered only on its screen.")
	}
	s.cards = sharing.Keep(s.cards, &deskCard{id: line.RequestID})
	request := s.call(asked.Call, asked.Tool, asked.Input).request(line.RequestID, s.dir)
	if request.Detail.Kind == protocol.DetailMarkdown {
		request.Kind, request.Summary = protocol.AskPlan, "Approve the plan"
	}
	if asked.Tool == qwenDelegation {
		request.Warning = qwenDelegationWarning
	}
	return agent.Report(request)
}

// decided takes the verdict that Qwen Code went by, or its refusal of one that came second.
func (s *qwenStream) decided(line qwenLine) agent.Step {
	card := s.card(line.Response.RequestID)
	switch {
	case card == nil:
		return agent.Step{}
	case line.Response.Subtype == "error":
		card.obeyed = cmp.Or(card.obeyed, protocol.Deny) // only a denial is silent
		return agent.Report(card.deskWasFirst())
	}
	card.obeyed = allowOrDeny(line.Response.Response.Allowed)
	// A call that is allowed and fails at once also reads as denied, so an Allow waits for that refusal.
	if slices.Contains([]protocol.Verdict{card.obeyed, protocol.Allow}, card.sent) {
		return agent.Step{}
	}
	return agent.Report(card.deskWasFirst())
}
