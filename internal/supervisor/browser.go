package supervisor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync"

	"rcd/extensions/chrome"
	"rcd/internal/agent"
	"rcd/internal/browser"
	"rcd/internal/config"
	"rcd/internal/protocol"
	"rcd/internal/tools"
)

const (
	// maxOrigins bounds what a session remembers. It asks again about one that it has forgotten.
	maxOrigins = 100

	countOriginsForgotten  = "browser_origins_forgotten"
	countScreenshotsUnkept = "browser_screenshots_not_stored"
)

var errFromHeadless = protocol.Errorf(protocol.CodeForbidden, "the headless browser may only register as a browser").
	Fix("do this from a terminal of your own or a paired device")

// prepareBrowser starts nothing.
func (d *Daemon) prepareBrowser() {
	d.browser = browser.New(browser.Options{
		Paths: d.paths, Config: d.Config.Browser, Counters: d.Counters, Executable: d.Executable,
		Env: func() []string { return environment(nil) }, IsApp: d.isApp,
	})
	d.Counters.Add(countOriginsForgotten, 0)
	d.Counters.Add(countScreenshotsUnkept, 0)
	offered := sync.OnceValue(func() []tools.Tool {
		return d.browser.Tools(d.Config.ApprovalTimeout.Duration, func(id string) (browser.Session, error) {
			s, err := d.resolve(id)
			if err != nil {
				return browser.Session{}, err
			}
			return s.browsing(), nil
		})
	})
	d.toolboxes = append(d.toolboxes, func(*session) []tools.Tool {
		if !d.browser.Enabled() {
			return nil
		}
		return offered()
	})
	handle(d, protocol.GetBrowser, inOrder, func(*request, protocol.None) (protocol.Browser, error) { return d.browser.Status(), nil })
	handle(d, protocol.LinkBrowser, inOrder, d.linkBrowser)
	handleSession(d, protocol.ListTabs, aside, func(r *request, s *session, _ protocol.SessionArgs) (protocol.TabList, error) {
		tabs, err := d.browser.Tabs(r.ctx, s.browsing())
		return protocol.TabList{Tabs: tabs}, err
	})
	handleSession(d, protocol.Screenshot, aside, func(r *request, s *session, args protocol.ScreenshotArgs) (none protocol.None, _ error) {
		return none, d.browser.Screenshot(r.ctx, s.browsing(), args.Tab)
	})
}

// isApp reports whether an origin is one that this machine's app is served from.
func (d *Daemon) isApp(origin string) bool {
	page, err := url.Parse(origin)
	if err != nil {
		return true
	}
	addresses := []string{d.link.State().Bridge.URL, d.Config.Relay, d.Config.PublicURL, d.Config.AppURL}
	if d.Config.Relay == "" {
		addresses = append(addresses, "http://"+cmp.Or(d.Config.Listen, config.DefaultListen))
	}
	return slices.ContainsFunc(addresses, func(address string) bool {
		app, err := url.Parse(address)
		if err != nil || app.Port() != page.Port() {
			return false
		}
		// The embedded relay's port can be reached under many names.
		embedded := d.Config.Relay == "" && app.Scheme == "http" && app.Port() != ""
		return embedded || strings.EqualFold(app.Hostname(), strings.TrimSuffix(page.Hostname(), "."))
	})
}

func (s *session) browsing() browser.Session {
	return browser.Session{
		ID: s.id, Origins: func() []string { return s.record.Load().Origins },
		AllowOrigin: s.allowOrigin, AllowScript: s.allowScript, Show: s.showScreenshot,
	}
}

func (s *session) allowOrigin(ctx context.Context, origin string) error {
	err := s.ask(ctx, origin, agent.Request{
		Tool: "Browser", Summary: "Use " + origin + " in the browser", Input: []byte(agent.JSON(map[string]string{"origin": origin}, "")),
		Detail: protocol.Detail{Kind: protocol.DetailJSON, Body: protocol.Body{Text: origin}, Notes: []string{
			"For the rest of this session the agent may read and act on this site, with any login that the browser has there.",
		}},
	})
	if err != nil {
		return err
	}
	return s.update(func(c *change) error {
		if slices.Contains(c.Origins, origin) { // two calls asked at once
			return nil
		}
		if c.Origins = append(c.Origins, origin); len(c.Origins) > maxOrigins {
			c.Origins = c.Origins[1:]
			c.count(countOriginsForgotten)
		}
		return nil
	})
}

func (s *session) allowScript(ctx context.Context, origin, script string) error {
	return s.ask(ctx, "the script", agent.Request{
		Tool: "Browser script", Summary: "Run a script on " + origin, Input: []byte(agent.JSON(map[string]string{"origin": origin, "script": script}, "")),
		Detail: protocol.Detail{Kind: protocol.DetailCommand, Body: protocol.Body{Text: script}, Notes: []string{
			"This JavaScript runs once on " + origin + ", and can read all that the page can, cookies and passwords included.",
		}},
	})
}

func (s *session) showScreenshot(caption string, image []byte) error {
	files, err := s.d.attachments.Add(s.id, "screenshot.jpg", image)
	if err != nil {
		s.d.Counters.Inc(countScreenshotsUnkept)
		return err
	}
	_, page, _ := strings.Cut(caption, ": ") // without the tab's number
	return s.update(func(c *change) error {
		item := c.add(protocol.KindNotice, "Screenshot of "+page)
		item.Level, item.Attachments = protocol.LevelInfo, files
		return nil
	})
}

// linkBrowser takes the host of the user's own browser, or of the headless one. Any
// other process under the daemon or a holder could otherwise see other sessions' calls.
func (d *Daemon) linkBrowser(r *request, args protocol.LinkBrowserArgs) (none protocol.None, _ error) {
	c := r.conn
	switch c.kind {
	case peerDevice:
		return none, errNotLocal
	case peerAgent:
		return none, errFromAgent
	case peerTerminal, peerHeadless:
	}
	if args.Origin != chrome.Origin() {
		return none, protocol.Errorf(protocol.CodeInvalid, "that is not rcd's extension").Fix("run: rcd browser install")
	}
	accepted := make(chan struct{}) // the host passes on only what follows the receipt
	link, err := d.browser.Link(func(line []byte) {
		<-accepted
		c.write(bytes.NewBuffer(line))
	})
	if err != nil {
		return none, err
	}
	c.divert, r.after = link.Receive, func() { close(accepted) }
	d.tasks.Go(func() { d.announceSessions(c.ctx, link) })
	return none, nil
}

// announceSessions keeps the extension's list of sessions up to date, and closes the link when ctx ends.
func (d *Daemon) announceSessions(ctx context.Context, link *browser.Link) {
	defer link.Close()
	for told := []browser.Title(nil); ctx.Err() == nil; {
		changed, titles := d.nextChange(), []browser.Title{}
		for _, s := range d.allSessions() {
			if r := s.record.Load(); r.listed() {
				titles = append(titles, browser.Title{ID: r.ID, Title: cmp.Or(r.Title, r.Slug)})
			}
		}
		if told == nil || !slices.Equal(titles, told) {
			link.Announce(titles)
			told = titles
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// checkBrowser is doctor's. A browser that is closed is nobody's fault.
func (d *Daemon) checkBrowser(context.Context) []protocol.Problem {
	const code = "browser"
	status := d.browser.Status()
	if err := browser.Check(d.paths); status.Installed && err != nil {
		return []protocol.Problem{Finding(code, protocol.LevelWarning, err, "run: rcd browser install")}
	}
	switch {
	case status.Connected:
		return []protocol.Problem{passed(code, "a browser is connected")}
	case status.Headless && status.Remedy != "":
		return []protocol.Problem{Finding(code, protocol.LevelWarning, errors.New(status.Reason), status.Remedy)}
	case status.Installed:
		return []protocol.Problem{Finding(code, protocol.LevelInfo, errors.New(status.Reason), status.Remedy)}
	}
	return []protocol.Problem{passed(code, "%s", status.Reason)}
}
