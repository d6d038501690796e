package trees

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/workbench"
	"rcd/internal/protocol"
)

// A tripwire stands in for git on PATH, and kills the daemon at a chosen git command.
type tripwire struct{ *harness.Machine }

func layTripwire(m *harness.Machine) tripwire {
	putScript(m, m.Bin+"/git",
		fmt.Sprintf(`if [ -f "$HOME/trip" ] && read -r daemon at <"$HOME/trip" && [ $PPID = $daemon ]; then
			case " $* " in *" update-ref "* | *" worktree add "*) echo write ;; *) echo ;; esac >>"$HOME/calls"
			if [ $at != 0 ] && [ $(wc -l <"$HOME/calls") -ge $at ]; then kill -9 $daemon; fi
		fi
		exec %q "$@"`, harness.NeedProgram(m.T, "git")))
	return tripwire{m}
}

// run runs rcd with the daemon dying as it starts git command number at, which
// goes on as an orphan, and then starts a new daemon. With zero it only counts the commands.
func (w tripwire) run(at int, args ...string) (calls int) {
	w.T.Helper()
	return w.during(at, func() error {
		if result := w.Try(args...); result.Code != 0 {
			return errors.New(result.Stderr)
		}
		return nil
	})
}

// during is run for any command.
func (w tripwire) during(at int, command func() error) (calls int) {
	w.T.Helper()
	w.PutFiles(w.Home, "calls", "", "trip", fmt.Sprintln(w.PID(), at))
	if err := command(); at == 0 {
		harness.Check(w.T, err)
	}
	if at != 0 {
		w.awaitCrash(at)
	}
	harness.Check(w.T, os.Remove(w.Home+"/trip"))
	if at != 0 {
		w.Start()
	}
	// What follows the last write is a count of changes in the background.
	log := w.ReadFile(w.Home, "calls")
	return strings.Count(log[:max(0, strings.LastIndex(log, "write"))], "\n") + 1
}

// awaitCrash waits for the daemon to die at git command number at. The count includes commands that ran in the
// background, so this run may have had fewer. The daemon then dies after the last.
func (w tripwire) awaitCrash(at int) {
	w.T.Helper()
	if ran := strings.Count(w.ReadFile(w.Home, "calls"), "\n"); ran < at {
		w.T.Logf("there were only %d git commands", ran)
		_ = syscall.Kill(w.PID(), syscall.SIGKILL) // a late command may have got there first
	}
	w.AwaitExit()
}

// atEachGitCommand calls round with zero to count the git commands, then with
// the last few and a seeded sample of the others, or under make soak with each.
func atEachGitCommand(t *testing.T, round func(at int) (calls int)) {
	t.Helper()
	calls := round(0)
	if calls < 3 {
		t.Fatalf("only %d git commands were seen", calls)
	}
	points := slices.Concat([]int{calls - 1, calls - 2, calls - 3}, harness.Random(t).Perm(calls-3))
	for _, point := range points[:min(calls, harness.Rounds(4, calls))] {
		t.Logf("killing the daemon at git command %d of %d", point+1, calls)
		round(point + 1)
	}
}

func TestSoakCrashDuringCreateLeavesAWholeSessionOrNothing(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	wire := layTripwire(m)
	m.Start()
	before := wholeState(m, m.Repo)
	atEachGitCommand(t, func(at int) int {
		calls := wire.run(at, "new", "--agent", harness.Fake)
		for _, s := range harness.Call(m, protocol.ListSessions, protocol.ListArgs{}).Sessions {
			w := workbench.Bench{Machine: m, ID: s.ID, WorkDir: s.Dir}
			w.Turn("echo works >a")
			w.WantChanged("added a")
			m.Run("rm", s.ID)
			m.Run("trash", "purge", "--yes", s.ID)
		}
		wantNoTrace(m)
		wantSame(t, "the main checkout", wholeState(m, m.Repo), before)
		return calls
	})
}

func TestSoakCrashDuringRemoveOrRestoreLosesNothing(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"rm", "restore"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			m := harness.New(t)
			m.CommitFiles(m.Repo, ".gitignore", "ignored/\n")
			wire := layTripwire(m)
			m.Start()
			w := workbench.Open(m)
			randomState(m, w.WorkDir, harness.Random(t))
			m.Run("checkpoints", w.ID) // makes the store, so that each round takes the same commands
			atEachGitCommand(t, func(at int) int {
				m.Shell(w.WorkDir, fmt.Sprintf("echo %d >staged; git add staged; rm staged", at))
				before := deepState(m, w.WorkDir)
				if command == "restore" {
					m.Run("rm", w.ID)
				}
				calls := wire.run(at, command, w.ID)
				if len(m.Trash()) > 0 {
					collectGarbage(m)
					wantAbsent(t, w.WorkDir)
					m.Run("restore", w.ID)
				}
				wantSame(t, "the worktree", deepState(m, m.Session(w.ID).Dir), before)
				return calls
			})
		})
	}
}

func TestSoakCrashDuringMergeLeavesItDoneOrNotBegun(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	wire := layTripwire(m)
	m.Start()
	m.PutFiles(m.Repo, "README.md", "the user's edit\n")
	atEachGitCommand(t, func(at int) int {
		w, name := workbench.Open(m), "file"+strconv.Itoa(at)
		m.CommitFiles(w.WorkDir, name, "work\n")
		calls := wire.run(at, "merge", "--squash", "-m", name, w.ID)
		wantSame(t, "the main checkout's changes", m.Git(m.Repo, "status", "--porcelain"), "M README.md")
		if harness.Exists(m.Repo, name) {
			harness.Contains(t, m.Refused("merge", w.ID), "already has")
		} else {
			m.Run("merge", "--squash", "-m", name, w.ID)
		}
		wantSame(t, "the commits of the work", m.Git(m.Repo, "log", "--format=%s", "--grep=^"+name+"$"), name)
		m.Run("stop", w.ID)
		return calls
	})
}

func TestMergeCutInTheMiddleOfItsCheckoutIsTakenBack(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t, "a", "base\n", "z", "base\n", ".gitattributes", "z filter=power\n")
	w.CommitFiles(w.WorkDir, "a", "agent\n", "b", "agent\n", "z", "agent\n")
	w.PutFiles(w.Repo, "README.md", "the user's edit\n")
	before := wholeState(w.Machine, w.Repo)
	// Git runs this filter after it has written a and b. It ends the daemon and git together.
	w.Git(w.Repo, "config", "filter.power.smudge", fmt.Sprintf("kill -9 %d; kill 0", w.PID()))
	w.Refused("merge", w.ID)
	w.AwaitExit()
	wantSame(t, "a file of the half-done merge", w.ReadFile(w.Repo, "a"), "agent\n")
	w.Git(w.Repo, "config", "--remove-section", "filter.power")
	w.Start()
	wantSame(t, "the main checkout", wholeState(w.Machine, w.Repo), before)
	w.Run("merge", w.ID)
	wantSame(t, "the last file of the merge", w.ReadFile(w.Repo, "z"), "agent\n")
}
