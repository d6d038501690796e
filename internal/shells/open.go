package shells

import (
	"slices"
	"time"

	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/sessionhandle"
	"rcd/internal/sessionhandle/termholder"
	"rcd/internal/term/vt"
)

// Variable is set to a terminal's id in the environment of its processes. It can lower their rights, never raise them.
const Variable = "RCD_SHELL"

func (all *Shells) open(call *server.Call, s Session, args protocol.OpenShellArgs) (none protocol.Created, _ error) {
	if err := checkSize(args.Cols, args.Rows); err != nil {
		return none, err
	}
	if earlier := all.openedBy(call.ID); earlier != nil {
		return protocol.Created{ID: earlier.ID}, nil
	}
	env, err := s.AdmitExec(call.Ctx)
	if err != nil {
		return none, err
	}
	p := userShell(s.Record(), env)
	if args.Login {
		p, err = all.loginProgram(s.Record(), env)
	}
	if err != nil {
		return none, err
	}
	shown := protocol.Shell{ID: session.NewID(8), Login: args.Login, By: call.Actor, Since: time.Now().UTC()}
	sh := all.newShell(record{Version: recordVersion, Shell: shown, Session: s.Record().ID}, s)
	sh.Command, sh.Confined = call.ID, s.Record().Confined()
	// It is listed before the checks in start. So a revocation or a removal either finds it, or is seen by them.
	listed, leave, err := all.list(sh)
	for err == nil && listed != sh {
		<-listed.started
		if listed.terminal != nil {
			return protocol.Created{ID: listed.ID}, nil
		}
		<-listed.gone
		listed, leave, err = all.list(sh)
	}
	if err != nil {
		return none, err
	}
	err = sh.start(p, args)
	close(sh.started)
	if sh.terminal == nil {
		sh.unlist()
		leave()
		return none, err
	}
	go func() {
		defer leave()
		sh.follow()
	}()
	s.Refresh()
	return protocol.Created{ID: sh.ID}, err
}

// openedBy returns the terminal that a command has started under the last daemon, if any. One that the crash caught
// before its record was saved is ended at the adoption, and so the repeat starts another.
func (all *Shells) openedBy(command string) *shell {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, sh := range slices.Concat(all.running, all.ended) {
		if command != "" && sh.Command == command {
			return sh
		}
	}
	return nil
}

func checkSize(cols, rows int) error {
	if cols < 1 || rows < 1 {
		return protocol.Errorf(protocol.CodeInvalid, "a terminal cannot have %d columns and %d rows", cols, rows).
			Fix("give cols and rows above zero")
	}
	return nil
}

// list adds a terminal, as a task of the daemon. For a second login it returns the first, and adds nothing.
func (all *Shells) list(sh *shell) (listed *shell, leave func(), _ error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	siblings := all.whereLocked(func(other *shell) bool { return other.Session == sh.Session })
	for _, other := range siblings {
		if sh.Login && other.Login && other.ctx.Err() == nil {
			return other, nil, nil
		}
	}
	var refusal *protocol.Error
	if len(siblings) >= maxInSession {
		refusal = protocol.Errorf(protocol.CodeLimit, "%d terminals are open in this session", maxInSession)
	} else if len(all.running) >= maxInAll {
		refusal = protocol.Errorf(protocol.CodeLimit, "%d terminals are open on this machine", maxInAll)
	}
	if refusal != nil {
		all.Counters.Inc(countOverLimit)
		return nil, nil, refusal.Fix("that is the limit; close one")
	}
	leave, ok := all.Life.EnterTask()
	if !ok {
		return nil, nil, server.ErrClosing
	}
	all.running = append(all.running, sh)
	return sh, leave, nil
}

// start puts the opening in the audit log, and then starts the program. It may set terminal and still fail.
func (sh *shell) start(p program, args protocol.OpenShellArgs) error {
	all := sh.owner
	if sh.By.Device != "" && !all.Paired(sh.By.Device) {
		return errRevoked
	}
	err := sh.session.Update(func(c *session.Change) error {
		c.Sync()
		return c.Execs().Audit("open_shell", sh.subject(), sh.By)
	})
	if err != nil {
		return err
	}
	size := vt.Size{Cols: args.Cols, Rows: args.Rows}.Bounded()
	sh.terminal, err = sessionhandle.StartTerminal(termholder.Spec{
		Dir: sh.dir(), WorkDir: p.dir, Command: p.argv, Cols: size.Cols, Rows: size.Rows,
		Marker: Variable + "=" + sh.ID, Grace: all.Grace, TTL: all.TTL(),
		DaemonSocket: all.Paths.Socket(), Runs: all.Paths.Runs(),
	}, p.env)
	if err == nil {
		err = sh.save(sh.record)
	}
	if err == nil {
		return nil
	}
	sh.end("Closed, since it could not be recorded")
	refusal := protocol.Errorf(protocol.CodeFailed, "cannot start %s: %v", p.argv[0], err)
	if !sh.Login && sh.terminal == nil {
		return refusal.Fix("see that SHELL in the daemon's environment names a program, and that the disk has room")
	}
	return refusal.Fix("run: rcd doctor").Offer(protocol.StepDoctor)
}

// subject names the terminal in the audit log.
func (sh *shell) subject() string {
	if sh.Login {
		return "login " + sh.ID
	}
	return "terminal " + sh.ID
}
