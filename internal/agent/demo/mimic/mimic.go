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
	// editHooks is set by the handshake, before any turn.
	editHooks []string

	mu        sync.Mutex
	out       *json.Encoder
	questions map[string]chan verdict // by request id
}

type verdict struct {
	Behavior     string          `json:"behavior"`
	Message      string          `json:"message"`
	UpdatedInput json.RawMessage `json:"updatedInput"`
}

type input struct {
	Type      string `json:"type"`
	RequestID string `json:"request_id"`
	Message   struct {
		Content string `json:"content"`
	} `json:"message"`
	Request struct {
		Subtype string `json:"subtype"`
		Hooks   struct {
			PostToolUse []struct{ HookCallbackIDs []string }
		} `json:"hooks"`
	} `json:"request"`
	Response struct {
		RequestID string  `json:"request_id"`
		Response  verdict `json:"response"`
	} `json:"response"`
}

// Serve calls play for each prompt until in ends. args are Claude Code's flags.
// Each line goes to out in a single Write.
func Serve(args []string, in io.Reader, out io.Writer, play func(*Turn)) error {
	a := &agent{session: rand.Text(), out: json.NewEncoder(out), questions: map[string]chan verdict{}}
	for _, arg := range args {
		if session, found := strings.CutPrefix(arg, "--resume="); found {
			a.session, a.resumed = session, true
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
			for _, hook := range line.Request.Hooks.PostToolUse {
				a.editHooks = append(a.editHooks, hook.HookCallbackIDs...)
			}
			a.emit(object{"type": "control_response", "response": object{"subtype": "success", "request_id": line.RequestID}})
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

func (a *agent) begin(prompt string, previous *Turn, play func(*Turn)) *Turn {
	t := &Turn{Prompt: prompt, Resumed: a.resumed && previous == nil, agent: a, done: make(chan struct{})}
	t.Context, t.interrupt = context.WithCancel(context.Background())
	go func() {
		defer close(t.done)
		if previous != nil {
			<-previous.done
		}
		a.emit(object{"type": "system", "subtype": "init"})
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
