// Package forge tests remotes and pull requests, with the real gh and git against a server of the test's own.
package forge

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/hub"
	"rcd/e2e/harness/workbench"
	"rcd/internal/protocol"
)

func TestMain(m *testing.M) { harness.Main(m) }

// branch is that of a bench's session.
const branch = "rcd/work"

// A bench is a session with one commit, in a repository whose origin is on a hub.
type bench struct {
	workbench.Bench
	hub *hub.Hub
}

func newBench(t *testing.T, prepare ...func(*harness.Machine)) bench {
	t.Parallel()
	m := harness.New(t)
	for _, step := range prepare {
		step(m)
	}
	h := hub.New(m)
	m.Start()
	b := bench{workbench.Open(m), h}
	b.CommitFiles(b.WorkDir, "app.txt", "one\n")
	return b
}

// status has the daemon ask the forge now, as its timer would.
func (b bench) status() protocol.PullRequest {
	b.T.Helper()
	return harness.RunJSON[protocol.PullRequest](b.Machine, "pr", b.ID, "--status", "--json")
}

func (b bench) awaitNews(part string) protocol.PullRequest {
	b.T.Helper()
	return *b.AwaitSession(b.ID, "news with "+part, func(s protocol.Session) bool {
		return s.PullRequest != nil && s.PullRequest.News != nil && strings.Contains(s.PullRequest.News.Text, part)
	}).PullRequest
}

// prompt returns the text of the nth, once its turn has ended.
func prompt(m *harness.Machine, id string, n int) string {
	m.T.Helper()
	return m.AwaitTurns(id, n).Of(protocol.KindUser)[n-1].Text
}

// failWith fails the branch's check with a log that has the agent run command.
func (b bench) failWith(command string) {
	b.hub.Run(branch, "test", "failure", harness.Script(harness.Bash(command)), "##[error]Exit code 1")
}

func (b bench) allow() {
	b.T.Helper()
	b.Run("approve", b.AwaitApproval(b.ID).ID)
}
