package lsp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"rcd/internal/counter"
	"rcd/internal/plain"
)

const (
	// maxReplies bounds the answers on their way to a server that is not reading.
	maxReplies = 64
	// The errors by which a server asks to be asked again.
	codeContentModified = -32801
	codeServerCancelled = -32802
	retries             = 5
	retryPause          = 100 * time.Millisecond
)

// A client speaks LSP to one process about one directory.
type client struct {
	definition
	counters *counter.Set
	conn     *jsonrpc2.Conn
	// broken says why the client has ended.
	broken  context.Context
	abandon context.CancelCauseFunc
	replies chan struct{}
	heard   *inbox

	// turn is held for all use of the fields below, so each exchange sees one state of the files.
	turn     chan struct{}
	folder   *folder
	open     map[string]*document
	version  int
	sessions map[string]*baseline
	backlog
}

func newClient(d definition, dir string, p *process, counters *counter.Set) *client {
	c := &client{
		definition: d, counters: counters, replies: make(chan struct{}, maxReplies), heard: newInbox(counters),
		turn: make(chan struct{}, 1), folder: &folder{dir: dir}, open: map[string]*document{}, sessions: map[string]*baseline{},
		backlog: backlog{stale: set{}, unchecked: set{}, unread: map[string]string{}},
	}
	c.broken, c.abandon = context.WithCancelCause(context.Background())
	frames := &stream{in: bufio.NewReader(p.stdout), out: p.stdin, skipped: c.heard.skipped, failed: c.abandon}
	c.conn = jsonrpc2.NewConn(context.Background(), frames, c, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	return c
}

func (c *client) workspaceFolders() []object {
	return []object{{"uri": toURI(c.folder.dir), "name": filepath.Base(c.folder.dir)}}
}

func (c *client) initialize(ctx context.Context) error {
	// The first look comes before the server's, so that no change falls between them.
	if _, err := c.folder.scan(c.watches); err != nil {
		return err
	}
	document := object{
		"synchronization": object{"didSave": true}, "publishDiagnostics": object{"versionSupport": true},
		"hover": object{"contentFormat": []string{"plaintext", "markdown"}}, "definition": object{}, "references": object{},
		"documentSymbol": object{"hierarchicalDocumentSymbolSupport": true}, "callHierarchy": object{},
	}
	if c.dialect == pull || c.dialect == detect {
		document["diagnostic"] = object{"dynamicRegistration": true}
	}
	var result struct {
		Capabilities struct{ DiagnosticProvider any }
	}
	err := c.call(ctx, "initialize", object{
		"processId": os.Getpid(), "clientInfo": object{"name": "rcd"}, "initializationOptions": merged(nil, c.options),
		"rootUri": toURI(c.folder.dir), "workspaceFolders": c.workspaceFolders(),
		"capabilities": object{"textDocument": document, "window": object{"workDoneProgress": true}, "workspace": object{
			"configuration": true, "workspaceFolders": true, "symbol": object{}, "didChangeWatchedFiles": object{"dynamicRegistration": true},
		}},
	}, &result)
	if err != nil {
		return err
	}
	if offer := result.Capabilities.DiagnosticProvider; offer != nil && offer != false {
		c.heard.offerPull("", true)
	}
	return c.notify("initialized", object{})
}

// shutdown asks the server to leave, and does not wait long for its consent.
func (c *client) shutdown() {
	ctx, cancel := context.WithTimeout(context.Background(), exitPatience)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = c.conn.Close() })() // frees a write that is stuck
	if c.conn.Call(ctx, "shutdown", nil, nil) == nil {
		_ = c.conn.Notify(ctx, "exit", nil)
	}
}

func (c *client) call(ctx context.Context, method string, params, result any) error {
	for attempt := 1; ; attempt++ {
		err := c.conn.Call(ctx, method, params, result)
		refusal, refused := errors.AsType[*jsonrpc2.Error](err)
		switch {
		case !refused:
			return err
		case attempt == retries || refusal.Code != codeContentModified && refusal.Code != codeServerCancelled:
			return refusedError{method, plain.Short(refusal.Message, maxMessageText)}
		}
		time.Sleep(retryPause)
	}
}

// A refusedError is a server's own answer, and so a sign of life.
type refusedError struct{ method, message string }

func (e refusedError) Error() string { return fmt.Sprintf("it refused %s: %s", e.method, e.message) }

func (c *client) notify(method string, params any) error {
	return c.conn.Notify(context.Background(), method, params)
}

// Handle runs on the reading goroutine, which must never wait to write: the server may be waiting to write too.
func (c *client) Handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) {
	params := json.RawMessage("null")
	if request.Params != nil {
		params = *request.Params
	}
	result, err := c.serve(request.Method, params)
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		c.heard.skipped("a malformed " + plain.Short(request.Method, maxMessageText))
	}
	if request.Notif {
		return
	}
	select {
	case c.replies <- struct{}{}:
	default:
		c.abandon(errors.New("it asks without reading the answers"))
		return
	}
	go func() {
		defer func() { <-c.replies }()
		if err != nil {
			_ = conn.ReplyWithError(ctx, request.ID, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: err.Error()})
		} else {
			_ = conn.Reply(ctx, request.ID, result)
		}
	}()
}

func (c *client) serve(method string, params json.RawMessage) (any, error) {
	switch method {
	case "textDocument/publishDiagnostics":
		return nil, c.published(params)
	case "$/progress":
		return nil, c.heard.progress(params)
	case "workspace/configuration":
		var asked struct{ Items []struct{ Section string } }
		err := json.Unmarshal(params, &asked)
		answers := make([]any, len(asked.Items))
		for i, item := range asked.Items {
			answers[i] = section(c.settings, item.Section)
		}
		return answers, err
	case "client/registerCapability", "client/unregisterCapability":
		type registration struct{ ID, Method string }
		var change struct {
			Added   []registration `json:"registrations"`
			Removed []registration `json:"unregisterations"` // the protocol's own spelling
		}
		err := json.Unmarshal(params, &change)
		for _, r := range slices.Concat(change.Added, change.Removed) {
			if r.Method == "textDocument/diagnostic" {
				c.heard.offerPull(r.ID, len(change.Added) > 0)
			}
		}
		return nil, err
	case "workspace/workspaceFolders":
		return c.workspaceFolders(), nil
	case "workspace/applyEdit":
		return object{"applied": false}, nil
	case "window/workDoneProgress/create", "window/showMessageRequest", "workspace/diagnostic/refresh":
		return nil, nil
	}
	return nil, errors.ErrUnsupported
}

// section returns the part of settings at a dotted path, or nil.
func section(settings object, path string) any {
	var value any = settings
	for key := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		table, _ := value.(object)
		value = table[key]
	}
	return value
}

func (c *client) published(params json.RawMessage) error {
	var push struct {
		URI         string
		Version     int
		Diagnostics []finding
	}
	if err := json.Unmarshal(params, &push); err != nil {
		return err
	}
	// A file that is asked about takes only answers, which cannot be late.
	if path, inside := c.folder.relative(fromURI(push.URI)); inside && (!c.asks() || !c.handles(path)) {
		c.heard.push(path, push.Version, push.Diagnostics)
	}
	return nil
}

// asks reports whether diagnostics come as answers, and not as pushes.
func (c *client) asks() bool {
	return c.dialect == pull || c.dialect == tsserverRequest || c.dialect == detect && c.heard.offersPull()
}
