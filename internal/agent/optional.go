package agent

import (
	"context"
	"encoding/json"
	"time"

	"rcd/internal/protocol"
)

// A Declarer is a Driver that lists the capabilities which its agent has beyond prompts, allow and deny.
type Declarer interface {
	Capabilities() []protocol.Capability
}

// A Preparer is a Driver whose program takes some of its settings from the environment.
type Preparer interface {
	// Prepare returns the environment of a run. It may keep files in the folder state.
	Prepare(state string, env []string) ([]string, error)
}

// A SecretKeeper is a Driver that needs files or the environment to keep its agent from Launch.Secrets.
type SecretKeeper interface {
	// KeepSecrets adds to a run's command and environment. It may keep files in the folder state.
	KeepSecrets(state string, secrets []string, place Place) (Place, error)
}

// A KeyFinder is a Driver whose program must be handed a key that it does not take from its environment.
type KeyFinder interface {
	// LoginKeys returns the keys that a run must log in with, or nil if it needs none or there is none.
	LoginKeys(context.Context, Place) map[string]string
}

// A Switcher is an Adapter that changes a ready agent's settings, even during a
// turn. Each call leads to one Switched, after a Model or Mode if it worked.
type Switcher interface {
	SetModel(id string) Step
	SetMode(id string) Step
}

// A Forker is an Adapter that honours Launch.Fork. If its agent cannot make the copy, it reports NotForked and begins a
// new conversation.
type Forker interface {
	Forks()
}

// An Archivist is a Driver whose agent would exit if it were asked to fork a conversation that it no longer has.
type Archivist interface {
	HasConversation(place Place, conversation string) bool
}

// A Forgetter is a Driver that can delete all that its agent stores of a conversation which never had a prompt.
// Only such an agent is started early outside a sandbox.
type Forgetter interface {
	// Forget takes the stored state of the conversation's adapter.
	Forget(place Place, adapter json.RawMessage) error
}

// A Delegator is an Adapter that can stop its agent's sub-agents, even between turns.
type Delegator interface {
	StopDelegates() Step
}

// An Awaiter is an Adapter that can wait for a line which the agent may never write.
type Awaiter interface {
	Awaiting() bool
	// GiveUp ends every such wait. It is called when one has lasted too long.
	GiveUp() Step
}

// A Viewer is an Adapter whose prompts can hold images.
type Viewer interface {
	// PromptWithImages is called in place of Prompt.
	PromptWithImages(text string, images []Image) Step
}

// A FickleViewer is a Viewer whose agent has models that take no images.
type FickleViewer interface {
	// Blind reports whether the model in use is one of those.
	Blind() bool
}

// An Image is a PNG, JPEG, GIF or WebP file.
type Image struct {
	MediaType string
	Data      []byte
}

// A Titler is an Adapter whose agent has a cheap call that makes a Title.
type Titler interface {
	// AskTitle follows a Prompt, and must not hold up or join its turn.
	AskTitle(prompts string) Step
}

// An AsideAsker is an Adapter whose model can answer a question about the conversation without adding to it.
type AsideAsker interface {
	// AskAside leads to an AsideAnswer with that id, unless a later question takes its place. It uses no tool.
	AskAside(id, question string) Step
}

// A Place is where and how an agent runs, for work outside a run.
type Place struct {
	Command, Env []string
	Dir          string
}

// A RuleWithdrawer is a Driver that can take back what AllowAlways saved.
type RuleWithdrawer interface {
	// Withdraw takes the Memo of the Request, and is called for each folder that
	// may hold the rule. One that is not there is no error.
	Withdraw(place Place, memo json.RawMessage) error
}

// A RuleReader is an Adapter whose running agent must be told that a rule was withdrawn.
type RuleReader interface {
	RereadRules() Step
}

// An Importer is a Driver that finds the conversations which a person began in
// the agent's own terminal program. Launch.Import continues one.
type Importer interface {
	// Conversations may leave Agent and Dir empty, and come in any order.
	Conversations(context.Context, Place) ([]protocol.Conversation, error)
}

// A Historian is an Importer that reads a conversation's past itself, because its agent does not replay it.
type Historian interface {
	// History gives the past since a time as Dated, Prompted, Text, TextEnd, ToolCall and ToolResult events.
	History(place Place, conversation string, since time.Time) ([]Event, error)
}

// A Scheduler is a Driver whose agent keeps scheduled jobs in its folder, and must stay up to run them.
type Scheduler interface {
	HasStoredJobs(dir string) bool
}

// ToLogIn comes between the cause and the remedy in the text of a failure for want of a login. Clients then offer one.
const ToLogIn = " To log in, "

// An Authenticator is a Driver whose program can log in on a terminal, with the browser on another device.
type Authenticator interface {
	// Login turns the agent's command into the one that logs in. It is nil if there is none.
	Login(command []string) []string
}

// A Terminal is a Driver whose agent has a terminal program.
type Terminal interface {
	// Handoff turns the agent's command into the one that opens a conversation there, in a permission mode if one is
	// given and the program has a flag for it.
	Handoff(command []string, conversation, mode string) []string
}
