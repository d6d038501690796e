// Package fakelsp is a language server for faults and volume. It answers at
// once, and finds an error on each line that holds BAD and a warning on each that holds MEH.
package fakelsp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/sourcegraph/jsonrpc2"
)

type object = map[string]any

// A Server's zero value offers pull diagnostics, and behaves.
type Server struct {
	// Push makes it push diagnostics, where it would wait to be asked.
	Push bool
	// Before sees each message first. Its error is the answer, or for a notification drops it.
	Before func(conn *jsonrpc2.Conn, method string, params json.RawMessage) error

	texts map[string]string
}

// Serve returns when the stream ends or the server is told to exit.
func (s *Server) Serve(stream io.ReadWriteCloser) {
	s.texts = map[string]string{}
	handler := jsonrpc2.HandlerWithError(s.handle).SuppressErrClosed()
	conn := jsonrpc2.NewConn(context.Background(), jsonrpc2.NewBufferedStream(stream, jsonrpc2.VSCodeObjectCodec{}), handler,
		jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	<-conn.DisconnectNotify()
}

func (s *Server) handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) (any, error) {
	raw := json.RawMessage("{}")
	if request.Params != nil {
		raw = *request.Params
	}
	if s.Before != nil {
		if err := s.Before(conn, request.Method, raw); err != nil {
			return nil, err
		}
	}
	var params struct {
		TextDocument struct {
			URI, Text string
			Version   int
		}
		ContentChanges []struct{ Text string }
	}
	_ = json.Unmarshal(raw, &params)
	switch file := params.TextDocument; request.Method {
	case "initialize":
		return object{"capabilities": object{"diagnosticProvider": !s.Push}}, nil
	case "textDocument/didOpen", "textDocument/didChange":
		if s.texts[file.URI] = file.Text; len(params.ContentChanges) > 0 {
			s.texts[file.URI] = params.ContentChanges[0].Text
		}
		if s.Push {
			return nil, Publish(conn, file.URI, file.Version, s.texts[file.URI])
		}
	case "textDocument/diagnostic":
		return object{"kind": "full", "items": find(s.texts[file.URI])}, nil
	case "exit":
		return nil, conn.Close()
	}
	return nil, ctx.Err()
}

// Publish pushes the diagnostics of a text.
func Publish(conn *jsonrpc2.Conn, uri string, version int, text string) error {
	return conn.Notify(context.Background(), "textDocument/publishDiagnostics", object{"uri": uri, "version": version, "diagnostics": find(text)})
}

func find(text string) []object {
	found := []object{}
	for i, line := range strings.Split(text, "\n") {
		for severity, word := range []string{"BAD", "MEH"} {
			if strings.Contains(line, word) {
				at := object{"line": i, "character": 0}
				found = append(found, object{"range": object{"start": at, "end": at}, "severity": severity + 1, "source": "fake", "code": 7, "message": line})
			}
		}
	}
	return found
}

// Main is the server as a program. Its one argument, if any, is a fault: noisy, crash or hang.
func Main(args []string) int {
	fault := strings.Join(args, " ")
	switch fault {
	case "crash":
		fmt.Fprintln(os.Stderr, "no licence for that")
		return 3
	case "hang":
		time.Sleep(time.Hour)
	}
	server := Server{Before: func(conn *jsonrpc2.Conn, _ string, _ json.RawMessage) error {
		if fault != "noisy" {
			return nil
		}
		_, err := fmt.Print("Loading…\nContent-Length: 5\r\n\r\n{oopsand no line end")
		return errors.Join(err, conn.Notify(context.Background(), "textDocument/publishDiagnostics", object{"diagnostics": 1}))
	}}
	server.Serve(struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.Stdout})
	return 0
}
