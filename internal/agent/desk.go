package agent

import (
	"context"
	"time"

	"rcd/internal/protocol"
)

// A Sharer is a Driver that can follow its agent's own terminal program, and steer it beside the person at the desk.
// Without one, a session at the desk has only the terminal and the review.
type Sharer interface {
	// NewChannel returns the side channel of one run.
	NewChannel(Desk) Channel
	// DeskCapabilities takes the place of Declarer's list for such a run.
	DeskCapabilities() []protocol.Capability
}

// An ErrandKnower is a Driver that can tell the arguments with which its program holds no conversation on the screen,
// such as a subcommand. Those make no session.
type ErrandKnower interface {
	IsErrand(args []string) bool
}

// A CommandTaker is a Sharer whose Channel runs a prompt that is a slash command, as the screen would.
type CommandTaker interface{ TakesCommands() }

// A Channel is the way into one run of a terminal program. Unlike an Adapter it does I/O and is never stored: it lives
// in the run's host process, which outlives the daemon. Its methods are called one at a time, and may block briefly.
type Channel interface {
	// Open prepares the run, and returns how to start the terminal program. ctx ends once that has exited.
	// After an error the program runs unshared: as typed, unless a Place is returned too.
	Open(ctx context.Context, launch DeskLaunch) (Place, error)
	// Prompt offers a prompt between turns. It must lead to one PromptTaken, ahead of the events of its turn, or else
	// to an Obstacle and then one PromptReturned.
	Prompt(text string)
	// Answer gives the verdict on a Request. If the desk was first with another verdict, Settled must say so.
	Answer(Answer)
	// Interrupt asks the agent to end its turn.
	Interrupt()
	// Close reports what is left to report, after Open's ctx has ended.
	Close()
}

// A DeskSecretKeeper is a Driver that keeps its terminal program from DeskLaunch.Secrets with no help from a Channel.
type DeskSecretKeeper interface {
	// KeepSecretsAtDesk returns what takes the place of launch. After an error the program has no guard.
	KeepSecretsAtDesk(launch DeskLaunch) (DeskLaunch, error)
}

// A DeskLaunch describes a run of a terminal program.
type DeskLaunch struct {
	// Place has the agent's command without Args, and the user's environment.
	Place
	// Args are the user's own.
	Args []string
	// Conversation is set if the session has one already, whose past its transcript shows. Args then resume it.
	Conversation string
	// Private is a folder for the run's files and sockets, which is deleted after it. Its path is short.
	Private string
	// Hook is the command that hands its standard input to the unix socket named by one further argument, and prints
	// the reply.
	Hook []string
	// Attachments and Secrets are as in Launch.
	Attachments string
	Secrets     []string
}

// A Desk is what the host gives a Channel. Any goroutine may use it.
type Desk interface {
	// Report adds events to the session, in order and once, whether or not a daemon runs.
	Report(...Event)
	// Look returns the screen, and a channel that closes at the next output or key.
	Look() (Screen, <-chan struct{})
	// Keyboard runs use while everybody else's keys are held back. press types.
	Keyboard(use func(press func(keys string)))
	// BeforeTurn returns once the files have their checkpoint, or after MaxHold. The Channel calls it for a prompt from
	// either side, and keeps the agent from acting on that meanwhile. It gives the model the note, if there is one.
	BeforeTurn(prompt string) (note string)
	// Unguarded, during Open, has the program start only once a person has read on its screen that it can reach
	// rcd's secret files, and why.
	Unguarded(why string)
}

// MaxHold is the longest that a prompt typed at the desk waits for its checkpoint.
const MaxHold = 10 * time.Second

// A Screen is what a terminal program shows.
type Screen struct {
	// Rows has the text of each row. Plain has it with spaces for what is faint, such as a placeholder.
	Rows, Plain []string
	// TakesPaste is set while the program wants a paste marked as one.
	TakesPaste bool
	// LastKey is when a person last typed, at the desk or on a phone's view of the terminal.
	LastKey time.Time
}

// Obstacle says why a prompt would not be taken now, in place of the last reason. With an empty Why one would be. Why
// goes on from "The prompt waits, because". A run begins with an Obstacle, so a Channel must report an empty one.
type Obstacle struct{ Why string }

// PromptTaken says that the agent has the prompt which its Channel was offered. No Prompted is reported for it.
type PromptTaken struct{}

// PromptReturned says that nothing of the offered prompt has reached the agent. It goes back to the queue.
type PromptReturned struct{}

// Settled says that a Request was answered at the desk. It may come again with the Verdict once that is known.
type Settled struct {
	ID string
	// Verdict is Allow, Deny, or empty if it is not known.
	Verdict protocol.Verdict
	// First is set if the agent is known to have obeyed the desk, even if an Answer agreed with it.
	First bool
}

// Conversing names the conversation that the terminal program is in, which can change. Any past of it comes first.
type Conversing struct{ ID string }

// Presence says whether a terminal shows the program, and whether somebody has lately typed there. The host reports it.
type Presence struct{ Attached, Typing bool }

// Held says that the agent does not act on a prompt until the hold is released, or its time is up. The host reports it.
type Held struct {
	// Number counts the run's holds.
	Number int
	// Prompt is the start of the prompt.
	Prompt string
	// Until is in awake time, which all processes of a machine share.
	Until time.Duration
}

// NotesTold says how many of the notes that came with a release have gone to the agent. The host reports it.
type NotesTold struct{ Count int }

// Unshared says that the program runs without its Channel, and why. The host reports it.
type Unshared struct{ Why string }

// Rested says that the screen of a program with no Channel has stopped changing. The host reports it.
type Rested struct{}

// Exited gives the program's exit code, as a shell would. The host reports it.
type Exited struct{ Code int }

// A Continuer is an Adapter that can go on with a conversation from the desk. It is told while it has no run.
type Continuer interface {
	// Continue makes the next run resume that conversation, without showing its past.
	Continue(conversation string)
}

func (Obstacle) event()       {}
func (PromptTaken) event()    {}
func (PromptReturned) event() {}
func (Settled) event()        {}
func (Conversing) event()     {}
func (Presence) event()       {}
func (Held) event()           {}
func (NotesTold) event()      {}
func (Unshared) event()       {}
func (Rested) event()         {}
func (Exited) event()         {}
