package forge

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"rcd/internal/base/counter"
	"rcd/internal/base/lifetime"
	"rcd/internal/forge/github"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/state/config"
	"rcd/internal/state/keyfile"
	"rcd/internal/worktree"
	"rcd/internal/worktree/child"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is one session with no files and no agent, and a gh that answers from memory.
type rig struct {
	mu      sync.Mutex
	record  *session.Record
	changed chan struct{}
	commits int
	// polls holds when the pull request was asked for. limited makes the next answer a refusal for an hour.
	polls          []time.Time
	state, running string
	limited        bool
}

func newRig() *rig {
	return &rig{record: &session.Record{ID: "s", Protocol: "claude"}, changed: make(chan struct{}), state: "open"}
}

func (g *rig) Resolve(string) (Session, error)                { return g, nil }
func (g *rig) Recent() []Session                              { return []Session{g} }
func (g *rig) View() *protocol.Session                        { return g.Record().View(session.Clock{}) }
func (g *rig) Tree() (worktree.Tree, error)                   { return worktree.Tree{}, nil }
func (g *rig) RunJob(context.Context, session.Job) error      { return session.ErrPurged }
func (g *rig) Resume(apply func(*session.Change) error) error { return g.Update(apply) }

func (g *rig) Record() *session.Record {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.record
}

func (g *rig) NextChange() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.changed
}

func (g *rig) Update(apply func(*session.Change) error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	env := session.Env{Clock: session.Clock{Now: time.Now()}, Config: &config.Config{}}
	env.Masker = new(keyfile.Ring).Masker()
	c, err := session.Begin(g.record, g.record.Driver().New(), nil, env)
	if err == nil {
		err = apply(c)
	}
	if err != nil {
		return err
	}
	next, err := c.Seal()
	g.record = next.Record
	g.commits++
	close(g.changed)
	g.changed = make(chan struct{})
	return err
}

func (g *rig) change(t *testing.T, apply func(*session.Change)) {
	t.Helper()
	err := g.Update(func(c *session.Change) error {
		apply(c)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func (g *rig) link(t *testing.T) {
	g.change(t, func(c *session.Change) { adopt(c, "https://forge.test/acme/app/pull/7", "") })
}

func (g *rig) gh(spec child.Spec, _ context.Context) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	path, answer := spec.Argv[len(spec.Argv)-1], "200 OK\nDate: x\r\n\r\n"
	if strings.HasSuffix(path, "/pulls/7") {
		g.polls = append(g.polls, time.Now())
	}
	switch {
	case g.limited:
		g.limited, answer = false, "403 Forbidden\nRetry-After: 3600\r\n\r\n{}"
	case strings.HasSuffix(path, "/pulls/7"):
		answer += fmt.Sprintf(`{"state": %q, "head": {"sha": "%040d"}}`, g.state, 1)
	case strings.Contains(path, "/reviews"):
		answer += "[]"
	default:
		answer += `{"check_runs": [` + g.running + `]}`
	}
	_, err := io.WriteString(spec.Stdout, "HTTP/1.1 "+answer)
	return err
}

// run has a forge follow the session until the test ends.
func (g *rig) run(t *testing.T) {
	o := Options{Sessions: g, Life: lifetime.New(), Counters: &counter.Set{}, Workspaces: &gate.Workspaces{}}
	o.Life.Go(newForge(o, github.New(g.gh, o.Counters)).Run)
	t.Cleanup(func() {
		o.Life.EndLife()
		o.Life.AwaitTasks()
	})
}
