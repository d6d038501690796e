package server

import (
	"context"
	"io"
	"time"

	"rcd/internal/protocol"
)

// lingerLimit is how long a stream that has ended waits for its client to hang up. What is still on its way when a
// channel closes may be lost, so the client, which knows when it has everything, closes first.
const lingerLimit = 30 * time.Second

var errNotFirst = protocol.Errorf(protocol.CodeInvalid, "only the first command of a connection can open a stream").
	Fix("open a new connection for it")

// A Stream is a connection that carries bytes in place of commands. Nothing is buffered on the way, so a reader that
// pauses stops the writer at the other end, for as long as it likes, and holds up no other connection.
type Stream struct {
	io.Reader
	io.Writer
	// Ctx ends when the connection is closed: by a revocation, by the loss of its channel, or by the daemon's end.
	// A client on the socket that hangs up shows only as an error of Read or Write.
	Ctx context.Context
	// Linger is to be called after the last write. It returns once hungUp is closed, or the wait for that is over.
	Linger func(hungUp <-chan struct{})
}

// An Opener is the handler of an op that opens a stream. If it succeeds, serve always runs, after the receipt has
// been sent. The connection is closed when serve returns.
type Opener[Args any] func(*Call, Args) (serve func(Stream), _ error)

// HandleStream makes open the handler of an op that turns its connection into a Stream, as HTTP's CONNECT does.
func HandleStream[Args any](s *Server, op protocol.Op[Args, protocol.None], open Opener[Args]) {
	if op.Access == protocol.Write {
		panic("a stored receipt would answer " + op.Name + " without opening its stream")
	}
	Handle(s, op, InOrder, func(call *Call, args Args) (none protocol.None, _ error) {
		conn, err := call.Conn()
		if err != nil {
			return none, err
		}
		if conn.pastFirst {
			return none, errNotFirst
		}
		serve, err := open(call, args)
		if err == nil {
			conn.serveStream = serve
		}
		return none, err
	})
}

// becomeStream serves the rest of the connection as the stream that its first command has opened.
func (c *Conn) becomeStream(rest io.Reader) {
	// A daemon that is closing has ended what the stream serves. Its last bytes get a moment to say so.
	stop := context.AfterFunc(c.server.Life.Life, func() {
		select {
		case <-time.After(lastWords):
			c.end()
		case <-c.ctx.Done():
		}
	})
	defer stop()
	if allow := c.server.AllowStreams; allow != nil {
		rest = checkedReader{rest, allow}
	}
	c.serveStream(Stream{Reader: rest, Writer: c.stream, Ctx: c.ctx, Linger: c.linger})
}

// A checkedReader lets a rule that changes hold for the streams that are open already.
type checkedReader struct {
	io.Reader
	allow func() error
}

func (r checkedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if refusal := r.allow(); refusal != nil {
		return 0, refusal
	}
	return n, err
}

func (c *Conn) linger(hungUp <-chan struct{}) {
	select {
	case <-hungUp:
	case <-c.ctx.Done():
	case <-time.After(lingerLimit):
	}
}
