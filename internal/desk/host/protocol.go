// Package host is the process that runs an agent's own terminal program for a session. It is the child of an ordinary
// holder, to which it speaks the lines of package hosted. It owns the program's terminal and the agent's side channel.
//
// It listens on a socket in the holder's folder. A connection carries frames, and its first says what it is for:
//
//   - AdmitFrame, from the daemon, names a process that may take the desk's place. It is sent back.
//   - SeatFrame, from that process, takes the place. It then gets the program's own bytes as Stdout, after a Screen
//     unless it is the first. A Signal says that the program has suspended itself, and one in reply lets it go on.
//   - Resize, from the daemon, begins a view as in shell.attach.
package host

import (
	"encoding/json"
	"net"
	"path/filepath"
	"slices"
	"time"

	"rcd/internal/agent"
	"rcd/internal/base/unixsock"
	"rcd/internal/frame"
	"rcd/internal/proctree"
)

// The hidden subcommands of rcd that run a host, and a hook of its agent.
const (
	Command     = "desk-host"
	HookCommand = "desk-hook"
)

// SocketFile is in the folder of the run's holder.
const SocketFile = "desk.sock"

// The frames that only a host takes. A host outlives upgrades, so types are only ever added.
const (
	AdmitFrame frame.Type = 66 // a proctree.Process in JSON
	SeatFrame  frame.Type = 67 // a size
)

// admitWait is how long a host may take to answer the daemon.
const admitWait = 5 * time.Second

// A Spec tells a new host what to run. The program gets the host's folder and environment.
type Spec struct {
	// Dir is the holder's folder.
	Dir      string `json:"dir"`
	Protocol string `json:"protocol"`
	// Own is how many words of the command line are the agent's command. The rest are the user's.
	Own  int `json:"own"`
	Cols int `json:"cols"`
	Rows int `json:"rows"`
	// Conversation, Attachments and Secrets are as in agent.DeskLaunch.
	Conversation string   `json:"conversation,omitempty"`
	Attachments  string   `json:"attachments"`
	Secrets      []string `json:"secrets"`
	DaemonSocket string   `json:"daemon_socket"`
	// Executable is the path of rcd.
	Executable string `json:"executable"`
}

// Argv returns the command that starts a host.
func (s Spec) Argv(command, args []string) []string {
	s.Own = len(command)
	return slices.Concat([]string{s.Executable, Command, agent.JSON(s, "")}, command, args)
}

// Dial connects to the host in a holder's folder.
func Dial(dir string) (*net.UnixConn, error) { return unixsock.Dial(filepath.Join(dir, SocketFile)) }

// Admit lets a process take the desk's place. Only the daemon may call it.
func Admit(dir string, pid int) error {
	process, err := proctree.Find(pid)
	if err != nil {
		return err
	}
	conn, err := Dial(dir)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(admitWait))
	frames := frame.New(conn)
	if err := frames.WriteJSON(AdmitFrame, process); err != nil {
		return err
	}
	_, _, err = frames.Read()
	return err
}

func encode(value any) json.RawMessage { return json.RawMessage(agent.JSON(value, "")) }
