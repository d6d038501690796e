// Package sharing holds what the side channels of agents' terminal programs have in common.
package sharing

import (
	"context"
	"time"

	"rcd/internal/agent"
)

// maxKept bounds each list that a channel keeps.
const maxKept = 256

// Keep appends to a list, whose oldest entry makes room if it is full.
func Keep[T any](list []T, entry T) []T {
	return append(list[max(0, len(list)+1-maxKept):], entry)
}

// Find returns the newest entry that matches, or nil.
func Find[T any](list []*T, matches func(*T) bool) *T {
	for i := len(list) - 1; i >= 0; i-- {
		if matches(list[i]) {
			return list[i]
		}
	}
	return nil
}

// An Obstacle is the reason for which a prompt waits, as it was last reported.
type Obstacle struct {
	why      string
	reported bool
}

// Set reports the reason if it has changed. It is empty if a prompt would be taken.
func (o *Obstacle) Set(desk agent.Desk, why string) {
	if why != o.why || !o.reported {
		o.why, o.reported = why, true
		desk.Report(agent.Obstacle{Why: why})
	}
}

// TurnsAway is Set for a prompt that has been offered. If there is a reason, it gives the prompt back.
func (o *Obstacle) TurnsAway(desk agent.Desk, why string) bool {
	o.Set(desk, why)
	if why != "" {
		desk.Report(agent.PromptReturned{})
	}
	return why != ""
}

// AwaitScreen reports whether the screen came to meet a condition in time.
func AwaitScreen(ctx context.Context, desk agent.Desk, limit time.Duration, met func(agent.Screen) bool) bool {
	for impatience := time.After(limit); ; {
		screen, changed := desk.Look()
		if met(screen) {
			return true
		}
		select {
		case <-changed:
		case <-impatience:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// The pauses between the looks of Watch.
const (
	busyPause = 50 * time.Millisecond
	idlePause = time.Second
)

// Watch calls look until ctx ends: often while the screen changes or look says that it is busy, and otherwise rarely.
func Watch(ctx context.Context, desk agent.Desk, look func(agent.Screen) (busy bool)) {
	for ctx.Err() == nil {
		screen, changed := desk.Look()
		busy := look(screen)
		time.Sleep(busyPause)
		if busy {
			continue
		}
		select {
		case <-changed:
		case <-time.After(idlePause):
		case <-ctx.Done():
		}
	}
}
