package hub

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
)

// operationHeader carries the name of a GraphQL operation to the list of requests.
const operationHeader = "X-Operation"

var operationName = regexp.MustCompile(`(?:query|mutation)\s+(\w+)`)

func (h *Hub) serveGraphQL(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Query     string
		Variables struct {
			HeadRefName string
			Number      int
			Input       struct {
				Title, Body, HeadRefName, BaseRefName string
				Draft                                 bool
			}
		}
	}
	err := json.NewDecoder(r.Body).Decode(&request)
	name := operationName.FindStringSubmatch(request.Query)
	if err != nil || name == nil {
		refuse(w, http.StatusBadRequest, "Problems parsing JSON")
		return
	}
	w.Header().Set(operationHeader, " "+name[1])
	fail := func(message string) { answer(w, http.StatusOK, object{"errors": []object{{"message": message}}}) }
	give := func(data object) { answer(w, http.StatusOK, object{"data": data}) }
	switch input := request.Variables.Input; name[1] {
	case "Issue_fields": // by which a newer gh learns what an Enterprise server lacks
		give(object{"Issue": object{"fields": []object{}}})
	case "RepositoryInfo":
		give(object{"repository": object{
			"id": "R_1", "name": "app", "owner": object{"login": "acme"}, "url": h.URL, "viewerPermission": "ADMIN",
			"defaultBranchRef": object{"name": "main"}, "hasIssuesEnabled": true,
		}})
	case "PullRequestForBranch":
		give(object{"repository": object{
			"pullRequests":     object{"nodes": h.openFor(request.Variables.HeadRefName)},
			"defaultBranchRef": object{"name": "main"},
		}})
	case "PullRequestCreate":
		if len(h.openFor(input.HeadRefName)) > 0 || h.Tip(input.HeadRefName) == "" {
			fail("A pull request already exists for acme:" + input.HeadRefName + ", or there is no such branch.")
			return
		}
		h.addLocked(&issue{
			author: Self, title: input.Title, body: input.Body, head: input.HeadRefName, base: input.BaseRefName,
			draft: input.Draft,
		})
		give(object{"createPullRequest": object{"pullRequest": h.openFor(input.HeadRefName)[0]}})
	case "ReviewThreads":
		pull, threads := h.issues[request.Variables.Number-1], []object{}
		for n, remark := range pull.remarks {
			first := object{"nodes": []object{{"fullDatabaseId": fmt.Sprint(remark["id"])}}}
			threads = append(threads, object{"isResolved": n < pull.resolved, "comments": first})
		}
		page := object{"nodes": threads, "pageInfo": object{"hasNextPage": false}}
		give(object{"repository": object{"pullRequest": object{"reviewThreads": page}}})
	default:
		fail("This server does not know the operation " + name[1])
	}
}

func (h *Hub) openFor(branch string) []object {
	nodes := []object{}
	for _, i := range h.issues {
		if i.head == branch && !i.forked && !i.merged {
			nodes = append(nodes, object{
				"id": fmt.Sprint("PR_", i.number), "number": i.number, "url": fmt.Sprint(h.URL, "/pull/", i.number),
				"state": "OPEN", "baseRefName": i.base, "headRefName": i.head, "isCrossRepository": false,
				"headRepositoryOwner": object{"login": "acme"},
			})
		}
	}
	return nodes
}
