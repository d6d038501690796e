package journal

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"rcd/internal/protocol"
)

// An erasure is a deletion that has been committed, and of which copies may remain: in the backups,
// in the write-ahead log, and in the unused parts of pages. It is stored until those are gone.
type erasure struct {
	n       int64
	session string
	// record is what remains of a session that lost only its transcript, and nil after a purge.
	record []byte
}

// erasedReceipt answers a repeat of a command whose receipt could have quoted erased text.
var erasedReceipt = protocol.Errorf(protocol.CodeStale,
	"the command was answered before, and the answer has been erased with a session's history; it was not run again")

func (t *tx) noteErasure(e erasure) {
	t.exec(`INSERT OR REPLACE INTO erasures (session, record) VALUES (?, ?)`, e.session, e.record)
}

// hasTable reports whether a table exists. An erasure also edits backups from earlier versions, which lack some.
func (t *tx) hasTable(name string) (found bool) {
	t.scan(&found, `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = ?)`, name)
	return found
}

func (t *tx) eraseSession(session string) {
	var record []byte
	t.scan(&record, `SELECT (SELECT record FROM sessions WHERE id = ?)`, session)
	var names struct {
		Slug        string
		Provisional bool
	}
	_ = json.Unmarshal(record, &names) // a backup may be older than the session
	if names.Provisional {
		names.Slug = "" // no client has been told of it, so a receipt with that word is about something else
	}
	t.eraseReceipts(session, names.Slug)
	t.deleteTranscript(session, "")
	t.exec(`DELETE FROM sessions WHERE id = ?`, session)
	if t.hasTable("audit") {
		t.exec(`DELETE FROM audit WHERE session = ?`, session)
	}
	if t.hasTable("catalog") {
		t.exec(`DELETE FROM catalog WHERE id = ?`, session)
	}
}

// eraseTranscript deletes a session's transcript. The audit log keeps who decided on which tool and when, but loses the
// commands and reasons.
func (t *tx) eraseTranscript(session, keepBody string) {
	t.eraseReceipts(session, "")
	t.deleteTranscript(session, keepBody)
	if t.hasTable("audit") {
		t.exec(`UPDATE audit
			SET decision = CAST(json_remove(json_set(CAST(decision AS TEXT), '$.subject', ''), '$.note') AS BLOB)
			WHERE session = ? AND CAST(decision AS TEXT) ->> 'tool' IS NOT NULL`, session)
	}
}

func (t *tx) deleteTranscript(session, keepBody string) {
	t.exec(`DELETE FROM items WHERE session = ?`, session)
	t.exec(`DELETE FROM inputs WHERE session = ?`, session)
	t.exec(`DELETE FROM bodies WHERE session = ? AND id != ?`, session, keepBody)
}

// deleteInSteps deletes a transcript in small transactions, for a disk that is nearly full. Every overwritten page
// passes through the write-ahead log, which a single transaction would grow to the size of the transcript.
func (j *Journal) deleteInSteps(session string) error {
	const itemsAtOnce, bodyPagesAtOnce = 8, 1 // either is a few hundred KiB at most
	for table, step := range map[string]int{"items": itemsAtOnce, "bodies": bodyPagesAtOnce} {
		for deleted := 1; deleted > 0; {
			// After this the log is written from its start again.
			if _, err := j.db.Exec(`PRAGMA wal_checkpoint(RESTART)`); err != nil {
				return err
			}
			err := j.transact(func(t *tx) {
				t.exec(`DELETE FROM `+table+` WHERE rowid IN (SELECT rowid FROM `+table+` WHERE session = ? LIMIT ?)`,
					session, step)
				t.scan(&deleted, `SELECT changes()`)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// eraseReceipts blanks the receipts that have the session's id, or its slug as a word: a slug is
// made from the first prompt. The rows stay, so that a repeat of their commands still runs nothing.
func (t *tx) eraseReceipts(session, slug string) {
	t.exec(`UPDATE receipts SET receipt = CAST(json_object('id', id, 'seq', seq, 'error', json(?3)) AS BLOB)
		WHERE instr(CAST(receipt AS TEXT), ?1)
		OR ?2 != '' AND CAST(receipt AS TEXT) GLOB '*[^a-z0-9-]' || ?2 || '[^a-z0-9-]*'`,
		session, slug, string(t.encode(erasedReceipt)))
}

// apply repeats the erasure in a copy of the journal.
func (e erasure) apply(t *tx) {
	if e.record == nil {
		t.eraseSession(e.session)
	} else {
		t.eraseTranscript(e.session, "")
		t.exec(`UPDATE sessions SET record = ? WHERE id = ?`, e.record, e.session)
	}
	if t.hasTable("erasures") { // the copy may have been made while an earlier one was unfinished
		t.exec(`DELETE FROM erasures WHERE session = ?`, e.session)
	}
}

// erasures returns the unfinished erasures of a database: "main", or one that is attached.
func (j *Journal) erasures(schema string) ([]erasure, error) {
	return collect(j, func(e *erasure) []any { return []any{&e.n, &e.session, &e.record} },
		`SELECT n, session, record FROM `+schema+`.erasures ORDER BY n`)
}

// An Eraser removes, from something that was made of the journal's text, all that these sessions have lost. It is
// called again, even after a crash, until it and the rest of the erasure have succeeded.
type Eraser func(ctx context.Context, sessions []string) error

// finishErasures removes every trace of what has been deleted so far. It is safe to repeat.
// It returns how many copies it had to delete whole, since a damaged file cannot be edited.
func (j *Journal) finishErasures(ctx context.Context, erasers ...Eraser) (dropped int, _ error) {
	pending, err := j.erasures("main")
	if err != nil || len(pending) == 0 {
		return 0, err
	}
	dropped, copiesErr := eraseFromCopies(ctx, j.path, pending)
	var sessions []string
	for _, e := range pending {
		sessions = append(sessions, e.session)
	}
	for _, erase := range erasers {
		copiesErr = errors.Join(copiesErr, erase(ctx, sessions))
	}
	if err := errors.Join(copiesErr, scrub(ctx, j.db), emptyLog(j.db)); err != nil {
		return dropped, err
	}
	_, err = j.db.Exec(`DELETE FROM erasures WHERE n <= ?`, pending[len(pending)-1].n)
	return dropped, err
}

func eraseFromCopies(ctx context.Context, path string, pending []erasure) (dropped int, failure error) {
	doomed, damagedErr := copies(path, damagedCopies)
	editable, backupsErr := backups(path)
	failure = errors.Join(damagedErr, backupsErr, removeFiles(backupDraft(path)), removeFiles(draftOf(path)))
	for _, backup := range editable {
		if err := eraseFromBackup(ctx, backup.Path, pending); IsDamage(err) {
			doomed = append(doomed, backup)
		} else if err != nil {
			failure = errors.Join(failure, fmt.Errorf("%s: %w", backup.Path, err))
		}
	}
	for _, c := range doomed {
		failure = errors.Join(failure, removeFiles(c.Path))
	}
	return len(doomed), failure
}

func eraseFromBackup(ctx context.Context, path string, pending []erasure) error {
	db, err := openFile(path, "rw")
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	// In a damaged backup, a deletion would miss the text in any page that is no longer linked.
	if err := findDamageIn(ctx, db); err != nil {
		return err
	}
	err = transact(db, func(t *tx) {
		for _, e := range pending {
			e.apply(t)
		}
	})
	if err != nil {
		return err
	}
	return scrub(ctx, db)
}

// emptyLog moves the write-ahead log, which has earlier versions of pages, into its database and cuts it to nothing.
func emptyLog(db *sql.DB) error {
	var busy bool
	var pages sql.NullInt64
	err := db.QueryRow(`PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &pages, &pages)
	if err == nil && busy {
		return errors.New("another program is reading the journal")
	}
	return err
}
