// Package aging gives a Machine the history that months of use would leave.
package aging

import (
	"database/sql"
	"errors"
	"fmt"
	"time"

	_ "modernc.org/sqlite" // the journal's driver

	"rcd/e2e/harness"
	"rcd/internal/protocol"
)

// Counting gives a statement the table n, with i from 1 to :count.
const Counting = `WITH RECURSIVE n(i) AS (SELECT 1 WHERE :count > 0 UNION ALL SELECT i + 1 FROM n WHERE i < :count) `

// RefuseChanges makes every change to a session fail in the journal of a running daemon, until allow is called.
func RefuseChanges(m *harness.Machine) (allow func()) {
	EditJournal(m, `CREATE TRIGGER refuse BEFORE UPDATE ON sessions BEGIN SELECT RAISE(ABORT, 'refused'); END`)
	return func() { EditJournal(m, `DROP TRIGGER refuse`) }
}

// EditJournal changes the journal behind the daemon's back, in place of months of use.
func EditJournal(m *harness.Machine, statement string, args ...any) {
	m.T.Helper()
	journal, err := sql.Open("sqlite", m.Paths.Journal()+"?_pragma=busy_timeout(60000)")
	harness.Check(m.T, err)
	_, err = journal.Exec(statement, args...)
	harness.Check(m.T, errors.Join(err, journal.Close()))
}

// Refile empties the catalog down to its ids, so that the next daemon fills it from the edited records.
// It also marks each session's changed files as counted, since a pending count would keep the session in memory.
func Refile(m *harness.Machine) {
	EditJournal(m, `UPDATE sessions
		SET record = CAST(json_set(CAST(record AS TEXT), '$.tallied', CAST(record AS TEXT) ->> 'edits') AS BLOB)`)
	EditJournal(m, `DELETE FROM catalog;
		INSERT INTO catalog (id) SELECT id FROM sessions ORDER BY CAST(record AS TEXT) ->> 'created'`)
}

// Backdate sets a time in a session's record, or with no id in every record that has it.
func Backdate(m *harness.Machine, id, path string, days int) {
	EditJournal(m, `UPDATE sessions SET record = CAST(json_replace(CAST(record AS TEXT), ?, ?) AS BLOB)
		WHERE ? IN ('', id)`,
		path, time.Now().AddDate(0, 0, -days).Format(time.RFC3339), id)
	Refile(m)
}

// CopyID is the id of the i-th copy that CopySession made.
func CopyID(i int) string { return fmt.Sprintf("%012x", i) }

// CopySession adds stopped sessions named copy-1 and on, a minute apart and all days older than the original.
func CopySession(m *harness.Machine, id string, count int) {
	EditJournal(m, Counting+`, made AS
		(SELECT i, strftime('%FT%TZ', 'now', '-2 days', (i - :count) || ' minutes') AS at FROM n)
		INSERT INTO sessions SELECT printf('%012x', i), CAST(json_set(CAST(record AS TEXT), '$.id', printf('%012x', i),
			'$.slug', 'copy-' || i, '$.title', 'Copy ' || i,
				'$.created', at, '$.since', at, '$.last_turn.at', at, '$.ports', 0) AS BLOB)
		FROM made, sessions WHERE id = :id`, sql.Named("count", count), sql.Named("id", id))
	Refile(m)
}

// AgeOut ends so many sessions that none from before is recent.
func AgeOut(m *harness.Machine) {
	for range protocol.RecentSessions + 1 {
		m.Run("stop", m.NewSession(harness.Fake, ""))
	}
}

// AgeTrash restarts the daemon with every entry removed that many days ago.
func AgeTrash(m *harness.Machine, days int) {
	m.T.Helper()
	m.Shutdown()
	Backdate(m, "", "$.trash.removed", days)
	m.Start()
}

// LoseReceipt restarts the daemon as if it had crashed just before it stored a command's receipt.
func LoseReceipt(m *harness.Machine, command string) {
	m.T.Helper()
	m.Kill()
	EditJournal(m, `DELETE FROM receipts WHERE id = ?`, command)
	m.Start()
}
