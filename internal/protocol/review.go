package protocol

import "time"

// The ops that read a session's changes. Paths are relative to the top of its
// checkout; a client may also send an absolute one. A path that is not UTF-8,
// or starts with a quote, is Go-quoted.
var (
	// GetReview lists what the session, or one of its turns, changed.
	GetReview = define[ReviewArgs, Review]("review.files", Read)
	// GetPatch returns the diff of one file of a Review, or of all of them.
	GetPatch = define[PatchArgs, FileText]("review.patch", Read)
	// ReadFile returns a file as it is now, or as a turn left it.
	ReadFile        = define[FileArgs, FileText]("review.read", Read)
	ListCheckpoints = define[SessionArgs, CheckpointList]("checkpoint.list", Read)
)

// The ops that change a session's files or land them.
var (
	// Revert returns files to the review's base, after taking a checkpoint.
	Revert = define[RevertArgs, Change]("review.revert", Write)
	// Rewind returns the files to a checkpoint, after taking another.
	Rewind = define[RewindArgs, Change]("checkpoint.rewind", Write)
	// Commit commits all that is uncommitted, with the user's hooks and signing.
	Commit = define[CommitArgs, Change]("git.commit", Write)
	// Merge lands the session's commits in its base branch.
	Merge = define[MergeArgs, Change]("git.merge", Write)
	// Update fetches the base branch's upstream, and merges the two into the session's branch.
	Update = define[BranchArgs, Change]("git.update", Write)
	Push   = define[BranchArgs, Change]("git.push", Write)
	// Pull merges what others have pushed to the session's own branch.
	Pull = define[BranchArgs, Change]("git.pull", Write)
	// PushBase pushes the session's base branch.
	PushBase = define[SessionArgs, Change]("git.push_base", Write)
	// OpenPullRequest pushes, then opens a pull request through gh.
	OpenPullRequest = define[PullRequestArgs, Change]("git.pr", Write)
	// RetrySetup runs the setup again, or with Skip lets the session go on without
	// it. It answers at once; Session.Setup shows how it goes.
	RetrySetup = define[SetupArgs, None]("setup.retry", Write)
)

// ReviewArgs selects what to review.
type ReviewArgs struct {
	Session string `json:"session"`
	// Checkpoint limits the review to what changed between that checkpoint and
	// the next, or now. Zero means everything since the base.
	Checkpoint int `json:"checkpoint,omitempty"`
	// Paths limits the review's Files to these files and folders.
	Paths []string `json:"paths,omitempty"`
}

// A Review is the difference between two recorded states of a session's files.
type Review struct {
	// From and To name the two states, for GetPatch.
	From string `json:"from"`
	To   string `json:"to"`
	// State names all that was reviewed, for Commit and Merge. A checkpoint's review has none.
	State string        `json:"state,omitempty"`
	Files []ChangedFile `json:"files"`
	// More counts the changed files past the limit of Files.
	More int `json:"more,omitempty"`
	// Omitted lists changes that reviews and checkpoints cannot hold.
	Omitted []Omission `json:"omitted,omitempty"`
	// BaseBranch is where Merge lands, if anywhere.
	BaseBranch string `json:"base_branch,omitempty"`
	// Uncommitted counts the files that Commit would take.
	Uncommitted int `json:"uncommitted"`
	// Withdrawn lists the uncommitted files that are not in Files: the session's commits change them, but on disk they
	// are back as in the base.
	Withdrawn []string `json:"withdrawn,omitempty"`
	// Unresolved lists the files that git has in conflict, and that still have markers or are one side's version.
	// They need not be in Files.
	Unresolved []string `json:"unresolved,omitempty"`
	// Merging is set while a merge is under way in the worktree. Commit concludes it, even with no file to take.
	Merging bool `json:"merging,omitempty"`
	// Head is the commit that the session has checked out.
	Head string `json:"head,omitempty"`
	// Ahead counts the commits that BaseBranch lacks, and Behind those the session lacks.
	Ahead  int `json:"ahead"`
	Behind int `json:"behind"`
	// Upstream is the remote's branch that BaseBranch follows, such as origin/main. Behind counts its commits too.
	// Unpushed is set while BaseBranch has commits that it lacks.
	Upstream string `json:"upstream,omitempty"`
	Unpushed bool   `json:"unpushed,omitempty"`
	// PullRequests is set when gh is installed.
	PullRequests bool `json:"pull_requests,omitempty"`
}

// A ChangeCount totals the Review of a session.
type ChangeCount struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Deleted int `json:"deleted"`
}

// FileStatus says what happened to a file.
type FileStatus string

// The file statuses.
const (
	FileAdded    FileStatus = "added"
	FileModified FileStatus = "modified"
	FileDeleted  FileStatus = "deleted"
	FileRenamed  FileStatus = "renamed"
)

// A ChangedFile is one entry of a Review.
type ChangedFile struct {
	Path    string     `json:"path"`
	OldPath string     `json:"old_path,omitempty"`
	Status  FileStatus `json:"status"`
	// The modes are git's: 100644, 100755, 120000 (a symlink) or 160000 (a
	// submodule). One is empty where the file does not exist.
	OldMode     string `json:"old_mode,omitempty"`
	Mode        string `json:"mode,omitempty"`
	Added       int    `json:"added"`
	Deleted     int    `json:"deleted"`
	Binary      bool   `json:"binary,omitempty"`
	Uncommitted bool   `json:"uncommitted,omitempty"`
	// Committed is set if commits hold all of the change. With neither flag there is nothing
	// to commit, as in a folder that is no repository.
	Committed bool `json:"committed,omitempty"`
}

// An Omission is a changed path that rcd does not record, and why.
type Omission struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// PatchArgs repeats the From and To of a Review, and the paths of one of its
// files. Without a Path it selects every file.
type PatchArgs struct {
	Session string `json:"session"`
	From    string `json:"from"`
	To      string `json:"to"`
	Path    string `json:"path,omitempty"`
	OldPath string `json:"old_path,omitempty"`
}

// FileArgs names a file of a session.
type FileArgs struct {
	Session string `json:"session"`
	Path    string `json:"path"`
	// Checkpoint asks for the file as the Review of that checkpoint has it, after the changes.
	Checkpoint int `json:"checkpoint,omitempty"`
}

// The limits of a FileText: its size as JSON, and its lines (in a diff, the changed ones).
const (
	MaxFileText  = 8 << 20
	MaxFileLines = 50_000
)

// FileText is a file's content, or a diff as git prints it, headers included.
// Text is empty when Binary or TooLarge is set.
type FileText struct {
	Text     string `json:"text"`
	Binary   bool   `json:"binary,omitempty"`
	TooLarge bool   `json:"too_large,omitempty"`
}

// CheckpointKind says what a checkpoint was taken before.
type CheckpointKind string

// The checkpoint kinds.
const (
	BeforeTurn   CheckpointKind = "turn"
	BeforeRevert CheckpointKind = "revert"
	BeforeRewind CheckpointKind = "rewind"
	BeforeUpdate CheckpointKind = "update"
)

// A Checkpoint is a recorded state of a session's files.
type Checkpoint struct {
	// Number counts from 1 and is never reused.
	Number int            `json:"number"`
	Kind   CheckpointKind `json:"kind"`
	At     time.Time      `json:"at"`
	// Label is the start of the prompt, or says what else followed.
	Label string `json:"label"`
}

// CheckpointList holds checkpoints, oldest first.
type CheckpointList struct {
	Checkpoints []Checkpoint `json:"checkpoints"`
}

// A Change is the result of an op that changes files. With Ask or Conflict set,
// nothing was changed.
type Change struct {
	// Summary says what happened, in a sentence for the user.
	Summary string `json:"summary"`
	Warning string `json:"warning,omitempty"`
	// SummaryHint and WarningHint follow those on a terminal, and name a command.
	SummaryHint string    `json:"summary_hint,omitempty"`
	WarningHint string    `json:"warning_hint,omitempty"`
	Ask         *Consent  `json:"ask,omitempty"`
	Conflict    *Conflict `json:"conflict,omitempty"`
	// Check goes with a Conflict that has no files: it is the check that a merge did not pass.
	Check *Check `json:"check,omitempty"`
	// Undo is the checkpoint that Rewind takes to undo this.
	Undo int `json:"undo,omitempty"`
	// Final is set in Undo's place if a revert or rewind changed files, and none of them can come back.
	Final  bool   `json:"final,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Unpushed is set if a merge has happened, but the push that was to follow it failed. Warning says why.
	Unpushed bool `json:"unpushed,omitempty"`
	// URL is the pull request's.
	URL string `json:"url,omitempty"`
	// Session is the id of the session that Remove moved to the trash.
	Session string `json:"session,omitempty"`
	// Teardown is offered after a Remove that left the teardown for the purge.
	// Its one line is the command. To run it now, send Remove again with its token.
	Teardown *Consent `json:"teardown,omitempty"`
}

// A Consent is a question for the user. To say yes, send a new command with the
// same arguments and Confirm set to Token. If Lines have changed, it asks again.
type Consent struct {
	Question string   `json:"question"`
	Lines    []string `json:"lines"`
	Token    string   `json:"token"`
}

// A Conflict names the files that git could not merge.
type Conflict struct {
	Files []string `json:"files"`
	// Prompt hands them to the agent, through Send.
	Prompt string `json:"prompt"`
}

// RevertArgs names the files to revert. A renamed file gets its old name back.
type RevertArgs struct {
	Session string   `json:"session"`
	Paths   []string `json:"paths"`
	Confirm string   `json:"confirm,omitempty"`
}

// RewindArgs names the checkpoint to return to.
type RewindArgs struct {
	Session    string `json:"session"`
	Checkpoint int    `json:"checkpoint"`
	// All restores every file. Without it, changes that came from the base branch since the checkpoint stay, and a
	// checkpoint taken before a revert or rewind restores only the files which that changed.
	All     bool   `json:"all,omitempty"`
	Confirm string `json:"confirm,omitempty"`
}

// CommitArgs describes a commit. An empty Message means the session's title.
type CommitArgs struct {
	Session string `json:"session"`
	Message string `json:"message,omitempty"`
	// State is that of the Review which the person saw. If the work has changed since, the commit is refused.
	State   string `json:"state,omitempty"`
	Confirm string `json:"confirm,omitempty"`
}

// BranchArgs names a session whose branch is to be updated or pushed.
type BranchArgs struct {
	Session string `json:"session"`
	Confirm string `json:"confirm,omitempty"`
}

// MergeArgs describes a merge. Into defaults to the base branch. A session that has no base branch adopts Into.
type MergeArgs struct {
	Session string `json:"session"`
	Squash  bool   `json:"squash,omitempty"`
	Message string `json:"message,omitempty"`
	Into    string `json:"into,omitempty"`
	// Push lands on top of the branch's upstream, and then pushes the branch.
	Push bool `json:"push,omitempty"`
	// NoCheck lands the commits without the workspace's check.
	NoCheck bool `json:"no_check,omitempty"`
	// State is as in CommitArgs.
	State   string `json:"state,omitempty"`
	Confirm string `json:"confirm,omitempty"`
}

// PullRequestArgs describes a pull request. An empty Title means the session's.
type PullRequestArgs struct {
	Session string `json:"session"`
	Title   string `json:"title,omitempty"`
	Body    string `json:"body,omitempty"`
	Draft   bool   `json:"draft,omitempty"`
	Confirm string `json:"confirm,omitempty"`
}

// SetupState says why a session's prompts wait for its setup.
type SetupState string

// The setup states. It is empty once the worktree is ready.
const (
	SetupRunning SetupState = "running"
	SetupFailed  SetupState = "failed"
)

// SetupArgs names a session whose setup is to run again, or be skipped.
type SetupArgs struct {
	Session string `json:"session"`
	Skip    bool   `json:"skip,omitempty"`
}
