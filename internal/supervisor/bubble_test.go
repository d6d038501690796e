package supervisor

import (
	"encoding/json"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"rcd/internal/base/awake"
	"rcd/internal/base/counter"
	"rcd/internal/draft"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/sessionhandle"
	"rcd/internal/sessionhandle/holder"
	"rcd/internal/state/config"
	"rcd/internal/state/consent"
	"rcd/internal/state/home"
	"rcd/internal/state/statefile"
)

const day = 24 * time.Hour

// A bubble is a daemon in synctest's time. It has no clients, no link and no
// processes, since a goroutine that waits on any of those would stop that time.
type bubble struct {
	*Daemon
	t         *testing.T
	workspace string
	asleep    atomic.Int64
}

func inBubble(t *testing.T, settings string, test func(*bubble)) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	defer func(system func() time.Duration) { awake.Now = system }(awake.Now)
	synctest.Test(t, func(t *testing.T) {
		b := &bubble{t: t, workspace: t.TempDir()}
		boot := time.Now().Add(-time.Minute)
		awake.Now = func() time.Duration { return time.Since(boot) - time.Duration(b.asleep.Load()) }
		dir := filepath.Join(t.TempDir(), "rcd")
		paths := home.Paths{Config: dir, State: dir}
		state, err := gate.Claim(paths)
		b.check(err)
		defer state.Release()
		b.check(os.WriteFile(paths.ConfigFile(), []byte("remote = false\n"+settings), 0o600))
		loaded, err := config.Load(paths.ConfigFile())
		b.check(err)
		b.Daemon, err = Start(Options{
			State: state, Config: loaded, Log: zap.NewNop(), Counters: &counter.Set{},
			Remember: func() error { return nil },
		})
		b.check(err)
		defer b.Close(Restart)
		b.link.Close()
		b.check(b.workspaces.Change(func(agreed *consent.Record) {
			agreed.Put(consent.Workspace{Dir: b.workspace, Mode: protocol.ModeSameDir})
		}))
		test(b)
	})
}

func (b *bubble) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bubble) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// sleep moves the wall clock alone. Unlike real ones, the bubble's timers fire in it.
func (b *bubble) sleep(d time.Duration) {
	for ; d > 0; d -= time.Minute {
		b.asleep.Add(int64(time.Minute))
		b.pass(time.Minute)
	}
}

// expectCount lets time pass, and then reads a counter.
func (b *bubble) expectCount(after time.Duration, name string, want uint64) {
	b.t.Helper()
	b.pass(after)
	if b.Counters.Snapshot()[name] != want {
		b.t.Fatalf("%v later, %s = %d, want %d", after, name, b.Counters.Snapshot()[name], want)
	}
}

func (b *bubble) change(s *runner, apply func(*session.Change)) {
	b.t.Helper()
	b.check(s.Update(func(c *session.Change) error {
		apply(c)
		return nil
	}))
}

func (b *bubble) stopped() *runner {
	b.t.Helper()
	s, err := b.admit(&session.Record{
		ID: session.NewID(6), Slug: "work", Provisional: true, Protocol: "claude", Workspace: b.workspace,
		Dir: b.workspace, Mode: protocol.ModeSameDir,
	})
	b.check(err)
	b.check(s.makeFiles(b.t.Context(), draft.Draft{}, nil))
	b.change(s, func(c *session.Change) {
		c.Provisional = false
		c.Notice(protocol.LevelInfo, "an old answer")
	})
	return s
}

// running returns a session whose holder never answers.
func (b *bubble) running(ready bool) *runner {
	b.t.Helper()
	s := b.stopped()
	dir := b.runDir(s.id)
	b.check(os.MkdirAll(dir, 0o700))
	lock, err := statefile.TryLock(filepath.Join(dir, holder.LockFile))
	b.check(err)
	defer lock.Close()
	card := holder.Card{Version: holder.Version, Marker: runMarker + "=" + session.NewID(12)}
	b.check(statefile.WriteJSON(filepath.Join(dir, holder.CardFile), card))
	s.handle = sessionhandle.Adopt(dir)
	s.handle.Detach()
	b.change(s, func(c *session.Change) {
		c.BeginRun(session.Start{})
		c.Run.Ready = ready
	})
	return s
}

// ask has the agent ask to use a tool, in a turn.
func (b *bubble) ask(s *runner, tool, input string) {
	b.t.Helper()
	line, err := json.Marshal(
		map[string]any{"type": "control_request", "request_id": session.NewID(4), "request": map[string]any{
			"subtype": "can_use_tool", "tool_name": tool, "input": json.RawMessage(input),
		}})
	b.check(err)
	b.change(s, func(c *session.Change) {
		c.Run.InTurn = true
		c.Read(line)
	})
}

func (b *bubble) remove(s *runner) error {
	call := server.Call{Ctx: b.t.Context(), ID: session.NewID(8)}
	_, err := server.Do(b.server, call, protocol.Remove, protocol.RemoveArgs{Session: s.id})
	return err
}
