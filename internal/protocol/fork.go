package protocol

// The ops on the tries at one task. A session's tries are its forks, its rivals, the session that it was forked from,
// and theirs.
var (
	// Fork starts a session with another's files and conversation, which stays as it is.
	Fork = define[ForkArgs, Created]("session.fork", Write)
	// ListTries returns a session and its other tries, less those in the trash.
	ListTries = define[SessionArgs, SessionList]("tries.list", Read)
	// Keep moves a session's other tries to the trash. It asks first.
	Keep = define[KeepArgs, Change]("tries.keep", Write)
)

// MaxRivals bounds NewSessionArgs.Rivals.
const MaxRivals = 5

// ForkArgs describes a fork. All but Session is optional.
type ForkArgs struct {
	Session string `json:"session"`
	// Agent is by default the session's own. Only then are its model and permission mode the defaults too.
	Agent          string `json:"agent,omitempty"`
	Model          string `json:"model,omitempty"`
	PermissionMode string `json:"permission_mode,omitempty"`
	Title          string `json:"title,omitempty"`
	Prompt         string `json:"prompt,omitempty"`
}

// KeepArgs names the try to keep. Confirm is the token of Change.Ask.
type KeepArgs struct {
	Session string `json:"session"`
	Confirm string `json:"confirm,omitempty"`
}
