package acp

import (
	"context"
	_ "embed"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/sharing"
)

//go:embed opencode-hold.ts
var holdPlugin []byte

// withHold returns an environment in which each prompt waits for its checkpoint. Without one the program still runs.
func withHold(
	ctx context.Context, desk agent.Desk, launch agent.DeskLaunch,
	add func(context.Context, agent.DeskLaunch) (env []string, _ error),
) []string {
	held, err := add(ctx, launch)
	if err != nil {
		desk.Report(warn("Turns from the desk get no checkpoints: " + err.Error()).Events...)
		return slices.Clip(launch.Env)
	}
	return held
}

// addHold gives Qwen Code a hook, through its system defaults.
func (c *qwenChannel) addHold(ctx context.Context, launch agent.DeskLaunch) ([]string, error) {
	if hasQwenDefaults(launch.Env) {
		return nil, errors.New("rcd's hook would hide the system settings that Qwen Code has")
	}
	command, err := sharing.ServePrompts(ctx, c.desk, launch, c.beginsTurn)
	if err != nil {
		return nil, err
	}
	hook := object{"type": "command", "name": "rcd", "command": command, "timeout": sharing.PromptHookSeconds}
	settings := object{"hooks": object{"UserPromptSubmit": []object{{"hooks": []object{hook}}}}}
	path := filepath.Join(launch.Private, "qwen-defaults.json")
	env := append(slices.Clip(launch.Env), qwenDefaultsVariable+"="+path)
	return env, writeIfChanged(path, []byte(agent.JSON(settings, "")))
}

// beginsTurn leaves out the results of calls, for which Qwen Code runs the same hook. It does not always mark what was
// typed: not in Vim mode, nor for a prompt from its history.
func (c *qwenChannel) beginsTurn(hook sharing.PromptHook) bool {
	if hook.Typed != "" || strings.TrimSpace(hook.Prompt) == "" {
		return hook.Typed != ""
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() == nil {
		c.readLocked()
	}
	return !c.stream.calls
}

// addHold gives opencode's server a plug-in, which knows by itself what begins a turn.
func (c *opencodeChannel) addHold(ctx context.Context, launch agent.DeskLaunch) ([]string, error) {
	path := filepath.Join(launch.Private, "rcd-hold.ts")
	_, err := sharing.ServePrompts(ctx, c.desk, launch, func(sharing.PromptHook) bool { return true })
	if err := errors.Join(err, writeIfChanged(path, holdPlugin)); err != nil {
		return nil, err
	}
	return withPlugin(launch.Env, path)
}
