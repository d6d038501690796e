package gateway

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

var spellings = map[string]string{
	"Example.COM.": "example.com", "example.com:443": "example.com", "example.com:80": "example.com",
	" https://user@example.com:8443/path ": "example.com:8443", "[::FFFF:10.0.0.1]:22": "10.0.0.1:22", "::1": "::1",
	"127.1": "", "0x7f.0.0.1": "", "2130706433": "", "010.0.0.1": "", "a..b": "", "exämple.com": "",
	"\u212a.example":  "",
	"a.com\x00.b.com": "", "a.com:0": "", "a.com:65536": "", "fe80::1%eth0": "", "*.a.com": "", "a`b.com": "", "": "",
}

func TestAHostHasOneSpelling(t *testing.T) {
	for typed, want := range spellings {
		if h, err := ParseHost(typed); (err != nil) != (want == "") || err == nil && h.String() != want {
			t.Errorf("ParseHost(%q) = %q, %v; want %q", typed, h, err, want)
		}
	}
}

func FuzzHost(f *testing.F) {
	for typed := range spellings {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		h, err := ParseHost(typed)
		if err != nil {
			return
		}
		again, err := ParseHost(h.String())
		if again != h || strings.Trim(h.Name, "abcdefghijklmnopqrstuvwxyz0123456789.:-_") != "" {
			t.Errorf("%q gives %+v, and that %+v, %v", typed, h, again, err)
		}
	})
}

func TestWhatARuleCovers(t *testing.T) {
	rule, _ := ParseListed("*.Corp.example")
	for typed, want := range map[string]bool{
		"a.corp.example": true, "a.b.corp.example:80": true, "corp.example": false, "evilcorp.example": false,
		"a.corp.example:22": false, "a.corp.example.evil.com": false,
	} {
		if h, _ := ParseHost(typed); rule.Covers(h) != want {
			t.Errorf("%s covers %s: %t", rule, typed, !want)
		}
	}
}

// through returns the status and text with which a gateway answers for a link, plainly and through a tunnel.
func through(t *testing.T, g *Gateway, link string) (answers []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go g.Serve(listener)
	target, _ := url.Parse(link)
	for _, request := range []string{
		"GET " + link + " HTTP/1.0\r\nHost: elsewhere.example\r\n\r\n",
		"CONNECT " + addressOf(target) + " HTTP/1.0\r\n\r\nGET / HTTP/1.0\r\nHost: " + target.Host + "\r\n\r\n",
	} {
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(conn, request)
		answer, _ := io.ReadAll(conn)
		answers = append(answers, string(answer))
		_ = conn.Close()
	}
	return answers
}

func TestARefusedNameIsNeverLookedUp(t *testing.T) {
	var lookUps atomic.Int32
	usual := net.DefaultResolver
	defer func() { net.DefaultResolver = usual }()
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		lookUps.Add(1)
		return nil, errors.New("no name server")
	}}
	for _, verdict := range []error{ErrDenied, nil} {
		allowed := verdict == nil
		g := &Gateway{Ask: func(_ context.Context, h Host) (Rule, error) { return Rule{Host: h}, verdict }}
		through(t, g, "http://stolen-data.example/")
		if lookedUp := lookUps.Load() > 0; lookedUp != allowed {
			t.Errorf("allowed: %t, looked up: %t", allowed, lookedUp)
		}
	}
}

func TestAVerdictOpensNoPrivateAddress(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "served for "+r.Host)
	}))
	defer server.Close()
	link := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	for _, private := range []bool{false, true} {
		var blocked atomic.Int32
		g := &Gateway{
			Ask:     func(_ context.Context, h Host) (Rule, error) { return Rule{Host: h, Private: private}, nil },
			Blocked: func(string) { blocked.Add(1) },
		}
		for _, answer := range through(t, g, link) {
			if strings.Contains(answer, "served for localhost") != private || (blocked.Load() > 0) == private {
				t.Errorf("private: %t, blocked: %d, answer: %s", private, blocked.Load(), answer)
			}
		}
	}
}
