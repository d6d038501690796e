// Package hosted is what passes between the daemon and the host of an agent's own terminal program. The host has
// turned the agent's side channel into events already, so one adapter serves every agent at the desk.
package hosted

import (
	"encoding/json"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

// An Order is a line to the host. One field is set.
type Order struct {
	Prompt    *string       `json:"prompt,omitempty"`
	Answer    *agent.Answer `json:"answer,omitempty"`
	Interrupt bool          `json:"interrupt,omitempty"`
	// Release is the number of an agent.Held that is over.
	Release int `json:"release,omitempty"`
	// Notes go to the agent with the prompt that is released.
	Notes Notes `json:"notes,omitzero"`
	// Farewell is what the terminal is to be told of the stop that follows.
	Farewell string `json:"farewell,omitempty"`
}

// Notes are rcd's notes to the agent, as one text.
type Notes struct {
	Text  string `json:"text"`
	Count int    `json:"count"`
}

// Farewell tells the host why its run is about to be stopped.
func Farewell(why string) agent.Step { return agent.Send(Order{Farewell: why}) }

// Release lets the agent act on the prompt that was held.
func Release(held agent.Held, notes Notes) agent.Step {
	return agent.Send(Order{Release: held.Number, Notes: notes})
}

// Give passes an order that has been through JSON to a channel.
func (o Order) Give(channel agent.Channel) {
	switch {
	case o.Prompt != nil:
		channel.Prompt(*o.Prompt)
	case o.Answer != nil:
		answer := *o.Answer
		answer.Input, answer.Memo = unlessNull(answer.Input), unlessNull(answer.Memo)
		answer.Edited = unlessNull(answer.Edited)
		channel.Answer(answer)
	case o.Interrupt:
		channel.Interrupt()
	}
}

// Adapter is the agent.Adapter of a run at the desk. It has no state.
type Adapter struct {
	agent.Rigid
	// Own is the adapter of the session's other runs. It is not running, but knows the agent's tools.
	Own agent.Adapter
}

// Start adds nothing, since the host has its instructions.
func (Adapter) Start(agent.Launch) ([]string, agent.Step) { return nil, agent.Step{} }

// Read implements agent.Adapter.
func (Adapter) Read(line []byte) (agent.Step, error) {
	reported, err := decode(line)
	return agent.Report(reported...), err
}

// Prompt implements agent.Adapter.
func (Adapter) Prompt(text string) agent.Step { return agent.Send(Order{Prompt: &text}) }

// Answer implements agent.Adapter.
func (Adapter) Answer(answer agent.Answer) agent.Step { return agent.Send(Order{Answer: &answer}) }

// Interrupt implements agent.Adapter.
func (Adapter) Interrupt() agent.Step { return agent.Send(Order{Interrupt: true}) }

// Describe implements agent.Adapter.
func (a Adapter) Describe(tool string, input json.RawMessage) (protocol.Detail, error) {
	return a.Own.Describe(tool, input)
}

// Conversation implements agent.Adapter.
func (a Adapter) Conversation() string { return a.Own.Conversation() }
