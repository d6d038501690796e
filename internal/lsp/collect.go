package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"
)

const (
	// quietPeriod outlasts the second that a server may leave between an edited file and its dependents.
	quietPeriod = 1200 * time.Millisecond
	// pushLimit is how long a file's first push may take. It leaves room within Patience.
	pushLimit = 8 * time.Second
)

var errSilent = errors.New("it has said nothing about a changed file")

// collect brings the inbox up to date for the files.
func (c *client) collect(ctx context.Context, paths []string) error {
	for batch := range slices.Chunk(paths, batchSize) {
		opened, err := c.openAll(batch)
		if err == nil && c.dialect == detect && !c.asks() {
			err = c.listen(ctx)
		}
		if err == nil && c.dialect == goplsCommand {
			err = c.runGoplsCommand(ctx, opened)
		}
		for _, path := range opened {
			if err == nil && c.asks() {
				err = c.ask(ctx, path)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// runGoplsCommand needs one file of each module that is to be checked, or else any file.
func (c *client) runGoplsCommand(ctx context.Context, paths []string) error {
	var uris []string
	for _, path := range paths {
		uris = append(uris, toURI(c.folder.absolute(path)))
	}
	for path := range c.folder.files {
		if uris == nil && c.handles(path) {
			uris = []string{toURI(c.folder.absolute(path))}
		}
	}
	return c.call(ctx, "workspace/executeCommand", object{"command": "gopls.diagnose_files", "arguments": []object{{"Files": uris}}}, nil)
}

func (c *client) ask(ctx context.Context, path string) (err error) {
	var report struct{ Items []finding }
	if c.dialect == tsserverRequest {
		report.Items, err = c.askTSServer(ctx, path)
	} else {
		err = c.call(ctx, "textDocument/diagnostic", object{"textDocument": c.identify(path)}, &report)
	}
	if err == nil {
		c.heard.push(path, 0, report.Items)
	}
	return err
}

func (c *client) askTSServer(ctx context.Context, path string) (findings []finding, _ error) {
	for _, command := range []string{"syntacticDiagnosticsSync", "semanticDiagnosticsSync"} {
		var reply struct {
			Success bool
			Body    []struct {
				Start          struct{ Line, Offset int }
				Text, Category string
				Code           json.RawMessage
			}
		}
		arguments := []any{command, object{"file": toURI(c.folder.absolute(path))}}
		if err := c.call(ctx, "workspace/executeCommand", object{"command": "typescript.tsserverRequest", "arguments": arguments}, &reply); err != nil {
			return nil, err
		}
		if !reply.Success {
			return nil, refusedError{command, "tsserver gave no answer"}
		}
		for _, d := range reply.Body {
			severity := map[string]int{"error": severityError, "warning": severityWarning, "suggestion": severityHint, "message": severityHint}[d.Category]
			findings = append(findings, finding{span{position{d.Start.Line - 1, d.Start.Offset - 1}}, severity, d.Code, "ts", d.Text})
		}
	}
	return findings, nil
}

// listen waits until a server has spoken of each changed file and then fallen
// quiet. Silence alone proves nothing: a server that hangs is silent too.
func (c *client) listen(ctx context.Context) error {
	for !c.asks() {
		since, working, awaited := c.heard.silence()
		if c.sent.After(since) {
			since = c.sent
		}
		limit := quietPeriod
		if awaited {
			limit = pushLimit
		}
		var over <-chan time.Time
		if !working {
			over = time.After(time.Until(since.Add(limit)))
		}
		select {
		case <-c.heard.stirred:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-over:
			if latest, _, _ := c.heard.silence(); latest.After(since) {
				continue
			}
			// The protocol has a server refuse an unknown request of this form, which shows that it lives.
			if err := c.call(ctx, "$/alive", object{}, nil); err != nil && !errors.As(err, new(refusedError)) {
				return err
			}
			if awaited {
				return errSilent
			}
			return nil
		}
	}
	return nil
}
