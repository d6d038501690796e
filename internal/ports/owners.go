package ports

import (
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/sessionhandle"
	"rcd/internal/sessionhandle/holder"
)

// owners tells which session a process belongs to. It goes by the markers with which a stop finds that session's
// processes.
type owners struct {
	// byMarker gives a session's id for an environment entry.
	byMarker map[string]string
	// agents holds the Unix session of each agent.
	agents []int
}

// owners describes the sessions as they are now.
func (p *Ports) owners() owners {
	o := owners{byMarker: map[string]string{}}
	for _, s := range p.Sessions.Recent() {
		r := s.Record()
		for _, marker := range p.markersBesideAgent(r) {
			o.byMarker[marker] = r.ID
		}
		if r.Run == nil {
			continue
		}
		if card, err := holder.ReadCard(filepath.Join(p.Paths.Runs(), r.ID)); err == nil {
			o.byMarker[card.Marker] = r.ID
			o.agents = append(o.agents, card.Holder.PID)
		}
	}
	return o
}

func (p *Ports) markersBesideAgent(r *session.Record) []string {
	markers := p.Markers(r)
	if r.Setup == protocol.SetupRunning {
		return append(markers, r.Tree.JobMarker())
	}
	return markers
}

// HasProcesses reports whether anything runs in a session that could listen.
func (p *Ports) HasProcesses(r *session.Record) bool {
	return r.Run != nil || len(p.markersBesideAgent(r)) > 0
}

// isShell reports whether a process is the one that a terminal was opened with, which would close with it.
func (p *Ports) isShell(process proctree.Process) bool {
	terminals, _ := sessionhandle.Folders(p.Paths.Terminals()) // with no folder there is no terminal
	return slices.ContainsFunc(terminals, func(dir string) bool {
		card, err := holder.ReadCard(dir)
		return err == nil && card.Agent == process
	})
}

// of returns the id of the session that a process serves for, or "" if there is none.
func (o owners) of(pid int) string {
	// Agents start each tool in a Unix session of its own. What stays in the holder's is the agent's machinery: the
	// holder with rcd's MCP port, the program with any port of its own, and its MCP servers.
	unixSession, err := unix.Getsid(pid)
	if err != nil || slices.Contains(o.agents, unixSession) || proctree.IsKeeper(unixSession) {
		return ""
	}
	ancestry, _ := proctree.Ancestry(pid)
	daemon := slices.IndexFunc(ancestry, func(p proctree.Process) bool { return p.PID == os.Getpid() })
	if daemon >= 0 {
		ancestry = ancestry[:daemon]
	}
	// The outermost marker decides. That is a holder's or a keeper's, which the processes below it cannot change.
	for _, ancestor := range slices.Backward(ancestry) {
		for _, entry := range proctree.Environ(ancestor.PID) {
			if id, marks := o.byMarker[entry]; marks {
				return id
			}
		}
	}
	return ""
}
