package supervisor

import (
	"slices"
	"sync"
	"time"
	"weak"

	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

const (
	// maxAgents bounds the agents that run at once.
	maxAgents = 32
	// maxVisited is how many older sessions are kept because a command has named them.
	maxVisited = 10
)

// A sessionRegistry knows every session. It keeps in memory the recent ones: those that are busy, those that came to
// rest last, and those that commands named last. It reads the others from the journal when they are needed.
type sessionRegistry struct {
	d *Daemon

	// catalogMu is held across a read of the journal, so that each record gets one runner, and so one lock.
	catalogMu sync.Mutex
	// live has every runner that anything still holds.
	live map[string]weak.Pointer[runner]
	// aside says, by id, why a session's record cannot be read.
	aside map[string]error

	mu       sync.Mutex
	kept     []*runner // oldest first
	visited  []*runner
	horizon  time.Time // no listed session outside kept came to rest later
	agents   int       // sessions that hold one of the maxAgents places
	watchers map[*server.Conn]*watcher
	viewRev  uint64 // counts the changes to sessions' views
	lostRev  uint64 // the last viewRev of which kept shows no trace
}

// A membership is what the registry knows of one runner. The registry's lock guards it.
type membership struct {
	kept bool
	// hasPlace is changed under the runner's lock too, so either lock is enough to read it.
	hasPlace bool
	// viewRev is the registry's when the runner's view was stored.
	viewRev uint64
}

func newSessionRegistry(d *Daemon) *sessionRegistry {
	return &sessionRegistry{
		d: d, live: map[string]weak.Pointer[runner]{}, aside: map[string]error{}, watchers: map[*server.Conn]*watcher{},
	}
}

// recent returns the sessions that are kept in memory, oldest first.
func (g *sessionRegistry) recent() []*runner {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.kept)
}

// running returns the sessions that have an agent.
func (g *sessionRegistry) running() []*runner {
	return slices.DeleteFunc(g.recent(), func(s *runner) bool { return s.Record().Run == nil })
}

// recentViews returns what clients see of the kept sessions, and the horizon behind which the others lie.
func (g *sessionRegistry) recentViews() ([]protocol.Session, time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	views := []protocol.Session{}
	for _, s := range g.kept {
		if view := s.View(); view != nil {
			views = append(views, *view)
		}
	}
	return views, g.horizon
}

// sharers counts the agents that work in dir.
func (g *sessionRegistry) sharers(dir string) (n int) {
	for _, s := range g.recent() {
		if view := s.View(); view != nil && view.Dir == dir && view.PID != 0 {
			n++
		}
	}
	return n
}

// keep adds a session to those in memory, for as long as it belongs there.
func (g *sessionRegistry) keep(s *runner) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.keepLocked(s)
}

func (g *sessionRegistry) keepLocked(s *runner) {
	if !s.kept {
		s.kept = true
		g.kept = append(g.kept, s)
		if s.View() != nil { // clients that watch only the recent ones may lack it
			g.noteViewLocked(s)
			g.d.news.sessionChanged()
		}
	}
	// Even if it was kept already, since a prepared session counts as created at its start.
	slices.SortStableFunc(g.kept, func(a, b *runner) int { return a.Record().Created.Compare(b.Record().Created) })
	if g.d.Single == nil {
		g.trimLocked()
	}
}

// trimLocked lets go of the sessions that are neither busy, recent nor visited.
func (g *sessionRegistry) trimLocked() {
	type resting struct {
		runner *runner
		record *session.Record
	}
	var all []resting
	for _, s := range g.kept {
		if r := s.Record(); !r.Busy() && !s.hasPlace {
			all = append(all, resting{s, r})
		}
	}
	slices.SortStableFunc(all, func(a, b resting) int { return b.record.Since.Compare(a.record.Since) })
	room := protocol.RecentSessions
	for _, one := range all {
		listed := one.record.Listed()
		if listed {
			room--
		}
		if listed && room >= 0 || slices.Contains(g.visited, one.runner) {
			continue
		}
		if listed && one.record.Since.After(g.horizon) {
			g.horizon = one.record.Since
		}
		g.letGoLocked(one.runner)
	}
}

func (g *sessionRegistry) letGo(s *runner) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.letGoLocked(s)
}

func (g *sessionRegistry) letGoLocked(s *runner) {
	same := func(other *runner) bool { return other == s }
	g.kept = slices.DeleteFunc(g.kept, same)
	g.visited = slices.DeleteFunc(g.visited, same)
	g.lostRev = max(g.lostRev, s.viewRev)
	s.kept = false
}

// visit keeps an older session for a while, so that its view follows its editor.
func (g *sessionRegistry) visit(s *runner) {
	g.mu.Lock()
	kept := s.kept
	g.mu.Unlock()
	if kept {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.erased || !s.Record().Listed() {
		return
	}
	g.mu.Lock()
	g.visited = append(g.visited, s)
	g.visited = slices.Delete(g.visited, 0, max(0, len(g.visited)-maxVisited))
	g.keepLocked(s)
	g.mu.Unlock()
	s.publishLocked()
}

// takePlace counts a session among those with an agent. The caller holds the runner's lock. A prepared session is
// counted only from its start, so that it never keeps another from starting.
func (g *sessionRegistry) takePlace(s *runner) error {
	if s.Record().Prepared && !g.d.life.Closing() {
		return nil
	}
	return g.claimPlace(s)
}

// claimPlace is takePlace for a session that is being started.
func (g *sessionRegistry) claimPlace(s *runner) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.d.life.Closing(): // under this lock, so that a Close either finds the agent or is seen here
		return server.ErrClosing
	case s.hasPlace:
	case g.agents >= maxAgents:
		g.d.Counters.Inc(countAgentsOverLimit)
		return protocol.Errorf(protocol.CodeLimit, "%d agents are running, which is the limit", maxAgents).
			Fix("stop one with rcd stop; a prompt resumes it later").Offer(protocol.StepStopAnother)
	default:
		g.givePlaceLocked(s)
	}
	return nil
}

// adoptPlace is takePlace for an agent that runs already, and so cannot be refused.
func (g *sessionRegistry) adoptPlace(s *runner) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.givePlaceLocked(s)
}

func (g *sessionRegistry) givePlaceLocked(s *runner) {
	g.agents++
	s.hasPlace = true
	g.keepLocked(s)
}

// leavePlace undoes takePlace. The caller holds the runner's lock.
func (g *sessionRegistry) leavePlace(s *runner) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s.hasPlace {
		g.agents--
		s.hasPlace = false
	}
}
