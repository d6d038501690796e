package ide

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strconv"
	"time"

	"github.com/coder/websocket"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxMessage holds a file of MaxFile bytes, however it is escaped.
const maxMessage = 8 << 20

var errToken = errors.New("it refused the token of its own lock file")

// The SDK drops the notifications that MCP does not define, and cannot send any.
// So a Window is its own transport: it keeps the connection, and reads them first.

// Connect implements mcp.Transport.
func (w *Window) Connect(ctx context.Context) (conn mcp.Connection, err error) {
	switch w.transport {
	case overHTTP:
		// Its notifications come on a stream of their own, which listen opens.
		transport := mcp.StreamableClientTransport{
			Endpoint: w.url("/mcp"), HTTPClient: w.http, MaxRetries: -1, DisableStandaloneSSE: true, MaxEventSize: maxMessage,
		}
		w.conn, err = transport.Connect(ctx)
		return w.conn, err
	case overSSE:
		conn, err = (&mcp.SSEClientTransport{Endpoint: w.url("/sse"), HTTPClient: w.http, MaxEventSize: maxMessage}).Connect(ctx)
	case overStdio:
		program := exec.CommandContext(ctx, w.command[0], w.command[1:]...)
		program.Env = w.m.Env()
		conn, err = (&mcp.CommandTransport{Command: program, TerminateDuration: time.Second}).Connect(ctx)
	default:
		conn, err = w.dialWebSocket(ctx)
	}
	w.conn = diverted{conn, w}
	return w.conn, err
}

// url names loopback wherever the server is, since that is the only Host that it allows.
func (w *Window) url(path string) string {
	return "http://" + net.JoinHostPort(loopback, strconv.Itoa(w.port)) + path
}

// newHTTPClient reaches the probed address and no other, through no proxy, until the window ends.
func (w *Window) newHTTPClient() *http.Client {
	return &http.Client{Transport: authorized{w, &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			conn, err := (&net.Dialer{Timeout: probeLimit}).DialContext(w.life, "tcp", w.address)
			if err != nil {
				return nil, err
			}
			return boundConn{conn, context.AfterFunc(w.life, func() { _ = conn.Close() })}, nil
		},
	}}}
}

type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

type authorized struct {
	w    *Window
	next http.RoundTripper
}

func (a authorized) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); a.w.token != "" && a.w.extension == claude {
		r.Header.Set("X-Claude-Code-Ide-Authorization", a.w.token)
	} else if a.w.token != "" {
		r.Header.Set("Authorization", "Bearer "+a.w.token)
	}
	response, err := a.next.RoundTrip(r)
	// Neovim answers a wrong token with 400.
	if err == nil && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusBadRequest && a.w.transport == overWebSocket) {
		a.w.end(errToken)
	}
	return response, err
}

type diverted struct {
	mcp.Connection
	w *Window
}

func (d diverted) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		message, err := d.Connection.Read(ctx)
		request, _ := message.(*jsonrpc.Request)
		if err != nil || request == nil || request.IsCall() {
			return message, err
		}
		d.w.notified(request.Method, request.Params)
	}
}

type socket struct {
	conn *websocket.Conn
	w    *Window
}

func (w *Window) dialWebSocket(ctx context.Context) (mcp.Connection, error) {
	conn, _, err := websocket.Dial(ctx, w.url("/"), &websocket.DialOptions{HTTPClient: w.http, Subprotocols: []string{"mcp"}})
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(maxMessage)
	return socket{conn, w}, nil
}

func (s socket) Read(ctx context.Context) (jsonrpc.Message, error) {
	_, data, err := s.conn.Read(ctx)
	if websocket.CloseStatus(err) == websocket.StatusPolicyViolation { // VS Code's answer to a wrong token
		s.w.end(errToken)
	}
	if err != nil {
		return nil, err
	}
	return jsonrpc.DecodeMessage(data)
}

// Write sends one frame, since Neovim refuses fragments. Cancelling a write would close the socket.
func (s socket) Write(_ context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.w.life, callLimit)
	defer cancel()
	return s.conn.Write(ctx, websocket.MessageText, data)
}

func (s socket) Close() error    { return s.conn.CloseNow() }
func (socket) SessionID() string { return "" }

// listen opens the stream on which a Streamable HTTP server sends context and verdicts.
func (w *Window) listen() error {
	request, err := http.NewRequestWithContext(w.life, http.MethodGet, w.url("/mcp"), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "text/event-stream")
	request.Header.Set("Mcp-Session-Id", w.session.ID())
	request.Header.Set("Mcp-Protocol-Version", w.session.InitializeResult().ProtocolVersion)
	response, err := w.http.Do(request)
	if err != nil {
		return err
	}
	w.readers.Go(func() {
		defer response.Body.Close()
		if response.StatusCode == http.StatusOK {
			w.readEvents(response.Body)
			w.end(errLost)
		}
	})
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it opens no stream of notifications (status %d)", response.StatusCode)
	}
	return nil
}

func (w *Window) readEvents(stream io.Reader) {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxMessage)
	var event []byte
	for lines.Scan() && len(event) <= maxMessage {
		if data, found := bytes.CutPrefix(lines.Bytes(), []byte("data:")); found {
			event = append(event, data...)
		} else if len(lines.Bytes()) == 0 && len(bytes.TrimSpace(event)) > 0 {
			message, _ := jsonrpc.DecodeMessage(event)
			if request, ok := message.(*jsonrpc.Request); ok {
				w.notified(request.Method, request.Params)
			} else {
				w.count(countUnhandled)
			}
			event = nil
		}
	}
}
