package lsp

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	"go.uber.org/goleak"

	"rcd/e2e/harness/fakelsp"
	"rcd/internal/base/counter"
	"rcd/internal/state/config"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a Manager whose servers, for .x files, are fakes inside the test's bubble.
type rig struct {
	*Manager
	t *testing.T
	// server makes the nth to be started, from 0.
	server func(n int) *fakelsp.Server

	mu     sync.Mutex
	starts int
}

func settings() config.LSP {
	return config.LSP{
		Enabled: true, IdleTimeout: config.Duration{Duration: time.Hour}, MaxServers: 2,
		Servers: map[string]config.LSPServer{
			"x": {Command: []string{"sh"}, Extensions: []string{".x"}, Settings: object{"x": object{"strict": true}}},
		},
	}
}

func newRig(t *testing.T, worktrees string) *rig {
	r := &rig{t: t, server: func(int) *fakelsp.Server { return &fakelsp.Server{} }}
	r.Manager = New(Options{
		Worktrees: []string{worktrees}, Env: os.Environ, Counters: &counter.Set{}, Changed: func() {},
	}, settings())
	r.spawn = r.spawnFake
	return r
}

func inBubble(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, t.TempDir())
		defer r.Close()
		// The sweep waits for any process of the machine that is in an exec, which would show in the tests' times.
		<-r.swept
		test(t, r)
	})
}

func (r *rig) spawnFake([]string, []string, string) (*process, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	server := r.server(r.starts)
	r.starts++
	ours, theirs := net.Pipe()
	exited := make(chan struct{})
	go func() {
		server.Serve(theirs)
		close(exited)
	}()
	return &process{r.starts, ours, ours, exited, func() string {
		_ = ours.Close()
		return "gone"
	}}, nil
}

func (r *rig) started() int {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.starts
}

// A project is a session that began with some files.
type project struct {
	Session
	r             *rig
	base, written map[string]string
}

func (r *rig) project(base map[string]string) *project {
	p := &project{r: r, base: base, written: map[string]string{}}
	p.Dir = r.t.TempDir()
	p.ID, p.Workspace = p.Dir, p.Dir
	for path, text := range base {
		p.write(path, text)
	}
	clear(p.written)
	p.Changes = func(context.Context) (Changes, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		return Changes{slices.Sorted(maps.Keys(p.written)), func(_ context.Context, path string) (string, error) {
			return base[path], nil
		}}, nil
	}
	return p
}

func (p *project) write(path, text string) {
	p.r.mu.Lock()
	defer p.r.mu.Unlock()
	p.written[path] = text
	if err := os.WriteFile(filepath.Join(p.Dir, path), []byte(text), 0o600); err != nil {
		p.r.t.Fatal(err)
	}
}

// edit writes a file and checks it, and says how long that took.
func (p *project) edit(path, text string) (Result, time.Duration) {
	p.write(path, text)
	began := time.Now()
	return p.r.Check(p.r.t.Context(), p.Session, []string{path})[0], time.Since(began)
}

func (r *rig) states() string {
	synctest.Wait()
	var states []string
	for _, s := range r.servers() {
		states = append(states, string(s.State))
	}
	return strings.Join(states, " ")
}

func text(r Result) string {
	lines, _ := excerpt(sorted([]Result{r}))
	return strings.TrimSpace(strings.Join(append(lines, r.Doubt()), "\n"))
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

// on runs act at each message of one method.
func on(method string, act func(*jsonrpc2.Conn) error) *fakelsp.Server {
	return &fakelsp.Server{Before: func(conn *jsonrpc2.Conn, received string, _ json.RawMessage) error {
		if received == method {
			return act(conn)
		}
		return nil
	}}
}

func crash(conn *jsonrpc2.Conn) error {
	_ = conn.Close()
	return io.EOF
}
