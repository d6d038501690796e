package github

import (
	"context"
	"strings"
	"testing"

	"rcd/internal/base/counter"
	"rcd/internal/base/plain"
	"rcd/internal/worktree/child"
)

// FuzzLink wants a link's parts to be safe as an argument and in a path of the API.
func FuzzLink(f *testing.F) {
	f.Add("https://www.GitHub.com/team/app.js/pull/12/files#top")
	f.Add("git.corp.example/a-b/c_d/issues/999999999?x")
	f.Add("github.com/team/../pull/1")
	f.Fuzz(func(t *testing.T, address string) {
		link, ok := ParseLink(address)
		if !ok {
			return
		}
		_, project, _ := strings.Cut(link.Name, "/")
		leadsElsewhere := project == "." || project == ".."
		if link.Host[0] == '-' || strings.ContainsAny(link.Host+project, "/?#%: \n") || leadsElsewhere {
			t.Errorf("%q gives %+v", address, link)
		}
		if again, _ := ParseLink(link.PullAddress()); len(link.PullAddress()) <= maxAddress && again != link {
			t.Errorf("%q gives %+v, and that %+v", address, link, again)
		}
	})
}

// FuzzAnswer has gh print anything, in two pieces.
func FuzzAnswer(f *testing.F) {
	f.Add("HTTP/2.0 200 OK\nLink: <x>; rel=\"next\"\r\n\r\n"+`{"check_runs":[{"name":"a","status":"completed",`+
		`"conclusion":"success","html_url":"https://a"}],`+
		`"statuses":[{"state":"error","target_url":"javascript:"}]}`, 17)
	f.Add("HTTP/2.0 403 No\nX-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 99999999999\r\n\r\nrate limit", 60)
	f.Add("HTTP/2.0 200 OK\nA: b\r\n\r\n2030-01-01T00:00:00.1Z é one\n##[error]two\nclean up", 22)
	f.Fuzz(func(t *testing.T, printed string, cut int) {
		cut = min(max(cut, 0), len(printed))
		whole := reply{body: plain.Tail{Limit: maxBody}}
		_, _ = whole.Write([]byte(printed))
		whole.readHead()
		if wait := whole.wait(); wait < 0 || wait > longestWait {
			t.Errorf("it would wait for %v", wait)
		}
		c := New(func(spec child.Spec, _ context.Context) error {
			_, _ = spec.Stdout.Write([]byte(printed[:cut]))
			_, err := spec.Stdout.Write([]byte(printed[cut:]))
			return err
		}, new(counter.Set))
		r := Repository{"github.test", "a/b"}
		if pieces, err := c.request(t.Context(), r.Host, "x"); err == nil &&
			(pieces.status != whole.status || pieces.body.String() != whole.body.String()) {
			t.Errorf("cut at %d, the answer is %d %q", cut, pieces.status, pieces.body.String())
		}
		checks, _, _ := c.Checks(t.Context(), r, "commit")
		for _, check := range checks {
			if check.URL != "" && !strings.HasPrefix(check.URL, "http") {
				t.Errorf("a check links to %q", check.URL)
			}
		}
		const most = 20
		if log, _ := c.Log(t.Context(), r, 1, most); len(strings.TrimPrefix(log, "…\n")) > most {
			t.Errorf("the log has %d bytes", len(log))
		}
	})
}
