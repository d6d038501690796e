package gateway

import (
	"bufio"
	"context"
	"net/http"
	"strings"
	"testing"
)

// FuzzAdmit wants a request to be admitted only if it leads to the listed host. It dials nothing.
func FuzzAdmit(f *testing.F) {
	for _, line := range []string{
		"GET http://Listed.test./a", "CONNECT listed.test:443", "GET http://listed.test@other.test/", "GET /",
		"CONNECT listed.test:22", "GET https://[listed.test]:080/", "CONNECT other.test:443/listed.test",
	} {
		f.Add(line + " HTTP/1.1\r\nHost: listed.test\r\n\r\n")
	}
	g := Gateway{
		Rules: []Rule{{Host: Host{Name: "listed.test"}}}, Blocked: func(string) {},
		Ask: func(context.Context, Host) (Rule, error) { return Rule{}, ErrDenied },
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := http.ReadRequest(bufio.NewReader(strings.NewReader(text)))
		if err != nil {
			return
		}
		if _, err := g.admit(r); err != nil {
			return
		}
		name, port := strings.TrimSuffix(r.URL.Hostname(), "."), strings.TrimLeft(r.URL.Port(), "0")
		if strings.ToLower(name) != "listed.test" || r.URL.Port() != "" && port != "80" && port != "443" {
			t.Errorf("%q is admitted, and leads to %q", text, r.URL.Host)
		}
	})
}
