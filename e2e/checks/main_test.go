// Package checks tests a workspace's check, after turns and before merges, and the commands that wait for it.
package checks

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/internal/protocol"
)

func TestMain(m *testing.M) { harness.Main(m) }

// judge passes if the file answer says good. It notes each run, and waits while there is a file hold. With a failure it
// prints the file advice, whose script the agent then finds in its prompt.
const judge = `#!/bin/sh
echo $$ >"$HOME/judge.pid"; echo "$PWD" >>"$HOME/runs"
while [ -e "$HOME/hold" ]; do sleep 0.05; done
grep -qs good answer && echo all is well && exit
cat "$HOME/advice" 2>/dev/null; echo the answer is wrong; exit 2
`

// A project is a machine whose repository has a check.
type project struct{ *harness.Machine }

// unstarted has settings as its .rcd.toml, and no daemon yet.
func unstarted(t *testing.T, settings string) project {
	t.Parallel()
	p := project{harness.New(t)}
	p.WriteProgram("judge", judge)
	p.WriteFile(filepath.Join(p.Home, "runs"), "")
	p.CommitFiles(p.Repo, ".rcd.toml", settings)
	return p
}

func started(t *testing.T, settings string) project {
	p := unstarted(t, settings)
	p.Start()
	return p
}

// runs returns the folder of each run of judge so far.
func (p project) runs() []string { return strings.Fields(p.ReadFile(p.Home, "runs")) }

func (p project) awaitRuns(n int) {
	p.T.Helper()
	harness.Eventually(p.T, "the check to start", func() bool { return len(p.runs()) == n })
}

func (p project) hold() (release func()) {
	path := filepath.Join(p.Home, "hold")
	p.WriteFile(path, "")
	return func() { harness.Check(p.T, os.Remove(path)) }
}

func (p project) advise(steps ...harness.Step) {
	p.WriteFile(filepath.Join(p.Home, "advice"), harness.Script(steps...)+"\n")
}

// settle allows whatever a session asks, until it has settled.
func (p project) settle(id string) protocol.Session {
	p.T.Helper()
	for {
		s := p.AwaitSession(id, "a request, or the end of the work", func(s protocol.Session) bool {
			return s.Settled() || len(s.Approvals) > 0
		})
		if len(s.Approvals) == 0 {
			return s
		}
		verdict := protocol.DecideArgs{Approval: s.Approvals[0].ID, Verdict: protocol.Allow}
		harness.Call(p.Machine, protocol.Decide, verdict)
	}
}

// write has a new session write a file, and returns once its turn is allowed to go on.
func (p project) write(path, text string) (id string) {
	p.T.Helper()
	id = p.NewSession(harness.Fake, harness.Script(harness.Write(path, text), harness.Say("Written.")))
	p.AllowNext(id)
	return id
}

func (p project) awaitCheck(id string, state protocol.CheckState, stale bool) protocol.Session {
	p.T.Helper()
	return p.AwaitSession(id, "a check that is "+string(state), func(s protocol.Session) bool {
		return s.Check != nil && s.Check.State == state && s.Check.Stale == stale
	})
}

// retries returns the prompts that the check has sent.
func (p project) retries(id string) harness.Transcript {
	return slices.DeleteFunc(p.Transcript(id).Of(protocol.KindUser), func(item protocol.Item) bool {
		return *item.By != protocol.CheckActor
	})
}

// inBackground runs rcd, and returns what waits for its end.
func (p project) inBackground(args ...string) (await func() harness.Result) {
	ended := make(chan harness.Result, 1)
	go func() { ended <- p.Try(args...) }()
	return func() harness.Result { return harness.Receive(p.T, "rcd "+args[0]+" to end", ended) }
}

func wantExit(t *testing.T, result harness.Result, code int, said ...string) {
	t.Helper()
	if result.Code != code {
		t.Fatalf("exit code %d, want %d\n%s%s", result.Code, code, result.Stdout, result.Stderr)
	}
	harness.Contains(t, result.Stdout+result.Stderr, said...)
}
