package lsp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"rcd/internal/base/counter"
	"rcd/internal/base/plain"
)

const (
	// The errors by which a server asks to be asked again.
	codeContentModified = -32801
	codeServerCancelled = -32802
	retries             = 5
	retryPause          = 100 * time.Millisecond
)

// A client speaks LSP to one process about one directory.
type client struct {
	definition
	folder    folder
	workspace string
	counters  *counter.Set
	conn      *jsonrpc2.Conn
	// broken ends when the client does, and its cause says why.
	broken  context.Context
	abandon context.CancelCauseFunc
	replies chan struct{}
	heard   *inbox
	// skipsSaves and savesText say whether the server wants didSave, and the text with it. The handshake sets them.
	skipsSaves, savesText bool

	// turn is held for all use of the fields below, so each exchange sees one state of the files.
	turn     chan struct{}
	sources  *sources
	imports  importIndex
	open     map[string]*document
	version  int
	sessions map[string]*baseline
	backlog
}

func newClient(d definition, dir, workspace string, p *process, counters *counter.Set) *client {
	c := &client{
		definition: d,
		folder:     folder(dir),
		workspace:  workspace,
		counters:   counters,
		replies:    make(chan struct{}, maxReplies),
		heard:      newInbox(counters, d.reportsLoading),
		turn:       make(chan struct{}, 1),
		sources:    &sources{folder: folder(dir), wanted: d.watches, counters: counters},
		open:       map[string]*document{},
		sessions:   map[string]*baseline{},
		backlog:    backlog{stale: set{}, unchecked: set{}, spreading: set{}, unread: map[string]string{}},
	}
	c.broken, c.abandon = context.WithCancelCause(context.Background())
	frames := &stream{in: bufio.NewReader(p.stdout), out: p.stdin, skipped: c.heard.skipped, failed: c.abandon}
	c.conn = jsonrpc2.NewConn(context.Background(), frames, c, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	return c
}

func (c *client) call(ctx context.Context, method string, params, result any) error {
	for attempt := 1; ; attempt++ {
		err := c.conn.Call(ctx, method, params, result)
		refusal, refused := errors.AsType[*jsonrpc2.Error](err)
		switch {
		case !refused:
			return err
		case attempt == retries || !invitesRetry(refusal):
			return refusedError{method, plain.Short(refusal.Message, maxMessageText)}
		}
		time.Sleep(retryPause)
	}
}

func invitesRetry(refusal *jsonrpc2.Error) bool {
	wish := struct{ RetriggerRequest bool }{true}
	if refusal.Data != nil {
		_ = json.Unmarshal(*refusal.Data, &wish)
	}
	return refusal.Code == codeContentModified || refusal.Code == codeServerCancelled && wish.RetriggerRequest
}

// A refusedError is an error that the server itself returned, which shows that it is alive.
type refusedError struct{ method, message string }

func (e refusedError) Error() string { return fmt.Sprintf("it refused %s: %s", e.method, e.message) }

func (c *client) notify(method string, params any) error {
	return c.conn.Notify(context.Background(), method, params)
}

// asks reports whether diagnostics come as answers, and not as pushes.
func (c *client) asks() bool {
	return c.dialect == pull || c.dialect == tsserverRequest || c.dialect == detect && len(c.heard.identifiers()) > 0
}
