package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/hosted"
	"rcd/internal/agent/registry"
	"rcd/internal/base/unixsock"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/term/hub"
	"rcd/internal/term/vt"
)

const (
	// seatWait is how long the program's first output is left unread, so that the desk gets all of it, queries too.
	seatWait = 10 * time.Second
	// drainWait bounds the wait for a terminal that a process which the program left behind holds open.
	drainWait = 200 * time.Millisecond
	// lastWordWait bounds the last output to clients.
	lastWordWait = 2 * time.Second
	// maxPrivate leaves room for a file's name in the address of a socket.
	maxPrivate = 80
)

// A host is one run of a terminal program.
type host struct {
	spec Spec
	desk *desk
	// channelMu guards the rest, and makes the calls to channel one at a time.
	channelMu sync.Mutex
	// channel is nil if rcd cannot follow the program.
	channel agent.Channel
	// farewell is why the daemon stops the program, if it has said.
	farewell string
}

// Run is the host process. It returns when the program has exited, and its holder then ends what that left behind.
func Run(encodedSpec string, argv []string) error {
	debug.SetGCPercent(25)
	proctree.SetName("rcd-desk")
	h := &host{}
	if err := json.Unmarshal([]byte(encodedSpec), &h.spec); err != nil || h.spec.Own < 1 || h.spec.Own > len(argv) {
		return fmt.Errorf("only the daemon starts %s", Command)
	}
	if err := leadSession(); err != nil {
		return fmt.Errorf("begin a session: %w", err)
	}
	h.desk = &desk{Hub: hub.New(vt.Size{Cols: h.spec.Cols, Rows: h.spec.Rows}), out: os.Stdout}
	h.desk.holds.daemonListens = listensAt(h.spec.DaemonSocket)
	listener, err := unixsock.Listen(filepath.Join(h.spec.Dir, SocketFile))
	if err != nil {
		return err
	}
	door := newDoor(h.spec, h.desk.Hub)
	door.conns.Go(func() { door.accept(listener) })
	private, err := makePrivate(h.spec.Dir)
	if err != nil {
		return err
	}
	h.desk.Report(agent.Ready{})

	exit := h.run(argv, private)
	_ = os.RemoveAll(private)
	h.desk.Finish(encode(exit))
	_ = listener.Close()
	time.AfterFunc(lastWordWait, func() { os.Exit(0) })
	door.conns.Wait()
	return nil
}

func makePrivate(holderDir string) (string, error) {
	dir := filepath.Join(holderDir, "desk")
	if len(dir) > maxPrivate {
		return os.MkdirTemp("/tmp", "rcd-desk") // TMPDIR may be long too
	}
	return dir, os.Mkdir(dir, 0o700)
}

// run returns how the program ended.
func (h *host) run(argv []string, private string) protocol.ExecExit {
	// The signals stay caught to the end, since the holder sends one while the program is still leaving.
	signalled, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	ordered, stop := context.WithCancel(signalled)
	defer stop()
	ctx, exited := context.WithCancel(context.Background())
	defer exited()
	seated, arrived := context.WithTimeout(ordered, seatWait)
	defer arrived()
	go h.desk.watchPresence(ctx, arrived)

	p, err := startProgram(h.desk.warned(h.open(ctx, argv, private)), h.desk.Hub)
	if err != nil {
		failure := fmt.Sprintf("Cannot start %s: %v", argv[0], err)
		h.desk.Report(agent.Failed{Message: failure})
		<-seated.Done()
		return protocol.ExecExit{Text: failure}
	}
	go func() {
		h.obey(os.Stdin)
		stop()
	}()
	context.AfterFunc(ordered, func() {
		p.signal(syscall.SIGHUP)
		p.signal(syscall.SIGCONT)
	})
	<-seated.Done()
	drained := h.desk.Connect(p.terminal)
	code := p.wait(h.desk.Hub)
	wasOrdered := ordered.Err() != nil

	exited()
	farewell := h.closeChannel()
	select {
	case <-drained:
	case <-time.After(drainWait):
	}
	if wasOrdered {
		return protocol.ExecExit{Text: farewell}
	}
	h.desk.Report(agent.Exited{Code: code})
	return protocol.ExecExit{Code: &code, Text: fmt.Sprintf("Exit code %d", code)}
}

// open opens the side channel, and returns how to start the program. It runs even without a channel.
func (h *host) open(ctx context.Context, argv []string, private string) agent.Place {
	dir, _ := syscall.Getwd() // the holder has just entered it
	launch := agent.DeskLaunch{
		Place: agent.Place{Command: slices.Clip(argv[:h.spec.Own]), Env: os.Environ(), Dir: dir},
		Args:  argv[h.spec.Own:], Conversation: h.spec.Conversation, Private: private,
		Hook: []string{h.spec.Executable, HookCommand}, Attachments: h.spec.Attachments, Secrets: h.spec.Secrets,
	}
	driver := registry.Driver(h.spec.Protocol)
	if keeper, ok := driver.(agent.DeskSecretKeeper); ok {
		if guarded, err := keeper.KeepSecretsAtDesk(launch); err == nil {
			launch = guarded
		} else {
			h.desk.Unguarded(err.Error())
		}
	}
	bare := launch.Place
	bare.Command = slices.Concat(launch.Command, launch.Args)
	if sharer, ok := driver.(agent.Sharer); ok {
		channel := sharer.NewChannel(h.desk)
		place, err := channel.Open(ctx, launch)
		if err == nil {
			h.channel = channel
			return place
		}
		h.desk.Report(agent.Unshared{Why: err.Error()})
		if place.Command != nil {
			bare = place
		}
	}
	go h.desk.watchRests(ctx)
	return bare
}

// obey passes on the daemon's orders until the holder closes them, which is how it asks for a stop.
func (h *host) obey(orders io.Reader) {
	for decoder := json.NewDecoder(orders); ; {
		var order hosted.Order
		if decoder.Decode(&order) != nil {
			return
		}
		h.desk.holds.release(order.Release, order.Notes)
		if order.Prompt != nil {
			h.desk.holds.offer(*order.Prompt)
		}
		h.channelMu.Lock()
		h.farewell = cmp.Or(order.Farewell, h.farewell)
		if h.channel != nil {
			order.Give(h.channel)
		}
		h.channelMu.Unlock()
	}
}

func (h *host) closeChannel() (farewell string) {
	h.channelMu.Lock()
	defer h.channelMu.Unlock()
	if h.channel != nil {
		h.channel.Close()
		h.channel = nil
	}
	return cmp.Or(h.farewell, "The session was stopped")
}
