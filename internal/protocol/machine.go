package protocol

import "time"

// The ops on the daemon as a whole.
var (
	// Ping proves that the whole path to the daemon is alive.
	Ping      = define[None, None]("ping", Read)
	GetStatus = define[None, Status]("status", Read)
	// Watch sends the machine, every session and a synced message, and from then
	// on a new snapshot of whichever changes.
	Watch = define[WatchArgs, None]("watch", Read)
	// WatchOlder sends the next page of the sessions that a watch with Recent left out, and then its receipt.
	WatchOlder = define[OlderSessions, OlderSessions]("watch.older", Read)
	// Doctor checks the whole path from the daemon's own environment.
	Doctor = define[None, Report]("doctor", Direct)
	// AddWorkspace records a person's consent to control a directory remotely.
	AddWorkspace    = define[WorkspaceArgs, Workspace]("workspace.add", Local)
	RemoveWorkspace = define[WorkspaceArgs, None]("workspace.remove", Local)
	// Attend says that a person is at this terminal for as long as the connection
	// lasts, so that approvals wait even if the relay has refused the machine.
	Attend = define[None, None]("attend", Local)
	// Continue restarts, without a prompt, the agents that the pointer listed when
	// the daemon started. It answers with what it did, or why it did nothing.
	Continue = define[ContinueArgs, Lines]("continue", Local)
	// Shutdown stops every agent, then the daemon. It answers before it begins.
	Shutdown = define[None, None]("shutdown", Local)
	// Restart executes the installed binary in place; agents keep running.
	Restart = define[None, None]("restart", Local)
)

// ContinueArgs may name one session to resume instead, whatever its age.
type ContinueArgs struct {
	Session string `json:"session,omitempty"`
}

// Mode is where a workspace's sessions work.
type Mode string

// The modes.
const (
	ModeWorktree      Mode = "worktree"
	ModeSameDir       Mode = "same-dir"
	ModeSingleSession Mode = "single-session"
)

// A Machine is a snapshot of the daemon, apart from its sessions.
type Machine struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Version string `json:"version"`
	// Now is the machine's clock, for clients whose own differs.
	Now        time.Time   `json:"now"`
	Bridge     Bridge      `json:"bridge"`
	Workspaces []Workspace `json:"workspaces"`
	Agents     []Agent     `json:"agents"`
	Devices    []Device    `json:"devices"`
	// Roots lists the folders whose repositories a device may open.
	Roots []string `json:"roots,omitempty"`
	// Pairings lists the ids of pairing links that are still unused.
	Pairings []string  `json:"pairings"`
	Problems []Problem `json:"problems"`
	// RulesRevision changes whenever the result of rule.list may have.
	RulesRevision uint64 `json:"rules_revision,omitempty"`
	// SetupsRevision changes with each answer to workspace.set_setup.
	SetupsRevision uint64 `json:"setups_revision,omitempty"`
	// SchedulesRevision changes whenever the result of schedule.list may have, but for what its sessions say.
	SchedulesRevision uint64 `json:"schedules_revision,omitempty"`
	// Alerts holds the latest, oldest first.
	Alerts []Alert `json:"alerts,omitempty"`
	// NoTerminal says why commands and terminals are off. It is absent while they are on.
	NoTerminal string `json:"no_terminal,omitempty"`
	// Confining is absent until the daemon has tried its sandbox.
	Confining *Confining `json:"confining,omitempty"`
}

// An Alert says that a process on the machine has answered a request or widened access. It may not have been a person.
type Alert struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// What completes the sentence "A program…".
	What    string `json:"what"`
	Session string `json:"session,omitempty"`
	// Who is By in a few words.
	Who string `json:"who"`
	By  Actor  `json:"by"`
}

// WatchArgs narrows a watch, so that its cost need not grow with the list of sessions.
type WatchArgs struct {
	// Session is the whole id of the only session to send.
	Session string `json:"session,omitempty"`
	// Recent leaves older sessions out, until they change or a command names them.
	Recent bool `json:"recent,omitempty"`
	// Since is the Mark of an earlier watch, whose sessions the client still has.
	Since string `json:"since,omitempty"`
}

// Synced tells a client that its watch has sent the current state, and that only changes follow.
type Synced struct {
	Mark string `json:"mark"`
	// Partial says that sessions unchanged since WatchArgs.Since were left out. Without it, a session that was not sent
	// is gone.
	Partial bool `json:"partial,omitempty"`
	OlderSessions
}

// RecentSessions is how many stopped and failed sessions count as recent. Those in use always do.
const RecentSessions = 50

// OlderSessions tells of the sessions that are left out.
type OlderSessions struct {
	// Older is a time at or after the Since of every session left out. It is absent if there are none.
	Older time.Time `json:"older,omitzero"`
}

// Status is the Machine with what a script or a bug report needs besides.
type Status struct {
	Machine
	PID int `json:"pid"`
	// Started changes with every start, including a restart that keeps PID.
	Started time.Time `json:"started"`
	// Service is set when a service manager runs the daemon.
	Service bool `json:"service"`
	// Settings holds the values in force of the flags of rcd run, by flag name.
	Settings map[string]string `json:"settings"`
	Counters map[string]uint64 `json:"counters"`
	// HeapBytes is what the last garbage collection found in use.
	HeapBytes  uint64 `json:"heap_bytes"`
	Goroutines int    `json:"goroutines"`
}

// A Workspace is a directory that is open to remote control.
type Workspace struct {
	Dir  string `json:"dir"`
	Name string `json:"name"`
	Mode Mode   `json:"mode"`
	// Branch is empty outside a repository, and a short hash on a detached HEAD.
	Branch string `json:"branch"`
	// Agent is what a session gets when it names none.
	Agent  string           `json:"agent"`
	Editor *WorkspaceEditor `json:"editor,omitempty"`
}

// WorkspaceArgs names a workspace. Mode and Agent are optional.
type WorkspaceArgs struct {
	Dir   string `json:"dir"`
	Mode  Mode   `json:"mode,omitempty"`
	Agent string `json:"agent,omitempty"`
	// Check is the check that the consent to a new workspace named.
	Check CheckAnswer `json:"check,omitzero"`
}

// An Agent is a program that sessions can run.
type Agent struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	// Protocol is how rcd drives it: claude, codex or acp.
	Protocol string `json:"protocol,omitempty"`
	// Available is false when the program is not on the daemon's PATH.
	Available    bool         `json:"available"`
	Capabilities []Capability `json:"capabilities,omitempty"`
	// Modes lists the permission modes that a session can start in, if rcd knows them.
	Modes []Choice `json:"modes,omitempty"`
}

// SetSelfReview allows or forbids, at once, each agent's mode in which a model answers requests.
var SetSelfReview = define[SelfReviewArgs, None]("machine.self_review", Local)

// SelfReviewArgs is the user's answer.
type SelfReviewArgs struct {
	Allow bool `json:"allow"`
}

// A Problem is something wrong now, shown alike by the panel, the app and doctor.
type Problem struct {
	Code    string `json:"code"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// A Report holds one finding for each check; LevelInfo is a pass.
type Report struct {
	Findings []Problem `json:"findings"`
}

// AskingFirst orders sessions so that those with open approvals come first. A new connection carries only a few
// sessions in its first round trip, and these are the ones that a person has come for. A nil session asks nothing.
func AskingFirst(a, b *Session) int {
	rank := func(s *Session) int {
		if s != nil && len(s.Approvals) > 0 {
			return 0
		}
		return 1
	}
	return rank(a) - rank(b)
}
