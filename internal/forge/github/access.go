package github

import (
	"context"
	"net/url"
	"slices"
	"strings"
)

// maxAsked bounds the members, and the others, whom one Access looks up, since each costs a call.
const maxAsked = 20

var memberships = []string{"OWNER", "MEMBER", "COLLABORATOR"}

// Access finds out whose words and code may be taken as the project's own. It remembers its answers, so make a new
// one for each piece of work.
type Access struct {
	client         *Client
	repository     Repository
	known, members map[string]bool
	self           *User
}

// Access returns one for a repository. It keeps places for the members among the authors of comments, so that a
// crowd of strangers cannot make them pass for strangers too.
func (c *Client) Access(r Repository, comments ...Comment) *Access {
	a := &Access{client: c, repository: r, known: map[string]bool{}, members: map[string]bool{}}
	for _, comment := range comments {
		if len(a.members) < maxAsked && slices.Contains(memberships, comment.Association) {
			a.members[comment.User.Login] = true
		}
	}
	return a
}

// CanWrite reports whether a person has write access, or is the user. If GitHub does not say, they have none.
// The association that comes with a comment would not do: a member or a collaborator may be one who only reads.
func (a *Access) CanWrite(ctx context.Context, person User) (bool, error) {
	if can, known := a.known[person.Login]; known || person.Login == "" {
		return can, nil
	}
	if len(a.known) >= maxAsked && !a.members[person.Login] {
		a.client.counters.Inc(countAccessUnknown)
		return false, nil
	}
	path := "repos/" + a.repository.Name + "/collaborators/" + url.PathEscape(person.Login) + "/permission"
	answer, _, err := get[struct{ Permission string }](ctx, a.client, a.repository.Host, path)
	if IsHidden(err) { // as it is from a user who has no write access themselves
		a.client.counters.Inc(countAccessUnknown)
	} else if err != nil {
		return false, err
	}
	can := answer.Permission == "admin" || answer.Permission == "write"
	if !can {
		can, err = a.isSelf(ctx, person)
		if err != nil {
			return false, err
		}
	}
	a.known[person.Login] = can
	return can, nil
}

func (a *Access) isSelf(ctx context.Context, person User) (bool, error) {
	if a.self == nil {
		self, _, err := get[User](ctx, a.client, a.repository.Host, "user")
		if err != nil && !IsHidden(err) { // an app's token stands for nobody
			return false, err
		}
		a.self = &self
	}
	return strings.EqualFold(a.self.Login, person.Login), nil
}
