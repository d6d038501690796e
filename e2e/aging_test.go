package e2e

import (
	"database/sql"
	"errors"
	"fmt"
	"time"

	"rcd/e2e/harness"
)

// counting gives a statement the table n, with i from 1 to :count.
const counting = `WITH RECURSIVE n(i) AS (SELECT 1 WHERE :count > 0 UNION ALL SELECT i + 1 FROM n WHERE i < :count) `

// editJournal changes the journal of a daemon that has ended, in place of months of use.
func editJournal(m *harness.Machine, statement string, args ...any) {
	m.T.Helper()
	journal, err := sql.Open("sqlite", m.Paths.Journal())
	harness.Check(m.T, err)
	_, err = journal.Exec(statement, args...)
	harness.Check(m.T, errors.Join(err, journal.Close()))
}

// refile leaves the catalog as its migration does, so that the next daemon fills it from the records.
// A count of changes that the shutdown cut short would keep a session busy, and days later none would be due.
func refile(m *harness.Machine) {
	editJournal(m, `UPDATE sessions SET record = CAST(json_set(CAST(record AS TEXT), '$.tallied', CAST(record AS TEXT) ->> 'edits') AS BLOB)`)
	editJournal(m, `DELETE FROM catalog; INSERT INTO catalog (id) SELECT id FROM sessions ORDER BY CAST(record AS TEXT) ->> 'created'`)
}

// backdate sets a time in a session's record, or with no id in every record that has it.
func backdate(m *harness.Machine, id, path string, days int) {
	editJournal(m, `UPDATE sessions SET record = CAST(json_replace(CAST(record AS TEXT), ?, ?) AS BLOB) WHERE ? IN ('', id)`,
		path, time.Now().AddDate(0, 0, -days).Format(time.RFC3339), id)
	refile(m)
}

func copyID(i int) string { return fmt.Sprintf("%012x", i) }

// copySession adds stopped sessions named copy-1 and on, a minute apart and all days older than the original.
func copySession(m *harness.Machine, id string, count int) {
	editJournal(m, counting+`, made AS (SELECT i, strftime('%FT%TZ', 'now', '-2 days', (i - :count) || ' minutes') AS at FROM n)
		INSERT INTO sessions SELECT printf('%012x', i), CAST(json_set(CAST(record AS TEXT), '$.id', printf('%012x', i),
			'$.slug', 'copy-' || i, '$.title', 'Copy ' || i, '$.created', at, '$.since', at, '$.last_turn.at', at, '$.ports', 0) AS BLOB)
		FROM made, sessions WHERE id = :id`, sql.Named("count", count), sql.Named("id", id))
	refile(m)
}
