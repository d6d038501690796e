package agent

import (
	"encoding/json"
	"fmt"

	"rcd/internal/base/pattern"
	"rcd/internal/protocol"
)

// A Sandbox is what an agent's own command sandbox must keep from commands. Its paths are absolute, exist, and have no
// symlinks in them.
type Sandbox struct {
	// Folders are rcd's own. Needed holds the folders inside them that the session works with.
	Folders, Needed []string
	// Sealed are the Folders that the session's own folder is not in, so that nothing in them need be writable.
	Sealed []string
	// Parts is for a sandbox that cannot open a folder inside one that it hides. It holds the sockets and folders that
	// lie directly in Folders, but for those that lead to one in Needed.
	Parts []string
	// Secrets are the files of Launch.Secrets, which a link or a setting may have put outside Folders.
	Secrets []string
}

// A SandboxChecker is a Driver whose agent's sandbox needs other programs.
type SandboxChecker interface {
	// CheckSandbox fails, with a remedy, if one of them is missing.
	CheckSandbox() error
}

// NoSandbox ends a sandboxed run whose agent has not shown that its sandbox works.
func NoSandbox(program, cause string) Step {
	const format = "%s's sandbox is not working, so it was stopped before its first command (%s). " +
		"Mend that or update %[1]s, or start a session that is not sandboxed."
	return Report(Failed{Message: fmt.Sprintf(format, program, cause)})
}

// plainHost matches a name or an address that Markdown shows as it is, between backquotes.
var plainHost = pattern.Lazy(`^[A-Za-z0-9._:\[\]-]{1,255}$`)

// HostRequest is the request of an agent's own sandbox to connect to a host. It reports false if that is no host.
func HostRequest(id, host string) (Request, bool) {
	const format = "A command in the sandbox wants to connect to `%s`.\n\n" +
		"If you allow it, every command can send to that host and fetch from it, until the agent stops."
	return Request{
		ID: id, Tool: protocol.NetworkTool, Summary: "Connect to " + host,
		Input:    json.RawMessage(JSON(map[string]string{"host": host}, "")),
		Detail:   protocol.Detail{Kind: protocol.DetailMarkdown, Body: protocol.Body{Text: fmt.Sprintf(format, host)}},
		Verdicts: []protocol.Verdict{protocol.Allow, protocol.Deny},
	}, plainHost().MatchString(host)
}
