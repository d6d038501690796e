package agent

import (
	"time"

	"rcd/internal/protocol"
)

// Offer lists what can be chosen. A nil list leaves the last one in force.
type Offer struct{ Models, Modes, Commands []protocol.Choice }

// Mode names the permission mode in force. The mode in force at Ready counts as the asking mode: rcd puts the agent
// back in it if the agent enters a mode that is not allowed.
type Mode struct {
	ID string
	// Guarded is as in protocol.Choice.
	Guarded bool
}

// Switched ends a call to a Switcher.
type Switched struct {
	// Refusal is the agent's reason, or empty if it made the change.
	Refusal string
}

// ModelRefused says that the agent does not have the Launch's model, so that the next run must not ask for it.
type ModelRefused struct{}

func (ModelRefused) event() {}

// Lacks takes back a declared capability that this run's program turns out not to have.
type Lacks struct{ Capability protocol.Capability }

// Tasks replaces the agent's task list.
type Tasks struct{ List []protocol.Task }

// Delegated is a whole message from the sub-agent of the ToolCall whose ID is Parent.
type Delegated struct{ Parent, Text string }

// Title is a title from the agent's model, asked for or not.
type Title struct{ Text string }

// AsideAnswer is the model's answer to an AsideAsker's question, or why there is none.
type AsideAnswer struct{ ID, Text, Failure string }

// Context says how full the model's context is. It comes before the TurnEnd that it belongs to.
type Context struct{ protocol.ContextUse }

// SideUsage is what a call outside any turn consumed, such as one for a title.
type SideUsage struct {
	// Usage is nil if the agent does not say.
	Usage *protocol.Usage
}

// Limited says that a usage limit has been reached. The turn then fails as usual.
type Limited struct {
	// Resets is zero when unknown.
	Resets time.Time
}

// NearLimit warns of a usage limit that has not stopped the agent.
type NearLimit struct {
	Warning string
	// Resets is zero when unknown.
	Resets time.Time
}

// Prompted is a prompt in the past of an imported conversation.
type Prompted struct{ Text string }

// Dated gives the time of the events that follow it in its Step, which are from the past. A zero time means now.
type Dated struct{ At time.Time }

// Pending describes what the agent will come back to between turns, such as a scheduled job, in place of the last
// description. While there is one, the agent is not stopped for being idle.
type Pending struct{ What string }

func (Dated) event()       {}
func (Pending) event()     {}
func (Offer) event()       {}
func (Mode) event()        {}
func (Switched) event()    {}
func (Lacks) event()       {}
func (Tasks) event()       {}
func (Delegated) event()   {}
func (Title) event()       {}
func (AsideAnswer) event() {}
func (Context) event()     {}
func (SideUsage) event()   {}
func (Limited) event()     {}
func (NearLimit) event()   {}
func (Prompted) event()    {}
