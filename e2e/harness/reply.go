package harness

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
)

// What every reply of the Model claims to have used.
const (
	ReplyInputTokens  = 100
	ReplyOutputTokens = 20
)

type object = map[string]any

// A tool call's id carries the number of the step that follows it, so a
// conversation says by itself how far its script has got.
var nextStep = regexp.MustCompile(`"toolu_(\d+)_`)

// place finds the conversation's last script and the step to go on from.
func place(conversation json.RawMessage) (steps []Step, next int) {
	var messages []struct {
		Role    string
		Content json.RawMessage
	}
	_ = json.Unmarshal(conversation, &messages)
	for _, message := range messages {
		if message.Role == "assistant" {
			next = len(steps)
			if id := nextStep.FindSubmatch(message.Content); id != nil {
				next, _ = strconv.Atoi(string(id[1]))
			}
		} else if script, found := parseScript(string(message.Content)); found && message.Role == "user" {
			steps, next = script, 0
		}
	}
	if next >= len(steps) {
		return unscripted, 0
	}
	return steps, next
}

// A reply is one streamed message.
type reply struct {
	w     http.ResponseWriter
	index int
	kind  string // of the open block, or empty
}

// play sends the steps from next up to and including the first tool calls.
func (r *reply) play(model string, steps []Step, next int, hold func(gate string)) {
	r.w.Header().Set("Content-Type", "text/event-stream")
	r.send("message_start", object{"message": object{
		"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": model, "content": []object{},
		"usage": object{"input_tokens": ReplyInputTokens, "output_tokens": 0},
	}})
	stop := "end_turn"
	for stop == "end_turn" && next < len(steps) {
		step := steps[next]
		next++
		switch step.Do {
		case "say":
			r.stream("text", step)
		case "think":
			r.stream("thinking", step)
		case "hold":
			hold(step.Text)
		case "tools":
			stop = "tool_use"
			for _, tool := range step.Steps {
				input, _ := json.Marshal(tool.Input)
				r.open(object{"type": "tool_use", "id": fmt.Sprintf("toolu_%d_%s", next, rand.Text()), "name": tool.Text, "input": object{}})
				r.delta(object{"type": "input_json_delta", "partial_json": string(input)})
			}
		}
	}
	r.close()
	r.send("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": ReplyOutputTokens}})
	r.send("message_stop", object{})
}

func (r *reply) stream(kind string, step Step) {
	if r.kind != kind {
		r.open(object{"type": kind, kind: ""})
	}
	for range step.N {
		r.delta(object{"type": kind + "_delta", kind: step.Text})
	}
}

func (r *reply) open(block object) {
	r.close()
	r.kind, _ = block["type"].(string)
	r.send("content_block_start", object{"index": r.index, "content_block": block})
}

func (r *reply) delta(delta object) {
	r.send("content_block_delta", object{"index": r.index, "delta": delta})
}

func (r *reply) close() {
	if r.kind == "" {
		return
	}
	if r.kind == "thinking" {
		r.delta(object{"type": "signature_delta", "signature": "c2lnbmVk"})
	}
	r.send("content_block_stop", object{"index": r.index})
	r.index, r.kind = r.index+1, ""
}

func (r *reply) send(event string, data object) {
	data["type"] = event
	encoded, _ := json.Marshal(data)
	_, _ = fmt.Fprintf(r.w, "event: %s\ndata: %s\n\n", event, encoded)
	_ = http.NewResponseController(r.w).Flush()
}
