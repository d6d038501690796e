package sharing

import (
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
	"time"

	"rcd/internal/agent"
	"rcd/internal/base/unixsock"
)

const (
	// maxHooks bounds the calls that are served at once. One past it gets no reply, and so is left to the desk.
	maxHooks = 128
	// HookWait is how long a hook may take to say why it was called.
	HookWait = 10 * time.Second
	// acceptRetry is the pause after a failure to accept, which most likely means that descriptors have run out.
	acceptRetry = 100 * time.Millisecond
	// maxPromptHook bounds what is read of a prompt's hook. A longer prompt still gets its checkpoint.
	maxPromptHook = 1 << 20
)

// PromptSocket is the name of the socket of ServePrompts, by which its hook is also told from the user's.
const PromptSocket = "rcd-prompts"

// PromptHookSeconds is the time to give the hook of a prompt. An agent that ended it early would act while its files
// were being recorded.
const PromptHookSeconds = int(3 * (HookWait + agent.MaxHold) / time.Second)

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

// LongPrompt labels the checkpoint of a prompt that is too long to read.
const LongPrompt = "a very long prompt"

// ServePrompts holds each prompt that begins a turn until it has its checkpoint. It returns the command of the hook.
func ServePrompts(
	ctx context.Context, desk agent.Desk, launch agent.DeskLaunch, beginsTurn func(PromptHook) bool,
) (command string, _ error) {
	socket := filepath.Join(launch.Private, PromptSocket)
	return HookCommand(launch, socket), ServeHooks(ctx, desk, socket, func(conn net.Conn) {
		var hook PromptHook
		_ = conn.SetReadDeadline(time.Now().Add(HookWait))
		input := &io.LimitedReader{R: conn, N: maxPromptHook}
		switch err := json.NewDecoder(input).Decode(&hook); {
		case err != nil && input.N == 0:
			desk.BeforeTurn(LongPrompt)
		case err != nil:
			desk.Report(agent.Refused{What: "a hook that cannot be read", Routine: true})
		case hook.Delegate == "" && beginsTurn(hook):
			desk.BeforeTurn(cmp.Or(hook.Typed, hook.Prompt))
		}
	})
}
