package session

import (
	"context"
	"time"

	"rcd/internal/protocol"
	"rcd/internal/worktree"
)

// filesRecord groups what a record says about the session's files, and the work under way on them.
type filesRecord struct {
	Ports worktree.Ports      `json:"ports,omitempty"`
	Setup protocol.SetupState `json:"setup,omitempty"`
	// Script is the item of the setup or teardown that is running.
	Script string `json:"script,omitempty"`
	// Execs holds the ids of the commands that people are running. One that the transcript shows has its item's id.
	Execs []string `json:"execs,omitempty"`
	// Job is the work on the files that a crash would cut short.
	Job JobKind `json:"job,omitempty"`
	// Unrecorded says why the user's own files have no base, and so no checkpoints.
	Unrecorded string `json:"unrecorded,omitempty"`
	// Edits counts the turns and jobs that may have changed files. Changes is as of number Tallied.
	Edits   int                   `json:"edits,omitempty"`
	Tallied int                   `json:"tallied,omitempty"`
	Changes *protocol.ChangeCount `json:"changes,omitempty"`
	Pull    *Pull                 `json:"pull,omitempty"`
	Check   CheckRecord           `json:"check,omitzero"`
	// Notes go to the agent with its next prompt.
	Notes []string `json:"notes,omitempty"`
	Trash *Trash   `json:"trash,omitempty"`
}

// OwnWorktree is the path of the session's worktree, or empty if it works in the user's own files.
func (r *Record) OwnWorktree() string {
	if r.Tree == nil || r.Tree.InPlace {
		return ""
	}
	return r.Tree.Path
}

// A JobKind names work on a session's files. The journal stores these values, and messages quote them.
type JobKind string

// The kinds of job.
const (
	JobCheckpoint JobKind = "checkpoint"
	JobTally      JobKind = "tally"
	JobSetup      JobKind = "setup"
	JobRevert     JobKind = "revert"
	JobRewind     JobKind = "rewind"
	JobCommit     JobKind = "commit"
	JobUpdate     JobKind = "update"
	JobMerge      JobKind = "merge"
	JobPush       JobKind = "push"
	JobFork       JobKind = "fork"
	JobRemove     JobKind = "removal"
	JobRestore    JobKind = "restore"
	JobTeardown   JobKind = "teardown"
	JobPurge      JobKind = "purge"
)

// ReadsOnly reports whether a job leaves the session's files alone, so that a turn may run beside it.
func (k JobKind) ReadsOnly() bool { return k == JobMerge || k == JobPush }

// Moves reports whether a job takes the session's directory away or brings it back.
func (k JobKind) Moves() bool { return k == JobRemove || k == JobRestore }

// A Job describes work on a session's files for whoever runs the session, which does one at a time.
type Job struct {
	Kind JobKind
	// Eligible judges the record as the job begins, since another job may just have changed it.
	Eligible func(*Record) error
	// Do does the work. Other changes to the session go on meanwhile.
	Do func(context.Context) error
	// Then adds to the change that records the job's end, if Do succeeded.
	Then func(*Change)
}

// TrashLife is how long the trash keeps a session that holds nothing.
const TrashLife = 30 * 24 * time.Hour

// Trash marks a session as removed.
type Trash struct {
	Removed time.Time `json:"removed"`
	Bytes   int64     `json:"bytes"`
	// Teardown is the command that the removal announced. An expiry runs no other.
	Teardown string `json:"teardown,omitempty"`
	// A teardown that began and did not succeed may have done any part of its work.
	TeardownBegan     bool `json:"teardown_began,omitempty"`
	TeardownSucceeded bool `json:"teardown_succeeded,omitempty"`
	// Purging is set from the first deletion on.
	Purging bool `json:"purging,omitempty"`
}

// ErrPurged refuses a command that still holds a session which has been deleted for good.
var ErrPurged = protocol.Errorf(protocol.CodeNotFound, "the session has been purged")

// NotInTrash fails for a session in the trash.
func NotInTrash(r *Record) error {
	if r.Trash != nil {
		return protocol.Errorf(protocol.CodeNotFound, "session %s is in the trash", r.ID).
			Fix("bring it back with: rcd restore %s", r.Slug).OfferOn(r.ID, protocol.StepRestore)
	}
	return nil
}

// InTrash fails for a session that is not in the trash.
func InTrash(r *Record) error {
	if r.Trash == nil {
		return protocol.Errorf(protocol.CodeConflict, "session %s is not in the trash", r.ID).
			Fix("list the trash with: rcd trash").Offer(protocol.StepLookAgain)
	}
	return nil
}

// Restore lists again a session whose files are back. It reports whether their setup must run again, which it must
// if they were checked out anew or a teardown has undone it.
func (c *Change) Restore(back worktree.Restored) (setupUndone bool) {
	setupUndone = back.Fresh || c.Trash != nil && c.Trash.TeardownBegan
	c.Since = c.Now // which makes it recent
	if back.Tree.Branch != c.Tree.Branch {
		c.Branch = back.Tree.Branch
	}
	c.Tree, c.Trash = &back.Tree, nil
	if back.Warning != "" {
		c.Notice(protocol.LevelWarning, back.Warning)
		c.TellAgent(back.Warning)
	}
	return setupUndone
}
