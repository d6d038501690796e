// Package prepare tests sessions that are got ready while their prompt is typed.
package prepare

import (
	"database/sql"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite" // the tests look into the journal

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/client"
	"rcd/internal/protocol"
)

func TestMain(m *testing.M) { harness.MainAsUser(m) }

const startEarly = "start_early = true"

// A typist is a person on New session, with a connection of their own.
type typist struct {
	m    *harness.Machine
	conn *client.Client
	args protocol.NewSessionArgs
}

func newTypist(m *harness.Machine, agent string) *typist {
	return &typist{m, m.Dial(), protocol.NewSessionArgs{Dir: m.Repo, Agent: agent}}
}

func (p *typist) types(prompt string) {
	p.m.T.Helper()
	p.args.Prompt = prompt
	_, err := client.Call(p.m.T.Context(), p.conn, protocol.Prepare, p.args)
	harness.Check(p.m.T, err)
}

func (p *typist) leaves() {
	p.m.T.Helper()
	_, err := client.Call(p.m.T.Context(), p.conn, protocol.Unprepare, protocol.None{})
	harness.Check(p.m.T, err)
}

func (p *typist) tryStart() (protocol.Created, error) {
	return client.Call(p.m.T.Context(), p.conn, protocol.NewSession, p.args)
}

func (p *typist) starts(prompt string) protocol.Session {
	p.m.T.Helper()
	p.args.Prompt = prompt
	created, err := p.tryStart()
	harness.Check(p.m.T, err)
	return p.m.Session(created.ID)
}

// awaitFile returns the path of a file that a pattern matches below the folder of the worktrees.
func awaitFile(m *harness.Machine, pattern string) (path string) {
	m.T.Helper()
	harness.Eventually(m.T, "a file "+pattern, func() bool {
		paths, _ := filepath.Glob(filepath.Join(m.Paths.Worktrees(), pattern))
		path = strings.Join(paths, "")
		return len(paths) == 1
	})
	return path
}

// prepared reports whether the record of a prepared session has some JSON. No op tells of such a session.
func prepared(m *harness.Machine, part string) bool {
	m.T.Helper()
	return query(m, `SELECT count(*) FROM sessions WHERE CAST(record AS TEXT) LIKE '%"prepared":true%`+part+`%'`) > 0
}

func awaitAgent(m *harness.Machine) {
	m.T.Helper()
	harness.Eventually(m.T, "an agent that is ready", func() bool { return prepared(m, `"ready":true`) })
}

func query(m *harness.Machine, count string) (n int) {
	m.T.Helper()
	db, err := sql.Open("sqlite", "file:"+m.Paths.Journal()+"?mode=ro&_pragma=busy_timeout(60000)")
	harness.Check(m.T, err)
	defer db.Close()
	harness.Check(m.T, db.QueryRowContext(m.T.Context(), count).Scan(&n))
	return n
}

// filesUnder lists files and folders, one on a line.
func filesUnder(folders ...string) (list string) {
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if err == nil && path != folder {
				list += path + "\n"
			}
			return nil
		})
	}
	return list
}

// expectNothing fails if a machine with no session has a trace of one.
func expectNothing(m *harness.Machine) {
	m.T.Helper()
	paths := m.Paths
	files := filesUnder(paths.Worktrees(), paths.Runs(), paths.Attachments(), paths.Checkpoints())
	expect.Equal(m.T, "files", files+filesUnder(m.Repo+"/.git/worktrees"), "")
	expect.Equal(m.T, "refs", m.Git(m.Repo, "for-each-ref", "--format=%(refname)"), "refs/heads/main")
	for _, table := range []string{"sessions", "catalog", "items", "bodies", "inputs", "audit"} {
		expect.Equal(m.T, "rows of "+table, query(m, "SELECT count(*) FROM "+table), 0)
	}
	for _, p := range m.Processes() {
		if p.PID != m.PID() {
			m.T.Errorf("a process is left: %s", p.Command)
		}
	}
}

// describe returns all that a person could see of a session's start, once its first turn is over.
func describe(m *harness.Machine, id string) string {
	m.T.Helper()
	var text strings.Builder
	for _, item := range m.AwaitTurns(id, 1) {
		fmt.Fprintln(&text, item.Kind, item.Text)
	}
	s := m.AwaitState(id, protocol.Idle)
	fmt.Fprintln(&text, s.Slug, s.Title, s.Branch, s.Dir, s.Agent, s.Model, s.Confined != nil)
	list := harness.Call(m, protocol.ListCheckpoints, protocol.SessionArgs{Session: id})
	for _, checkpoint := range list.Checkpoints {
		fmt.Fprintln(&text, checkpoint.Number, checkpoint.Kind, checkpoint.Label)
	}
	fmt.Fprintln(&text, m.Git(s.Dir, "log", "-1", "--format=%H"), m.Git(s.Dir, "status", "--short", "--ignored"))
	fmt.Fprintln(&text, m.Shell(s.Dir, "cat README.md .env set-up 2>&1 || true"))
	return text.String()
}

// expectOrdinary purges a session, starts the same one with no preparation, and compares them.
func expectOrdinary(p *typist, id string) {
	m := p.m
	m.T.Helper()
	got := describe(m, id)
	m.Run("rm", id)
	m.Run("trash", "purge", "--yes", id)
	want := describe(m, harness.Call(m, protocol.NewSession, p.args).ID)
	expect.Equal(m.T, "the session", got, want)
}
