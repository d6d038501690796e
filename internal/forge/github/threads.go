package github

import (
	"context"
	"fmt"
	"strings"
)

// threadsQuery asks for what the REST API does not tell. A reply names its thread's first comment, so that is enough.
// Comments' ids have outgrown the 32 bits of databaseId, which GitHub has deprecated.
const threadsQuery = `query ReviewThreads($owner: String!, $name: String!, $number: Int!, $after: String) {
repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } } pageInfo { hasNextPage endCursor } } } } }`

type threadPage struct {
	Nodes []struct {
		IsResolved bool
		Comments   struct {
			Nodes []struct {
				ID int64 `json:"fullDatabaseId,string"`
			}
		}
	}
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

// resolvedThreads returns the id of the first comment of each. A thread that cannot be read counts as open.
func (c *Client) resolvedThreads(ctx context.Context, l Link) map[int64]bool {
	type answer struct {
		Data struct {
			Repository struct {
				PullRequest struct{ ReviewThreads threadPage }
			}
		}
	}
	owner, name, _ := strings.Cut(l.Name, "/")
	resolved, after := map[int64]bool{}, "--field=after=null"
	for range maxPages {
		got, _, err := get[answer](ctx, c, l.Host, "graphql", "--raw-field=query="+threadsQuery,
			"--raw-field=owner="+owner, "--raw-field=name="+name, fmt.Sprint("--field=number=", l.Number), after)
		if err != nil {
			break
		}
		page := got.Data.Repository.PullRequest.ReviewThreads
		for _, thread := range page.Nodes {
			for _, first := range thread.Comments.Nodes {
				resolved[first.ID] = thread.IsResolved
			}
		}
		if !page.PageInfo.HasNextPage {
			return resolved
		}
		after = "--raw-field=after=" + page.PageInfo.EndCursor
	}
	c.counters.Inc(countListsCut)
	return resolved
}
