package mirror

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strconv"
	"sync"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// A mirror is one viewer's browser for one session, with the fence around it.
type mirror struct {
	tab     *tab
	process *process
	tasks   sync.WaitGroup
	cancel  context.CancelFunc
}

// start returns a mirror with a blank page. The caller must call end.
func (m *Mirrors) start(ctx context.Context, sessionID string) (*mirror, error) {
	process, err := m.launch()
	if err != nil {
		return nil, err
	}
	m.Ports.Counters.Inc(countStarts)
	t := &tab{devtools: newDevtools(process.to), dialogs: make(chan bool, 1)}
	t.begin("")
	life, cancel := context.WithCancel(context.Background())
	one := &mirror{tab: t, process: process, cancel: cancel}
	one.tasks.Go(func() { t.listen(process.from, t.onEvent, func() { m.Ports.Counters.Inc(countSkipped) }) })
	fencePort, err := fence{
		dialOwn: func(ctx context.Context, port int) (net.Conn, error) { return m.Ports.Dial(ctx, sessionID, port) },
		relays:  m.relayHosts,
		failed: func(host string, port int) {
			m.Ports.Counters.Inc(countFenced)
			t.note("The page could not reach " + hostPort(host, port) + ".")
		},
	}.open(life, &one.tasks)
	if err == nil {
		err = t.open(ctx, fencePort)
	}
	if err != nil {
		said := cmp.Or(one.end(), protocol.Reason(err))
		return nil, protocol.Errorf(protocol.CodeFailed, "the headless browser did not start: %s", said).
			Fix("give a browser that starts, with any flags that it needs, in browser.command in config.toml").
			Offer(protocol.StepAtMachine)
	}
	one.tasks.Go(func() { t.answerDialogs(life) })
	return one, nil
}

// end returns the last that the browser said.
func (one *mirror) end() (said string) {
	one.cancel()
	said = one.process.end()
	one.tasks.Wait()
	return said
}

// show does what a viewer has asked, and pictures the result.
func (one *mirror) show(ctx context.Context, args protocol.PageArgs) (page protocol.Page, err error) {
	t := one.tab
	screen := size{float64(args.Width), float64(args.Height)}
	switch {
	case args.Tap == nil || t.picture == "":
		t.takeNotes() // they are about the page that is being left
		if args.Tap != nil {
			t.note("The browser had ended, so the page was loaded afresh and the tap did nothing.")
		}
		err = t.load(ctx, "http://"+hostPort("localhost", args.Port)+args.Path, screen)
	case args.Tap.Picture == t.picture:
		err = t.tap(ctx, *args.Tap, screen)
	default:
		t.note("That tap was on an earlier picture, so it was not passed on.")
	}
	if err != nil {
		return page, err
	}
	address, err := t.address(ctx)
	if err != nil {
		return page, err
	}
	page, err = t.capture(ctx, screen)
	page.Port, page.Path = args.Port, args.Path
	port, _ := strconv.Atoi(cmp.Or(address.Port(), "80"))
	within := url.URL{
		Path: address.Path, RawPath: address.RawPath, RawQuery: address.RawQuery,
		Fragment: address.Fragment, RawFragment: address.RawFragment,
	}
	if path := within.String(); address.Scheme == "http" && isLocal(address.Hostname()) && len(path) <= maxPath {
		page.Port, page.Path = port, path
	} else {
		page.Notes = append(page.Notes, "This is "+plain.Short(address.String(), maxNote)+". Reload goes back.")
	}
	return page, err
}
