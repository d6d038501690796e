// Package mimic plays the agent's side of Claude Code's stream-json protocol,
// for programs that have no model behind them.
package mimic

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"

	"rcd/internal/protocol"
)

type object = map[string]any

// An agent is one process's conversation. It runs one turn at a time.
type agent struct {
	session string
	resumed bool
	persona Persona
	// editHooks is set by the handshake, before any turn.
	editHooks []string

	mu        sync.Mutex
	out       *json.Encoder
	questions map[string]chan verdict // by request id
	settings  settings
}

type verdict struct {
	Behavior           string          `json:"behavior"`
	Message            string          `json:"message"`
	UpdatedInput       json.RawMessage `json:"updatedInput"`
	UpdatedPermissions []permission    `json:"updatedPermissions"`
}

type input struct {
	Type      string `json:"type"`
	RequestID string `json:"request_id"`
	Message   struct {
		Content json.RawMessage `json:"content"`
	} `json:"message"`
	Request  controlRequest `json:"request"`
	Response struct {
		RequestID string  `json:"request_id"`
		Response  verdict `json:"response"`
	} `json:"response"`
}

// Serve calls play for each prompt until in ends. args are Claude Code's flags.
// Each line goes to out in a single Write.
func Serve(args []string, in io.Reader, out io.Writer, persona Persona, play func(*Turn)) error {
	a := &agent{session: rand.Text(), out: json.NewEncoder(out), questions: map[string]chan verdict{}, persona: persona}
	if len(persona.Models) > 0 {
		a.settings = settings{model: persona.Models[0].Name, mode: "default"}
	}
	for _, arg := range args {
		if session, found := strings.CutPrefix(arg, "--resume="); found {
			a.session, a.resumed = session, true
		} else if model, found := strings.CutPrefix(arg, "--model="); found {
			a.settings.model = model
		}
	}
	var turn *Turn
	defer func() {
		if turn != nil {
			turn.interrupt()
			<-turn.done
		}
	}()
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, protocol.MaxMessage)
	for lines.Scan() {
		var line input
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
			return fmt.Errorf("read input: %w", err)
		}
		switch line.Type {
		case "user":
			// As in Claude Code, a message during a tool call joins that turn.
			if !a.asking() {
				turn = a.begin(line.Message.Content, turn, play)
			}
		case "control_request":
			reply := a.control(line.Request)
			reply["request_id"] = line.RequestID
			a.emit(object{"type": "control_response", "response": reply})
			if line.Request.Subtype == "interrupt" && turn != nil {
				turn.interrupt()
			}
		case "control_response":
			if question := a.take(line.Response.RequestID); question != nil {
				question <- line.Response.Response
			}
		}
	}
	return lines.Err()
}

func (a *agent) begin(content json.RawMessage, previous *Turn, play func(*Turn)) *Turn {
	t := &Turn{Resumed: a.resumed && previous == nil, agent: a, done: make(chan struct{})}
	// The content is a string, or else images and then the text.
	var blocks []struct{ Text string }
	if json.Unmarshal(content, &t.Prompt) != nil && json.Unmarshal(content, &blocks) == nil && len(blocks) > 0 {
		t.Prompt, t.Images = blocks[len(blocks)-1].Text, len(blocks)-1
	}
	t.Context, t.interrupt = context.WithCancel(context.Background())
	go func() {
		defer close(t.done)
		if previous != nil {
			<-previous.done
		}
		now := a.current()
		t.Model, t.Mode = now.model, now.mode
		a.emit(object{"type": "system", "subtype": "init", "model": t.Model})
		play(t)
		t.finish()
	}()
	return t
}

func (a *agent) emit(line object) {
	a.mu.Lock()
	defer a.mu.Unlock()
	line["session_id"] = a.session
	_ = a.out.Encode(line) // if the reader is gone, the input ends too
}

// ask waits for a verdict. An interrupt withdraws the question, which denies.
func (a *agent) ask(ctx context.Context, request object) verdict {
	id, question := rand.Text(), make(chan verdict, 1)
	a.mu.Lock()
	a.questions[id] = question
	a.mu.Unlock()
	a.emit(object{"type": "control_request", "request_id": id, "request": request})
	select {
	case v := <-question:
		return v
	case <-ctx.Done():
		a.take(id)
		a.emit(object{"type": "control_cancel_request", "request_id": id})
		return verdict{Message: "Interrupted."}
	}
}

func (a *agent) take(id string) chan verdict {
	a.mu.Lock()
	defer a.mu.Unlock()
	question := a.questions[id]
	delete(a.questions, id)
	return question
}

func (a *agent) asking() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.questions) > 0
}
