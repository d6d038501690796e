package lookout

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"rcd/internal/base/counter"
	"rcd/internal/base/lifetime"
	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A checked is a session whose check has passed, and whose journal takes no change. So its post stays.
type checked struct {
	record session.Record
	tree   func() (worktree.Tree, error)
	looks  atomic.Int64
}

func (c *checked) Record() *session.Record                { return &c.record }
func (c *checked) Recent() []Session                      { return []Session{c} }
func (*checked) Update(func(*session.Change) error) error { return os.ErrPermission }

func (c *checked) Tree() (worktree.Tree, error) {
	c.looks.Add(1)
	return c.tree()
}

func (c *checked) Walk(_ context.Context, _ journal.Filter, visit func(Session)) error {
	visit(c)
	return nil
}

func newChecked(t *testing.T, state string, tree func() (worktree.Tree, error)) (*checked, *Lookout) {
	c := &checked{tree: tree}
	c.record.ID = "s"
	c.record.Check = session.CheckRecord{
		Result: &protocol.Check{State: protocol.CheckPassed}, Before: state, After: state,
	}
	life := lifetime.New()
	t.Cleanup(func() {
		life.Close()
		life.EndWork()
		life.AwaitTasks()
		life.EndLife()
	})
	return c, New(c, life, &counter.Set{})
}

// shown is the result as an answer would have it, however long the comparison takes.
func (c *checked) shown(t *testing.T, l *Lookout) protocol.Check {
	for {
		if check := c.answer(t, l); !check.Comparing {
			return check
		}
	}
}

func (c *checked) answer(t *testing.T, l *Lookout) protocol.Check {
	views := []protocol.Session{{ID: c.record.ID, Check: c.record.Check.Result}}
	l.Confirm(t.Context(), views)
	return *views[0].Check
}

func sh(t *testing.T, dir, script string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir = dir
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func TestAResultIsShownAsStandingExactlyWhileTheFilesAreThoseChecked(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	dir := t.TempDir()
	sh(t, dir, `git init -q; mkdir -p src/deep empty logs built; printf '*.log\nbuilt\npackages\n' >.gitignore
		touch src/deep/a logs/old.log built/kept built/made; mkdir packages; touch packages/p
		git add .; git add -f built/kept; git -c user.name=A -c user.email=a@b commit -qm First`)
	tree := worktree.Tree{
		ID: "s", Workspace: dir, GitDir: filepath.Join(dir, ".git"), Path: dir, Dir: dir, InPlace: true,
		Store: filepath.Join(t.TempDir(), "store"), StoreLimit: 1 << 30,
	}
	state, err := tree.Fingerprint(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	c, l := newChecked(t, state, func() (worktree.Tree, error) { return tree, nil })
	steps := [][2]string{ // an edit, and what undoes it
		{"echo x >src/deep/a", ": >src/deep/a"},
		{"touch empty/new", "rm empty/new"},
		{"touch logs/new.txt", "rm logs/new.txt"},
		{"echo x >built/kept", ": >built/kept"},
		{"mv src/deep src/other", "mv src/other src/deep"},
		{"chmod +x src/deep/a", "chmod -x src/deep/a"},
		{"touch late/er/new", "rm late/er/new"},
	}
	want := func(after string, stale bool) {
		t.Helper()
		if got := c.shown(t, l).Stale; got != stale {
			t.Fatalf("after %s: stale = %v", after, got)
		}
	}
	want("nothing", false)
	sh(t, dir, "mkdir -p late/er")
	want("new folders", false)
	for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(len(steps)) {
		sh(t, dir, steps[i][0])
		want(steps[i][0], true)
		sh(t, dir, steps[i][1])
		want(steps[i][1], false)
	}

	looks := c.looks.Load()
	sh(t, dir, "echo x >>logs/old.log; echo x >>built/made; touch packages/new; git status")
	want("writes to ignored files", false)
	if more := c.looks.Load() - looks; more != 0 {
		t.Errorf("quiet files were compared %d times", more)
	}

	l.mu.Lock()
	l.unwatchLocked(l.posts["s"])
	l.posts["s"].refused = true
	l.mu.Unlock()
	want("the loss of the watch", false)
	sh(t, dir, steps[0][0])
	want("an edit with no watch", true)
}

func TestAResultThatCannotBeConfirmedInTimeIsNotShownAsStanding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, l := newChecked(t, "state", func() (worktree.Tree, error) {
			<-t.Context().Done()
			return worktree.Tree{}, os.ErrClosed
		})
		check := c.answer(t, l)
		counted := l.counters.Snapshot()[countUnconfirmed]
		got := fmt.Sprint(check.Stale, check.Comparing, c.record.Check.Result.Stale, counted)
		if got != "true true false 1" {
			t.Errorf("stale, comparing, stale in the record, counted = %s", got)
		}
	})
}
