// Package schedule starts sessions at set times.
//
// The schedules are in one file. A run is written there before its session is started, with the id of the command
// that starts it, so the next daemon can repeat that command and get the same session. What came of a run is judged
// once, and kept in the session's own record.
package schedule

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"rcd/internal/base/counter"
	"rcd/internal/base/plain"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/state/statefile"
)

const (
	fileVersion = 1

	countRunsMissed  = "schedule_runs_missed"
	countRunsSkipped = "schedule_runs_skipped"
	countRunsRefused = "schedule_runs_refused"
	countRunsTidied  = "schedule_runs_tidied"

	// problemCode is that of a problem with the file. One with a schedule has a hyphen and its id after it.
	problemCode = "schedule"
)

// contents is the file.
type contents struct {
	Version   int     `json:"version"`
	Schedules []entry `json:"schedules"`
	// Removals holds the latest, oldest first.
	Removals []removal `json:"removals,omitempty"`
}

// A removal is stored with its effect, since its receipt is a second write, which a crash can prevent.
type removal struct {
	// Call is the id of the command.
	Call     string `json:"call"`
	Schedule string `json:"schedule"`
}

// A Book holds the schedules.
type Book struct {
	file     string
	sessions sessions
	zone     func() *time.Location
	// paired reports whether a device may still command the machine.
	paired   func(device string) bool
	board    *gate.Board
	counters *counter.Set
	changed  func()
	// unusable is why there are no schedules to be had. The file is then left alone.
	unusable error

	revision atomic.Uint64
	wake     chan struct{}

	// mu is held across a write of the file and while sessions are looked up, but never while one is changed.
	mu sync.Mutex
	// entries and removals are replaced at each change, and never altered.
	entries  []entry
	removals []removal
}

// Revision changes with the schedules.
func (b *Book) Revision() uint64 { return b.revision.Load() }

// open reads the file.
func (b *Book) open() {
	b.wake = make(chan struct{}, 1)
	b.counters.Declare(countRunsMissed, countRunsSkipped, countRunsRefused, countRunsTidied)
	if b.unusable != nil {
		return
	}
	file, err := read(b.file)
	if err != nil {
		b.unusable = protocol.Errorf(protocol.CodeStorage, "no schedule runs, because %v", err).
			Fix("mend or delete that file, then run: rcd restart").Offer(protocol.StepAtMachine)
		b.board.Set(gate.Finding(problemCode, protocol.LevelError, b.unusable, ""))
	}
	b.entries, b.removals = file.Schedules, file.Removals
	b.showTrouble(nil)
}

func read(path string) (none contents, _ error) {
	var stored json.RawMessage
	if err := statefile.ReadJSON(path, fileVersion, &stored); errors.Is(err, fs.ErrNotExist) {
		return none, nil
	} else if err != nil {
		return none, err
	}
	var file contents
	decoder := json.NewDecoder(bytes.NewReader(stored))
	decoder.DisallowUnknownFields() // one that this version ignored could be a restriction on the sessions
	if err := decoder.Decode(&file); err != nil {
		return none, fmt.Errorf("%s is damaged, or from a newer version of rcd: %w", path, err)
	}
	for _, e := range file.Schedules {
		if _, _, err := parseCron(e.Cron); err != nil && (e.Cron != "" || e.At.IsZero()) {
			return none, fmt.Errorf("%s is damaged: %w", path, err)
		}
	}
	return file, nil
}

func (b *Book) all() []entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.entries
}

// change stores what edit makes of a copy of the entries. After an error nothing has changed.
func (b *Book) change(edit func([]entry) ([]entry, error)) error {
	return b.changeFile(func(file *contents) (err error) {
		file.Schedules, err = edit(file.Schedules)
		return err
	})
}

// changeFile is change for all that the file holds. It stores nothing unless the entries have changed.
func (b *Book) changeFile(edit func(*contents) error) error {
	if b.unusable != nil {
		return b.unusable
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	before := b.entries
	next := contents{fileVersion, slices.Clone(before), slices.Clone(b.removals)}
	for i, e := range before {
		next.Schedules[i] = e.clone()
	}
	if err := edit(&next); err != nil || reflect.DeepEqual(next.Schedules, before) {
		return err
	}
	if err := statefile.WriteJSON(b.file, next); err != nil {
		return protocol.Errorf(protocol.CodeStorage, "the schedules cannot be saved: %v", err).
			Fix("make room on the disk, or run: rcd doctor").Offer(protocol.StepDoctor)
	}
	b.entries, b.removals = next.Schedules, next.Removals
	b.showTrouble(before)
	b.revision.Add(1)
	b.changed()
	return nil
}

// changeOne is change for the schedule that a client has named.
func (b *Book) changeOne(name string, edit func(*entry) error) error {
	return b.change(func(entries []entry) ([]entry, error) {
		i, err := resolve(entries, name)
		if err != nil {
			return nil, err
		}
		return entries, edit(&entries[i])
	})
}

// nudge has the clock look at the schedules again.
func (b *Book) nudge() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// showTrouble keeps a problem on the board for each schedule that starts no sessions, since no card would tell of it.
func (b *Book) showTrouble(before []entry) {
	for _, old := range before {
		if !slices.ContainsFunc(b.entries, func(e entry) bool { return e.ID == old.ID && e.Trouble != "" }) {
			b.board.Clear(problemCode + "-" + old.ID)
		}
	}
	for _, e := range b.entries {
		if e.Trouble != "" {
			b.board.Set(protocol.Problem{
				Code: problemCode + "-" + e.ID, Level: protocol.LevelWarning, Message: e.Trouble,
				Remedy: "see Schedules in the app, or run: rcd schedule ls " + e.ID,
			})
		}
	}
}

// Alarms returns a notification for each schedule whose work is not being done, since it has no session to send one.
func (b *Book) Alarms() (alarms []protocol.Notification) {
	for _, e := range b.all() {
		if !e.Alarmed.IsZero() {
			alarms = append(alarms, protocol.Notification{
				Event: protocol.NotifyOpened, Kind: protocol.NotifyFailure, Tag: problemCode + e.ID, At: e.Alarmed,
				Title: cmp.Or(e.New.Title, "Schedule "+e.ID), Body: e.Trouble,
			})
		}
	}
	return alarms
}

func resolve(entries []entry, name string) (int, error) {
	typed := strings.ToLower(strings.TrimSpace(name))
	matches := func(e entry) bool { return typed != "" && strings.HasPrefix(e.ID, typed) }
	i := slices.IndexFunc(entries, matches)
	switch {
	case i < 0:
		return 0, protocol.Errorf(protocol.CodeNotFound, "there is no schedule %q", plain.Short(name, maxExpression)).
			Fix("list them with: rcd schedule ls").Offer(protocol.StepLookAgain)
	case slices.ContainsFunc(entries[i+1:], matches):
		return 0, protocol.Errorf(protocol.CodeAmbiguous, "%q matches several schedules", typed).Fix("give a whole id")
	}
	return i, nil
}
