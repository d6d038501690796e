package protocol

import "time"

// The ops on a repository's remotes, and on its pull requests and issues. Those that reach the network are for people
// only, since they act with the user's credentials.
var (
	// GetLag fetches the upstream of a workspace's branch, and says how far the branch is behind it.
	GetLag = define[DirArgs, Lag]("git.lag", Direct)
	// ListIssues lists the open issues and pull requests that a session can start from.
	ListIssues = define[DirArgs, Issues]("forge.issues", Direct)
	// RefreshPullRequest asks the forge about a session's pull request now, even if that is no longer open.
	RefreshPullRequest = define[SessionArgs, PullRequest]("pr.refresh", Direct)
	// MergePullRequest merges it on the forge.
	MergePullRequest = define[MergePullArgs, Change]("pr.merge", Write)
	// SendFeedback makes a prompt of a pull request's failed checks or new comments.
	SendFeedback = define[FeedbackArgs, Change]("pr.send", Write)
	GetMending   = define[DirArgs, Mending]("workspace.mending", Read)
	SetMending   = define[Mending, None]("workspace.set_mending", Write)
	// DraftText has the agent word a commit's message or a pull request, outside any turn.
	DraftText = define[DraftArgs, Drafted]("session.draft", Write)
)

// DirArgs names a workspace, as NewSessionArgs does.
type DirArgs struct {
	Dir string `json:"dir,omitempty"`
}

// Lag is how far a branch is behind its upstream. It is empty for a branch that has none.
type Lag struct {
	Upstream string `json:"upstream,omitempty"`
	Commits  int    `json:"commits,omitempty"`
	// Warning is set if the upstream could not be fetched, and is as it was last seen.
	Warning string `json:"warning,omitempty"`
}

// An Issue is an open issue or pull request.
type Issue struct {
	Number      int    `json:"number"`
	Title       string `json:"title"`
	Author      string `json:"author"`
	PullRequest bool   `json:"pull_request,omitempty"`
}

// Issues holds those that changed last, newest first.
type Issues struct {
	Issues []Issue `json:"issues"`
	// More is set if there are others.
	More bool `json:"more,omitempty"`
}

// PullState is whether a pull request is open.
type PullState string

// The states of a pull request.
const (
	PullOpen   PullState = "open"
	PullMerged PullState = "merged"
	PullClosed PullState = "closed"
)

// PullReview is the verdict of the reviewers who have write access. It is empty until one has given any.
type PullReview string

// The verdicts of reviewers.
const (
	ReviewApproved PullReview = "approved"
	ReviewChanges  PullReview = "changes_requested"
)

// A PullRequest is a session's pull request, as the forge last described it.
type PullRequest struct {
	URL    string    `json:"url"`
	Number int       `json:"number"`
	State  PullState `json:"state"`
	Title  string    `json:"title,omitempty"`
	Draft  bool      `json:"draft,omitempty"`
	// Summary says in a few words how it stands, such as "#12 open, 1 check failed".
	Summary string `json:"summary"`
	// Head is the commit that Checks are of. It is empty until the forge has been asked.
	Head   string     `json:"head,omitempty"`
	Checks PullChecks `json:"checks"`
	Review PullReview `json:"review,omitempty"`
	// Comments counts those that the agent has not had, from people with write access. Outside counts the others.
	Comments int `json:"comments,omitempty"`
	Outside  int `json:"outside,omitempty"`
	// Branch is the session's branch whose pushes go into it. It is empty for a branch in somebody else's fork.
	Branch string `json:"branch,omitempty"`
	// Behind is set while Branch lacks Head, which Pull brings.
	Behind bool `json:"behind,omitempty"`
	// Mending is set from when failed checks go to the agent unasked until the fix's own checks have ended.
	// Tries counts how often that has begun.
	Mending bool `json:"mending,omitempty"`
	Tries   int  `json:"tries,omitempty"`
	// Awaited is set from when rcd has opened it by itself until its first checks have ended.
	Awaited bool `json:"awaited,omitempty"`
	// News is what a person should hear of, unless a turn has ended since.
	News *PullNews `json:"news,omitempty"`
	// Trouble says why the forge did not answer the last time, so that the rest may be out of date.
	Trouble string `json:"trouble,omitempty"`
}

// PullChecks counts the checks of one commit.
type PullChecks struct {
	Passed  int `json:"passed,omitempty"`
	Failed  int `json:"failed,omitempty"`
	Running int `json:"running,omitempty"`
	// Unfinished counts those that were cancelled, wait for a person, or are too many to read.
	Unfinished int `json:"unfinished,omitempty"`
	// Failures holds the first of those that failed.
	Failures []PullCheck `json:"failures,omitempty"`
	// Sent is set once these failures have gone to the agent.
	Sent bool `json:"sent,omitempty"`
}

// A PullCheck is one run of a check on the forge.
type PullCheck struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
	URL  string `json:"url,omitempty"`
}

// PullNews is something that happened to a pull request.
type PullNews struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
	Bad  bool      `json:"bad,omitempty"`
	// Quiet is set for what a person did through rcd, which needs no notification.
	Quiet bool `json:"quiet,omitempty"`
}

// Feedback is a part of a pull request that can go to the agent.
type Feedback string

// The kinds of feedback.
const (
	FeedbackChecks Feedback = "checks"
	// FeedbackComments is the new comments of people with write access. FeedbackOutside is those of everyone else,
	// which are shown and asked about first.
	FeedbackComments Feedback = "comments"
	FeedbackOutside  Feedback = "outside"
)

// FeedbackArgs says what to send to the agent.
type FeedbackArgs struct {
	Session string   `json:"session"`
	What    Feedback `json:"what"`
	Confirm string   `json:"confirm,omitempty"`
}

// MergePullArgs asks for a merge of the session's last commit, which must be the pull request's too.
type MergePullArgs struct {
	Session string `json:"session"`
	// Head is the commit that the person was shown. If it is given, no other is merged.
	Head string `json:"head,omitempty"`
	// Method is squash, merge or rebase. By default it is the first of those that the repository allows.
	Method  string `json:"method,omitempty"`
	Confirm string `json:"confirm,omitempty"`
}

// MaxTries bounds the Tries of a Mending.
const MaxTries = 10

// Mending says how often, for each pull request of a workspace, failed checks go to the agent and its fix is pushed
// with nobody asked. Zero is never.
type Mending struct {
	Dir   string `json:"dir,omitempty"`
	Tries int    `json:"tries"`
}

// DraftArgs asks for the message of a commit of what is uncommitted, or else for words on all of the session's work.
type DraftArgs struct {
	Session string `json:"session"`
	// PullRequest asks for a pull request's title and description, and Squash for the message of a squash.
	PullRequest bool `json:"pull_request,omitempty"`
	Squash      bool `json:"squash,omitempty"`
}

// Drafted is a text for a person to edit: its first line, and the rest.
type Drafted struct {
	Title string `json:"title"`
	Body  string `json:"body,omitempty"`
}

func (a DraftArgs) SessionName() string     { return a.Session }
func (a FeedbackArgs) SessionName() string  { return a.Session }
func (a MergePullArgs) SessionName() string { return a.Session }
