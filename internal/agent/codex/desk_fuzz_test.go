package codex

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"rcd/internal/agent"
	"rcd/internal/agent/hosted"
	"rcd/internal/protocol"
)

// Look shows a screen with no dialog.
func (*deskRig) Look() (agent.Screen, <-chan struct{}) { return agent.Screen{}, nil }

// Keyboard takes keys, which change nothing.
func (*deskRig) Keyboard(use func(press func(string))) { use(func(string) {}) }

// FuzzDesk passes any lines from the app-server, and those after a ">" from the terminal program. The phone denies all.
func FuzzDesk(f *testing.F) {
	f.Add(`{"method":"turn/started","params":{"threadId":"main","turn":{"id":"t"}}}
{"id":7,"method":"` + askCommand + `","params":{"threadId":"main","command":"make"}}
{"method":"serverRequest/resolved","params":{"threadId":"main","requestId":7}}
{"method":"item/completed","params":{"threadId":"main","item":{"type":"plan","text":"Do it"}}}
{"method":"turn/completed","params":{"threadId":"main","turn":{"id":"t","status":"completed"}}}
>{"id":2,"method":"thread/resume","params":{"threadId":"old"}}
{"id":2,"result":{"thread":{"id":"old"},"sandbox":{"type":"readOnly"}}}
{"id":"rcd:old:history","result":{"data":[{"items":[{"type":"userMessage"}]}]}}
>{"id":3,"method":"turn/start","params":null}`)
	f.Fuzz(func(t *testing.T, lines string) {
		synctest.Test(t, func(t *testing.T) { passAndDeny(t, lines) }) // the answer to a plan waits for its dialog
	})
}

func passAndDeny(t *testing.T, lines string) {
	r := atDesk(t, object{"sandbox": "read-only"})
	for line := range strings.SplitSeq(lines, "\n") {
		typed, isTerminals := strings.CutPrefix(line, ">")
		if isTerminals {
			r.terminal("%s", typed)
		} else {
			r.server("%s", line)
		}
		step := r.taken()
		if _, err := hosted.Encode(step.Events...); err != nil {
			t.Fatalf("the events of %s cannot be sent: %v", line, err)
		}
		for _, card := range eventsOf[agent.Request](step) {
			r.c.Answer(agent.Answer{Request: card.ID, Tool: card.Tool, Memo: card.Memo, Verdict: protocol.Deny})
		}
		own := r.taken().Input
		if !isTerminals {
			own = append(own, step.Input...)
		}
		if slices.ContainsFunc(own, func(input []byte) bool { return bytes.Contains(input, []byte(`":"accept`)) }) {
			t.Fatalf("though all was denied, %s was answered with %s", line, own)
		}
	}
}

// FuzzArguments wants no word of a command line that is shared to be made up, and those after "--" to stay as they are.
func FuzzArguments(f *testing.F) {
	f.Add("resume --last -m o3 -cmodel=x --add-dir=a -s read-only -C b -- --yolo")
	f.Add("--yolo -i a.png --enable x fix")
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Fields(line)
		shared, err := shareArgs(args, "/work")
		if err != nil {
			return
		}
		for _, word := range slices.Concat(shared.terminal, shared.server) {
			if word != "--cd" && word != "/work" && !slices.Contains(args, word) {
				t.Errorf("%q gives %+v", args, shared)
			}
		}
		before, after, found := strings.Cut(" "+strings.Join(args, " ")+" ", " -- ")
		kept := strings.HasSuffix(" "+strings.Join(shared.terminal, " ")+" ", after)
		if found && !kept && !strings.Contains(before, "-") {
			t.Errorf("%q gives %+v", args, shared)
		}
		asksForAll := strings.Contains(line, "yolo") || strings.Contains(line, "danger")
		if shared.permissions["sandbox"] == fullAccess && !asksForAll {
			t.Errorf("%q gives full access", args)
		}
	})
}
