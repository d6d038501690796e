package github

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/textproto"
	"strconv"
	"strings"
	"time"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/worktree/child"
)

const (
	// maxHead and maxBody bound one answer. Of a log that is longer, the end is kept.
	maxHead = 64 << 10
	maxBody = 8 << 20
	// A list is read to maxPages of perPage entries, which is the most that GitHub gives at once.
	perPage  = 100
	maxPages = 5
	// A rate limit that names no time is waited out for defaultWait, as GitHub's manual asks.
	// None lasts over longestWait.
	defaultWait = time.Minute
	longestWait = time.Hour
)

// A reply takes what gh api --include prints: the status line and the headers, a blank line, and the body.
type reply struct {
	head   []byte
	inBody bool
	body   plain.Tail

	status int
	header http.Header
}

func (r *reply) Write(p []byte) (int, error) {
	if r.inBody {
		return r.body.Write(p)
	}
	var rest []byte
	r.head, rest, r.inBody = bytes.Cut(append(r.head, p...), []byte("\n\r\n"))
	if len(r.head) > maxHead {
		return 0, errors.New("the answer's headers have no end")
	}
	_, err := r.body.Write(rest)
	return len(p), err
}

// readHead leaves status at zero if no answer came.
func (r *reply) readHead() {
	lines := textproto.NewReader(bufio.NewReader(bytes.NewReader(append(r.head, "\n\r\n"...))))
	first, _ := lines.ReadLine()
	if words := strings.Fields(first); r.inBody && len(words) > 1 {
		r.status, _ = strconv.Atoi(words[1])
	}
	header, _ := lines.ReadMIMEHeader() // which returns the headers before any that it cannot read
	r.header = http.Header(header)
}

// wait returns how long a refusal for a rate limit asks to be left alone, or zero for any other answer.
func (r *reply) wait() time.Duration {
	if r.status != http.StatusForbidden && r.status != http.StatusTooManyRequests {
		return 0
	}
	bounded := func(wait time.Duration) time.Duration { return min(max(wait, time.Second), longestWait) }
	if seconds, err := strconv.ParseInt(r.header.Get("Retry-After"), 10, 32); err == nil {
		return bounded(time.Duration(seconds) * time.Second)
	}
	reset, err := strconv.ParseInt(r.header.Get("X-Ratelimit-Reset"), 10, 64)
	if err == nil && r.header.Get("X-Ratelimit-Remaining") == "0" {
		now, err := http.ParseTime(r.header.Get("Date")) // the machine's own clock may be off
		if err != nil {
			now = time.Now()
		}
		return bounded(time.Unix(reset, 0).Sub(now))
	}
	if r.status == http.StatusTooManyRequests || strings.Contains(r.body.String(), "rate limit") {
		return defaultWait
	}
	return 0
}

// Reset returns when a host may be asked again. That is in the past, unless its rate limit has been reached.
func (c *Client) Reset(host string) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.resets[host]
}

func (c *Client) noteLimit(host string, wait time.Duration) error {
	c.counters.Inc(countLimited)
	c.mu.Lock()
	defer c.mu.Unlock()
	// By the wall clock, since a limit also ends while the machine sleeps.
	c.resets[host] = time.Now().Round(0).Add(wait)
	return errLimited(host, c.resets[host])
}

func errLimited(host string, reset time.Time) error {
	const format = "the rate limit of %s is used up until %s"
	return protocol.Errorf(protocol.CodeLimit, format, host, reset.Format("15:04 MST")).Fix("try again then")
}

// request gets one path of the API, or sends it what the flags for gh api say.
func (c *Client) request(ctx context.Context, host, path string, flags ...string) (*reply, error) {
	if reset := c.Reset(host); time.Now().Before(reset) {
		return nil, errLimited(host, reset)
	}
	r := &reply{body: plain.Tail{Limit: maxBody}}
	args := append([]string{"api", "--include", "--hostname=" + host}, flags...)
	said, err := c.gh(ctx, child.Spec{Dir: "/", Stdout: r}, append(args, path)...)
	if len(r.head) > maxHead { // err would only tell of gh's broken pipe
		return nil, errTooLarge(host, "headers that have no end")
	}
	r.readHead()
	switch wait := r.wait(); {
	case wait > 0:
		return nil, c.noteLimit(host, wait)
	case r.status == http.StatusUnauthorized:
		return nil, errLoggedOut(said)
	case r.status == http.StatusForbidden, r.status == http.StatusNotFound, r.status == http.StatusGone:
		resource, _, _ := strings.Cut(path, "?")
		const format = "%s does not have %s, or does not show it to gh's login (HTTP %d)"
		return nil, protocol.Errorf(protocol.CodeNotFound, format, host, resource, r.status)
	}
	return r, err
}

func errTooLarge(host, what string) error {
	return protocol.Errorf(protocol.CodeTooLarge, "%s answered with %s", host, what).
		Fix("look at it on %s itself", host)
}

// IsHidden reports whether a call failed because there is no such thing, or the login may not see it.
func IsHidden(err error) bool {
	refusal, ok := errors.AsType[*protocol.Error](err)
	return ok && refusal.Code == protocol.CodeNotFound
}

// get decodes one answer, and reports whether it has a next page.
func get[T any](ctx context.Context, c *Client, host, path string, flags ...string) (value T, more bool, _ error) {
	r, err := c.request(ctx, host, path, flags...)
	if err != nil {
		return value, false, err
	}
	if r.body.Dropped() > 0 {
		return value, false, errTooLarge(host, fmt.Sprintf("over %d MiB", maxBody>>20))
	}
	if err := json.Unmarshal([]byte(r.body.String()), &value); err != nil {
		return value, false, protocol.Errorf(protocol.CodeFailed, "the answer of %s cannot be read: %v", host, err)
	}
	return value, strings.Contains(r.header.Get("Link"), `rel="next"`), nil
}

// getPages gets a list, and reports whether it was too long to read to its end. It counts the pages itself, so that
// no answer can send gh elsewhere.
func getPages[Page, T any](
	ctx context.Context, c *Client, host, path string, entries func(Page) []T,
) (all []T, cut bool, _ error) {
	for n := 1; n <= maxPages; n++ {
		page, more, err := get[Page](ctx, c, host, fmt.Sprintf("%s?per_page=%d&page=%d", path, perPage, n))
		all = append(all, entries(page)...)
		if err != nil || !more {
			return all, false, err
		}
	}
	c.counters.Inc(countListsCut)
	return all, true, nil
}

// getList is getPages for a list whose pages are arrays.
func getList[T any](ctx context.Context, c *Client, host, path string) (all []T, cut bool, _ error) {
	return getPages(ctx, c, host, path, func(page []T) []T { return page })
}
