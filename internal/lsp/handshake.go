package lsp

import (
	"context"
	"os"
	"path/filepath"
)

func (c *client) workspaceFolders() []object {
	return []object{{"uri": c.folder.uri("."), "name": filepath.Base(string(c.folder))}}
}

func (c *client) capabilities() object {
	// Without this list a server may use only the first 18 kinds.
	var kinds []int
	for i := range symbolKinds {
		kinds = append(kinds, i+1)
	}
	symbols := object{"symbolKind": object{"valueSet": kinds}}
	document := object{
		// Without relatedInformation clangd adds its notes to the message, with lines that move.
		"synchronization":    object{"didSave": true},
		"publishDiagnostics": object{"versionSupport": true, "relatedInformation": c.dialect == freshOpen},
		"hover":              object{"contentFormat": []string{"plaintext", "markdown"}},
		"definition":         object{},
		"references":         object{},
		"documentSymbol":     merged(symbols, object{"hierarchicalDocumentSymbolSupport": true}),
		"callHierarchy":      object{},
	}
	if c.dialect == pull || c.dialect == detect {
		document["diagnostic"] = object{"dynamicRegistration": true}
	}
	return object{
		"textDocument": document, "window": object{"workDoneProgress": true},
		"experimental": object{"serverStatusNotification": c.reportsLoading},
		"workspace": object{
			"configuration": true, "workspaceFolders": true, "symbol": symbols,
			"didChangeWatchedFiles": object{"dynamicRegistration": true},
		},
	}
}

func (c *client) initialize(ctx context.Context) error {
	// Scan before the server reads the files, so that no change can fall between the two.
	if _, err := c.sources.scan(); err != nil {
		return err
	}
	var result struct {
		Capabilities struct{ DiagnosticProvider, TextDocumentSync any }
	}
	var parent any = os.Getpid()
	if c.folder.confined() { // a server ends when it cannot see its parent
		parent = nil
	}
	err := c.call(ctx, "initialize", object{
		"processId": parent, "clientInfo": object{"name": "rcd"}, "initializationOptions": merged(nil, c.options),
		"rootUri": c.folder.uri("."), "workspaceFolders": c.workspaceFolders(), "capabilities": c.capabilities(),
	}, &result)
	if err != nil {
		return err
	}
	if offer := result.Capabilities.DiagnosticProvider; offer != nil && offer != false {
		c.heard.offerPull("", offer, true)
	}
	// A server that gives a number in place of the options wants didSave too.
	if options, spelt := result.Capabilities.TextDocumentSync.(object); spelt {
		save, _ := options["save"].(object)
		c.skipsSaves, c.savesText = save == nil && options["save"] != true, save["includeText"] == true
	}
	if err := c.notify("initialized", object{}); err != nil || c.install != "" || len(c.settings) == 0 {
		return err
	}
	// The presets' servers ask for their settings. One that the user added may not, so send them.
	return c.notify("workspace/didChangeConfiguration", object{"settings": c.settings})
}

// shutdown asks a running server to exit, and does not wait long for its answer.
func (c *client) shutdown() {
	ctx, cancel := context.WithTimeout(context.Background(), exitPatience)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = c.conn.Close() })() // frees a write that is stuck
	if c.conn.Call(ctx, "shutdown", nil, nil) == nil {
		_ = c.conn.Notify(ctx, "exit", nil)
	}
}
