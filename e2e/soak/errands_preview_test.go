package soak

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/site"
	"rcd/internal/client"
	"rcd/internal/protocol"
)

// previewErrand has an agent start a server, uses its preview, and stops the session under an open event stream.
func previewErrand(m *harness.Machine) errand {
	script := filepath.Join(harness.Root(), "e2e/harness/site/server.mjs")
	portFile := m.Home + "/shop.port"
	return func(int) func() {
		id := beginSession(m, protocol.NewSessionArgs{Dir: m.Repo, Title: "previewed"},
			harness.Bash("cd; node "+script+" shop >/dev/null 2>&1 & echo $! >shop.pid"))
		allowNext(m, id)
		harness.Eventually(m.T, "the server to listen", func() bool { return harness.Exists(portFile) })
		port, err := strconv.Atoi(m.ReadFile(portFile))
		harness.Check(m.T, err)

		var events io.ReadCloser
		// A preview ends with its daemon, so each try has a link of its own.
		reconnecting(m, "a preview", func(ctx context.Context, c *client.Client) error {
			link, err := client.Call(ctx, c, protocol.OpenPreview, protocol.PreviewArgs{Session: id, Port: port})
			if err != nil {
				return err
			}
			if link.WhyNot != "" {
				m.T.Fatal(link.WhyNot)
			}
			events, err = browse(m, link.URL)
			return err
		})
		defer events.Close()
		insist(m, protocol.Stop, protocol.SessionArgs{Session: id})
		_, _ = io.Copy(io.Discard, events) // until the preview ends
		return func() {
			expect.Ended(m.T, m.AwaitPIDFile(m.Home, "shop.pid"))
			harness.Check(m.T, os.Remove(portFile))
			expectOnly(m, "previewed", id)
		}
	}
}

// browse spends a link, has the server echo a megabyte, and returns the server's endless stream of events.
func browse(m *harness.Machine, link string) (events io.ReadCloser, _ error) {
	origin := site.Origin(link)
	jar, _ := cookiejar.New(nil)
	// Only browsers know that every name under localhost is this machine.
	toLoopback := func(ctx context.Context, network, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
	}
	browser := http.Client{Jar: jar, Transport: &http.Transport{DialContext: toLoopback}}
	post := func(path, body string) (io.ReadCloser, error) {
		request, _ := http.NewRequestWithContext(m.T.Context(), http.MethodPost, origin+path, strings.NewReader(body))
		request.Header.Set("Origin", origin)
		response, err := browser.Do(request)
		if err != nil {
			return nil, err
		}
		expect.Equal(m.T, "the status of "+path, response.StatusCode, http.StatusOK)
		return response.Body, nil
	}
	exchange := func(path, body string) (string, error) {
		answer, err := post(path, body)
		if err != nil {
			return "", err
		}
		defer answer.Close()
		text, err := io.ReadAll(answer)
		return string(text), err
	}

	_, token, _ := strings.Cut(link, "#")
	if _, err := exchange("/.rcd/enter", fmt.Sprintf(`{"token": %q}`, token)); err != nil {
		return nil, err
	}
	sent := strings.Repeat("0123456789abcdef", 1<<16)
	echoed, err := exchange("/echo", sent)
	if err != nil {
		return nil, err
	}
	expect.Equal(m.T, "whether the echo is whole", echoed == sent, true)
	return post("/events", "")
}
