// Package frame is what passes on the streams of exec.stream and shell.attach. A frame is its type (1 byte), the length
// of its payload (4 bytes, big-endian) and the payload.
package frame

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
)

// A Type says what a frame holds. The values are never reused.
type Type byte

// The frames from the client.
const (
	Stdin  Type = 1 // bytes, within the credit; an empty one closes the input
	Signal Type = 2 // a name in Signals
)

// The frames from the daemon. A client skips a type that it does not know.
const (
	Stdout Type = 3
	Stderr Type = 4
	Credit Type = 5 // how many more bytes of input may be sent, as 4 big-endian bytes
	Exit   Type = 6 // a protocol.ExecExit in JSON; the last frame
)

// The frames that only a terminal has. It also uses Stdin, with no credit, Stdout and Exit. A size is the columns and
// the rows, each as 2 big-endian bytes.
const (
	Resize Type = 7  // from the client: the size that it would like
	Screen Type = 8  // from the daemon: reset to this size; the Stdout that follows redraws all, with the scrollback
	Ping   Type = 9  // from the client, and sent back as it is
	Drawn  Type = 10 // from the daemon: the redrawing after a Screen is complete
)

const (
	// MaxPayload bounds one frame.
	MaxPayload = 32 << 10
	// Window is the credit for input that a client starts with. The daemon has room for all that it has credited, so
	// input that the program does not read never holds up a signal.
	Window = 256 << 10

	headerSize = 5
)

// Signals holds the signals that can be passed on. They go by name, since their numbers differ between systems.
var Signals = map[string]syscall.Signal{
	"HUP": syscall.SIGHUP, "INT": syscall.SIGINT, "QUIT": syscall.SIGQUIT, "TERM": syscall.SIGTERM,
	"USR1": syscall.SIGUSR1, "USR2": syscall.SIGUSR2,
}

// ErrMalformed marks a frame that breaks the rules.
var ErrMalformed = errors.New("a malformed frame")

// A Conn reads and writes frames. One goroutine may read while others write.
type Conn struct {
	stream io.ReadWriter
	in     []byte

	mu  sync.Mutex
	out []byte
}

// New returns the Conn of a stream.
func New(stream io.ReadWriter) *Conn { return &Conn{stream: stream, in: make([]byte, MaxPayload)} }

// Read returns the next frame. Its payload lasts until the next Read.
func (c *Conn) Read() (_ Type, payload []byte, _ error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(c.stream, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > MaxPayload {
		return 0, nil, fmt.Errorf("%w: it is over %d KiB", ErrMalformed, MaxPayload>>10)
	}
	_, err := io.ReadFull(c.stream, c.in[:size])
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // the header has promised more
	}
	return Type(header[0]), c.in[:size], err
}

// Write sends a frame of up to MaxPayload bytes.
func (c *Conn) Write(kind Type, payload []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.out = append(c.out[:0], byte(kind))
	c.out = binary.BigEndian.AppendUint32(c.out, uint32(len(payload)))
	c.out = append(c.out, payload...)
	_, err := c.stream.Write(c.out)
	return err
}

// WriteJSON sends a frame whose payload is a value.
func (c *Conn) WriteJSON(kind Type, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.Write(kind, encoded)
}
