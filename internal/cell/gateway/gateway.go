// Package gateway is a confined session's only way to other hosts: an HTTP proxy that decides on a name before it looks
// that up, since a look-up alone would carry the name to whoever owns its domain.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"time"

	"golang.org/x/net/netutil"
)

const (
	// MaxConnections bounds those that one listener has open. More wait their turn.
	MaxConnections = 512
	// maxHeaderBytes and maxHeaders bound a request, and maxAnswerHeaderBytes an answer. The gateway is outside the
	// cell's limit on memory, and with Go's defaults its connections together could hold gigabytes.
	maxHeaderBytes       = 16 << 10
	maxHeaders           = 100
	maxAnswerHeaderBytes = 64 << 10

	headerPatience = 30 * time.Second
	idlePatience   = 90 * time.Second
)

// ErrDenied is Ask's error for a host that has had a verdict, and was not allowed.
var ErrDenied = errors.New("denied")

// A Gateway serves one cell.
type Gateway struct {
	// Rules allow hosts with no question.
	Rules []Rule
	// Ask waits for a verdict on any other host. An error other than ErrDenied says why there was none.
	Ask func(context.Context, Host) (Rule, error)
	// Blocked is told of a host that no verdict can allow.
	Blocked func(host string)
}

// Serve answers on a listener until that is closed.
func (g *Gateway) Serve(listener net.Listener) {
	public, private := g.forwarder(false), g.forwarder(true)
	server := &http.Server{
		ReadHeaderTimeout: headerPatience, IdleTimeout: idlePatience, ErrorLog: log.New(io.Discard, "", 0),
		MaxHeaderBytes: maxHeaderBytes,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if len(r.Header) > maxHeaders {
				http.Error(w, fmt.Sprintf("rcd: the request has over %d headers", maxHeaders),
					http.StatusRequestHeaderFieldsTooLarge)
				return
			}
			switch rule, err := g.admit(r); {
			case err != nil:
				http.Error(w, "rcd: "+err.Error(), http.StatusForbidden)
			case r.Method == http.MethodConnect:
				g.tunnel(w, r, rule)
			case rule.Private:
				private.ServeHTTP(w, r)
			default:
				public.ServeHTTP(w, r)
			}
		}),
	}
	_ = server.Serve(netutil.LimitListener(listener, MaxConnections))
}

func (g *Gateway) admit(r *http.Request) (Rule, error) {
	h, err := ParseHost(r.URL.Host)
	if err != nil {
		g.Blocked("a host that is oddly spelled")
		return Rule{}, err
	}
	if rule, listed := Find(g.Rules, h); listed {
		return rule, nil
	}
	if rule, err := g.Ask(r.Context(), h); !errors.Is(err, ErrDenied) {
		return rule, err
	}
	if h.Private() {
		return Rule{}, fmt.Errorf("%s is %w", h, errPrivate)
	}
	return Rule{}, fmt.Errorf("this session is confined, and the user has not allowed it to reach %s", h)
}

// forwarder passes on plain requests. There is one for each kind of rule, so that they share no connection.
func (g *Gateway) forwarder(private bool) http.Handler {
	d := dialer{private}
	return &httputil.ReverseProxy{
		// The name in the header must be the one that was allowed, or a shared server would serve another.
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.Host = r.In.URL.Host },
		FlushInterval: -1,
		Transport: &http.Transport{
			Proxy: d.upstream, DialContext: d.dial, DisableCompression: true, IdleConnTimeout: idlePatience,
			MaxIdleConns: 32, MaxIdleConnsPerHost: 16, MaxResponseHeaderBytes: maxAnswerHeaderBytes,
		},
		ErrorLog:     log.New(io.Discard, "", 0),
		ErrorHandler: g.fail,
	}
}

func (g *Gateway) fail(w http.ResponseWriter, r *http.Request, err error) {
	h, _ := ParseHost(r.URL.Host) // it has been admitted
	if errors.Is(err, errPrivate) {
		g.Blocked(h.String())
		http.Error(w, fmt.Sprintf("rcd: %s has %v", h, errPrivate), http.StatusForbidden)
		return
	}
	http.Error(w, fmt.Sprintf("rcd: cannot reach %s: %v", h, err), http.StatusBadGateway)
}

func (g *Gateway) tunnel(w http.ResponseWriter, r *http.Request, rule Rule) {
	far, err := dialer{rule.Private}.tunnel(r.Context(), r.URL.Host)
	if err != nil {
		g.fail(w, r, err)
		return
	}
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = far.Close()
		return
	}
	_, _ = io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n")
	_, _ = io.CopyN(far, buffered, int64(buffered.Reader.Buffered()))
	Join(near, far)
}

// Join copies both ways until both have ended, and closes the connections.
func Join(a, b net.Conn) {
	pass := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, can := to.(interface{ CloseWrite() error }); can && err == nil {
			_ = half.CloseWrite()
		} else {
			_ = to.Close()
		}
	}
	passed := make(chan struct{})
	go func() {
		defer close(passed)
		pass(a, b)
	}()
	pass(b, a)
	<-passed
	_ = errors.Join(a.Close(), b.Close())
}
