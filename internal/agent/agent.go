// Package agent defines the interfaces that every coding agent is driven through, and the events that it reports. An
// adapter is a pure state machine between an agent's lines and rcd's events: it does no I/O and starts no goroutine, so
// the journal can restore it at any line.
package agent

import (
	"context"
	"encoding/json"
	"errors"

	"rcd/internal/protocol"
)

// A Driver speaks one agent protocol.
type Driver interface {
	// New returns the adapter of a session that has never run.
	New() Adapter
	// Probe asks the program for its version and login, with no paid model call.
	Probe(ctx context.Context, command, env []string) (Health, error)
}

// KeyFile is a placeholder for the path of keys.env in a remedy's text. The supervisor puts in the real path.
const KeyFile = "rcd's keys.env"

// Health is what Probe found.
type Health struct {
	Version string
	// LoginRemedy is empty if the agent is logged in, and otherwise says how to log in.
	LoginRemedy string
}

// An Adapter follows one session through all its runs. It is a pointer to a
// struct whose JSON is its whole state, stored with every commit, so it stays
// small and holds no secret.
type Adapter interface {
	// Start begins a run and forgets what was open in the last one. It returns the
	// arguments to add to the agent's command, which resume the conversation if
	// there is one. No prompt comes before the adapter has reported Ready.
	Start(Launch) (args []string, first Step)
	// Read takes one line of the agent's output. An error means that the line
	// could not be read; a line that is understood and ignored is no error.
	Read(line []byte) (Step, error)
	// Prompt begins a turn. It is not called during one.
	Prompt(text string) Step
	// Answer gives the verdict on a Request.
	Answer(Answer) Step
	// Interrupt asks the agent to end its turn, which it then reports as usual.
	Interrupt() Step
	// Credentials returns the lines that give a running agent changed
	// environment variables, or none if it needs a restart for that. A removed
	// variable has an empty value. These lines are never stored.
	Credentials(changed map[string]string) [][]byte
	// Describe shows a tool's input as a person judges it. It fails if a person's
	// edit has made the input unfit for the tool.
	Describe(tool string, input json.RawMessage) (protocol.Detail, error)
	// Conversation is the agent's own id for the session, which can change.
	Conversation() string
}

// Rigid supplies Credentials and Describe to an Adapter whose agent can take neither new keys while it runs nor an
// edited tool input.
type Rigid struct{}

// Credentials returns nothing, so that the agent is restarted.
func (Rigid) Credentials(map[string]string) [][]byte { return nil }

// Describe refuses every edit.
func (Rigid) Describe(string, json.RawMessage) (protocol.Detail, error) {
	return protocol.Detail{}, errors.New("this agent would run its own input, not the edit")
}

// Launch describes a run.
type Launch struct {
	Dir string
	// Tools is rcd's MCP server, or nil if the run goes without it.
	Tools *Tools
	// ReportEdits asks for Edited events, if the adapter is a Briefer.
	ReportEdits bool
	// Model is empty for the agent's default.
	Model string
	// LogIn says that a KeyFinder has found keys, which go to Credentials right after Start.
	LogIn bool
	// Import is the Conversation that a session's first run continues, if any.
	// Unless the driver is a Historian, the adapter reports its past before Ready.
	Import string
	// Fork is another session's conversation, which a Forker copies and goes on from.
	Fork string
	// Attachments is the folder of the files that prompts name. The agent may read it.
	Attachments string
	// Secrets are the absolute paths of rcd's own secret files, some of which may not exist. The adapter has its agent
	// deny, or ask about, every call that names one.
	Secrets []string
	// HasKeys means that the environment holds values of keys.env.
	HasKeys bool
	// Sandboxed is nil unless commands are to run in the agent's own sandbox, and so without asking.
	Sandboxed *Sandbox
	// AllowedModes are the permission modes that config.toml lists, in any letter case.
	AllowedModes []string
	// Apart means that Dir is a worktree whose agent reads nothing from the main checkout, so that
	// a rule which it saved would reach no other session.
	Apart bool
	// Confined means that the whole run is in rcd's sandbox, where the agent can make none of its own.
	Confined bool
}

// A Step is the result of one call to an Adapter: events for the supervisor, and lines to send to the agent.
type Step struct {
	Events []Event
	// Input holds lines for the agent, without their line ends.
	Input [][]byte
}

// An Answer is a verdict on a Request.
type Answer struct {
	// Request, Tool, Input and Memo are as in the Request.
	Request string
	Tool    string
	Input   json.RawMessage
	Memo    json.RawMessage
	Verdict protocol.Verdict
	// Answers has at least one entry for each question, with Reply.
	Answers [][]string
	// Edited replaces Input, with AllowEdited. The model must be told of it.
	Edited json.RawMessage
	// Reason reaches the model, with Deny.
	Reason string
	// ByPerson is false for a denial of rcd's own, such as after a timeout.
	ByPerson bool
}
