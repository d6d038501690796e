package protocol

import (
	"encoding/json"
	"time"
)

// The ops on sessions. Wherever one takes a session, that is its id, a unique
// prefix of its id, or its slug.
var (
	ListSessions = define[ListArgs, SessionList]("session.list", Read)
	GetSession   = define[SessionArgs, Session]("session.get", Read)
	// Stderr returns the agent's last lines on its standard error.
	Stderr     = define[SessionArgs, Lines]("session.stderr", Read)
	NewSession = define[NewSessionArgs, Created]("session.new", Write)
	// Prepare gets ready what it safely can of a session that the connection may soon ask for. It answers at once, and
	// replaces the connection's last such request. Only the start of the prompt matters, for the session's name.
	Prepare = define[NewSessionArgs, None]("session.prepare", Direct)
	// Unprepare undoes that, as the end of the connection does.
	Unprepare = define[None, None]("session.unprepare", Direct)
	// Send queues a prompt, and resumes the agent if it is not running.
	Send      = define[SendArgs, Created]("session.send", Write)
	Interrupt = define[SessionArgs, None]("session.interrupt", Write)
	// Stop answers when every process of the session has ended.
	Stop = define[SessionArgs, None]("session.stop", Write)
	// Resume starts the agent again without prompting it.
	Resume = define[SessionArgs, None]("session.resume", Write)
	// Retry has the agent take up a last turn that offers it, and releases the queue.
	Retry  = define[SessionArgs, None]("session.retry", Write)
	Rename = define[RenameArgs, None]("session.rename", Write)
	// CancelPrompt drops a queued prompt.
	CancelPrompt = define[PromptArgs, None]("queue.cancel", Write)
	// ReleasePrompt lets a paused prompt run.
	ReleasePrompt = define[PromptArgs, None]("queue.release", Write)
	// Decide answers an approval. The first verdict wins; a later one gets CodeClosed.
	Decide = define[DecideArgs, None]("approval.decide", Write)
)

// State is what a session is doing.
type State string

// The session states.
const (
	Starting State = "starting"
	Idle     State = "idle"
	Working  State = "working"
	Waiting  State = "waiting" // on a person
	Stopped  State = "stopped"
	Failed   State = "failed"
)

// A Session is a snapshot of one conversation with an agent.
type Session struct {
	ID        string `json:"id"`
	Slug      string `json:"slug"`
	Title     string `json:"title"`
	State     State  `json:"state"`
	Agent     string `json:"agent"`
	Model     string `json:"model,omitempty"`
	Workspace string `json:"workspace"`
	Mode      Mode   `json:"mode"`
	Dir       string `json:"dir"`
	Branch    string `json:"branch"`
	// PID is the agent's, or zero when none runs.
	PID      int    `json:"pid"`
	Activity string `json:"activity"`
	// Delegating is set while a sub-agent is at work, which can be after the turn has ended.
	Delegating bool `json:"delegating,omitempty"`
	// Activities holds the last ten, oldest first.
	Activities []Activity `json:"activities"`
	// Approvals holds the open ones, oldest first.
	Approvals []Approval `json:"approvals"`
	Queue     []Prompt   `json:"queue"`
	Created   time.Time  `json:"created"`
	// Since is when State last changed.
	Since time.Time `json:"since"`
	// Usage is the total of the turns, and absent while the agent has reported none.
	Usage   *Usage      `json:"usage,omitempty"`
	Side    *SideUsage  `json:"side,omitempty"`
	Context *ContextUse `json:"context,omitempty"`
	Limit   *Limit      `json:"limit,omitempty"`
	// Capabilities lists what clients may offer for this session.
	Capabilities   []Capability `json:"capabilities,omitempty"`
	PermissionMode string       `json:"permission_mode,omitempty"`
	// Unguarded is set while that mode skips approvals.
	Unguarded bool `json:"unguarded,omitempty"`
	// Confined is absent unless the session runs in rcd's sandbox.
	Confined *Confined `json:"confined,omitempty"`
	// Sandboxed is set if the agent runs its commands in a sandbox of its own.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// Failure says why State is Failed.
	Failure *Failure   `json:"failure,omitempty"`
	Setup   SetupState `json:"setup,omitempty"`
	// LastTurn is absent until a turn has ended.
	LastTurn *LastTurn `json:"last_turn,omitempty"`
	// Changes is as of the last turn or op on the files, and absent when nothing is left to commit or merge.
	Changes *ChangeCount `json:"changes,omitempty"`
	// Check is absent until the workspace's check has been due for the session.
	Check *Check `json:"check,omitempty"`
	// PullRequest is absent until the session has opened one, or was started from one.
	PullRequest *PullRequest `json:"pull_request,omitempty"`
	// OpenPR is set while rcd has yet to open one by itself. Unpublished says why it has left that to a person, unless
	// a turn has ended since.
	OpenPR      bool      `json:"open_pr,omitempty"`
	Unpublished *PullNews `json:"unpublished,omitempty"`
	// Drafting is set while the agent is drafting a text outside any turn.
	Drafting bool `json:"drafting,omitempty"`
	// Diagnostics is absent until a language server has been asked about its files.
	Diagnostics *DiagnosticCount `json:"diagnostics,omitempty"`
	// Listening holds the ports that its processes listen on. It is kept up only while some client watches.
	Listening []Listener `json:"listening,omitempty"`
	// Editor is absent while none is connected.
	Editor *SessionEditor `json:"editor,omitempty"`
	// Edits changes whenever the session's files may have: after a turn, a command or a job.
	Edits int `json:"edits,omitempty"`
	// Execs counts the commands that people are running in it.
	Execs int `json:"execs,omitempty"`
	// Shells holds the terminals that are running, oldest first.
	Shells []Shell `json:"shells,omitempty"`
	// Desk is set while the agent runs as its own terminal program.
	Desk *Desk `json:"desk,omitempty"`
	// Family is set for a fork or a rival. It is the id of the first of its tries, which may itself have no Family.
	Family string `json:"family,omitempty"`
	// Schedule is the id of the one that started it.
	Schedule string `json:"schedule,omitempty"`
	// Quiet is set while that run is not known to have changed anything, so that a turn which went well is no news.
	Quiet bool `json:"quiet,omitempty"`
}

// LastTurn is how a session's latest finished turn ended.
type LastTurn struct {
	At      time.Time `json:"at"`
	Outcome Outcome   `json:"outcome"`
	// Text is the start of why it failed, or else of its last answer, on one line.
	// For a parked turn it is the summary of the request.
	Text string `json:"text,omitempty"`
	// Retry is set from the end of a turn that was parked, failed or was cut, until the next prompt or retry.
	Retry bool `json:"retry,omitempty"`
	// Error has the parts of a failure that a step mends, such as a missing login.
	Error *Error `json:"error,omitempty"`
}

// An Activity is one thing that an agent did, such as "Editing src/a.go".
type Activity struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

// A Prompt waits in a session's queue.
type Prompt struct {
	ID string `json:"id"`
	// Body is always by reference past its first few lines.
	Body Body  `json:"body"`
	By   Actor `json:"by"`
	// Paused prompts wait for a person, because the work before them did not finish.
	Paused bool `json:"paused"`
	// HeldFor is the id of the prompt whose edit this one waits for: its own, or one ahead of it.
	HeldFor     string       `json:"held_for,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	Editor      *SentContext `json:"editor,omitempty"`
}

// Runnable reports whether the prompt will run in its turn with no one doing anything more.
func (p Prompt) Runnable() bool { return !p.Paused && p.HeldFor == "" }

// A Failure is why an agent ended unasked.
type Failure struct {
	Message string   `json:"message"`
	Stderr  []string `json:"stderr,omitempty"`
	// Error has the parts of a Message that names a command, for a client that words the remedy itself.
	Error *Error `json:"error,omitempty"`
}

// ListArgs narrows a list, which by default has every session.
type ListArgs struct {
	// Recent leaves older sessions out, as it does in a watch.
	Recent bool `json:"recent,omitempty"`
	// Brief leaves out each session's Activities and Capabilities, which are most of its bytes.
	Brief bool `json:"brief,omitempty"`
	// Paged asks for one page, since some thousands of sessions do not fit a message.
	Paged bool `json:"paged,omitempty"`
	// After is the Next of the page before.
	After int64 `json:"after,omitempty"`
}

// SessionList holds sessions, oldest first.
type SessionList struct {
	Sessions []Session `json:"sessions"`
	// Next is absent on the last page.
	Next int64 `json:"next,omitempty"`
}

// Lines is a list of lines, oldest first.
type Lines struct {
	Lines []string `json:"lines"`
}

// SessionArgs names a session.
type SessionArgs struct {
	Session string `json:"session"`
}

// NewSessionArgs describes a session to start. Every field is optional.
type NewSessionArgs struct {
	// Dir is a workspace, or a folder inside one or inside a session's worktree.
	// It may be left out when there is one workspace.
	Dir    string `json:"dir,omitempty"`
	Prompt string `json:"prompt,omitempty"`
	Agent  string `json:"agent,omitempty"`
	// Rivals names more agents, which each get the same task in a session of their own.
	Rivals []string `json:"rivals,omitempty"`
	Title  string   `json:"title,omitempty"`
	Base   string   `json:"base,omitempty"`
	// Branch is an existing one to work on, in place of a new one from Base.
	Branch string `json:"branch,omitempty"`
	Model  string `json:"model,omitempty"`
	// PermissionMode is by default the one that the user's own settings for the agent name, if it is allowed.
	PermissionMode string `json:"permission_mode,omitempty"`
	// Confined runs the session in a sandbox, where it needs no tool approvals. It takes worktree mode.
	Confined bool `json:"confined,omitempty"`
	// Sandboxed has an agent with CanSandbox run its commands unasked, in a sandbox of its own. It excludes Confined.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// OpenPR has the work committed, pushed and made a pull request once it is done and has passed its check.
	OpenPR bool `json:"open_pr,omitempty"`
	// Attachments holds the ids of uploads that go with Prompt.
	Attachments []string `json:"attachments,omitempty"`
	// Editor adds the editor's context to Prompt. A client sets it only if it has shown the person that context.
	Editor bool `json:"editor,omitempty"`
	// Issue is the number or address of an issue or a pull request to start from. Its text follows Prompt.
	Issue string `json:"issue,omitempty"`
	// Trust is the token by which a person has agreed to one from someone with no write access. See StepTrust.
	Trust string `json:"trust,omitempty"`
	// Import is the id of a Conversation to continue, in the folder where it began.
	Import string `json:"import,omitempty"`
	// TakeOver is the token of that Conversation's TakeOver, once a person has agreed to it.
	TakeOver string `json:"take_over,omitempty"`
}

// Created names what a command made.
type Created struct {
	ID      string `json:"id"`
	Warning string `json:"warning,omitempty"`
	// Editor names what an editor added to the prompt.
	Editor []string `json:"editor,omitempty"`
	// Rivals holds the sessions of those that were started. Warning tells of any that was not.
	Rivals []string `json:"rivals,omitempty"`
}

// SendArgs is a prompt for a session.
type SendArgs struct {
	Session string `json:"session"`
	Text    string `json:"text"`
	// Editor adds the Context of the session's editor. A client sets it only if it has shown the person that context.
	Editor bool `json:"editor,omitempty"`
	// Attachments holds the ids of uploads, or of files that this session has had before.
	Attachments []string `json:"attachments,omitempty"`
}

// RenameArgs gives a session a title. Its slug and branch stay.
type RenameArgs struct {
	Session string `json:"session"`
	Title   string `json:"title"`
}

// PromptArgs names a queued prompt.
type PromptArgs struct {
	Session string `json:"session"`
	Prompt  string `json:"prompt"`
}

// DecideArgs is a verdict on an approval.
type DecideArgs struct {
	Approval string  `json:"approval"`
	Verdict  Verdict `json:"verdict"`
	// Input replaces the tool's whole input, with AllowEdited.
	Input json.RawMessage `json:"input,omitempty"`
	// Reason reaches the model, with Deny.
	Reason string `json:"reason,omitempty"`
	// Answers holds, for each question, the labels chosen or a person's own words, with Reply.
	Answers [][]string `json:"answers,omitempty"`
}
