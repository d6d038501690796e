package acp

import (
	"encoding/json"
	"strings"
	"testing"

	"rcd/internal/agent"
	"rcd/internal/agent/hosted"
)

// fuzzDesk gives a new reader any lines. What it reports must reach the daemon, and no turn may end twice.
func fuzzDesk(f *testing.F, newReader func(dir string) func(line []byte) agent.Step) {
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, lines string) {
		read, inTurn := newReader(dir), false
		// A path could lead out of the test's folder.
		for line := range strings.Lines(strings.NewReplacer("/", "", `\u`, "", "..", "").Replace(lines)) {
			events := read([]byte(line)).Events
			if _, err := hosted.Encode(events...); err != nil {
				t.Fatalf("the events of %s cannot be sent: %v", line, err)
			}
			for _, event := range events {
				_, ends := event.(agent.TurnEnd)
				if ends && !inTurn {
					t.Fatalf("%s ends a turn that has not begun", line)
				}
				_, begins := event.(agent.TurnBegan)
				inTurn = begins || inTurn && !ends
			}
		}
	})
}

func FuzzQwenAtTheDesk(f *testing.F) {
	f.Add(`{"type":"user","session_id":"s","message":{"content":[{"text":"go"}]}}
{"type":"stream_event","event":{"type":"content_block_delta","delta":{"text":"Hi"}}}
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t","name":"edit","input":{"file_path":"a"}}]}}
{"type":"control_request","request_id":"r","request":{"tool_name":"edit","tool_use_id":"t","input":{"old_string":""}}}
{"type":"control_response","response":{"request_id":"r","response":{"allowed":true}}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":"done"}]}}
{"type":"assistant","message":{"content":[{"type":"text","text":"Hi"}],"usage":{"input_tokens":1}}}
{"type":"stream_event","event":{"type":"message_stop"}}`)
	fuzzDesk(f, func(dir string) func([]byte) agent.Step { return (&qwenStream{dir: dir}).read })
}

func FuzzOpencodeAtTheDesk(f *testing.F) {
	f.Add(`session.status {"status":{"type":"busy"}}
message.updated {"info":{"id":"u","role":"user"}}
message.part.updated {"part":{"id":"p","messageID":"u","type":"text","text":"go"}}
message.part.updated {"part":{"id":"t","type":"text"}}
message.part.delta {"partID":"t","delta":"Hello"}
message.part.updated {"part":{"id":"t","type":"text","text":"Hi","time":{"end":1}}}
message.part.updated {"part":{"id":"c","type":"tool","tool":"bash","state":{"status":"running","input":{}}}}
permission.asked {"id":"a","permission":"bash","metadata":{"command":"make"}}
question.asked {"id":"q","questions":[{"question":"Which?","options":[{"label":"A"}]}]}
permission.replied {"requestID":"a","reply":"reject"}
session.error {"error":{"name":"MessageAbortedError"}}
session.status {"status":{"type":"idle"}}`)
	fuzzDesk(f, func(dir string) func([]byte) agent.Step {
		c := &opencodeConversation{dir: dir}
		return func(line []byte) agent.Step {
			kind, properties, _ := strings.Cut(string(line), " ")
			return c.read(opencodeEvent{Type: kind, Properties: json.RawMessage(properties)})
		}
	})
}
