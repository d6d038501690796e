package lsp

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"
)

// batchSize is how many files are opened at once, and about how many clean ones stay open.
const batchSize = 50

// A document is a file whose text the server takes from rcd.
type document struct {
	text string
	// pretend marks a text that is not the one on disk.
	pretend bool
}

// A backlog is the work that changes to the files have left.
type backlog struct {
	// stale holds the files to read again, and unchecked those whose effect is not known yet.
	stale, unchecked set
	// spreading holds the files that have really changed since distant was last added to. A pretended text is no such
	// change, or learning a baseline would start the queue anew.
	spreading set
	// distant is the queue of files that a change may have broken through others, and that have not been asked about.
	distant []string
	// unread says why a changed file cannot be given to the server.
	unread map[string]string
	// sent is when the server last heard of a change.
	sent time.Time
}

// scan returns the files that have changed on disk since the last.
func (c *client) scan() (map[string]int, error) {
	changes, err := c.sources.scan()
	c.imports.outdate(changes)
	return changes, err
}

// sync tells the server of every change on disk. It rereads the named files even if they look unchanged.
func (c *client) sync(ctx context.Context, named []string) error {
	if err := c.vet(string(c.folder), c.workspace); err != nil {
		c.abandon(err)
		return err
	}
	changes, err := c.scan()
	if err != nil {
		return err
	}
	var events []object
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		c.stale[path], c.unchecked[path], c.spreading[path] = true, true, true
		events = append(events, object{"uri": c.folder.uri(path), "type": changes[path]})
	}
	for _, path := range named {
		c.stale[path] = true
	}
	for path := range c.unread {
		c.unchecked[path] = true
	}
	for path := range c.open {
		if !c.sources.has(path) { // in a folder that the scan leaves out
			c.stale[path] = true
		}
	}
	if c.dialect == freshOpen && slices.ContainsFunc(slices.Collect(maps.Keys(c.stale)), c.outdated) {
		if err := c.closeAll(); err != nil {
			return err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(c.stale)) {
		if c.open[path] != nil {
			if _, err := c.load(path); err != nil {
				return err
			}
		}
		delete(c.stale, path)
	}
	if events != nil {
		c.sent = time.Now()
		if err := c.notify("workspace/didChangeWatchedFiles", object{"changes": events}); err != nil {
			return err
		}
	}
	return c.awaitLoaded(ctx, changes)
}

// outdated reports whether the server may have another text of a file than the disk has.
func (c *client) outdated(path string) bool {
	text, _ := c.folder.read(path)
	return c.open[path] == nil || c.open[path].text != text
}

func (c *client) closeAll() (err error) {
	for path := range c.open {
		err = errors.Join(err, c.close(path))
	}
	return err
}

// load opens or updates a file from disk. One that is gone or unreadable is closed.
func (c *client) load(path string) (opened bool, _ error) {
	delete(c.unread, path)
	text, err := c.folder.read(path)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			c.counters.Inc(countUnread)
			c.unread[path] = err.Error()
		}
		err = c.close(path)
		c.heard.push(path, 0, nil)
		return false, err
	}
	before := c.open[path]
	if err := c.put(path, document{text: text}); err != nil || before != nil && before.text == text {
		return true, err
	}
	if before != nil {
		c.unchecked[path] = true
	}
	if before != nil && !before.pretend {
		c.spreading[path] = true
	}
	if !c.unchecked[path] || c.skipsSaves {
		return true, nil
	}
	saved := object{"textDocument": c.identify(path)}
	if c.savesText {
		saved["text"] = text
	}
	return true, c.notify("textDocument/didSave", saved)
}

func (c *client) identify(path string) object { return object{"uri": c.folder.uri(path)} }

func (c *client) put(path string, next document) error {
	before := c.open[path]
	c.open[path] = &next
	if before != nil && before.text == next.text {
		return nil
	}
	c.version++
	c.sent = time.Now()
	c.heard.expect(path, c.version)
	subject := c.identify(path)
	subject["version"] = c.version
	if before != nil {
		return c.notify("textDocument/didChange", object{
			"textDocument": subject, "contentChanges": []object{{"text": next.text}},
		})
	}
	subject["languageId"], subject["text"] = c.languageOf(path), next.text
	return c.notify("textDocument/didOpen", object{"textDocument": subject})
}

func (c *client) close(path string) error {
	if c.open[path] == nil {
		return nil
	}
	delete(c.open, path)
	c.heard.expect(path, 0)
	return c.notify("textDocument/didClose", object{"textDocument": c.identify(path)})
}

// openAll opens the files that can be, and returns them. It closes others to make room.
func (c *client) openAll(paths []string) (opened []string, err error) {
	if len(c.open) > batchSize {
		findings := c.heard.snapshot()
		for _, path := range slices.Sorted(maps.Keys(c.open)) {
			// A server that only pushes clears the diagnostics of a closed file, so such a file stays open while it has
			// any.
			mayClose := c.asks() || c.dialect == freshOpen || findings[path] == nil
			if mayClose && !c.open[path].pretend && !slices.Contains(paths, path) {
				err = errors.Join(err, c.close(path))
			}
		}
	}
	for _, path := range paths {
		isOpen := c.open[path] != nil
		if !isOpen && err == nil {
			isOpen, err = c.load(path)
		}
		if isOpen {
			opened = append(opened, path)
		}
	}
	return opened, err
}

// lines returns a file as the server sees it, or nothing.
func (c *client) lines(path string) []string {
	if open := c.open[path]; open != nil {
		return splitLines(open.text)
	}
	text, _ := c.folder.read(path)
	return splitLines(text)
}
