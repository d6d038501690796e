package codex

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/coder/websocket"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
	"rcd/internal/agent/sharing"
	"rcd/internal/base/plain"
	"rcd/internal/proctree"
)

const (
	// maxMessage is the most that the terminal program takes from a server.
	maxMessage = 128 << 20
	// maxUnsent is how many lines an app-server may fall behind before it counts as stuck.
	maxUnsent = 1024
	// flushWait is how long an app-server has to store its threads and exit, once its input has ended.
	flushWait     = 2 * time.Second
	handshakeWait = 10 * time.Second
)

// A link joins one connection of the terminal program to an app-server of its own. That speaks only on its pipes, so
// there is no socket at which the agent's commands could answer its requests.
type link struct {
	unsent chan []byte
	cut    context.CancelFunc
	guard  deskGuard
	// withheld is the reply that opened a thread. The terminal program gets it once the phone has the thread's past, so
	// that no new turn can show in that too. The channel's lock guards it.
	withheld []byte
	// warning is what the screen has yet to be told of the guard. That lock guards it too.
	warning string
}

// send queues a line for the app-server, and never waits.
func (l *link) send(line []byte) {
	select {
	case l.unsent <- line:
	default:
		l.cut()
	}
}

// serve takes the terminal program's connections until ctx ends.
func (c *channel) serve(ctx context.Context, listener net.Listener, place agent.Place) {
	// The first app-server starts while the terminal program does. If it is never used, it ends with the run.
	early := make(chan *appServer, 1)
	if server, err := startServer(place); err == nil {
		early <- server
	}
	close(early)
	connect := func(w http.ResponseWriter, r *http.Request) {
		c.links.RLock()
		defer c.links.RUnlock()
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		conn.SetReadLimit(maxMessage)
		server := <-early
		if server == nil {
			server, err = startServer(place)
		}
		if err == nil {
			err = c.relay(ctx, conn, server)
		}
		if err != nil {
			c.desk.Report(warn("Codex's app-server has ended: " + plain.Short(err.Error(), maxSaid)).Events...)
		}
	}
	web := &http.Server{Handler: http.HandlerFunc(connect), ReadHeaderTimeout: handshakeWait}
	context.AfterFunc(ctx, func() { _ = web.Close() })
	_ = web.Serve(listener)
}

// relay keeps an app-server for as long as a connection lasts. It fails if the app-server goes first.
func (c *channel) relay(ctx context.Context, conn *websocket.Conn, server *appServer) error {
	ctx, cut := context.WithCancel(ctx)
	defer cut()
	l := &link{unsent: make(chan []byte, maxUnsent), cut: cut, guard: deskGuard{listed: make(chan rpc.Message, 1)}}
	go server.feed(ctx, l.unsent)
	go func() {
		defer cut()
		for {
			_, line, err := conn.Read(ctx)
			if err != nil {
				return
			}
			c.fromTerminal(l, c.guarded(ctx, l, line))
		}
	}()

	pass := func(line []byte) {
		if line != nil {
			_ = conn.Write(ctx, websocket.MessageText, line) // the reader notices a connection that has ended
		}
	}
	readErr := sharing.EachLine(server.output, maxMessage, func(printed []byte) {
		_, line := agent.CutBanner(printed)
		pass(c.fromServer(l, line))
		pass(c.dueWarning(l))
	})
	wentFirst := ctx.Err() == nil
	cut()
	c.linkEnded(l)
	_ = server.output.Close()
	_ = server.child.Wait()
	if wentFirst {
		return errors.Join(readErr, errors.New(server.child.Outcome()+" "+ansi.Strip(server.printed.String())))
	}
	return nil
}

// An appServer is a running `codex app-server`.
type appServer struct {
	child   *proctree.Child
	input   io.WriteCloser
	output  *os.File
	printed *plain.Tail
}

func startServer(place agent.Place) (*appServer, error) {
	theirInput, input, inputErr := os.Pipe()
	output, theirOutput, outputErr := os.Pipe()
	server := &appServer{input: input, output: output, printed: &plain.Tail{Limit: maxSaid / 2}}
	err := errors.Join(inputErr, outputErr)
	if err == nil {
		server.child, err = proctree.Spawn(context.Background(), proctree.Program{
			Argv: place.Command, Env: place.Env, Dir: place.Dir, Grouping: proctree.OwnSession,
			Stdin: theirInput, Stdout: theirOutput, Stderr: server.printed, Grace: flushWait,
		})
	}
	_ = theirInput.Close()
	_ = theirOutput.Close()
	if err != nil {
		_ = input.Close()
		_ = output.Close()
	}
	return server, err
}

// feed writes lines until ctx ends. It then ends the input, and kills an app-server that outstays that.
func (s *appServer) feed(ctx context.Context, lines <-chan []byte) {
	context.AfterFunc(ctx, func() {
		_ = s.input.Close()
		_ = s.output.SetReadDeadline(time.Now().Add(flushWait))
		if !s.child.Process.Wait(flushWait) {
			proctree.End([]proctree.Process{s.child.Process}, "", 0, nil)
		}
	})
	for {
		select {
		case line := <-lines:
			_, _ = s.input.Write(append(line, '\n')) // the end of its output shows that it has gone
		case <-ctx.Done():
			return
		}
	}
}
