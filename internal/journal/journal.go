// Package journal stores sessions, items, pending input, receipts, rules and the audit
// log in SQLite, and numbers every change in one machine-wide sequence.
package journal

import (
	"crypto/rand"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"sync"

	_ "modernc.org/sqlite" // the driver
)

// rebootGap is added to the sequence after a reboot. A power cut can lose the
// last unsynced commits, whose numbers a client may have seen already.
const rebootGap = 1 << 24

// ErrNewer means that a later version of rcd wrote the journal.
var ErrNewer = errors.New("it was written by a newer version of rcd")

// migrations[i] takes the journal from version i to i+1. A released entry never changes.
var migrations = []string{`
	CREATE TABLE meta (epoch TEXT NOT NULL, boot TEXT NOT NULL, seq INTEGER NOT NULL, floor INTEGER NOT NULL) STRICT;
	CREATE TABLE sessions (id TEXT PRIMARY KEY, record BLOB NOT NULL) STRICT;
	CREATE TABLE items (pos INTEGER PRIMARY KEY, seq INTEGER NOT NULL UNIQUE, id TEXT NOT NULL UNIQUE, session TEXT NOT NULL, item BLOB NOT NULL) STRICT;
	CREATE INDEX items_by_pos ON items (session, pos);
	CREATE INDEX items_by_seq ON items (session, seq);
	CREATE TABLE bodies (id TEXT NOT NULL, start INTEGER NOT NULL, session TEXT NOT NULL, last INTEGER NOT NULL, page BLOB NOT NULL, PRIMARY KEY (id, start)) STRICT;
	CREATE INDEX bodies_by_session ON bodies (session);
	CREATE TABLE inputs (session TEXT NOT NULL, n INTEGER NOT NULL, item TEXT NOT NULL, data BLOB, PRIMARY KEY (session, n)) STRICT;
	CREATE TABLE receipts (n INTEGER PRIMARY KEY, seq INTEGER NOT NULL, id TEXT NOT NULL UNIQUE, receipt BLOB NOT NULL) STRICT;
`, `
	CREATE TABLE audit (n INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL, decision BLOB NOT NULL) STRICT;
	CREATE TABLE rules (id TEXT PRIMARY KEY, session TEXT NOT NULL, temporary INTEGER NOT NULL, rule BLOB NOT NULL) STRICT;
`, `
	CREATE TABLE catalog (n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, slug TEXT, busy INTEGER NOT NULL DEFAULT 1,
		rested INTEGER, removed INTEGER, expirable INTEGER, ports INTEGER, worktree TEXT, conversation TEXT, import TEXT) STRICT;
	CREATE INDEX catalog_by_slug ON catalog (slug);
	CREATE INDEX catalog_busy ON catalog (busy) WHERE busy;
	CREATE INDEX catalog_by_rest ON catalog (removed, rested);
	CREATE INDEX catalog_expirable ON catalog (rested) WHERE expirable;
	CREATE INDEX catalog_by_ports ON catalog (ports);
	CREATE INDEX catalog_by_worktree ON catalog (worktree);
	CREATE INDEX catalog_by_conversation ON catalog (conversation);
	CREATE INDEX catalog_by_import ON catalog (import);
	INSERT INTO catalog (id) SELECT id FROM sessions ORDER BY rowid;
`}

// A Journal is the open database. It is safe for concurrent use.
type Journal struct {
	// Epoch names this journal, and so the sequence.
	Epoch string

	db       *sql.DB
	commitMu sync.Mutex

	mu      sync.Mutex
	seq     uint64
	floor   uint64
	changed chan struct{}
}

// Open opens or creates the journal at path. boot names this boot of the machine.
func Open(path, boot string) (*Journal, error) {
	if err := checkHeader(path); err != nil {
		return nil, err
	}
	options := url.Values{"_txlock": {"immediate"}, "_pragma": {
		"busy_timeout(5000)", "journal_mode(wal)", "synchronous(full)", "cache_size(-512)", "journal_size_limit(4194304)",
	}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	j := &Journal{db: db, changed: make(chan struct{})}
	if err = j.migrate(boot); err == nil {
		err = j.load(boot)
	}
	if err != nil {
		_ = db.Close()
		return nil, err
	}
	return j, nil
}

// checkHeader refuses a newer journal before SQLite, which writes even to
// open one, has touched it. It also makes a new journal private.
func checkHeader(path string) error {
	const userVersionAt = 60
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	var header [userVersionAt + 4]byte
	n, err := io.ReadFull(file, header[:])
	switch {
	case n == 0 && errors.Is(err, io.EOF):
		return nil
	case err != nil || string(header[:15]) != "SQLite format 3":
		return errors.New("it is damaged: the file is not a database")
	case int(binary.BigEndian.Uint32(header[userVersionAt:])) > len(migrations):
		return ErrNewer
	}
	return nil
}

func (j *Journal) migrate(boot string) error {
	var version int
	if err := j.db.QueryRow(`PRAGMA user_version`).Scan(&version); err != nil {
		return err
	}
	if version > len(migrations) {
		return ErrNewer
	}
	if version == len(migrations) {
		return nil
	}
	err := j.transact(func(t *tx) {
		for _, step := range migrations[version:] {
			t.exec(step)
		}
		if version == 0 {
			t.exec(`INSERT INTO meta VALUES (?, ?, 0, 0)`, rand.Text()[:16], boot)
		}
		t.exec(fmt.Sprintf(`PRAGMA user_version = %d`, len(migrations)))
	})
	if err == nil {
		// The version must reach the file's header, where an older rcd looks for it.
		_, err = j.db.Exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
	}
	return err
}

func (j *Journal) load(boot string) error {
	var lastBoot string
	if err := j.db.QueryRow(`SELECT epoch, boot, seq, floor FROM meta`).Scan(&j.Epoch, &lastBoot, &j.seq, &j.floor); err != nil {
		return err
	}
	if lastBoot == boot {
		return nil
	}
	j.seq += rebootGap
	_, err := j.db.Exec(`UPDATE meta SET boot = ?, seq = ?`, boot, j.seq)
	return err
}

// Close closes the database.
func (j *Journal) Close() error { return j.db.Close() }

// Head returns the newest committed number, and a channel that closes when an item changes after it.
func (j *Journal) Head() (uint64, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.seq, j.changed
}

// Remembers reports whether a command made at seq would still have its receipt, had it run.
func (j *Journal) Remembers(seq uint64) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return seq >= j.floor
}

// A tx stops at its first error.
type tx struct {
	sql *sql.Tx
	err error
}

func (t *tx) exec(query string, args ...any) {
	if t.err == nil {
		_, t.err = t.sql.Exec(query, args...)
	}
}

func (t *tx) scan(into any, query string, args ...any) {
	if t.err == nil {
		t.err = t.sql.QueryRow(query, args...).Scan(into)
	}
}

func (j *Journal) transact(write func(*tx)) error {
	begun, err := j.db.Begin()
	if err != nil {
		return err
	}
	t := &tx{sql: begun}
	if write(t); t.err != nil {
		_ = begun.Rollback()
		return t.err
	}
	return begun.Commit()
}
