// Package client speaks the protocol to a daemon, over its socket or any other
// byte stream.
package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"rcd/internal/base/lines"
	"rcd/internal/protocol"
)

// maxUnread bounds the bytes of messages that wait for Next. Reading pauses
// there, unless a call needs its receipt; then the limit is maxUnreadInCall.
const (
	maxUnread       = 4 << 20
	maxUnreadInCall = 64 << 20
)

var (
	// ErrNoDaemon means that nothing listens on the socket.
	ErrNoDaemon = errors.New("the daemon is not running")
	// ErrUnresponsive means that the daemon's socket is there, and nothing answers on it.
	ErrUnresponsive = errors.New("the daemon does not answer")
	// ErrDisconnected means that the connection ended. The outcome of a call
	// that gets it is unknown until the same Command is sent again.
	ErrDisconnected = errors.New("the connection to the daemon ended")
)

// A Client is one connection. It is safe for concurrent use.
type Client struct {
	// Hello is the daemon's greeting.
	Hello protocol.Hello

	conn    io.ReadWriteCloser
	writeMu sync.Mutex
	done    chan struct{} // closed by read, after err is set
	err     error

	opening atomic.Pointer[opening] // set by OpenStream

	// Only read uses these three.
	opened     *opening               // whose receipt was the last line
	announced  *protocol.MessagePiece // whose text is the next line
	unfinished unfinished

	heard      atomic.Bool // set by every line, and cleared by checkWhileQuiet
	checks     sync.WaitGroup
	stopChecks func()
	daemonPID  int // zero if it is not known

	mu      sync.Mutex
	changed *sync.Cond
	closed  bool
	cause   error // why fail closed it
	seq     uint64
	calls   map[string]chan protocol.Receipt
	unread  []sized
	waiting int // bytes in unread
}

type sized struct {
	protocol.Message
	size int
}

// New takes over conn and waits for the daemon's greeting. From then on, conn must fail by itself if
// the daemon stops answering, as an encrypted channel does.
func New(ctx context.Context, conn io.ReadWriteCloser) (*Client, error) {
	return awaitGreeting(ctx, conn, 0)
}

func awaitGreeting(ctx context.Context, conn io.ReadWriteCloser, pid int) (*Client, error) {
	c := &Client{conn: conn, done: make(chan struct{}), calls: map[string]chan protocol.Receipt{}}
	c.daemonPID, c.stopChecks = pid, func() {}
	c.changed = sync.NewCond(&c.mu)
	go c.read()
	ctx, cancel := withPatience(ctx, unresponsive(pid))
	defer cancel()
	first, err := c.Next(ctx)
	switch {
	case err != nil:
	case first.Hello == nil:
		err = errors.New("the daemon sent no greeting")
	case first.Hello.Protocol != protocol.Version:
		err = protocol.Errorf(protocol.CodeConflict,
			"the daemon (version %s) speaks protocol %d and this program speaks %d",
			first.Hello.Version, first.Hello.Protocol, protocol.Version).
			Fix("install the same version on both sides, then run: rcd restart")
	default:
		c.Hello = *first.Hello
		return c, nil
	}
	c.Close()
	return nil, err
}

// Close ends the connection.
func (c *Client) Close() {
	c.fail(nil)
	c.stopChecks()
	<-c.done
	c.checks.Wait()
}

// fail ends the connection without waiting. If it was still open, calls in progress get cause.
func (c *Client) fail(cause error) {
	c.mu.Lock()
	if !c.closed {
		c.cause = cause
	}
	c.closed = true
	c.changed.Broadcast()
	c.mu.Unlock()
	_ = c.conn.Close()
	c.opening.Load().close()
}

// endedBy explains a failure to read or write. Err is nil for an ordinary end.
func (c *Client) endedBy(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := cmp.Or(c.cause, err); err != nil {
		return fmt.Errorf("%w: %w", ErrDisconnected, err)
	}
	return ErrDisconnected
}

func (c *Client) read() {
	input := lines.NewScanner(c.conn, protocol.MaxMessage)
	var err error
	for err == nil && c.opened == nil && input.Scan() {
		c.heard.Store(true)
		err = c.receive(input.Bytes())
	}
	if c.opened != nil {
		err = c.opened.carry(input.Rest())
	}
	c.err = c.endedBy(errors.Join(err, input.Err()))
	_ = c.conn.Close()
	c.mu.Lock()
	c.closed = true
	close(c.done)
	c.changed.Broadcast()
	c.mu.Unlock()
}

func (c *Client) receive(line []byte) error {
	if piece := c.announced; piece != nil {
		c.announced = nil
		whole, err := c.unfinished.add(*piece, line)
		if whole == nil {
			return err
		}
		line = whole
	}
	var m protocol.Message
	if err := json.Unmarshal(line, &m); err != nil {
		return err
	}
	if m.Piece != nil {
		c.announced = m.Piece
		return nil
	}
	if o := c.opening.Load(); m.Receipt != nil && o.opens(m.Receipt) {
		c.opened = o
	}
	return c.deliver(sized{m, len(line)})
}

func (c *Client) deliver(m sized) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case m.Receipt != nil:
		c.seq = max(c.seq, m.Receipt.Seq)
		if m.Receipt.ID == "" && m.Receipt.Error != nil {
			return m.Receipt.Error
		}
		if call, ok := c.calls[m.Receipt.ID]; ok {
			delete(c.calls, m.Receipt.ID)
			call <- *m.Receipt
		}
		return nil
	case m.Hello != nil:
		c.seq = m.Hello.Seq
	case m.Item != nil:
		c.seq = max(c.seq, m.Item.Seq)
	}
	for c.waiting > maxUnread && len(c.calls) == 0 && !c.closed {
		c.changed.Wait()
	}
	if c.waiting > maxUnreadInCall {
		return errors.New("too many unread messages")
	}
	c.unread = append(c.unread, m)
	c.waiting += m.size
	c.changed.Broadcast()
	return nil
}

// Next returns the next message that Watch or Follow caused.
func (c *Client) Next(ctx context.Context) (protocol.Message, error) {
	stop := context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.changed.Broadcast()
	})
	defer stop()
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.unread) == 0 {
		select {
		case <-ctx.Done():
			return protocol.Message{}, context.Cause(ctx)
		case <-c.done:
			return protocol.Message{}, c.err
		default:
			c.changed.Wait()
		}
	}
	m := c.unread[0]
	c.unread[0] = sized{}
	c.unread = c.unread[1:]
	c.waiting -= m.size
	c.changed.Broadcast()
	return m.Message, nil
}

// Command makes a command with a new id. It may be sent any number of times, on
// this connection or a later one, and takes effect once.
func (c *Client) Command(op string, args any) (protocol.Command, error) {
	encoded, err := json.Marshal(args)
	c.mu.Lock()
	defer c.mu.Unlock()
	return protocol.Command{ID: rand.Text(), Op: op, Epoch: c.Hello.Epoch, Seq: c.seq, Args: encoded}, err
}

// Do sends a command and decodes its receipt into result. A refusal is a *protocol.Error.
func (c *Client) Do(ctx context.Context, cmd protocol.Command, result any) error {
	// On the local socket nothing waits long behind a result, so pieces would only cost time.
	cmd.Pieces = c.Hello.Pieces && c.Hello.Device != ""
	line, err := json.Marshal(cmd)
	if err != nil {
		return err
	}
	if len(line) >= protocol.MaxCommand {
		return protocol.Errorf(protocol.CodeTooLarge, "the command is over %d MiB", protocol.MaxCommand>>20).
			Fix("put long text in a file and name the file instead")
	}
	call := make(chan protocol.Receipt, 1)
	c.mu.Lock()
	c.calls[cmd.ID] = call
	c.changed.Broadcast()
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.calls, cmd.ID)
	}()

	c.writeMu.Lock()
	_, err = c.conn.Write(append(line, '\n'))
	c.writeMu.Unlock()
	if err != nil {
		return c.endedBy(err)
	}
	var receipt protocol.Receipt
	select {
	case receipt = <-call:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.done:
		select {
		case receipt = <-call:
		default:
			if errors.Is(c.err, ErrUnresponsive) {
				return fmt.Errorf("%w; the command may still take effect", c.err)
			}
			return c.err
		}
	}
	if receipt.Error != nil {
		return receipt.Error
	}
	return json.Unmarshal(receipt.Result, result)
}

// Call makes a command, sends it and returns its result.
func Call[Args, Result any](ctx context.Context, c *Client, op protocol.Op[Args, Result], args Args) (Result, error) {
	var result Result
	cmd, err := c.Command(op.Name, args)
	if err == nil {
		err = c.Do(ctx, cmd, &result)
	}
	return result, err
}

// Whole returns a body's whole text, fetching it if it went by reference.
func (c *Client) Whole(ctx context.Context, body protocol.Body) (string, error) {
	if body.Ref == nil {
		return body.Text, nil
	}
	var text strings.Builder
	for offset := 0; ; {
		page, err := Call(ctx, c, protocol.ReadBody, protocol.BodyArgs{Ref: body.Ref.ID, Offset: offset})
		if err != nil {
			return "", err
		}
		text.WriteString(page.Text)
		offset = page.Next
		if offset == 0 {
			return text.String(), nil
		}
	}
}
