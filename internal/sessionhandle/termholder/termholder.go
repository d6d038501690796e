package termholder

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"rcd/internal/proctree"
	"rcd/internal/sessionhandle/contact"
	"rcd/internal/sessionhandle/holder"
	"rcd/internal/state/statefile"
	"rcd/internal/term/hub"
	"rcd/internal/term/vt"
)

const (
	// hangUpWait lets a shell save its history and tell its jobs before any other signal.
	hangUpWait = time.Second
	// drainWait bounds the wait for a terminal that a process outside the tree holds open.
	drainWait = time.Second
	// lastWordWait bounds the last output to clients. The daemon gives the last screen to one that misses it.
	lastWordWait = time.Second
	// censusEvery is how often the program's descendants are listed on a system where orphans cannot be adopted.
	censusEvery = 2 * time.Second
)

// A process is the holder's own state: its program's life, and its daemon.
type process struct {
	spec  Spec
	hub   *hub.Hub
	stop  chan holder.Cause
	hurry chan struct{} // closed by kill
	kill  func()
	// started is closed once the program runs, and ended once exit is set.
	started, ended chan struct{}
	exit           Exit
	conns          sync.WaitGroup

	mu       sync.Mutex
	daemon   proctree.Process
	ttl      time.Duration
	controls int
	alone    *time.Timer // runs while no daemon is connected
}

func newProcess(spec Spec) *process {
	p := &process{
		spec: spec, stop: make(chan holder.Cause, 1), hurry: make(chan struct{}), ttl: spec.TTL,
		started: make(chan struct{}), ended: make(chan struct{}),
		hub: hub.New(vt.Size{Cols: spec.Cols, Rows: spec.Rows}),
	}
	p.kill = sync.OnceFunc(func() { close(p.hurry) })
	p.alone = time.AfterFunc(p.ttl, func() { p.order(holder.Abandoned) })
	return p
}

// Run is the holder process. It returns when the program's whole tree has ended.
func Run() error {
	debug.SetGCPercent(25)
	proctree.SetName("rcd-terminal")
	var spec Spec
	listener, err := contact.Inherit(&spec)
	if err != nil {
		return err
	}
	p := newProcess(spec)
	p.daemon, _ = proctree.Find(os.Getppid())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go func() {
		<-signals
		p.order(holder.Asked)
	}()

	// The daemon has dialled already. It is taken first, so that it hears of a program that ends at once.
	p.acceptOne(listener)
	p.conns.Go(func() {
		for open := true; open; {
			open = p.acceptOne(listener)
		}
	})
	p.exit = p.runProgram()
	p.exit.At = time.Now()
	// With a full disk this fails, and a connected daemon still hears the result.
	err = statefile.WriteJSON(filepath.Join(spec.Dir, holder.ExitFile), Status{Version: Version, Exit: &p.exit})
	p.hub.Finish(nil)
	close(p.ended)
	_ = listener.Close()
	time.AfterFunc(lastWordWait, func() { os.Exit(0) })
	p.conns.Wait()
	return err
}

// order asks for a stop. The first order stands.
func (p *process) order(cause holder.Cause) {
	select {
	case p.stop <- cause:
	default:
	}
}

func (p *process) runProgram() (exit Exit) {
	card, terminal, err := p.start()
	if err != nil {
		exit.Cause, exit.Detail = holder.Unstarted, err.Error()
		return exit
	}
	drained := p.hub.Connect(terminal)
	exited := make(chan struct{})
	var status syscall.WaitStatus
	go proctree.Reap(card.Agent.PID, func(ended syscall.WaitStatus) {
		status = ended
		close(exited)
	})
	close(p.started)

	var roots []proctree.Process
	exit.Cause, roots = p.awaitEnd(card, exited)
	// An interactive shell ignores SIGTERM, and editors save on SIGHUP.
	for _, member := range proctree.Family(roots, p.spec.Marker) {
		member.Signal(syscall.SIGHUP)
		member.Signal(syscall.SIGCONT)
	}
	select {
	case <-exited:
	case <-p.hurry:
	case <-time.After(min(hangUpWait, p.spec.Grace)):
	}
	exit.Killed, exit.Survivors = proctree.End(roots, p.spec.Marker, p.spec.Grace, p.hurry)
	select {
	case <-exited:
		exit.Clean, exit.Detail, exit.Code = status == 0, proctree.Describe(status), status.ExitStatus()
		if status.Signaled() {
			exit.Code = 128 + int(status.Signal())
		}
	case <-time.After(drainWait):
	}
	select {
	case <-drained:
	case <-time.After(drainWait):
	}
	proctree.ReapEnded()
	return exit
}

// awaitEnd returns why the terminal is to end, and the processes below which the rest of its tree is.
func (p *process) awaitEnd(card holder.Card, exited <-chan struct{}) (holder.Cause, []proctree.Process) {
	roots := []proctree.Process{card.Holder, card.Agent}
	var census <-chan time.Time
	if !proctree.KeepsOrphans {
		census = time.Tick(censusEvery)
	}
	for {
		select {
		case <-census:
			roots = append(proctree.Family(roots, ""), card.Holder)
		case <-exited:
			return holder.Exited, roots
		case cause := <-p.stop:
			return cause, append(proctree.Family(roots, ""), card.Holder)
		}
	}
}

// start writes the card first, since that is how the program's processes are told from the desk's.
func (p *process) start() (card holder.Card, terminal *os.File, _ error) {
	boot, bootErr := proctree.BootID()
	self, selfErr := proctree.Find(os.Getpid())
	card = holder.Card{Version: holder.Version, Boot: boot, Marker: p.spec.Marker, Holder: self}
	writeCard := func() error { return statefile.WriteJSON(filepath.Join(p.spec.Dir, holder.CardFile), card) }
	if err := errors.Join(bootErr, selfErr, proctree.AdoptOrphans(), writeCard()); err != nil {
		return card, nil, err
	}
	terminal, theirs, err := hub.OpenTerminal(p.hub.Size())
	if err != nil {
		return card, nil, err
	}
	defer func() { _ = theirs.Close() }()
	program, err := proctree.Spawn(context.Background(), proctree.Program{
		Argv: p.spec.Command, Dir: p.spec.WorkDir, Grouping: proctree.OwnTerminal,
		Stdin: theirs, Stdout: theirs, Stderr: theirs,
	})
	if err != nil {
		return card, nil, err
	}
	card.Agent = program.Process
	_ = writeCard() // should it fail, a sweep still finds the program by its marker
	return card, terminal, nil
}
