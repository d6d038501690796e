package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// A User is an account. A deleted one has no login.
type User struct{ Login string }

// An Issue is an issue, or the part of a pull request that is like one.
type Issue struct {
	Number      int
	Title, Body string
	User        User
	URL         string    `json:"html_url"`
	PullRequest *struct{} `json:"pull_request"`
}

// A Pull is a pull request.
type Pull struct {
	Issue
	State          string
	Draft, Merged  bool
	Head, Base     Branch
	Updated        string `json:"updated_at"`
	Comments       int
	ReviewComments int `json:"review_comments"`
	// MergeState says what stands in the way of a merge, such as "blocked" or "dirty".
	MergeState string `json:"mergeable_state"`
}

// A Branch is one side of a pull request. Repo is empty once a fork has been deleted.
type Branch struct {
	Ref, SHA string
	Repo     struct {
		Name  string `json:"full_name"`
		Owner User
	}
}

// A Comment is a review, a remark on some lines, or one on the whole.
type Comment struct {
	// Key tells it from every other comment of any kind.
	Key  string `json:"-"`
	ID   int64
	User User
	Body string
	// Association is how its author stands to the repository, such as MEMBER or NONE.
	Association string `json:"author_association"`
	// State is a review's, such as APPROVED.
	State     string
	Created   time.Time `json:"created_at"`
	Submitted time.Time `json:"submitted_at"`
	// These say where a remark on lines is. Line is zero once later commits have changed those lines.
	Path         string
	Line         int
	StartLine    int    `json:"start_line"`
	OriginalLine int    `json:"original_line"`
	Hunk         string `json:"diff_hunk"`
	// ReplyTo is the first remark of its thread, unless it is that one. Resolved is set once the thread is.
	ReplyTo  int64 `json:"in_reply_to_id"`
	Resolved bool  `json:"-"`
}

func (l Link) path(kind string) string { return fmt.Sprintf("repos/%s/%s/%d", l.Name, kind, l.Number) }

// Issue gets an issue, or a pull request as one.
func (c *Client) Issue(ctx context.Context, l Link) (Issue, error) {
	issue, _, err := get[Issue](ctx, c, l.Host, l.path("issues"))
	return issue, err
}

// OpenIssues lists the open issues and pull requests that changed last.
func (c *Client) OpenIssues(ctx context.Context, r Repository, most int) (_ []Issue, more bool, _ error) {
	return get[[]Issue](ctx, c, r.Host, fmt.Sprintf("repos/%s/issues?sort=updated&per_page=%d", r.Name, most))
}

// Pull gets a pull request.
func (c *Client) Pull(ctx context.Context, l Link) (Pull, error) {
	pull, _, err := get[Pull](ctx, c, l.Host, l.path("pulls"))
	return pull, err
}

// IssueComments lists the comments on an issue or a pull request as a whole, oldest first.
func (c *Client) IssueComments(ctx context.Context, l Link) (_ []Comment, cut bool, _ error) {
	return c.comments(ctx, l, "c", l.path("issues")+"/comments")
}

// PullComments lists a pull request's reviews and both kinds of comment, oldest first.
func (c *Client) PullComments(ctx context.Context, l Link, p Pull) (all []Comment, cut bool, _ error) {
	for _, list := range []struct {
		kind, path string
		empty      bool
	}{
		{"r", l.path("pulls") + "/reviews", false},
		{"l", l.path("pulls") + "/comments", p.ReviewComments == 0},
		{"c", l.path("issues") + "/comments", p.Comments == 0},
	} {
		if list.empty {
			continue
		}
		some, more, err := c.comments(ctx, l, list.kind, list.path)
		if err != nil {
			return nil, false, err
		}
		if list.kind == "l" {
			resolved := c.resolvedThreads(ctx, l)
			for i, remark := range some {
				some[i].Resolved = resolved[cmp.Or(remark.ReplyTo, remark.ID)]
			}
		}
		all, cut = append(all, some...), cut || more
	}
	all = slices.DeleteFunc(all, func(one Comment) bool { return one.State == "PENDING" })
	slices.SortStableFunc(all, func(a, b Comment) int { return a.Created.Compare(b.Created) })
	return all, cut, nil
}

func (c *Client) comments(ctx context.Context, l Link, kind, path string) (_ []Comment, cut bool, _ error) {
	comments, cut, err := getList[Comment](ctx, c, l.Host, path)
	for i, comment := range comments {
		comments[i].Key = fmt.Sprint(kind, comment.ID)
		if comment.Created.IsZero() {
			comments[i].Created = comment.Submitted
		}
	}
	return comments, cut, err
}
