package execs

import (
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

// lastWords is how long what a command has left in the background may keep its output open, as tee does in a pipeline.
const lastWords = time.Second

var errRevoked = protocol.Errorf(protocol.CodeForbidden, "this device has been revoked").Fix("pair it again")

// An exec is one command, from its admission until its end has been recorded.
type exec struct {
	owner     *Execs
	id        string
	session   Session
	sessionID string
	by        protocol.Actor
	dir       string
	env       []string

	// ctx ends when somebody wants the command ended. Its cause is for a person to read.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// gone is closed once no process is left, and the journal has been told.
	gone      chan struct{}
	leaveTask func()
}

// An outcome is how a command ended.
type outcome struct {
	status protocol.ToolStatus
	protocol.ExecExit
}

// begin admits a command and journals it, with whatever also adds to that change. Then the caller must call finish.
func (e *Execs) begin(call *server.Call, s Session, command string, also func(*session.Change, *exec)) (*exec, error) {
	env, err := s.AdmitExec(call.Ctx)
	if err != nil {
		return nil, err
	}
	x := e.newExec(s, call.Actor, env)
	return x, x.admit(command, func(c *session.Change) error {
		also(c, x)
		return nil
	})
}

func (e *Execs) newExec(s Session, by protocol.Actor, env []string) *exec {
	x := &exec{
		owner: e, id: session.NewID(8), session: s, sessionID: s.Record().ID, by: by, dir: s.Record().Dir,
		env: append(env, OwnerMarker(e.Paths)), gone: make(chan struct{}),
	}
	x.ctx, x.cancel = context.WithCancelCause(context.Background())
	return x
}

// admit lists a command and journals it, unless also refuses.
func (x *exec) admit(command string, also func(*session.Change) error) error {
	// It is listed before the checks below. So a revocation or a removal either finds it, or is seen by them.
	if err := x.owner.list(x); err != nil {
		return err
	}
	if x.by.Device != "" && !x.owner.Paired(x.by.Device) {
		x.unlist()
		return errRevoked
	}
	err := x.session.Update(func(c *session.Change) error {
		if err := c.Execs().Begin(x.id, command, x.by); err != nil {
			return err
		}
		return also(c)
	})
	if err != nil {
		x.unlist()
	}
	return err
}

func (e *Execs) list(x *exec) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	var refusal *protocol.Error
	if len(e.whereLocked(func(other *exec) bool { return other.sessionID == x.sessionID })) >= maxInSession {
		refusal = protocol.Errorf(protocol.CodeLimit, "%d commands are running in this session", maxInSession)
	} else if len(e.running) >= maxInAll {
		refusal = protocol.Errorf(protocol.CodeLimit, "%d commands are running on this machine", maxInAll)
	}
	if refusal != nil {
		e.Counters.Inc(countOverLimit)
		return refusal.Fix("that is the limit; stop one, or wait for it")
	}
	leave, ok := e.Life.EnterTask()
	if !ok {
		return server.ErrClosing
	}
	x.leaveTask = leave
	e.running = append(e.running, x)
	return nil
}

func (x *exec) unlist() {
	e := x.owner
	e.mu.Lock()
	e.running = slices.DeleteFunc(e.running, func(other *exec) bool { return other == x })
	e.mu.Unlock()
	x.cancel(nil)
	close(x.gone)
	x.leaveTask()
}

// spawn starts the command's process, unless it has been ended already. A nil stdin is an empty input.
func (x *exec) spawn(argv []string, stdin, stdout, stderr *os.File) (*proctree.Tethered, error) {
	x.catchUp()
	if x.ctx.Err() != nil {
		return nil, context.Cause(x.ctx)
	}
	program := proctree.Program{
		Argv: argv, Dir: x.dir, Env: x.env, Stdout: stdout, Stderr: stderr, Grace: x.owner.Grace,
	}
	if stdin != nil {
		program.Stdin = stdin
	}
	return proctree.Tether(program, marker(x.id))
}

// await returns when the command has ended or been ended, and no process of it is left. drained closes when its output
// has reached its end.
func (x *exec) await(process *proctree.Tethered, drained <-chan struct{}) outcome {
	var result outcome
	select {
	case <-process.Exited():
		result = outcomeOf(process.Status())
		select {
		case <-drained:
		case <-x.ctx.Done():
		case <-time.After(lastWords):
		}
		if process.LeftAny() {
			result.Text += "; what it left in the background was ended"
		}
	case <-x.ctx.Done():
		result = outcome{protocol.ToolInterrupted, protocol.ExecExit{Text: context.Cause(x.ctx).Error()}}
	}
	killed, survivors := process.End(x.owner.hurried.Done())
	x.owner.countEnded(killed, survivors)
	x.catchUp()
	if survivors > 0 {
		result.Text += fmt.Sprintf("; %d of its processes could not be killed", survivors)
	}
	return result
}

// catchUp lets a command in a sandbox see the branches as they are, and whoever waits for it see its commits.
func (x *exec) catchUp() {
	if tree := x.session.Record().Tree; tree != nil {
		_ = tree.CatchUp(x.ctx) // the next review tries again, and says why it fails
	}
}

// finish records a command's end, after whatever first adds to that change.
func (x *exec) finish(result outcome, first func(*session.Change)) {
	x.owner.record(x.session, func(c *session.Change) {
		first(c)
		c.Execs().End(x.id, result.status, result.ExecExit)
	})
	x.unlist()
}

func outcomeOf(status syscall.WaitStatus, known bool) outcome {
	if !known {
		return outcome{protocol.ToolUnknown, protocol.ExecExit{Text: "Cut short, since its keeper process was killed"}}
	}
	code := status.ExitStatus()
	text := fmt.Sprintf("Exit code %d", code)
	if status.Signaled() {
		code = 128 + int(status.Signal())
		text = fmt.Sprintf("Exit code %d (%s)", code, unix.SignalName(status.Signal()))
	}
	result := outcome{protocol.ToolFailed, protocol.ExecExit{Code: &code, Text: text}}
	if code == 0 {
		result.status = protocol.ToolDone
	}
	return result
}

func notStarted(cause error) outcome {
	return outcome{protocol.ToolFailed, protocol.ExecExit{Text: "Not started: " + protocol.Reason(cause)}}
}
