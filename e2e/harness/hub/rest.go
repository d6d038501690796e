package hub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	hourly = 5000
	// A page has defaultPage entries, unless per_page asks for another number up to largestPage.
	defaultPage = 30
	largestPage = 100
)

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, status int, message string) {
	answer(w, status, object{"message": message, "status": strconv.Itoa(status)})
}

// api checks the token and the rate limit, and holds the lock for the routes.
func (h *Hub) api() http.Handler {
	routes := h.routes()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if !strings.HasSuffix(r.Header.Get("Authorization"), " "+dummyToken) {
			refuse(w, http.StatusUnauthorized, "Bad credentials")
			return
		}
		exhausted := h.left == 0
		h.left = max(0, h.left-1)
		for name, n := range map[string]int{
			"Limit": hourly, "Remaining": h.left, "Used": hourly - h.left,
			"Reset": int(time.Now().Add(time.Hour).Unix()),
		} {
			w.Header().Set("X-Ratelimit-"+name, strconv.Itoa(n))
		}
		if exhausted {
			refuse(w, http.StatusForbidden, "API rate limit exceeded for user ID 1.")
			return
		}
		routes.ServeHTTP(w, r)
	})
}

func (h *Hub) routes() *http.ServeMux {
	routes := http.NewServeMux()
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusNotFound, "Not Found") })
	routes.HandleFunc("POST /api/graphql", h.serveGraphQL)
	routes.HandleFunc("GET /api/v3/user", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, user(Self))
	})
	get := func(path string, body func(http.ResponseWriter, *http.Request) any) {
		routes.HandleFunc("GET /api/v3/repos/"+Name+path, func(w http.ResponseWriter, r *http.Request) {
			if found := body(w, r); found != nil {
				answer(w, http.StatusOK, found)
			} else {
				refuse(w, http.StatusNotFound, "Not Found")
			}
		})
	}
	getOne := func(path string, body func(http.ResponseWriter, *http.Request, *issue) any) {
		get(path, func(w http.ResponseWriter, r *http.Request) any {
			n, _ := strconv.Atoi(r.PathValue("n"))
			if n < 1 || n > len(h.issues) || strings.HasPrefix(path, "/pulls") && h.issues[n-1].head == "" {
				return nil
			}
			return body(w, r, h.issues[n-1])
		})
	}
	type (
		out = http.ResponseWriter
		in  = *http.Request
	)
	getOne("/issues/{n}", func(_ out, _ in, i *issue) any { return h.describeIssue(i) })
	getOne("/issues/{n}/comments", func(w out, r in, i *issue) any { return page(w, r, i.comments) })
	getOne("/pulls/{n}", func(_ out, _ in, i *issue) any { return h.describePull(i) })
	getOne("/pulls/{n}/comments", func(w out, r in, i *issue) any { return page(w, r, i.remarks) })
	getOne("/pulls/{n}/reviews", func(w out, r in, i *issue) any { return page(w, r, i.reviews) })
	get("/issues", h.listIssues)
	get("", func(out, in) any {
		return object{"allow_squash_merge": true, "allow_merge_commit": false, "allow_rebase_merge": false}
	})
	routes.HandleFunc("PUT /api/v3/repos/"+Name+"/pulls/{n}/merge", h.serveMerge)
	get("/collaborators/{login}/permission", permission)
	get("/commits/{commit}/check-runs", h.listRuns)
	get("/commits/{commit}/status", h.listStatuses)
	routes.HandleFunc("GET /api/v3/repos/"+Name+"/actions/jobs/{job}/logs", func(w out, r in) {
		http.Redirect(w, r, "https://"+h.host+"/logs/"+r.PathValue("job"), http.StatusFound)
	})
	return routes
}

// page returns the part of a list that a request asks for, and links to the next.
func page(w http.ResponseWriter, r *http.Request, all []object) []object {
	query := r.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	size = min(cmp.Or(size, defaultPage), largestPage)
	n, _ := strconv.Atoi(query.Get("page"))
	n = max(n, 1)
	link := func(n int, relation string) string {
		query.Set("page", strconv.Itoa(n))
		return fmt.Sprintf(`<https://%s%s?%s>; rel="%s"`, r.Host, r.URL.Path, query.Encode(), relation)
	}
	var links []string
	if n > 1 {
		links = append(links, link(n-1, "prev"), link(1, "first"))
	}
	if n*size < len(all) {
		links = append(links, link(n+1, "next"), link((len(all)+size-1)/size, "last"))
	}
	if len(links) > 0 {
		w.Header().Set("Link", strings.Join(links, ", "))
	}
	return append([]object{}, all[min((n-1)*size, len(all)):min(n*size, len(all))]...)
}

func (h *Hub) describeIssue(i *issue) object {
	described := object{
		"number": i.number, "title": i.title, "body": nil, "user": user(i.author), "state": "open",
		"comments": len(i.comments), "updated_at": moment(i.changes),
		"html_url": fmt.Sprint(h.URL, "/issues/", i.number),
	}
	if i.body != "" {
		described["body"] = i.body
	}
	if i.merged {
		described["state"] = "closed"
	}
	if i.head != "" {
		described["html_url"] = fmt.Sprint(h.URL, "/pull/", i.number)
		described["pull_request"] = object{"html_url": described["html_url"]}
	}
	return described
}

func (h *Hub) describePull(i *issue) object {
	side := func(owner, branch, commit string) object {
		return object{"ref": branch, "sha": commit, "repo": object{"full_name": owner + "/app", "owner": user(owner)}}
	}
	owner, head := "acme", h.Tip(i.ref())
	if i.forked {
		owner = i.author
	} else {
		_ = h.m.Program("git", "-C", h.Bare, "update-ref", fmt.Sprintf("refs/pull/%d/head", i.number), head).Run()
	}
	described := h.describeIssue(i)
	delete(described, "pull_request")
	described["head"], described["base"] = side(owner, i.head, head), side("acme", i.base, h.Tip(i.base))
	described["draft"], described["merged"], described["review_comments"] = i.draft, i.merged, len(i.remarks)
	described["mergeable_state"] = cmp.Or(i.mergeState, "clean")
	return described
}

// serveMerge answers as it would an administrator, whom a branch's protection does not hold back.
func (h *Hub) serveMerge(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		SHA    string
		Method string `json:"merge_method"`
	}
	n, _ := strconv.Atoi(r.PathValue("n"))
	if json.NewDecoder(r.Body).Decode(&asked) != nil || n < 1 || n > len(h.issues) {
		refuse(w, http.StatusNotFound, "Not Found")
		return
	}
	switch i := h.issues[n-1]; {
	case i.merged || asked.Method != "squash":
		refuse(w, http.StatusMethodNotAllowed, "Pull Request is not mergeable")
	case asked.SHA != "" && asked.SHA != h.Tip(i.ref()):
		refuse(w, http.StatusConflict, "Head branch was modified. Review and try the merge again.")
	default:
		i.changes++
		h.squashLocked(i)
		answer(w, http.StatusOK, object{"sha": h.Tip(i.base), "merged": true})
	}
}

func (h *Hub) listIssues(w http.ResponseWriter, r *http.Request) any {
	var open []object
	for _, i := range slices.Backward(h.issues) {
		if !i.merged {
			open = append(open, h.describeIssue(i))
		}
	}
	return page(w, r, open)
}

func permission(_ http.ResponseWriter, r *http.Request) any {
	login := r.PathValue("login")
	level := cmp.Or(map[string]string{Self: "admin", Writer: "write"}[login], "read") // as in any public repository
	return object{"permission": level, "role_name": level, "user": user(login)}
}

func (h *Hub) listRuns(w http.ResponseWriter, r *http.Request) any {
	var all []object
	for _, one := range h.runs[r.PathValue("commit")] {
		described := object{
			"id": one.id, "name": one.name, "status": "completed", "conclusion": one.conclusion,
			"html_url": fmt.Sprint(h.URL, "/actions/runs/1/job/", one.id), "app": object{"slug": "github-actions"},
			"output": object{"title": nil, "summary": nil, "text": nil},
		}
		if one.conclusion == "" {
			described["status"], described["conclusion"] = "in_progress", nil
		}
		all = append(all, described)
	}
	return object{"total_count": len(all), "check_runs": page(w, r, all)}
}

func (h *Hub) listStatuses(w http.ResponseWriter, r *http.Request) any {
	all := h.statuses[r.PathValue("commit")]
	state := "pending" // also with none
	for _, status := range all {
		if state != "failure" {
			state = status["state"].(string)
		}
	}
	return object{"state": state, "total_count": len(all), "statuses": page(w, r, all)}
}

// serveLog answers for a job that was given no log as GitHub does for one whose log has expired.
func (h *Hub) serveLog(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, runs := range h.runs {
		for _, one := range runs {
			if fmt.Sprint(one.id) == r.PathValue("job") && strings.Contains(one.log, "\n") {
				w.Header().Set("Content-Type", "text/plain")
				_, _ = io.WriteString(w, one.log)
				return
			}
		}
	}
	refuse(w, http.StatusGone, "Gone")
}
