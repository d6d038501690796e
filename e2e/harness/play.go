package harness

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A speaker streams one reply in the form of one model API.
type speaker interface {
	text(thinking bool, piece string)
	call(id string, tool Step)
	finish(called bool)
}

// play sends the steps that are due, up to and including the first tool calls.
func (m *Model) play(ctx context.Context, conversation json.RawMessage, out speaker) {
	steps, next := m.place(conversation)
	called := false
	for !called && next < len(steps) {
		step := steps[next]
		next++
		switch step.Do {
		case "say", "think":
			for range step.N {
				out.text(step.Do == "think", step.Text)
			}
		case "flagged":
			if anthropic, ok := out.(*reply); ok {
				anthropic.stop("refusal")
				return
			}
		case "hold":
			m.hold(ctx, step.Text)
		case "delay":
			time.Sleep(time.Duration(step.N))
		case "tools":
			called = true
			for _, tool := range step.Steps {
				out.call(fmt.Sprintf("toolu_%d_%s", next, rand.Text()), tool)
			}
		}
	}
	out.finish(called)
}

// A tool call's id carries the number of the step that follows it, so a
// conversation says by itself how far its script has got.
var nextStep = regexp.MustCompile(`toolu_(\d+)_`)

// place finds the conversation's last script and the step to go on from.
func (m *Model) place(conversation json.RawMessage) (steps []Step, next int) {
	var messages []json.RawMessage
	_ = json.Unmarshal(conversation, &messages)
	for _, raw := range messages {
		var message struct{ Role, Type string }
		_ = json.Unmarshal(raw, &message)
		switch {
		case message.Role == "assistant", message.Role == "model", message.Type == "function_call",
			message.Type == "custom_tool_call":
			next = len(steps)
			if id := nextStep.FindSubmatch(raw); id != nil {
				next, _ = strconv.Atoi(string(id[1]))
			}
		case message.Role == "user", message.Type == "agent_message": // which is how Codex briefs a sub-agent
			if script, found := m.scriptFor(string(raw)); found {
				steps, next = script, 0
			}
		}
	}
	if next >= len(steps) {
		return unscripted, 0
	}
	return steps, next
}

// Answer gives the steps to each prompt that has these words and no script, so that it can read as a person's does.
// A tool's output counts as a prompt, so choose words that none has. The words that were given last win.
func (m *Model) Answer(words string, steps ...Step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answers = append(m.answers, answer{words, steps})
}

type answer struct {
	words string
	steps []Step
}

func (m *Model) scriptFor(message string) (steps []Step, found bool) {
	if steps, found := parseScript(message); found {
		return steps, true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, a := range slices.Backward(m.answers) {
		if strings.Contains(message, a.words) {
			return a.steps, true
		}
	}
	return nil, false
}

func asJSON(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// sendEvent sends a server-sent event whose data repeats its name.
func sendEvent(w http.ResponseWriter, event string, data object) {
	data["type"] = event
	sendFrame(w, "event: "+event+"\ndata: "+asJSON(data))
}

func sendFrame(w http.ResponseWriter, frame string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprint(w, frame, "\n\n")
	_ = http.NewResponseController(w).Flush()
}
