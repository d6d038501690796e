package acp

import (
	"encoding/json"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
	"rcd/internal/protocol"
)

const (
	maxEarly = 16
	// maxEarlySize is passed only by a request that holds a whole edit, and so lacks nothing.
	maxEarlySize = 16 << 10
)

// An earlyRequest waits for its call to begin. opencode's request for an MCP
// tool has no input, and that for a command no directory: those come with the call.
type earlyRequest struct {
	Call   string          `json:"call"`
	ID     json.RawMessage `json:"id"`
	Params json.RawMessage `json:"params"`
}

// holdBack reports whether a request has been kept for later.
func (a *adapter) holdBack(m rpc.Message, call string) bool {
	ofNoCall := call == "" || strings.HasPrefix(call, "per_")
	if a.dialect() != opencode || ofNoCall || a.Calls[call].Begun || len(a.Early) == maxEarly || len(m.Params) > maxEarlySize {
		return false
	}
	// The journal rewrites raw JSON in this form, and a restart must change nothing.
	id, _ := json.Marshal(m.ID)
	params, _ := json.Marshal(m.Params)
	a.Early = append(a.Early, earlyRequest{call, id, params})
	return true
}

func (a *adapter) release(call string) (step agent.Step) {
	a.Early = slices.DeleteFunc(a.Early, func(early earlyRequest) bool {
		if early.Call == call {
			step = step.Then(a.permission(rpc.Message{ID: early.ID, Params: early.Params}, false))
		}
		return early.Call == call
	})
	return step
}

func (a *adapter) cancelEarly() (step agent.Step) {
	for _, early := range a.Early {
		step = step.Then(choose(string(early.ID), "", object{}))
	}
	a.Early = nil
	return step
}

// refuseEarly is for requests whose calls never began, as when opencode has missed one of its own events.
func (a *adapter) refuseEarly() (step agent.Step) {
	for range a.Early {
		step = step.Then(agent.Report(
			agent.Refused{Routine: true},
			agent.Notice{Level: protocol.LevelWarning, Text: "The agent asked about a call and never said what it would run, so the call was denied."},
		))
	}
	return step.Then(a.cancelEarly())
}
