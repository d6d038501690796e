package protocol

// The ops on sessions at the desk, whose agent runs as its own terminal program.
var (
	// OpenDesk starts such a run: of a new session, or of one that began elsewhere.
	OpenDesk = define[OpenDeskArgs, Created]("desk.open", Local)
	// JoinDesk lets a process take the program's terminal, which it then has even while no daemon runs.
	JoinDesk = define[JoinDeskArgs, Seat]("desk.join", Local)
	// AttachDesk is AttachShell for the program's terminal. Its Shell is not looked at.
	AttachDesk = define[AttachShellArgs, None]("desk.attach", Direct)
)

// OpenDeskArgs describes a terminal program to start.
type OpenDeskArgs struct {
	// Session names the one to hand off. Without it, Agent starts a new one in Dir, or with Worktree in a new worktree.
	Session  string `json:"session,omitempty"`
	Agent    string `json:"agent,omitempty"`
	Dir      string `json:"dir,omitempty"`
	Worktree bool   `json:"worktree,omitempty"`
	// Command is the agent's, as the caller's PATH finds it, and Args are the user's. A handoff needs neither.
	Command []string `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	// Env is the program's whole environment. It is not stored.
	Env  []string `json:"env"`
	Cols int      `json:"cols"`
	Rows int      `json:"rows"`
}

// JoinDeskArgs names a session, and the process that is to show its terminal.
type JoinDeskArgs struct {
	Session string `json:"session"`
	PID     int    `json:"pid"`
}

// A Seat says where to take a terminal.
type Seat struct {
	// Dir is the folder of the run's holder.
	Dir string `json:"dir"`
}

// Desk describes a session whose agent runs as its own terminal program.
type Desk struct {
	// Attached is set while a terminal on the machine shows the program, and Typing while somebody uses that.
	Attached bool `json:"attached,omitempty"`
	Typing   bool `json:"typing,omitempty"`
	// ScreenOnly is set if rcd cannot follow the program, so that there is only its screen and the review.
	ScreenOnly bool `json:"screen_only,omitempty"`
	// Obstacle says why a prompt would wait now. It goes on from "because".
	Obstacle string `json:"obstacle,omitempty"`
}
