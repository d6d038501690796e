package sharing

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"rcd/internal/agent"
	"rcd/internal/base/unixsock"
)

const (
	// maxHooks bounds the calls that are served at once. One past it gets no reply, and so is left to the desk.
	maxHooks = 128
	// hookWait is how long a hook may take to say why it was called.
	hookWait = 10 * time.Second
	// acceptRetry is the pause after a failure to accept, which most likely means that descriptors have run out.
	acceptRetry = 100 * time.Millisecond
	// maxHook is far more than a model writes in one call. A longer prompt still gets its checkpoint.
	maxHook = 1 << 20
	// smallHook is how much of each hook is read at once. Longer ones take turns, which bounds their memory together.
	smallHook = 64 << 10
)

// PromptSocket is the name of the socket of ServePrompts, by which its hook is also told from the user's.
const PromptSocket = "rcd-prompts"

// PromptHookSeconds is the time to give the hook of a prompt. An agent that ended it early would act while its files
// were being recorded.
const PromptHookSeconds = int(3 * (hookWait + agent.MaxHold) / time.Second)

// ServeHooks hands each call of a hook to serve, until ctx ends. The hook lasts until serve returns.
func ServeHooks(ctx context.Context, desk agent.Desk, socket string, serve func(net.Conn)) error {
	listener, err := unixsock.Listen(socket)
	if err != nil {
		return fmt.Errorf("listen for hooks: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go acceptHooks(listener, desk, serve)
	return nil
}

func acceptHooks(listener net.Listener, desk agent.Desk, serve func(net.Conn)) {
	places := make(chan struct{}, maxHooks)
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(acceptRetry)
			continue
		}
		select {
		case places <- struct{}{}:
			go func() {
				serve(conn)
				_ = conn.Close()
				<-places
			}()
		default:
			desk.Report(agent.Refused{What: "one hook too many", Routine: true})
			_ = conn.Close()
		}
	}
}

// largeHook is held while a hook of over smallHook is read.
var largeHook sync.Mutex

// ReadHook decodes what a hook says, and reports whether it could. If not, the call is counted and left to the desk.
func ReadHook(desk agent.Desk, conn net.Conn, into any) bool {
	_ = conn.SetReadDeadline(time.Now().Add(hookWait))
	defer func() { _ = conn.SetReadDeadline(time.Time{}) }()
	var head bytes.Buffer
	var call json.RawMessage
	err := json.NewDecoder(io.TeeReader(io.LimitReader(conn, smallHook), &head)).Decode(&call)
	if err != nil && head.Len() == smallHook {
		whole := io.MultiReader(bytes.NewReader(head.Bytes()), conn)
		largeHook.Lock()
		err = json.NewDecoder(io.LimitReader(whole, maxHook)).Decode(&call)
		largeHook.Unlock()
	}
	if err == nil && json.Unmarshal(call, into) == nil {
		return true
	}
	desk.Report(agent.Refused{What: "a hook that is too long, or cannot be read", Routine: true})
	if bytes.Contains(head.Bytes(), []byte(`"hook_event_name":"UserPromptSubmit"`)) {
		HoldPrompt(desk, conn, "a very long prompt")
	}
	return false
}

// HookCommand is the shell command of a hook that calls a socket.
func HookCommand(launch agent.DeskLaunch, socket string) string {
	words := append(slices.Clone(launch.Hook), socket)
	for i, word := range words {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}

// A PromptHook is what an agent gives the hook that comes before a prompt.
type PromptHook struct {
	Conversation string `json:"session_id"`
	// Delegate is set for a sub-agent's prompt.
	Delegate string `json:"agent_id"`
	Prompt   string
	// Typed is the prompt before any expansion. Only Qwen Code gives it, and not always.
	Typed string `json:"submitted_prompt"`
}

// HoldPrompt keeps a prompt's hook waiting for the checkpoint, and answers with rcd's notes to the agent if it has any.
func HoldPrompt(desk agent.Desk, hook io.Writer, prompt string) {
	if note := desk.BeforeTurn(prompt); note != "" {
		output := map[string]string{"hookEventName": "UserPromptSubmit", "additionalContext": note}
		_ = json.NewEncoder(hook).Encode(map[string]any{"hookSpecificOutput": output}) // it fails if the agent has gone
	}
}

// ServePrompts holds each prompt that begins a turn until it has its checkpoint. It returns the command of the hook.
func ServePrompts(
	ctx context.Context, desk agent.Desk, launch agent.DeskLaunch, beginsTurn func(PromptHook) bool,
) (command string, _ error) {
	socket := filepath.Join(launch.Private, PromptSocket)
	return HookCommand(launch, socket), ServeHooks(ctx, desk, socket, func(conn net.Conn) {
		var hook PromptHook
		if ReadHook(desk, conn, &hook) && hook.Delegate == "" && beginsTurn(hook) {
			HoldPrompt(desk, conn, cmp.Or(hook.Typed, hook.Prompt))
		}
	})
}
