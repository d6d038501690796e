package github

import (
	"context"
	"strings"
	"testing"
	"time"

	"rcd/internal/base/counter"
	"rcd/internal/base/plain"
	"rcd/internal/worktree/child"
)

func TestRateLimitsSayHowLongToWait(t *testing.T) {
	const spent = "X-Ratelimit-Remaining: 0\r\nDate: Thu, 01 Jan 1970 00:00:00 GMT\r\nX-Ratelimit-Reset: "
	for answer, want := range map[string]time.Duration{
		"403 Forbidden\n" + spent + "600\r\n\r\n{}":                       10 * time.Minute,
		"403 Forbidden\n" + spent + "99999999999\r\n\r\n{}":               longestWait,
		"200 OK\n" + spent + "600\r\n\r\n{}":                              0,
		"429 Too Many\nRetry-After: 7\r\n\r\n":                            7 * time.Second,
		"403 Forbidden\nA: b\r\n\r\nYou exceeded a secondary rate limit.": defaultWait,
		"403 Forbidden\nX-Ratelimit-Remaining: 9\r\n\r\nMust have push":   0,
	} {
		r := &reply{body: plain.Tail{Limit: maxBody}}
		for _, b := range []byte("HTTP/2.0 " + answer) { // a pipe may cut anywhere
			_, _ = r.Write([]byte{b})
		}
		r.readHead()
		if got := r.wait(); got != want {
			t.Errorf("%q: %v, want %v", answer, got, want)
		}
	}
}

func answering(body string) *Client {
	return New(func(spec child.Spec, _ context.Context) error {
		_, err := spec.Stdout.Write([]byte("HTTP/1.1 200 OK\nA: b\r\n\r\n" + body))
		return err
	}, &counter.Set{})
}

func TestALogEndsAtItsLastError(t *testing.T) {
	const at = "2026-01-01T00:00:00.1234567Z "
	log := strings.Repeat(at+"noise\n", maxBody/30) +
		at + "the cause\n" + at + "##[error]Exit 1\n" + at + "Cleaning up\n"
	got, err := answering(log).Log(t.Context(), Repository{}, 1, 100)
	if want := "…\nthe cause\n##[error]Exit 1"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestALogWithColoursIsReadThroughANewerGh(t *testing.T) {
	const script = `printf 'HTTP/1.1 200 OK\nA: b\r\n\r\n'
		case "$*" in *--allow-escape-sequences*) printf '\033[31mfailed'; exit; esac
		echo the response contains terminal escape sequences\; pass --allow-escape-sequences to output it anyway >&2
		exit 1`
	newer := New(func(spec child.Spec, ctx context.Context) error {
		spec.Argv = append([]string{"sh", "-c", script}, spec.Argv...)
		return spec.Run(ctx)
	}, &counter.Set{})
	if got, err := newer.Log(t.Context(), Repository{}, 1, 100); err != nil || got != "\x1b[31mfailed" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnAnswerThatCannotBeReadIsAnError(t *testing.T) {
	for _, body := range []string{"", "<html>Sign in first</html>", strings.Repeat(" ", maxBody) + "{}"} {
		if _, err := answering(body).Pull(t.Context(), Link{}); err == nil {
			t.Errorf("%.40q was taken for a pull request", body)
		}
	}
}

func TestParseLink(t *testing.T) {
	want := Link{Repository{"github.com", "a/b.js"}, 12}
	for address, valid := range map[string]bool{
		"https://github.com/a/b.js/pull/12": true, "www.github.com/a/b.js/issues/12#issuecomment-1": true,
		"https://github.com/a/b.js/pull/12/files?w=1": true, "https://github.com/a/b.js/pull/12x": false,
		"https://-x/a/b/pull/12": false, "https://github.com/../b/pull/12": false,
		"https://u@github.com/a/b/pull/12": false,
	} {
		if got, ok := ParseLink(address); ok != valid || ok && got != want {
			t.Errorf("%s gave %v, %v", address, got, ok)
		}
	}
}
