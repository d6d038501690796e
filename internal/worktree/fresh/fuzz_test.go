package fresh

import (
	"net/url"
	"strings"
	"testing"
)

// FuzzAddress wants an address to be no option, helper or local path to git, and to hold no password.
func FuzzAddress(f *testing.F) {
	for _, typed := range []string{
		"Https://example.test/team/app.git/", "git@example.test:team/app", "ssh://me@[::1]:22/app", "ext::sh", "./a:b",
		"https://me:word@example.test/a", "ssh://-option/a",
	} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		address, err := ParseAddress(typed)
		if err != nil {
			return
		}
		text := address.String()
		// Git takes what has a slash before its first colon for a path, and two colons there for a helper.
		host, rest, found := strings.Cut(text, ":")
		if !found || strings.Contains(host, "/") || strings.HasPrefix(rest, ":") || text[0] == '-' || host == "file" &&
			strings.HasPrefix(rest, "//") {
			t.Errorf("%q passes as %q", typed, text)
		}
		if u, err := url.Parse(text); err == nil {
			if _, has := u.User.Password(); has || strings.HasPrefix(u.Host, "-") {
				t.Errorf("%q passes as %q", typed, text)
			}
		}
		if again, err := ParseAddress(text); err != nil || again != address {
			t.Errorf("%q gives %+v, and that %+v, %v", typed, address, again, err)
		}
	})
}
