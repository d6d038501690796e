package holder

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"rcd/internal/base/footprint"
	"rcd/internal/proctree"
	"rcd/internal/state/statefile"
)

const (
	// farewellWait lets an agent save its conversation and leave before any signal.
	farewellWait = time.Second
	// drainWait bounds the wait for pipes that a process outside the tree holds open.
	drainWait = time.Second
	// censusEvery is how often the agent's descendants are listed on a system where the holder cannot adopt orphans.
	censusEvery = 2 * time.Second
	// restAfter is the silence after which the memory of a burst of output is given back.
	restAfter = 3 * time.Second
)

type holder struct {
	spec   Spec
	stdin  *os.File
	inputs chan Request // holds the one input in flight
	stop   chan stopOrder
	hurry  chan struct{} // closed by kill
	kill   func()
	stderr ring
	rest   *time.Timer // put off by every change

	mu       sync.Mutex
	changed  *sync.Cond
	status   Status
	accepted uint64
	released int64
	draining bool // the tree has ended, so the spool takes what is left or counts it lost
	lost     int64
	ttl      time.Duration
	clients  int
	alone    *time.Timer // runs while there is no client
}

type stopOrder struct {
	cause    Cause
	farewell []byte
}

func newHolder(spec Spec) *holder {
	h := &holder{
		spec: spec, inputs: make(chan Request, 1), stop: make(chan stopOrder, 1), hurry: make(chan struct{}),
		status: Status{Version: Version}, ttl: spec.TTL,
	}
	h.changed = sync.NewCond(&h.mu)
	h.kill = sync.OnceFunc(func() { close(h.hurry) })
	h.alone = time.AfterFunc(h.ttl, func() { h.order(Abandoned, nil) })
	h.rest = time.AfterFunc(restAfter, footprint.Trim)
	return h
}

// Run is the holder process. It returns when the agent's whole tree has ended.
func Run() error {
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(25)
	proctree.SetName("rcd-holder")
	var spec Spec
	listener, err := Inherit(&spec)
	if err != nil {
		return err
	}
	if spec.KeepsPort {
		syscall.CloseOnExec(portFD)
	}
	h := newHolder(spec)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go func() {
		<-signals
		h.order(Asked, nil)
	}()

	var clients sync.WaitGroup
	clients.Go(func() { h.accept(listener, &clients) })
	exit := h.runAgent()

	h.mu.Lock()
	last := h.status
	exit.Lost = h.lost
	last.Exit = &exit
	last.Stderr = new(h.stderr.lines())
	last.StderrDropped = h.stderr.dropped.Load()
	// With a full disk this fails, and a connected daemon still hears the result.
	err = statefile.WriteJSON(filepath.Join(h.spec.Dir, ExitFile), last)
	h.status = last
	h.changed.Broadcast()
	h.mu.Unlock()
	_ = listener.SetDeadline(time.Now().Add(10 * time.Millisecond))
	clients.Wait()
	return err
}

// order asks for a stop. The first order stands.
func (h *holder) order(cause Cause, farewell []byte) {
	select {
	case h.stop <- stopOrder{cause, farewell}:
	default:
	}
}

func (h *holder) runAgent() Exit {
	card, stdout, stderr, err := h.start()
	if err != nil {
		return Exit{Cause: Unstarted, Detail: err.Error()}
	}
	var output sync.WaitGroup
	output.Go(func() { h.spool(stdout) })
	output.Go(func() { h.stderr.fill(stderr) })
	farewell := make(chan []byte, 1)
	go h.writeInputs(farewell)
	exited := make(chan struct{})
	var status syscall.WaitStatus
	go proctree.Reap(card.Agent.PID, func(ended syscall.WaitStatus) {
		status = ended
		close(exited)
	})
	h.change(func() { h.status.PID = card.Agent.PID })

	roots := []proctree.Process{card.Holder, card.Agent}
	var census <-chan time.Time
	if !proctree.KeepsOrphans {
		census = time.Tick(censusEvery)
	}
	var exit Exit
	for exit.Cause == "" {
		select {
		case <-census:
			roots = append(proctree.Family(roots, ""), card.Holder)
		case <-exited:
			exit.Cause = Exited
		case order := <-h.stop:
			exit.Cause = order.cause
			roots = append(proctree.Family(roots, ""), card.Holder)
			farewell <- order.farewell
			select {
			case <-exited:
			case <-h.hurry:
			case <-time.After(min(farewellWait, h.spec.Grace)):
			}
		}
	}
	exit.Killed, exit.Survivors = proctree.End(roots, h.spec.Marker, h.spec.Grace, h.hurry)
	select {
	case <-exited:
		exit.Clean, exit.Detail = status == 0, proctree.Describe(status)
	case <-time.After(drainWait):
	}
	h.change(func() { h.draining = true })
	cutOff := time.AfterFunc(drainWait, func() { _ = errors.Join(stdout.Close(), stderr.Close()) })
	output.Wait()
	cutOff.Stop()
	proctree.ReapEnded()
	return exit
}

func (h *holder) start() (card Card, stdout, stderr *os.File, err error) {
	card = Card{Version: Version, Boot: h.spec.Boot, Marker: h.spec.Marker}
	writeCard := func() error { return statefile.WriteJSON(filepath.Join(h.spec.Dir, CardFile), card) }
	card.Holder, err = proctree.Find(os.Getpid())
	if err == nil {
		err = errors.Join(proctree.AdoptOrphans(), writeCard())
	}
	if err != nil {
		return card, nil, nil, err
	}
	agentIn, stdin, inErr := os.Pipe()
	stdout, agentOut, outErr := os.Pipe()
	stderr, agentErr, errErr := os.Pipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return card, nil, nil, err
	}
	h.stdin = stdin
	agent, err := proctree.Spawn(context.Background(), proctree.Program{
		Argv: h.spec.Command, Dir: h.spec.WorkDir, Grouping: proctree.OwnGroup,
		Stdin: agentIn, Stdout: agentOut, Stderr: agentErr,
	})
	_ = errors.Join(agentIn.Close(), agentOut.Close(), agentErr.Close())
	if err != nil {
		return card, nil, nil, err
	}
	card.Agent = agent.Process
	_ = writeCard() // should it fail, a sweep still finds the agent by its marker
	return card, stdout, stderr, nil
}

// writeInputs is the only writer to the agent. It has its own goroutine, so that a blocked write cannot delay a stop.
func (h *holder) writeInputs(farewell <-chan []byte) {
	defer func() { _ = h.stdin.Close() }()
	write := func(input Request) bool {
		_, err := h.stdin.Write(input.Data)
		if err == nil {
			h.change(func() { h.status.Delivered = input.N })
		}
		return err == nil
	}
	for {
		select {
		case input := <-h.inputs:
			if !write(input) {
				return
			}
		case last := <-farewell:
			if len(h.inputs) == 0 || write(<-h.inputs) {
				_, _ = h.stdin.Write(last)
			}
			return
		}
	}
}

func (h *holder) change(apply func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	apply()
	h.changed.Broadcast()
	h.rest.Reset(restAfter)
}
