package browser

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"rcd/extensions/chrome"
	"rcd/internal/home"
	"rcd/internal/plain"
	"rcd/internal/protocol"
	"rcd/internal/unixsock"
)

const (
	// maxFrame is the most that Chrome takes in one message, and maxPart fits that with every byte escaped.
	maxFrame = 1 << 20
	maxPart  = 128 << 10

	firstRedial   = 50 * time.Millisecond
	longestRedial = 2 * time.Second
)

// IsHost reports whether a command line is that of a browser starting a native host.
func IsHost(args []string) bool {
	return len(args) > 1 && strings.HasPrefix(args[1], "chrome-extension://")
}

// A host passes messages between a browser's pipes and the daemon's socket.
type host struct {
	socket  string
	browser io.Writer
	daemon  atomic.Pointer[net.UnixConn] // set while linked
}

// RunHost is the native host. It returns when the browser closes in.
func RunHost(args []string, in io.Reader, out io.Writer) error {
	if args[1] != chrome.Origin() {
		return fmt.Errorf("%s is not rcd's extension", args[1])
	}
	paths, err := home.Find()
	if filepath.Base(args[0]) == hostLink {
		paths.State, err = filepath.Dir(filepath.Dir(args[0])), nil
	}
	if err != nil {
		return err
	}
	h := &host{socket: paths.Socket(), browser: out}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go h.stayLinked(ctx)
	for {
		var size uint32
		if err := binary.Read(in, binary.NativeEndian, &size); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if size >= protocol.MaxCommand {
			return fmt.Errorf("the browser sent a message of %d bytes, over the limit of %d MiB", size, protocol.MaxCommand>>20)
		}
		line := make([]byte, size, size+1)
		if _, err := io.ReadFull(in, line); err != nil {
			return err
		}
		// With no daemon, the call that this answers has already failed.
		if daemon := h.daemon.Load(); daemon != nil {
			_, _ = daemon.Write(append(line, '\n'))
		}
	}
}

func (h *host) stayLinked(ctx context.Context) {
	for pause, told := firstRedial, ""; ctx.Err() == nil; pause = min(2*pause, longestRedial) {
		linked, reason := h.link(ctx)
		if linked {
			pause, told = firstRedial, ""
		}
		if reason != told {
			told = reason
			h.send(map[string]any{"link": map[string]any{"connected": false, "reason": reason}})
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// link serves one connection to the daemon, and says why it ended.
func (h *host) link(ctx context.Context) (linked bool, reason string) {
	const absent = "rcd is not running. Start it with: rcd run"
	conn, err := unixsock.Dial(h.socket)
	if err != nil {
		return false, absent
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	args, _ := json.Marshal(protocol.LinkBrowserArgs{Origin: chrome.Origin()})
	if json.NewEncoder(conn).Encode(protocol.Command{ID: hostName, Op: protocol.LinkBrowser.Name, Args: args}) != nil {
		return false, absent
	}
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, protocol.MaxMessage)
	for !linked && lines.Scan() {
		var m protocol.Message
		if json.Unmarshal(lines.Bytes(), &m) == nil && m.Receipt != nil && m.Receipt.Error != nil {
			return false, fmt.Sprintf("rcd says: %s; %s", m.Receipt.Error.Message, m.Receipt.Error.Remedy)
		}
		linked = m.Receipt != nil
	}
	if linked {
		h.daemon.Store(conn)
		defer h.daemon.Store(nil)
		h.send(map[string]any{"link": map[string]any{"connected": true}})
	}
	for lines.Scan() {
		h.forward(lines.Bytes())
	}
	return linked, absent
}

// forward sends a message whole, or in parts if Chrome would hang up on it.
func (h *host) forward(message []byte) {
	if len(message) <= maxFrame {
		h.frame(message)
		return
	}
	for rest := string(message); rest != ""; {
		part := plain.Head(rest, maxPart)
		rest = rest[len(part):]
		h.send(map[string]any{"part": part, "more": rest != ""})
	}
}

func (h *host) send(message any) {
	encoded, _ := json.Marshal(message) // plain data
	h.frame(encoded)
}

// frame ignores a browser that has gone, since the end of its other pipe ends the host.
func (h *host) frame(message []byte) {
	_, _ = h.browser.Write(append(binary.NativeEndian.AppendUint32(nil, uint32(len(message))), message...))
}
