package witness

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/zap"

	"rcd/internal/base/counter"
	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/server"
)

// requests is a journal in which each request has the id of its session.
type requests struct{ audited int }

func (*requests) Item(id string) (*protocol.Item, error) { return &protocol.Item{Session: id}, nil }

func (r *requests) Commit(b *journal.Batch) error {
	r.audited += len(b.Decisions)
	return nil
}

func options(t *testing.T) Options {
	return Options{
		File: filepath.Join(t.TempDir(), "alerts.json"), Journal: &requests{}, Log: zap.NewNop(),
		Counters: &counter.Set{}, AnyPaired: func() bool { return true }, Changed: func() {},
	}
}

func startProcess(t *testing.T) *exec.Cmd {
	cmd := exec.Command("sleep", "3600")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of any terminal that the test runs in
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd
}

func do(look server.Witness, op string, args, result any, err error) {
	if ended := look(&server.Call{}, op, args); ended != nil {
		ended(result, err)
	}
}

func TestEachProcessIsToldOfOnceForEachSessionThatItDidNotBegin(t *testing.T) {
	pids := []int{startProcess(t).Process.Pid, startProcess(t).Process.Pid, startProcess(t).Process.Pid}
	for seed := range uint64(3) {
		random, o := rand.New(rand.NewPCG(seed, 0)), options(t)
		w := New(o)
		known := map[string]bool{}
		var sessions, told, links int
		for step := range 100 {
			pid, session := pids[random.IntN(len(pids))], fmt.Sprint(random.IntN(sessions+1))
			answer, deed := protocol.DecideArgs{Approval: session}, ""
			switch look := w.Watch(pid); random.IntN(6) {
			case 0:
				sessions++
				do(look, protocol.NewSession.Name, protocol.NewSessionArgs{},
					protocol.Created{ID: fmt.Sprint(sessions)}, nil)
				known[fmt.Sprint(pid, " in ", sessions)] = true
			case 1:
				do(look, protocol.Attend.Name, nil, protocol.None{}, nil)
			case 2:
				do(look, protocol.Decide.Name, answer, nil, errors.New("refused"))
			case 3:
				do(look, protocol.Pair.Name, nil, protocol.Pairing{}, nil)
				deed = fmt.Sprint(pid, " pairs")
				links++
			default:
				do(look, protocol.Decide.Name, answer, protocol.None{}, nil)
				deed = fmt.Sprint(pid, " in ", session)
			}
			if deed != "" && !known[deed] {
				known[deed] = true
				told++
			}
			raised, audited := int(o.Counters.Snapshot()[countRaised]), o.Journal.(*requests).audited
			if kept := len(New(o).Alerts()); raised != told || kept != min(told, keptAlerts) || audited != links {
				t.Fatalf("seed %d, step %d: %d alerts with %d stored, want %d; %d links audited, want %d",
					seed, step, raised, kept, told, audited, links)
			}
		}
	}
}

func TestAProcessThatHasEndedIsStillNamed(t *testing.T) {
	w, cmd := New(options(t)), startProcess(t)
	look := w.Watch(cmd.Process.Pid)
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	do(look, protocol.Pair.Name, nil, protocol.Pairing{}, nil)
	by := w.Alerts()[0].By
	if !strings.Contains(by.Program, fmt.Sprintf("(pid %d)", cmd.Process.Pid)) ||
		strings.Contains(by.Program, unknown) ||
		!strings.Contains(by.Parent, fmt.Sprintf("witness.test (pid %d)", os.Getpid())) {
		t.Errorf("it is named as %+v", by)
	}
}

func TestTheDaemonsOwnPanelPairsUntoldButNotAnswers(t *testing.T) {
	w := New(options(t))
	look := w.Watch(os.Getpid())
	do(look, protocol.Pair.Name, nil, protocol.Pairing{}, nil)
	do(look, protocol.Decide.Name, protocol.DecideArgs{Approval: "a"}, protocol.None{}, nil)
	if alerts := w.Alerts(); len(alerts) != 1 || alerts[0].What != answered {
		t.Errorf("the alerts are %+v", alerts)
	}
}
