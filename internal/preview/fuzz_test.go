package preview

import (
	"net/http"
	"strings"
	"testing"
)

// FuzzCookies lets a session's server set any cookie, and a browser send any.
func FuzzCookies(f *testing.F) {
	const j, pass = jar(cookiePrefix + "mine"), "the-secret-pass"
	f.Add("id=1; Path=/; Domain=a.test; HttpOnly; Secure", "a=b; rcd-preview-mine.id=2; rcd-preview-other=3; login=4")
	f.Add("RCD-preview-mine =x", "=rcd-preview-mine=y;;")
	f.Add("login=; SameSite=None", "")
	f.Fuzz(func(t *testing.T, set, sent string) {
		withheld := []string{"login"}
		lines, _ := j.forBrowser(set, withheld, false)
		for _, line := range lines {
			pair, attributes, _ := strings.Cut(line, ";")
			name, _, _ := strings.Cut(pair, "=")
			name = strings.Trim(name, " \t")
			if name == "" || name == "login" || isOurs(name) && !strings.HasPrefix(name, j.private()) {
				t.Errorf("%q sets a cookie that is not the server's: %q", set, line)
			}
			for _, attribute := range cookiesIn(attributes) {
				if strings.EqualFold(attribute.name, "domain") {
					t.Errorf("%q reaches other hosts: %q", set, line)
				}
			}
		}
		header := http.Header{"Cookie": {sent + "; " + string(j) + "=" + pass + "; login=" + pass}}
		got := j.forServer(header, withheld)
		if strings.Contains(got, pass) && !strings.Contains(sent, pass) {
			t.Errorf("after %q the server gets a secret: %q", sent, got)
		}
		if shown := j.shown(header); len(shown) == 0 || shown[len(shown)-1] != pass {
			t.Errorf("%q hides the pass: %q", sent, shown)
		}
	})
}
