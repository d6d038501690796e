package forge

import (
	"context"
	"slices"
	"strings"

	"rcd/internal/forge/github"
	"rcd/internal/protocol"
	"rcd/internal/session"
)

// A discussion is a pull request's reviews and comments, by who wrote them.
type discussion struct {
	// inside holds the comments of people with write access that the agent had not had, and outside the others'.
	inside, outside []github.Comment
	review          protocol.PullReview
	// present has the key of every comment.
	present map[string]bool
}

func (f *Forge) readDiscussion(
	ctx context.Context, link github.Link, pull github.Pull, sent []string,
) (*discussion, error) {
	comments, _, err := f.github.PullComments(ctx, link, pull)
	if err != nil {
		return nil, err
	}
	d, access := &discussion{present: map[string]bool{}}, f.github.Access(link.Repository, comments...)
	verdicts := map[string]string{}
	for _, comment := range comments {
		d.present[comment.Key] = true
		isNew := strings.TrimSpace(comment.Body) != "" && !comment.Resolved && !slices.Contains(sent, comment.Key)
		isVerdict := comment.State != "" && comment.State != "COMMENTED"
		if !isNew && !isVerdict {
			continue
		}
		canWrite, err := access.CanWrite(ctx, comment.User)
		if err != nil {
			return nil, err
		}
		if isVerdict && canWrite {
			verdicts[comment.User.Login] = comment.State
		}
		if isNew && canWrite {
			d.inside = append(d.inside, comment)
		} else if isNew {
			d.outside = append(d.outside, comment)
		}
	}
	d.review = reviewOf(verdicts)
	return d, nil
}

// reviewOf takes each reviewer's last verdict. One request for changes outweighs any approvals.
func reviewOf(verdicts map[string]string) (review protocol.PullReview) {
	for _, verdict := range verdicts {
		switch verdict {
		case "CHANGES_REQUESTED":
			return protocol.ReviewChanges
		case "APPROVED":
			review = protocol.ReviewApproved
		}
	}
	return review
}

// store counts the comments that the agent has not had. It forgets deleted ones, which bounds the marks.
func (d *discussion) store(p *session.Pull) {
	unsent := func(comments []github.Comment) (n int) {
		for _, comment := range comments {
			if !slices.Contains(p.Sent, comment.Key) {
				n++
			}
		}
		return n
	}
	p.Review, p.Comments, p.Outside = d.review, unsent(d.inside), unsent(d.outside)
	p.Sent = slices.DeleteFunc(slices.Clone(p.Sent), func(key string) bool { return !d.present[key] })
}
