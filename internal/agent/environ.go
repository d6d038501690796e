package agent

import (
	"slices"
	"strconv"
	"strings"
)

// Environ adds a run's MCP server to its environment, and keeps the way there clear of any proxy. editedPath
// is where that server takes the reports of edits.
func (launch Launch) Environ(env []string, editedPath string) []string {
	mcp := launch.Tools
	if mcp == nil {
		return env
	}
	proxied, exempt := false, []string{}
	for _, entry := range env {
		switch name, value, _ := strings.Cut(entry, "="); {
		case value == "":
		case strings.EqualFold(name, "no_proxy"):
			exempt = append(exempt, value)
		case strings.HasSuffix(strings.ToLower(name), "_proxy"):
			proxied = true
		}
	}
	if proxied && !slices.Contains(exempt, "*") {
		hosts := strings.Join(append(slices.Compact(exempt), "127.0.0.1"), ",")
		env = append(env, "NO_PROXY="+hosts, "no_proxy="+hosts)
	}
	if launch.ReportEdits {
		env = append(env, EditedVariable+"="+mcp.URL[:strings.LastIndex(mcp.URL, "/")]+editedPath)
	}
	return append(env,
		DeadlineVariable+"="+strconv.FormatInt(mcp.Deadline.Milliseconds(), 10),
		URLVariable+"="+mcp.URL,
		TokenVariable+"="+mcp.Token,
		ReadOnlyVariable+"="+strings.Join(mcp.ReadOnly, " "),
	)
}
