package protocol

import (
	"slices"
	"time"
)

// The ops on a session's check. Session.Check shows how it goes.
var (
	// StartCheck has the check run on the files as they are, unless it is under way already. It answers at once.
	StartCheck = define[SessionArgs, None]("check.start", Write)
	// AnswerCheck answers a check that is asking. The answer holds for all sessions of the workspace.
	AnswerCheck = define[AnswerCheckArgs, None]("check.answer", Write)
	// SetCheck gives a check to a workspace whose .rcd.toml names none. It holds for all of its sessions.
	SetCheck = define[SetCheckArgs, None]("check.set", Write)
	// FixCheck sends the session's failed check to the agent, as Send does a prompt.
	FixCheck = define[SessionArgs, Created]("check.fix", Write)
)

// CheckQuestion asks for consent to a check, whose command follows it.
const CheckQuestion = "Run this check after each turn and before each merge in this workspace? " +
	"It runs code that agents write, and asks nobody."

// A CheckAnswer says whether one command may run as a workspace's check. Another command is asked about anew.
type CheckAnswer struct {
	Command string `json:"command"`
	Allowed bool   `json:"allowed"`
	// Own is set for a command that a person gave with SetCheck. It is the check while no .rcd.toml names one.
	Own bool `json:"own,omitempty"`
}

// SetCheckArgs carries the command. An empty one removes the check that was set.
type SetCheckArgs struct {
	Session string `json:"session"`
	Command string `json:"command"`
}

// AnswerCheckArgs carries the command that the person saw. If the workspace has another by now, it is refused.
// A refusal may leave the command out, and then holds for the one that the workspace has.
type AnswerCheckArgs struct {
	Session string      `json:"session"`
	Answer  CheckAnswer `json:"answer"`
}

// CheckActor is who the transcript names for a check, and for the failure that it sends back to the agent unasked.
var CheckActor = Actor{Name: "the check"}

// CheckState is how far a check got.
type CheckState string

// The check states.
const (
	CheckRunning CheckState = "running"
	CheckPassed  CheckState = "passed"
	CheckFailed  CheckState = "failed" // which includes one that passed its time limit
	// CheckAsking is a command that nobody has agreed to yet. It has not run.
	CheckAsking CheckState = "asking"
	// CheckUnknown has no result, since the check was stopped or could not start.
	CheckUnknown CheckState = "unknown"
)

// A Check is a run of the workspace's check command on one state of a session's files.
type Check struct {
	State   CheckState `json:"state"`
	Command string     `json:"command"`
	// At is when it got to its State.
	At time.Time `json:"at"`
	// Stale is set once the files may no longer be those that it passed or failed on.
	Stale bool `json:"stale,omitempty"`
	// Comparing is set while Stale is only a precaution: a command or a job has ended, and the files are being read.
	Comparing bool `json:"comparing,omitempty"`
	// Changed names the files that the command itself changed, which makes its result Stale.
	Changed string `json:"changed,omitempty"`
	// Text says how it ended, such as "Exit code 2", unless it passed.
	Text string `json:"text,omitempty"`
	// Ending is the last lines of a failure's output, as plain text.
	Ending string `json:"ending,omitempty"`
	// Item is its entry in the transcript, which has the output.
	Item string `json:"item,omitempty"`
	// Retries counts the failures before it that went back to the agent unasked.
	Retries int `json:"retries,omitempty"`
}

// WhyStale words the reason for Stale, with its remedy if it has one of its own.
func (c Check) WhyStale() string {
	if c.Changed != "" {
		return "the check itself changed " + c.Changed + "; have git ignore that, or commit it and check again"
	}
	return "the files have changed"
}

// StoppedTurn is the text of a turn that was cut because the session was stopped, as by a shutdown.
const StoppedTurn = "The turn was cut: the session was stopped in the middle of it."

// Settled reports whether a session will do no more until somebody prompts or answers it: its turn is over, and so are
// its sub-agents, its check and the retries of that. A session is Working from the end of a turn until its check has
// ended, so it is never settled in between.
func (s Session) Settled() bool {
	resting := s.State == Idle || s.State == Stopped || s.State == Failed
	held := s.Setup == SetupFailed // its prompts look runnable, but wait for a person
	return resting && !s.Delegating && (held || !slices.ContainsFunc(s.Queue, Prompt.Runnable))
}
