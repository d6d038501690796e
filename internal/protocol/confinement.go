package protocol

// The ops on what a confined session may reach.
var (
	// GetConfinement fails for a session that is not confined.
	GetConfinement = define[SessionArgs, Confinement]("confinement.get", Read)
	// AllowHost is a person's leave for a host, given with no card.
	AllowHost = define[HostArgs, None]("confinement.allow", Write)
)

// NetworkTool is the Tool of an approval that asks whether a session may connect to a host.
// Allow holds for the session, and AllowAlways for the workspace.
const NetworkTool = "Network"

// Confined is the part of a confined session's view that says so.
type Confined struct {
	// Refused holds the hosts that it has lately been kept from, and that a person could allow. The newest is last.
	Refused []string `json:"refused,omitempty"`
}

// A Confinement is all that a confined session may reach.
type Confinement struct {
	Confined
	// Worktree is the one folder outside its private layer that it can change.
	Worktree string `json:"worktree"`
	// Reads holds the files and folders that it sees besides the system's.
	Reads []string `json:"reads"`
	Hosts []Host   `json:"hosts"`
	// Processes is how many it may have, threads included. It is zero where the system does not enforce that.
	Processes int `json:"processes"`
	// Memory and Disk are limits in bytes, the second on the private layer.
	Memory int64 `json:"memory"`
	Disk   int64 `json:"disk"`
}

// A Host is one that a confined session may connect to.
type Host struct {
	// Name is a name or an address. It has a port unless that is 80 or 443, and may begin with "*.".
	Name string     `json:"name"`
	Why  HostReason `json:"why"`
}

// A HostReason says who allowed a Host.
type HostReason string

// The reasons.
const (
	HostOfModel      HostReason = "model"
	HostOfRegistry   HostReason = "registry"
	HostInConfig     HostReason = "config"
	HostForWorkspace HostReason = "workspace"
	HostForSession   HostReason = "session"
)

// HostArgs names a host for a confined session.
type HostArgs struct {
	Session string `json:"session"`
	Host    string `json:"host"`
	// Always allows it for every confined session of the workspace, as a rule.
	Always bool `json:"always,omitempty"`
}

// Confining says whether a machine's sessions can be confined.
type Confining struct {
	// Unavailable says why they cannot, and is absent if they can.
	Unavailable *Problem `json:"unavailable,omitempty"`
	// Required is set if the administrator's policy allows no other sessions.
	Required bool `json:"required,omitempty"`
}
